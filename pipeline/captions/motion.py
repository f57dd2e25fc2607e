"""Reading a clip's motion: where something went furthest down and came to rest, and whether someone moves.

A drop only chooses frames. Sitting down and picking something up are drops too.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from vlm.types import Box, Shot

_THUMBNAIL_PX = 160
_CHANGED_LEVELS = 10
"""Of 255, after smoothing: above a dim picture's noise."""
_SMALLEST_BLOB, _LARGEST_BLOB = 0.001, 0.33
"""Of the picture's area. More is the light changing, or the camera moving."""
_SMALLEST_HEIGHT = 0.2
"""Of the picture's. Depth is measured in a blob's own height, and a speck would otherwise drop furthest."""
_MEMORY_S = 2.4
"""Depth fades at this pace, so that a walk towards the camera adds up to little."""
_LEAST_DEPTH = 0.2
"""Nodding, swaying and passing shadows stay below this."""
_SETTLING_S = 2.4
"""How long after its fastest part a fall may take to end."""
_TRAIL_STEPS = 5
"""About a second: the fall itself, without the walk that led to it."""
_AT_REST = 0.05
"""Of the change at the landing."""
_RISEN = 0.15
"""Of a blob's height: more than a bounce."""
_CREEPING, _FASTEST = 0.005, 0.2
"""Paces, in a blob's height from one shot to the next. An outline that moves faster has split or merged."""
_STILL, _MOVING = 0.01, 0.05
"""The share of a person's box that changes between two shots."""
_AGAINST_BACKGROUND = 3.0
"""Their box must change this many times as much as the rest, or it may be the light or the vehicle."""
_LEAST_WATCHED_S = 1.0

_Window = tuple[slice, slice]


@dataclass(frozen=True)
class Drop:
    lowest_s: float
    box: Box
    """Round its way down."""
    depth: float
    """In its own height, discounted by how much still moves where it landed."""


@dataclass(frozen=True)
class _Step:
    """From one shot to the next."""

    changed: NDArray[np.bool_]
    down_px: NDArray[np.float32]
    seconds: float


@dataclass(frozen=True)
class _Descent:
    """A moving blob, and how it came to be where it is."""

    depth: float
    step: int
    trail: tuple[_Window, ...]
    """Its latest places, oldest first."""

    @property
    def window(self) -> _Window:
        return self.trail[-1]


def find_drop(shots: Sequence[Shot]) -> Drop | None:
    """The deepest drop, or None."""
    steps = list(_steps(shots))
    best: Drop | None = None
    for descent in _descents(steps):
        if descent.depth <= (best.depth if best else _LEAST_DEPTH):
            continue
        rest, calm = _rest(steps, descent)
        if (depth := descent.depth * calm) > (best.depth if best else _LEAST_DEPTH):
            box = union(*(_fractions(window, steps[0].changed.shape) for window in descent.trail))
            best = Drop(shots[rest].time_s, box, depth)
    return best


def is_moving(shots: Sequence[Shot], box: Box, others: Sequence[Box]) -> bool | None:
    """Whether the person in the box moves, or None if that can't be told. The `others` are left out."""
    pictures = _thumbnails(shots, 2 * _THUMBNAIL_PX)
    inside, hidden = (_mask(boxes, pictures[0].shape) for boxes in ([box], others))
    own, background = inside & ~hidden, ~inside & ~hidden
    if shots[-1].time_s - shots[0].time_s < _LEAST_WATCHED_S or own.sum() <= inside.sum() / 2:
        return None
    changes = [_changed(before, after) for before, after in pairwise(pictures)]
    shares = [(each[own].mean(), each[background].sum() / max(background.sum(), 1)) for each in changes]
    if sum(theirs >= max(_MOVING, _AGAINST_BACKGROUND * rest) for theirs, rest in shares) >= 2:
        return True
    return False if max(theirs for theirs, _ in shares) < _STILL else None


