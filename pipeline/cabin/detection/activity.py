"""What a camera's thumbnails say is going on, which sets how often it gets the detector."""

import math

from pipeline.cabin.camera import zones
from pipeline.cabin.camera.motion import Motion
from pipeline.cabin.detection import schedule
from pipeline.config.cameras import Camera, DoorZone

MOVING_SHARE = 0.006
"""Of the watched pixels: about what one far passenger changes by getting up."""
BUSTLING_SHARE = 0.045
"""Sunlight, straps and fidgeting change up to this much of a cabin in which everyone sits."""
MOVING_HOLD_S = 0.7
"""Long enough to see where the movement ended."""
DOORWAY_SILLS = 0.6
"""How far round a sill movement matters, in lengths of that sill."""


class Activity:
    def __init__(self, camera: Camera, aspect: float, shape: tuple[int, ...]) -> None:
        self._is_cabin = camera.role == "cabin"
        self._watched = zones.watched(camera, shape)
        self._doorways = zones.mask([_doorway(door, aspect) for door in camera.doors], shape)
        self._moved_s = self._door_moved_s = -math.inf

    def pace(
        self, motion: Motion, is_settled: bool, is_empty: bool, doors_shut: bool, is_driving: bool | None
    ) -> schedule.Pace:
        """Call with each thumbnail. `is_settled`: everyone sits, and nothing is in question."""
        time_s = motion.latest_s
        if not doors_shut and _moving_share(motion, self._doorways) > MOVING_SHARE:
            self._door_moved_s = time_s
        if _moving_share(motion, self._watched) > (
            MOVING_SHARE if is_empty or not is_settled else BUSTLING_SHARE
        ):
            self._moved_s = time_s
        if time_s - self._door_moved_s <= MOVING_HOLD_S:
            return schedule.AT_A_DOOR
        if not self._is_cabin:
            return schedule.CALM
        if time_s - self._moved_s <= MOVING_HOLD_S:
            return schedule.WALKING
        return schedule.AT_A_STOP if is_driving is False or not is_settled else schedule.CALM


def _moving_share(motion: Motion, zone: zones.Mask) -> float:
    return float(motion.changed[zone].mean()) if zone.any() else 0.0


def _doorway(door: DoorZone, aspect: float) -> tuple[tuple[float, float], ...]:
    x1, y1, x2, y2 = zones.bounds(door.sill)
    reach = DOORWAY_SILLS * math.hypot((x2 - x1) * aspect, y2 - y1)
    return zones.corners((x1 - reach / aspect / 2, y1 - reach, x2 + reach / aspect / 2, y2 + reach))
