"""The look-back: what happened to one person in the last seconds, from before to after."""

from collections.abc import Sequence
from math import log
from statistics import fmean

import numpy as np

from detectors.boxes import as_array, overlaps
from detectors.posture.features import HIPS
from detectors.posture.levels import Level
from detectors.types import CLEAR, FAIR
from pipeline.cabin.camera import zones
from pipeline.cabin.camera.descent import Descent
from pipeline.cabin.camera.motion import Motion, changed_share, difference, part
from pipeline.cabin.passengers.parameters import FallEvidence
from pipeline.cabin.passengers.sample import Sample
from pipeline.cabin.passengers.track import Track
from pipeline.config.cameras import Camera

WINDOW_S = 4.0
"""From upright to the floor, for someone who slides down slowly."""
END_S, STAY_S = 0.5, 1.05
"""How they ended is the mean over the first, and a stoop is misread as the floor for less than the second."""
REST_S = 0.4
"""Longer than the pause at the bottom of a stoop."""
SPEED_OVER_S = 0.35
"""Keypoints jitter, so a speed is measured over at least this long."""
DOORWAY_HEIGHTS = 0.5
"""Whoever vanishes with their feet this near a sill may have stepped out."""
BODY_CHANGES = 0.2
"""A body changes at least this share of the pixels in its box, even on a floor of its own shade."""
UP_S = 0.7
"""Upright for this long is up again. One odd skeleton is not."""


def start_of_descent(track: Track, now_s: float) -> Sample | None:
    """Of their recent upright samples, the one with the highest neck."""

    def merit(old: Sample) -> tuple[float, float]:
        return round(track.last.offset_from(old)[1] / old.height, 1), old.time_s

    recent = (old for old in track.history if 0 < now_s - old.time_s <= WINDOW_S)
    return max(
        (old for old in recent if old.upright > 0.5 and old.confidence >= FAIR), key=merit, default=None
    )


def look_back(
    track: Track,
    start: Sample,
    now_s: float,
    others: Sequence[Sample],
    camera: Camera,
    motion: Motion,
    descent: Descent,
) -> FallEvidence:
    """`others` are the other people as they were just found. Lengths are in the person's own height."""
    path = [each for each in track.history if each.time_s >= start.time_s and each.confidence >= FAIR / 2]
    last, times_s = path[-1], np.array([each.time_s for each in path])
    end, stay = (
        [each for each in path if now_s - each.time_s <= span_s] or [last] for span_s in (END_S, STAY_S)
    )
    drops = np.array([each.offset_from(start)[1] for each in path]) / start.height
    speeds = [(drops[k:] - drops[:-k]) / np.maximum(times_s[k:] - times_s[:-k], SPEED_OVER_S) for k in (1, 2)]
    landed = int(np.argmax(drops >= 0.8 * drops.max()))
    began_s = max(times_s[:landed][drops[:landed] <= 0.2 * drops.max()], default=times_s[landed] - 1)
    way = zones.bounds(corner for each in path for corner in zones.corners(each.box))
    descended = _unit(descent.deepest_in((*way[:3], 1), start.time_s, now_s) / start.height / 0.35)
    lost = _unit((now_s - last.time_s) / END_S)
    twins = overlaps(as_array([each.box for each in others]), as_array([start.box, last.box])).max(axis=1)
    feet = zones.centre(last.box)[0], last.box[3]
    to_sills = (-zones.depth(door.sill, feet, last.aspect) / last.height for door in camera.doors)
    on_floor = sum(each.on_floor * _trust(each) for each in stay) / max(len(stay), 4)
    shrinking = _unit(-log(fmean(each.sides[1] for each in end) / start.sides[1]) / 0.7)
    widening = fmean(each.sides[0] / each.sides[1] for each in end) * start.sides[1] / start.sides[0]
    drop = _unit(drops[-1] / 0.7)
    stirring = changed_share(motion.thumbnail(now_s - REST_S), motion.thumbnail(now_s), last.box)
    return FallEvidence(
        on_floor=on_floor,
        propped=fmean(each.levels[Level.PROPPED] for each in end),
        upright=fmean(each.upright * _trust(each) for each in end) * (1 - lost),
        score=fmean(each.confidence for each in end),
        hips_seen=fmean(each.shows_hips for each in end),
        drop=drop,
        hip_drop=_unit(fmean(_hip_drop(start, each) for each in end) / 0.5),
        shrinking=on_floor if camera.view == "overhead" else shrinking,  # Height does not show from above.
        flattened=_unit(log(widening) / 1.2),
        speed=_unit(np.concatenate(speeds).max(initial=0) / 1.2),
        duration=_unit((times_s[landed] - began_s) / 2),
        rebound=_unit((drops.max() - drops[-1]) / 0.3),
        motionless=drop * (1 - _unit(stirring / BODY_CHANGES)),
        descent=descended,
        vanished=lost * descended,
        heap=lost * descended * _heap(start, others, motion, now_s),
        was_there=_was_there(start, last, motion),
        part=last.figure.part,
        twin=_unit(
            max(
                (2 * iou * each.upright * _trust(each) for iou, each in zip(twins, others, strict=True)),
                default=0,
            )
        ),
        at_an_exit=last.is_cut_beside or min(to_sills, default=1) <= DOORWAY_HEIGHTS,
        seat_fit=fmean(each.seat_fit for each in end),
    )


