"""Follow people from one look to the next, by the time between looks and not by frame numbers.

Only boxes and keypoints are compared. Nothing about anyone's appearance is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from detectors.boxes import as_box, overlaps
from detectors.types import Detections, Floats, Person

START_CONFIDENCE = 0.3
"""Fainter detections are as often a seat or a coat as a person, so they only continue a track."""
CONTINUE_CONFIDENCE = 0.1
"""Someone who falls or passes behind a pole fades to about this."""
FORGET_AFTER_S = 4.0
"""Outlasts a standee walking past, and the gap between two looks at the far seats."""
MAX_TRACKS = 128
"""More than one picture can show. Beyond it, those unseen for longest go first."""

COAST_S = 0.4
"""People in a cabin stop and turn too often for a velocity to predict any further."""
VELOCITY_MEMORY_S = 0.3
"""Evens out the jitter of boxes when looks come fast."""
JITTER_SIZES = 0.35
"""How far a box's centre jumps, in its own sizes, when the legs appear or vanish."""
SPEED_SIZES_PER_S = 1.5
"""A brisk walk."""
MAX_REACH_SIZES = 1.2
"""Further away than this is more likely someone else, however long the gap."""
HIDDEN_REACH_SIZES = 0.6
"""Someone who was hidden at the last look comes back close to where they vanished."""
MAX_GROWTH = 2.5
"""A box whose size changes by more than this factor shows someone nearer or further away."""
FAINT_MIN_OVERLAP = 0.2
"""A faint detection continues a track only where that track already is."""
FAINT_MAX_GROWTH = 1.7
"""Faint boxes round half the cabin are common."""
MISSED_COST = 0.3
"""Of two tracks that fit equally well, the one seen at the last look wins."""
KEYPOINT_CONFIDENCE = 0.5
"""Below this the model is guessing where a joint is."""
_UPPER_BODY = slice(0, 7)
_REFUSED = 1e6


@dataclass
class _Track:
    number: int
    box: Floats
    keypoints: Floats
    seen_s: float
    velocity: Floats = field(default_factory=lambda: np.zeros(2, np.float32))

    def predicted(self, time_s: float) -> Floats:
        return np.asarray(self.box + np.tile(self.velocity, 2) * min(time_s - self.seen_s, COAST_S))

    def follow(self, box: Floats, keypoints: Floats, time_s: float) -> None:
        gap_s = time_s - self.seen_s
        if gap_s > 0:
            measured = (_centres(box) - _centres(self.box)) / gap_s
            self.velocity = self.velocity + (measured - self.velocity) * min(1.0, gap_s / VELOCITY_MEMORY_S)
        self.box, self.keypoints, self.seen_s = box, keypoints, time_s


