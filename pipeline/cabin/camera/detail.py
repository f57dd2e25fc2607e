"""The edges in a thumbnail, measured cell by cell."""

import cv2
import numpy as np
from numpy.typing import NDArray

from detectors.types import Floats, Image
from pipeline.cabin.camera.zones import Mask

CELL_PX = 10
DETAIL_CONTRAST = 0.012
"""A cell with edges of this share of the picture's brightness shows something. Noise stays well below."""


def edges(thumbnail: Image) -> Floats:
    """Detail a few pixels across: coarser than noise, finer than the glow through a hand or a sticker."""
    pixels = thumbnail.astype(np.float32)
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), 1) - cv2.GaussianBlur(pixels, (0, 0), 2))


def grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of cells. The few pixels beyond the last whole cell are left out."""
    return max(1, shape[0] // CELL_PX), max(1, shape[1] // CELL_PX)


def cells(values: Floats | Image) -> NDArray[np.float32]:
    """One row of values for each cell."""
    rows, columns = grid(values.shape)
    whole = np.zeros((rows * CELL_PX, columns * CELL_PX), np.float32)
    part = values[: rows * CELL_PX, : columns * CELL_PX]
    whole[: part.shape[0], : part.shape[1]] = part
    return whole.reshape(rows, CELL_PX, columns, CELL_PX).swapaxes(1, 2).reshape(rows * columns, -1)


def products(one: Floats, other: Floats) -> Floats:
    """For each cell, the mean product of two pictures' edges."""
    return np.asarray(np.einsum("ij,ij->i", one, other) / CELL_PX**2)


def detailed(edges: Floats) -> Mask:
    """Which of these cells show something."""
    return np.asarray(products(edges, edges) > DETAIL_CONTRAST**2)


def is_snow(thumbnail: Image, edges: Floats) -> bool:
    """Whether it is all grain, as from a pulled cable. A scene's cells differ by more than their edges."""
    shades, grains = np.sort(cells(thumbnail).mean(axis=1)), np.sort(products(edges, edges))
    quarter = len(shades) // 4
    return bool((shades[-1 - quarter] - shades[quarter]) ** 2 < grains[len(grains) // 2])
