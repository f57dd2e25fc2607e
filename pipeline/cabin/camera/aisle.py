"""Movement and change outside the seats that no passenger explains. It shows whom the detector misses.

Sun and shade change a moving bus's floor all the time. So only fine detail is compared, and a change counts
only where it arrived with a movement.
"""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from detectors.types import Box, Floats, Image
from pipeline.cabin.camera import zones
from pipeline.cabin.camera.motion import COMPARE_OVER_S, Motion, part
from pipeline.config.cameras import Camera

BLACK_LEVEL = 20.0
"""Added before taking ratios, so that noise in a dark corner is no change."""
DETAIL_PX, BODY_PX = (5, 5), (7, 13)
"""Of the thumbnail: what is finer than a patch of light, and a far standee."""
MOVED, CHANGED, MOST_PER_PIXEL = 0.11, 0.15, 0.3
"""Mean differences of the logarithm of brightness, over a body's size."""
REACH = 0.15
"""How far a seated passenger's arms and bag go beyond their box, in its width."""
MEMORY_S, CHANGED_MEMORY_S = 1.0, 300.0
"""The usual picture follows the light, and takes in something that came and stayed only very slowly."""
BARE_MEMORY_S = 10.0
"""Longer than it takes to get off."""


class Aisle:
    def __init__(self, camera: Camera, shape: tuple[int, ...]) -> None:
        seats = zones.mask([seat.polygon for seat in camera.seats if seat.kind != "bay"], shape)
        self._floor = zones.watched(camera, shape) & ~seats
        self._usual: Floats | None = None
        self._bare: Floats | None = None
        """The same without the known passengers, so that the floor that one uncovers is no change."""
        self._changed = np.zeros(shape, bool)
        self._updated_s = -math.inf
        self.is_moving = False

    @property
    def has_changed(self) -> bool:
        return bool(self._changed.any())

    def update(self, time_s: float, motion: Motion, people: Iterable[Box], is_driving: bool) -> None:
        """`people` are the boxes of those who are known, as they lately were."""
        now, before = (_logarithm(motion.thumbnail(at_s)) for at_s in (time_s, time_s - COMPARE_OVER_S))
        usual, bare = (now if each is None else each for each in (self._usual, self._bare))
        unexplained = self._floor.copy()
        for x1, y1, x2, y2 in people:
            reach = REACH * (x2 - x1)
            part(unexplained, (x1 - reach, y1 - reach, x2 + reach, y2 + reach))[:] = False
        moving = _differs(now - before, unexplained, MOVED)
        self._changed = (self._changed | moving) & (not is_driving)
        for background in (usual, bare) if self._changed.any() else ():
            self._changed &= _differs(now - background, unexplained, CHANGED)
        elapsed_s, is_new = time_s - self._updated_s, self._changed | moving
        share = np.minimum(elapsed_s / np.where(is_new, CHANGED_MEMORY_S, MEMORY_S), 1)
        self._usual = (usual + np.where(unexplained, share, 1) * (now - usual)).astype(np.float32)
        self._bare = np.where(
            unexplained & ~is_new, bare + min(elapsed_s / BARE_MEMORY_S, 1) * (now - bare), bare
        )
        self.is_moving, self._updated_s = bool(moving.any()), time_s


def _logarithm(thumbnail: Image) -> Floats:
    return np.asarray(np.log(thumbnail + BLACK_LEVEL), np.float32)


def _differs(difference: Floats, where: zones.Mask, least: float) -> zones.Mask:
    """The places, each of a body's size, whose detail differs."""
    detail = np.minimum(np.abs(difference - cv2.blur(difference, DETAIL_PX)), MOST_PER_PIXEL) * where
    centres = (cv2.blur(detail, BODY_PX) > least).astype(np.uint8)
    return np.asarray(cv2.dilate(centres, np.ones(BODY_PX[::-1], np.uint8)), bool)
