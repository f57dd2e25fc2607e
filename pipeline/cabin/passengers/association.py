"""Which detection continues which track. Only places and sizes are compared, never anyone's appearance."""

from collections.abc import Sequence

import numpy as np

from detectors.boxes import NESTED, areas, as_array, covered, overlaps, same_person
from detectors.types import FAIR, Floats
from pipeline.cabin.passengers.sample import Sample
from pipeline.cabin.passengers.track import Track

JITTER_SIZES = 0.35
"""How far a neck seems to jump, in the box's own sizes, from one detection to the next."""
SPEED_SIZES_PER_S = 1.5
"""A brisk walk."""
MOST_REACH_SIZES = 1.2
"""Further away than this is more likely someone else, however long the gap."""
LEAST_IOU = 0.2
FAINT_MOST_GROWTH = 1.7
"""A faint detection continues a track only where that track is, and at about its size."""
HOLDS_TORSO = 0.3
"""While their place looks the same, only a box round this much of their head and chest is theirs."""
LOST_AFTER, LOST_COST = 3, 3.0
"""Detections that missed them, and more than any other allowed pair usually costs."""
RISE_SIZES = 0.5
"""Nobody lifts their neck further than this off the floor between two detections."""


def associate(
    tracks: Sequence[Track], samples: Sequence[Sample], stirred: Sequence[bool]
) -> dict[int, Track]:
    """The track for each sample that has one, by its index. `stirred`: each track's place has changed.

    The best pair goes first. The cheapest total would shift a whole row of seated people along by one to make
    room for a newcomer.
    """
    matches: dict[int, Track] = {}
    if not tracks or not samples:
        return matches
    costs = _costs(tracks, samples, stirred)
    while np.isfinite(costs.min()):
        row, column = divmod(int(costs.argmin()), len(samples))
        matches[column] = tracks[row]
        costs[row, :] = costs[:, column] = np.inf
    return matches


def _costs(tracks: Sequence[Track], samples: Sequence[Sample], stirred: Sequence[bool]) -> Floats:
    """Tracks x samples: how badly each pair fits."""
    scale = np.array([samples[0].aspect, 1], np.float32)
    found, expected = as_array([sample.box for sample in samples]), np.array([track.box for track in tracks])
    last = as_array([track.last.box for track in tracks])
    track_size, found_size = (np.sqrt(areas(boxes) * scale[0]).clip(1e-4) for boxes in (last, found))
    growth = np.abs(np.log(found_size / track_size[:, None]))
    necks = np.array([track.last.neck + track.shift * scale for track in tracks])
    steps = np.array([sample.neck for sample in samples]) - necks[:, None]
    steps /= (track_size[:, None, None] + found_size[:, None]) / 2
    distance, iou = np.linalg.norm(steps, axis=2), overlaps(expected, found)

    elapsed_s = np.array([[samples[0].time_s - track.last.time_s] for track in tracks])
    is_near = distance <= np.minimum(JITTER_SIZES + SPEED_SIZES_PER_S * elapsed_s, MOST_REACH_SIZES)
    scores = np.array([sample.confidence for sample in samples])
    stays_put = np.array([[track.stays_put] for track in tracks])
    is_faint = scores < FAIR
    allowed = (iou > LEAST_IOU) | (is_near & ~is_faint & (~stays_put | (iou > 0)))
    allowed &= ~is_faint | (growth <= np.log(FAINT_MOST_GROWTH))
    for row, track in enumerate(tracks):
        if track.down and track.down.was_seen:
            allowed[row] &= steps[row] @ track.last.up <= RISE_SIZES
        elif track.stays_put and not stirred[row]:
            allowed[row] &= covered(as_array([track.torso]), found)[0] >= HOLDS_TORSO
    allowed |= same_person(last, found)

    doubt = np.array([[1 - track.probability] for track in tracks])
    unlike = np.abs(np.array([[track.last.confidence] for track in tracks]) - scores)
    # Someone who is lost on the floor may have got up, and must not take the next body that falls there.
    is_lost = np.array([[bool(track.down) and track.missed >= LOST_AFTER] for track in tracks])
    allowed &= ~is_lost | np.array([sample.figure.part < NESTED for sample in samples])
    costs = unlike + 1 - iou + distance * (1 + stays_put) + growth + doubt + is_faint + LOST_COST * is_lost
    return np.where(allowed, costs, np.inf)
