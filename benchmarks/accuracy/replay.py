"""Playing one clip through the cabin logic, for its score and for the examples that a fit learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from benchmarks.accuracy.clips import Clip
from benchmarks.accuracy.records import Record, RecordedFrame
from detectors.boxes import as_array, overlaps
from pipeline.analysis.steps import Step, drive
from pipeline.cabin.monitor import CameraMonitor
from pipeline.cabin.passengers.parameters import Parameters
from pipeline.evaluation.runner import score_steps
from pipeline.evaluation.scores import FALL_WINDOW_S, SAME_PERSON_IOU, FileScore
from pipeline.evaluation.truth import CountLabels
from training.fit_cabin import Examples, Moment

ONE_ACTOR = {"gm", "ur"}
"""Rooms with one person in them, whose furniture shows what else is taken for people."""
MOMENT_STEP_S = 2.0


@dataclass
class Result:
    clip: Clip
    score: FileScore | None = None
    examples: Examples = field(default_factory=Examples)
    ends_down: bool = False
    tiles: int = 0
    misses: int = 0


def steps(clip: Clip, parameters: Parameters, result: Result | None = None) -> Iterator[Step[RecordedFrame]]:
    """`step.frame.real()` has the pixels."""
    case, result = clip.case, result or Result(clip)
    records = {each.camera.name: Record(each, clip.alteration) for each in case.recordings}

    def detect(frame, tiles):
        result.tiles += len(tiles)
        return frame.detect(tiles)

    try:
        footage = {name: record.frames() for name, record in records.items()}
        yield from drive(footage, case.config, detect, gaps=case.is_ride, parameters=parameters)
    finally:
        for record in records.values():
            record.save()
            result.misses += record.misses


def replay(clip: Clip, parameters: Parameters) -> Result:
    result = Result(clip)
    result.score = score_steps(clip.case.truth, _collecting(result, steps(clip, parameters, result)))
    return result


def _collecting(result: Result, played):
    truth, examples, sampled_s = result.clip.case.truth, result.examples, 0.0
    look_backs = []
    for step in played:
        yield step
        monitors = list(step.vehicle.monitors.values())
        if not isinstance(step, Step) or monitors[0].camera.role != "cabin":
            continue
        if len(monitors) > 1:
            if step.time_s - sampled_s >= MOMENT_STEP_S and result.clip.group == "several cameras":
                sampled_s = step.time_s
                examples.moments += [_moment(each, _at_most(truth.counts[0])) for each in monitors]
            continue
        [monitor] = monitors
        if step.people is not None:
            look_backs += [(step.time_s, each) for each in monitor.estimator.look_backs.values()]
        is_sampled = step.time_s - sampled_s >= MOMENT_STEP_S or step.is_last
        if not is_sampled:
            continue
        sampled_s = step.time_s
        span = next((each for each in truth.counts if each.from_s <= step.time_s < each.to_s), None)
        if step.is_last and truth.counts:
            span = truth.counts[-1]
        labels = truth if truth.has_counts else span
        if labels and (step.is_last or result.clip.source == "rides" or not result.clip.people):
            examples.moments.append(_moment(monitor, labels))
        elif step.is_last and result.clip.source in ONE_ACTOR and not result.clip.alteration:
            examples.moments.append(_moment(monitor, CountLabels(total=(0, 1))))
        if step.is_last and (people := truth.people or result.clip.people):
            _match(monitor, people, examples, is_everyone=not truth.people)
        _note_lying(monitor, truth, step.time_s, examples)
        result.ends_down = any(track.down for track in monitor.tracks)
    _note_falls(truth, look_backs, examples)


def _at_most(labels) -> CountLabels:
    """What one of several cameras may see."""
    return CountLabels(**{name: (0, getattr(labels, name)[1]) for name in ("total", "sitting", "standing")})


def _moment(monitor: CameraMonitor, labels) -> Moment:
    tracks = [track for track in monitor.tracks if track.in_area]
    unseen = monitor.estimator.unseen
    return Moment(
        [track.human.evidence for track in tracks],
        [track.present for track in tracks],
        [track.standing.evidence for track in tracks],
        [unseen.like.get(track) for track in tracks],
        list(unseen.in_seats),
        labels.total,
        labels.sitting,
        labels.standing,
    )


def _match(monitor: CameraMonitor, people, examples: Examples, is_everyone: bool) -> None:
    """The likeliest track takes a labelled person first."""
    free = list(people)
    for track in sorted(monitor.tracks, key=lambda track: -track.probability):
        overlap = overlaps(as_array([track.last.box]), as_array([each.box for each in free]))[0]
        person = free.pop(int(overlap.argmax())) if overlap.max(initial=0) >= SAME_PERSON_IOU else None
        if is_everyone and track.present > 0.5:
            examples.person.append((track.human.evidence, person is not None))
        if person and track.probability > 0.2 and track.last.postures is not None:
            examples.lying.append((track.lying.evidence, person.posture == "lying"))
            if person.posture != "lying":
                examples.standing.append((track.standing.evidence, person.posture == "standing"))


def _note_lying(monitor: CameraMonitor, truth, time_s: float, examples: Examples) -> None:
    """Nobody lies in a bus, or before a fall."""
    if truth.counts or truth.has_counts or truth.fall == "no" or time_s < (truth.fall_starts_s or 0):
        examples.lying += [(track.lying.evidence, False) for track in monitor.tracks if track.is_present]


def _note_falls(truth, look_backs, examples: Examples) -> None:
    """It is only known that some look-back in a fall's window shows it, so each window is one example."""

    def between(from_s, to_s):
        return np.array([each for time_s, each in look_backs if from_s <= time_s <= to_s])

    if truth.fall == "yes":
        from_s, to_s = (truth.fall_starts_s + offset_s for offset_s in FALL_WINDOW_S)
        examples.fell += [(between(0, from_s), False), (between(from_s, to_s), True)]
        examples.down += [(between(0, from_s), False), (between(from_s, np.inf), True)]
    elif truth.fall or truth.counts:
        examples.fell.append((between(0, np.inf), False))
        examples.down.append((between(0, np.inf), truth.fall == "lies_down"))
