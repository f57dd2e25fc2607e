"""Arithmetic on boxes of x1, y1, x2, y2."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from detectors.types import Box, Floats

SAME_PERSON_IOU = 0.5
NESTED, SAME_HEAD, SAME_WIDTH = 0.8, 0.1, 0.6
"""A box this much inside another, with its top this near in the other's heights, and this share of its width,
is the same person without legs. Someone further back can be nested too, but is narrower."""
_TINY = 1e-9


def as_box(corners: Floats) -> Box:
    x1, y1, x2, y2 = corners.tolist()
    return x1, y1, x2, y2


def as_array(boxes: Sequence[Box]) -> Floats:
    return np.array(boxes, np.float32).reshape(-1, 4)


def areas(boxes: Floats) -> Floats:
    return np.asarray(np.prod(np.maximum(boxes[:, 2:] - boxes[:, :2], 0), axis=1))


def intersections(first: Floats, second: Floats) -> Floats:
    """N x M: the area that each pair shares."""
    near = np.maximum(first[:, None, :2], second[None, :, :2])
    far = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return np.asarray(np.prod(np.maximum(far - near, 0), axis=2))


def overlaps(first: Floats, second: Floats) -> Floats:
    """N x M: intersection over union."""
    shared = intersections(first, second)
    return np.asarray(shared / (areas(first)[:, None] + areas(second)[None] - shared + _TINY))


def overlap(one: Box, other: Box) -> float:
    return float(overlaps(as_array([one]), as_array([other])).item())


def covered(first: Floats, second: Floats) -> Floats:
    """N x M: the share of each of the first boxes that lies inside each of the second."""
    return np.asarray(intersections(first, second) / (areas(first)[:, None] + _TINY))


def same_person(first: Floats, second: Floats, apart: NDArray[np.bool_] | bool = False) -> NDArray[np.bool_]:
    """N x M: whether two boxes are round one person, either much alike or with and without the legs.

    `apart` marks pairs that one model told apart in one picture, for which being alike is not enough.
    """

    def is_upper_part(ones: Floats, others: Floats) -> NDArray[np.bool_]:
        widths, heights = (others[:, 2:] - others[:, :2]).T
        is_level = np.abs(ones[:, None, 1] - others[:, 1]) <= SAME_HEAD * heights
        is_as_wide = (ones[:, 2] - ones[:, 0])[:, None] >= SAME_WIDTH * widths
        return np.asarray((covered(ones, others) >= NESTED) & is_level & is_as_wide)

    is_alike = (overlaps(first, second) > SAME_PERSON_IOU) & np.logical_not(apart)
    return np.asarray(is_alike | is_upper_part(first, second) | is_upper_part(second, first).T)
