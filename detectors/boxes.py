"""Arithmetic on boxes of x1, y1, x2, y2."""

from collections.abc import Sequence

import numpy as np

from detectors.types import Box, Floats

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
