"""How far whatever is at each place of the picture has lately moved down, by optical flow alone.

It needs no detection, so it notices a fall, or someone rising from a seat, however late the detector is.
"""

import math
from collections import deque
from collections.abc import Iterable
from itertools import takewhile

import cv2
import numpy as np

from detectors.types import Box, Floats
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.camera.motion import KEPT_THUMBNAILS, Motion, part
from pipeline.cabin.camera.zones import Mask

CELL_PX = 4
MEMORY_S = 1.0
"""About the time that a fall takes."""
DROP, DROP_OF_A_BODY = 0.045, 0.1
"""Of the picture's height, and of a known person's."""
_PATCH = np.ones((2, 2), np.uint8)
"""The smallest thing that counts, in cells: a far passenger's head and shoulders."""


class Descent:
    """Distances are in picture heights. Upward movement is negative."""

    def __init__(self, model: CameraModel, watched: Mask) -> None:
        self._size = max(watched.shape[1] // CELL_PX, 1), max(watched.shape[0] // CELL_PX, 1)
        self._watched = self._cells(watched.astype(np.float32)) > 0
        self._grid = np.dstack(np.meshgrid(*map(np.arange, self._size))).astype(np.float32)
        centres = (self._grid.reshape(-1, 2) + 0.5) / self._size
        self._down = -np.array([model.up(centre) for centre in centres]).reshape(self._grid.shape)
        self._is_steep = ~np.array([model.shows_posture(centre) for centre in centres]).reshape(
            self._size[::-1]
        )
        self._aspect = model.aspect
        self._distances: Floats = np.zeros(self._size[::-1], np.float32)
        self._recent: deque[tuple[float, Floats]] = deque(maxlen=KEPT_THUMBNAILS)

    def update(self, time_s: float, motion: Motion) -> None:
        before_s = self._recent[-1][0] if self._recent else time_s
        distances = self._distances * math.exp((before_s - time_s) / MEMORY_S)
        moving = self._cells(motion.changed.astype(np.float32)) > 0
        for pixels in motion.flows(before_s, time_s) if (moving & self._watched).any() else ():
            cells = self._cells(pixels)
            flow = (cells - np.median(cells[::2, ::2], axis=(0, 1))) * moving[..., None]  # It shakes.
            origins = (self._grid - flow * self._size).astype(np.float32)
            step = flow * (self._aspect, 1)
            # From straight above a fall can go in any direction.
            down = np.where(self._is_steep, np.linalg.norm(step, axis=2), (step * self._down).sum(axis=2))
            distances = cv2.remap(distances, origins, None, cv2.INTER_LINEAR) + down
        self._distances = np.asarray(distances * self._watched, np.float32)
        self._recent.append((time_s, self._distances))

    def has_dropped(self, people: Iterable[Box], fallen: Iterable[Box], from_s: float, to_s: float) -> bool:
        """Whether something went down far enough to be a fall, outside the places of those that are known."""
        enough = np.full_like(self._distances, DROP)
        for box in sorted(people, key=lambda box: box[1] - box[3]):
            part(enough, box)[:] = min(DROP_OF_A_BODY * (box[3] - box[1]), 2 * DROP)
        for box in fallen:
            part(enough, box)[:] = np.inf
        return any(cv2.erode(each - enough, _PATCH).max() > 0 for each in self._between(from_s, to_s))

    def deepest_in(self, box: Box, from_s: float, to_s: float) -> float:
        maps = [part(distances, box) for distances in self._between(from_s, to_s)]
        return max((float(cv2.erode(each, _PATCH).max()) for each in maps), default=0.0)

    def rise_in(self, box: Box) -> float:
        return float(cv2.erode(-part(self._distances, box), _PATCH).max())

    def _between(self, from_s: float, to_s: float) -> list[Floats]:
        newer = takewhile(lambda each: each[0] >= from_s, reversed(self._recent))
        return [distances for time_s, distances in newer if time_s <= to_s]

    def _cells(self, pixels: Floats) -> Floats:
        return np.asarray(cv2.resize(pixels, self._size, interpolation=cv2.INTER_AREA))
