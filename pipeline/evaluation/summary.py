"""The scores of many files as a few figures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields

from pipeline.evaluation.bias import Bias, door_bias
from pipeline.evaluation.counts import MOMENTS_PER_S, LastCount
from pipeline.evaluation.scores import FALL_WINDOW_S, FileScore, Share, share

WORST_OF_A_MEASURE = 5


@dataclass(frozen=True)
class Rate:
    alarms: int
    hours: float
    per_hour: float


@dataclass(frozen=True)
class LastCounts:
    """Shares of files, by each one's `LastCount`."""

    total_right: Share | None
    sitting_right: Share | None
    standing_right: Share | None
    counts_right: Share | None
    total_right_none_lying: Share | None
    far_short_yet_good: Share | None
    good: Share | None
    promise_kept: Share | None
    ranges_overlap: Share | None


@dataclass(frozen=True)
class Failure:
    file: str
    measure: str
    problem: str


@dataclass(frozen=True)
class Summary:
    """What `evaluate --json` prints. None stands for a measure that no file has labels for."""

    counts_right: Share | None
    total_right: Share | None
    sitting_right: Share | None
    standing_right: Share | None
    time_good: Share | None
    promise_kept: Share | None
    ranges_overlap: Share | None
    wrongly_ready: Share | None
    rightly_ready: Share | None
    last: LastCounts
    road_right: Share | None
    people_right: Share | None
    crossings_miscounted: Share | None
    boardings: Bias | None
    alightings: Bias | None
    falls_raised: Share | None
    false_alarms: Share | None
    false_alarm_rate: Rate | None
    lying_down_called_fall: Share | None
    worst: list[Failure]
    files: dict[str, FileScore]


def summarise(files: Mapping[str, FileScore]) -> Summary:
    scores = files.values()
    boardings = [score.boardings for score in scores if score.boardings]
    alightings = [score.alightings for score in scores if score.alightings]

    lasts = [score.last for score in scores if score.last]

    def clips(label: str, right: bool) -> Share | None:
        return share(each.fall.right == right for each in scores if each.fall and each.fall.label == label)

    return Summary(
        counts_right=_total(score.counts for score in scores),
        total_right=_total(score.total for score in scores),
        sitting_right=_total(score.sitting for score in scores),
        standing_right=_total(score.standing for score in scores),
        time_good=_total(score.good for score in scores),
        promise_kept=_total(score.promise_kept for score in scores),
        ranges_overlap=_total(score.ranges_overlap for score in scores),
        wrongly_ready=_total(score.wrongly_ready for score in scores),
        rightly_ready=_total(score.rightly_ready for score in scores),
        last=LastCounts(
            *(share(getattr(last, field.name) for last in lasts) for field in fields(LastCounts))
        ),
        road_right=share(score.road.right for score in scores if score.road),
        people_right=_total(score.people for score in scores),
        crossings_miscounted=_total(Share(abs(tally.error), tally.true) for tally in boardings + alightings),
        boardings=door_bias(boardings) if boardings else None,
        alightings=door_bias(alightings) if alightings else None,
        falls_raised=clips("yes", right=True),
        false_alarms=clips("no", right=False),
        false_alarm_rate=_false_alarm_rate(scores),
        lying_down_called_fall=clips("lies_down", right=False),
        worst=_worst(files),
        files=dict(files),
    )


def _false_alarm_rate(scores: Iterable[FileScore]) -> Rate | None:
    clips = [score.fall for score in scores if score.fall and score.fall.label == "no"]
    alarms, hours = sum(len(clip.raised) for clip in clips), sum(clip.footage_s for clip in clips) / 3600
    return Rate(alarms, hours, alarms / hours) if hours else None


def _total(shares: Iterable[Share | None]) -> Share | None:
    present = list(filter(None, shares))
    return Share(sum(s.hits for s in present), sum(s.of for s in present)) if present else None


def _worst(files: Mapping[str, FileScore]) -> list[Failure]:
    by_measure: dict[str, list[tuple[float, Failure]]] = {}
    for name, score in files.items():
        for measure, size, problem in problems(score):
            if size:
                by_measure.setdefault(measure, []).append((size, Failure(name, measure, problem)))
    return [
        failure
        for failures in by_measure.values()
        for _, failure in sorted(failures, key=lambda sized: -sized[0])[:WORST_OF_A_MEASURE]
    ]


def problems(score: FileScore) -> Iterable[tuple[str, float, str]]:
    """Each measure, how badly it went (0 for well), and how."""
    for name, right in (("counts", score.counts), ("total", score.total)):
        if right and right.of:
            wrong = 1 - right.hits / right.of
            yield f"{name}_right", wrong, f"{name} wrong {wrong:.1%} of the time"
    if ready := score.wrongly_ready:
        problem = f"ready for {ready.hits / MOMENTS_PER_S:g} s while someone stood or had fallen"
        yield "wrongly_ready", ready.hits, problem
    if last := score.last:
        yield "last", _distance(last), f"{_against(last.counted, last.true)}; {last.quality}"
    if road := score.road:
        problem = _against(road.counted, road.true) if road.counted else "no surroundings were reported"
        yield "road_right", not road.right, problem
    if people := score.people:
        missed = people.of - people.hits
        yield "people_right", missed, f"{missed} of {people.of} not found, or in the wrong posture"
    if (on := score.boardings) and (off := score.alightings):
        problem = f"counted {on.counted} on and {off.counted} off, not {on.true} and {off.true}"
        yield "crossings_miscounted", abs(on.error) + abs(off.error), problem
    if (alarms := score.fall) and not alarms.right:
        raised = ", ".join(f"{kind} at {time_s:.1f} s" for kind, time_s in alarms.raised) or "nothing"
        measure, what = {
            "yes": ("falls_raised", f"no fall within {FALL_WINDOW_S[1]:g} s"),
            "no": ("false_alarms", "nobody falls"),
            "lies_down": ("lying_down_called_fall", "lies down on purpose"),
        }[alarms.label]
        yield measure, 1, f"{what}; raised {raised}"


def _distance(last: LastCount) -> int:
    """How many people the counts are outside their ranges."""
    outside = int(last.total_right is True and not last.total_right_none_lying)
    for field, (least, most) in last.true.items():
        count = last.counted[field]
        outside += least + 1 if count is None else max(least - count, count - most, 0)
    return outside


def _against(counted: Mapping[str, int | None], true: Mapping[str, tuple[int, int]]) -> str:
    return ", ".join(
        f"{field} {'unknown' if count is None else count}"
        + (" (true {} to {})".format(*true[field]) if field in true else "")
        for field, count in counted.items()
        if count or field in true
    )
