"""Telling whether a camera has the view that a model was taught with, from the directions of its edges."""

from collections.abc import Iterable, Sequence
from itertools import product

import cv2
import numpy as np

from detectors.types import Floats, Image

GRID = (16, 12)
"""Cells across and down."""
SHIFTS_PX = (0, -5, 5)
"""Of 160 x 120. They allow for how differently two buses' cameras are mounted."""
SAME_VIEW = 0.45
"""The least correlation."""


def describe_view(pictures: Iterable[Image]) -> tuple[float, ...]:
    """Two numbers for each cell. Light, colour and passing people change them little."""
    return tuple(_cells(np.mean([_directions(each) for each in pictures], axis=0)).round(3).tolist())


def is_same_view(view: Sequence[float], picture: Image) -> bool:
    directions = _directions(picture)
    shifted = (_cells(np.roll(directions, shift, (0, 1))) for shift in product(SHIFTS_PX, repeat=2))
    return any(cells @ view > SAME_VIEW * np.linalg.norm(cells) * np.linalg.norm(view) for cells in shifted)


def _cells(directions: Floats) -> Floats:
    """The mean direction is left out, since every cabin is full of upright poles."""
    cells = np.asarray(cv2.resize(directions, GRID, interpolation=cv2.INTER_AREA), np.float32)
    return np.ravel(cells - cells.mean(axis=(0, 1)))


def _directions(picture: Image) -> Floats:
    """The structure tensor's doubled angle, as a vector that is short where edges disagree."""
    small = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (160, 120), interpolation=cv2.INTER_AREA)
    down, across = np.gradient(cv2.GaussianBlur(np.log(small + np.float32(8)), (0, 0), 1))
    strength = across**2 + down**2 + 1e-4
    vectors = np.dstack([across**2 - down**2, 2 * across * down]) / strength[..., None]
    return np.asarray(cv2.GaussianBlur(vectors, (0, 0), 4))