def _mask(boxes: Sequence[Box], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.zeros(shape, np.bool_)
    for left, top, right, bottom in (
        np.rint(np.clip(box, 0, 1) * (shape[::-1] * 2)).astype(int) for box in boxes
    ):
        mask[top:bottom, left:right] = True
    return mask


def _changed(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.asarray(cv2.blur(cv2.absdiff(before, after), (3, 3)) > _CHANGED_LEVELS)


def _thumbnails(shots: Sequence[Shot], side_px: int) -> list[NDArray[np.uint8]]:
    """Grey, and all of one size."""
    height, width = _halved(shots[-1]).shape
    # Optical flow needs some rows and columns to work with, however narrow the picture.
    size = [max(side_px // 4, side_px * side // max(width, height)) for side in (width, height)]
    return [
        np.asarray(cv2.resize(_halved(shot), size, interpolation=cv2.INTER_AREA), np.uint8) for shot in shots
    ]


def union(*boxes: Box) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _halved(shot: Shot) -> NDArray[np.uint8]:
    return np.asarray(
        cv2.imdecode(np.frombuffer(shot.jpeg, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_2), np.uint8
    )


def _steps(shots: Sequence[Shot]) -> Iterator[_Step]:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(1)
    pictures = _thumbnails(shots, _THUMBNAIL_PX)
    for (before, after), (earlier, later) in zip(pairwise(pictures), pairwise(shots), strict=True):
        moved_px = flow.calc(before, after, np.zeros((*before.shape, 2), np.float32))
        yield _Step(
            _changed(before, after), moved_px[..., 1].astype(np.float32), later.time_s - earlier.time_s
        )


def _descents(steps: Sequence[_Step]) -> Iterator[_Descent]:
    """Each blob at each step. It carries on from the deepest one that it overlaps in the step before."""
    previous: list[_Descent] = []
    for index, step in enumerate(steps):
        current = []
        for window, down in _blobs(step):
            beneath = [each for each in previous if _meet(each.window, window)]
            origin = max(beneath, key=lambda each: each.depth, default=_Descent(0, index, (window,)))
            sunk = down + (_top_sunk(origin.window, window, len(step.changed)) if down > _CREEPING else 0)
            if (depth := origin.depth * math.exp(-step.seconds / _MEMORY_S) + sunk) > 0:
                current.append(_Descent(depth, index, (*origin.trail, window)[-_TRAIL_STEPS:]))
        yield from current
        previous = current


def _blobs(step: _Step) -> Iterator[tuple[_Window, float]]:
    """Where each is, and how far its upper half sank, in its own height. Feet sink with every stride."""
    joined = cv2.dilate(step.changed.astype(np.uint8), np.ones((5, 5), np.uint8))
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(joined)
    for label, (left, top, width, height, _) in enumerate(statistics[1:].tolist(), 1):
        window = slice(top, top + height), slice(left, left + width)
        own = (labels[window] == label) & step.changed[window]
        if _SMALLEST_BLOB <= own.sum() / labels.size <= _LARGEST_BLOB:
            own[height // 2 + 1 :] = False
            yield (
                window,
                float(step.down_px[window][own].mean()) / max(height, _SMALLEST_HEIGHT * len(labels)),
            )


def _top_sunk(before: _Window, after: _Window, picture_rows: int) -> float:
    """Optical flow loses much of a fast or dim movement, so half of the outline's counts too."""
    height = max(before[0].stop - before[0].start, _SMALLEST_HEIGHT * picture_rows)
    return float(np.clip((after[0].start - before[0].start) / height, -_FASTEST, _FASTEST)) / 2


def _rest(steps: Sequence[_Step], descent: _Descent) -> tuple[int, float]:
    """The calmest shot before it rises again, and how calm its place is then, from 0 to 1."""
    window = descent.window
    landing = steps[descent.step].changed[window].sum()
    calmest, least, waited_s, risen = descent.step + 1, 1.0, 0.0, 0.0
    for index in range(descent.step + 1, len(steps)):
        changed = steps[index].changed[window]
        waited_s += steps[index].seconds
        risen -= steps[index].down_px[window][changed].sum() / landing / len(changed)
        if least < _AT_REST or waited_s > _SETTLING_S or risen > _RISEN:
            break
        if (change := changed.sum() / landing) < least:
            calmest, least = index + 1, change
    return calmest, 1 - least


def _meet(a: _Window, b: _Window) -> bool:
    return all(one.start < other.stop and other.start < one.stop for one, other in zip(a, b, strict=True))


def _fractions(window: _Window, shape: tuple[int, ...]) -> Box:
    (rows, columns), (height, width) = window, shape
    return columns.start / width, rows.start / height, columns.stop / width, rows.stop / height