class Tracker:
    """One camera's tracks. Their numbers start at 1 and are never used twice."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._last_number = 0
        self._updated_s = -np.inf

    def update(self, detections: Detections, time_s: float, expected: Sequence[int] = ()) -> list[Person]:
        """The people seen in this look, by track number.

        The `expected` detections are where someone is known to be, so they may start a track while faint.
        """
        self._tracks = [track for track in self._tracks if 0 <= time_s - track.seen_s <= FORGET_AFTER_S]
        sizes = detections.boxes[:, 2:] - detections.boxes[:, :2]
        usable = np.isfinite(sizes).all(axis=1) & (sizes > 0).all(axis=1)
        confidence = np.where(usable, detections.confidence, 0)
        clear = np.flatnonzero(confidence >= START_CONFIDENCE).tolist()
        faint = np.flatnonzero((confidence >= CONTINUE_CONFIDENCE) & (confidence < START_CONFIDENCE)).tolist()

        matches = self._match(self._tracks, detections, clear, time_s, min_overlap=0.0)
        taken = {track.number for track in matches.values()}
        left = [track for track in self._tracks if track.number not in taken]
        matches |= self._match(left, detections, faint, time_s, FAINT_MIN_OVERLAP)
        for index, track in matches.items():
            track.follow(detections.boxes[index], detections.keypoints[index], time_s)
        for index in sorted({*clear, *(index for index in faint if index in expected)}):
            if index not in matches:
                matches[index] = self._start(detections.boxes[index], detections.keypoints[index], time_s)

        self._tracks = sorted(self._tracks, key=lambda track: -track.seen_s)[:MAX_TRACKS]
        self._updated_s = time_s
        people = (
            Person(track.number, as_box(track.box), track.keypoints, float(confidence[index]))
            for index, track in matches.items()
        )
        return sorted(people, key=lambda person: person.track)

    def _start(self, box: Floats, keypoints: Floats, time_s: float) -> _Track:
        self._last_number += 1
        self._tracks.append(_Track(self._last_number, box, keypoints, time_s))
        return self._tracks[-1]

    def _match(
        self,
        tracks: list[_Track],
        detections: Detections,
        candidates: list[int],
        time_s: float,
        min_overlap: float,
    ) -> dict[int, _Track]:
        """Pair detections with tracks, the best fit first.

        Greedy on purpose: the cheapest total would shift a whole row of seated people along by one
        to make room for a newcomer.
        """
        if not tracks or not candidates:
            return {}
        costs = self._costs(tracks, detections, candidates, time_s, min_overlap)
        matches = {}
        while costs.min() < _REFUSED:
            row, column = np.unravel_index(costs.argmin(), costs.shape)
            matches[candidates[column]] = tracks[row]
            costs[row, :] = costs[:, column] = _REFUSED
        return matches

    def _costs(
        self,
        tracks: list[_Track],
        detections: Detections,
        candidates: list[int],
        time_s: float,
        min_overlap: float,
    ) -> Floats:
        """Tracks x candidates: how badly each pair fits."""
        scale = np.array([detections.aspect, 1], np.float32)
        found = detections.boxes[candidates] * np.tile(scale, 2)
        last = np.array([track.box for track in tracks]) * np.tile(scale, 2)
        predicted = np.array([track.predicted(time_s) for track in tracks]) * np.tile(scale, 2)
        seen_s = np.array([track.seen_s for track in tracks])[:, None]

        overlap = np.maximum(overlaps(last, found), overlaps(predicted, found))
        track_size, found_size = _sizes(last)[:, None], _sizes(found)[None]
        size = (track_size + found_size) / 2
        growth = np.abs(np.log(found_size / track_size))
        distance = np.minimum(_distances(last, found), _distances(predicted, found)) / size
        joints = _joint_distances(
            np.array([track.keypoints for track in tracks]), detections.keypoints[candidates], scale
        )
        reach = min(JITTER_SIZES + SPEED_SIZES_PER_S * (time_s - self._updated_s), MAX_REACH_SIZES)
        missed = seen_s < self._updated_s
        near = (overlap > FAINT_MIN_OVERLAP) | (
            distance <= np.where(missed, min(reach, HIDDEN_REACH_SIZES), reach)
        )
        allowed = (
            near
            & (overlap >= min_overlap)
            & (growth <= np.log(FAINT_MAX_GROWTH if min_overlap else MAX_GROWTH))
        )
        moved = np.where(np.isnan(joints), distance, (distance + joints / size) / 2)
        return np.where(allowed, 1 - overlap + moved + growth + MISSED_COST * missed, _REFUSED)


def _centres(boxes: Floats) -> Floats:
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)


def _sizes(boxes: Floats) -> Floats:
    """The side of a square as large, which changes little when someone falls over."""
    return np.asarray(np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)))


def _distances(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.linalg.norm(_centres(first)[:, None] - _centres(second)[None], axis=2))


def _joint_distances(first: Floats, second: Floats, scale: Floats) -> Floats:
    """How far apart the heads and shoulders of each pair are; NaN where they share no joint."""
    one, other = first[:, None, _UPPER_BODY], second[None, :, _UPPER_BODY]
    shared = (one[..., 2] >= KEYPOINT_CONFIDENCE) & (other[..., 2] >= KEYPOINT_CONFIDENCE)
    lengths = np.linalg.norm((one[..., :2] - other[..., :2]) * scale, axis=3)
    count = shared.sum(axis=2)
    return np.where(count > 0, (lengths * shared).sum(axis=2) / np.maximum(count, 1), np.nan)