def is_up_again(track: Track) -> bool:
    """Sitting on the floor can look like sitting on a seat, so they must stand, fit a seat or be as high."""
    assert track.down
    last, start = track.last, track.down.start

    def is_up(old: Sample) -> bool:
        is_high = start is None or old.offset_from(start)[1] < 0.3 * start.height
        return old.upright > 0.7 and (is_high or old.levels[Level.STANDING] > 0.7 or old.seat_fit > 0.5)

    since_s = max((old.time_s for old in track.history if last.time_s - old.time_s >= UP_S), default=-1e9)
    lately = [old for old in track.history if old.time_s >= since_s]
    return since_s > track.down.since_s and track.lying.probability < 0.5 and all(map(is_up, lately))


def _heap(start: Sample, others: Sequence[Sample], motion: Motion, now_s: float) -> float:
    """What is new and lies still on the floor round where they stood. It needs no detection."""
    now, (x1, y1, x2, y2) = motion.thumbnail(now_s), start.box
    new = difference(motion.thumbnail(start.time_s), now) & ~difference(motion.thumbnail(now_s - 0.3), now)
    for each in (start, *(other for other in others if other.upright > 0.5)):
        part(new, each.box)[:] = False
    reach = start.height / start.aspect
    floor = x1 - reach, y2 - 0.35 * (y2 - y1), x2 + reach, y2 + 0.7 * start.height
    return _unit(part(new, floor).sum() / new.size / ((x2 - x1) * (y2 - y1)) / 0.3)


def _was_there(start: Sample, last: Sample, motion: Motion) -> float:
    """How much of what is now taken for them was already there, beside them, before they went down."""
    changed = difference(motion.thumbnail(start.time_s), motion.thumbnail(last.time_s))
    beside = np.ones_like(changed)
    part(beside, start.box)[:] = False
    beside, changed = part(beside, last.box), part(changed & beside, last.box)
    return _unit(2 * (beside.mean() - changed.mean() / BODY_CHANGES))


def _hip_drop(start: Sample, end: Sample) -> float:
    """Stooping leaves the hips where they were."""
    if not (start.shows_hips and end.shows_hips):
        return 0.2
    step = (end.keypoints[HIPS, :2] - start.keypoints[HIPS, :2]).mean(axis=0) * (start.aspect, 1)
    return float(-step @ start.up / start.height)


def _trust(sample: Sample) -> float:
    return min(sample.confidence / CLEAR, 1)


def _unit(value: float) -> float:
    return float(min(max(value, 0), 1))
