"""Movement and change outside the seats that no passenger explains. It shows whom the detector misses."""

import math
from collections.abc import Iterable

import numpy as np

from detectors.types import Box, Image
from pipeline.cabin.camera import zones
from pipeline.cabin.camera.motion import Motion, difference, part
from pipeline.config.cameras import Camera

MOVING_SHARE, CHANGED_SHARE = 0.002, 0.006
"""Of the picture: a far passenger's legs, and their body."""
REACH = 0.15
"""How far a seated passenger's arms and bag go beyond their box, in its width."""
STOPPED_MEMORY_S, DRIVING_MEMORY_S = 120.0, 2.0
"""A change becomes part of the usual picture over this long. While the vehicle drives, the light moves."""


class Aisle:
    def __init__(self, camera: Camera, shape: tuple[int, ...]) -> None:
        seats = zones.mask([seat.polygon for seat in camera.seats if seat.kind != "bay"], shape)
        self._floor = zones.watched(camera, shape) & ~seats
        self._usual: np.ndarray | None = None
        self._updated_s = -math.inf
        self.is_moving = self.has_changed = False

    def update(self, time_s: float, motion: Motion, people: Iterable[Box], is_driving: bool) -> None:
        """`people` are the boxes of those who are known, as they lately were."""
        thumbnail: Image = motion.thumbnail(time_s)
        unexplained = self._floor.copy()
        for x1, y1, x2, y2 in people:
            reach = REACH * (x2 - x1)
            part(unexplained, (x1 - reach, y1 - reach, x2 + reach, y2 + reach))[:] = False
        if self._usual is None:
            self._usual = thumbnail.astype(np.float32)
        changed = difference(self._usual.round().astype(np.uint8), thumbnail)
        self.is_moving = (motion.changed & unexplained).mean() > MOVING_SHARE
        self.has_changed = (changed & unexplained).mean() > CHANGED_SHARE
        memory_s = DRIVING_MEMORY_S if is_driving else STOPPED_MEMORY_S
        share = np.where(unexplained, min((time_s - self._updated_s) / memory_s, 1), 1)
        self._usual += (share * (thumbnail - self._usual)).astype(np.float32)
        self._updated_s = time_s
