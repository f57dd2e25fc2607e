"""A camera's geometry: which way is up at a point of its picture, and where that point is on the floor."""

import math
from functools import cached_property

import numpy as np

from detectors.posture.body import SEEN
from detectors.types import Floats, Image
from pipeline.cabin.camera.floor import Floor
from pipeline.cabin.camera.lens import Fisheye, Lens, Pinhole, View, unit
from pipeline.config.cameras import Camera

USUAL_FOCAL = 0.9
"""In picture heights: about 90 degrees across a wide picture. Floor marks give the true one."""
WALL_FISHEYE_TILT_DEG = 40.0
"""Halfway between level and the steepest wall mount. Detectors bear the lean that is left."""
WALL_VIEWS = ((-52, 35), (0, 40), (52, 35))
"""Pan and dip in degrees: towards each end of the cabin, and across it."""
CEILING_VIEWS = (*((pan, 35) for pan in range(0, 360, 72)), (0, 90))
WALL_FIELD_DEG, CEILING_FIELD_DEG = 76.0, 88.0
"""Across each view, so that neighbours overlap by about a person's width."""
STEEP_DEG = 30.0
"""From straight down. Within it a body is all head and shoulders, and its skeleton shows no posture."""
FLESH = 0.1
"""How far a body reaches beyond its joints, as a share of their longest extent."""
_TOP = np.array([0, -1], np.float32)


class CameraModel:
    def __init__(self, camera: Camera, thumbnail: Image) -> None:
        self.aspect = thumbnail.shape[1] / thumbnail.shape[0]
        self.is_overhead = camera.view == "overhead"
        self.lens: Lens = Pinhole(self.aspect, USUAL_FOCAL)
        self._tilt_deg = 90.0 if self.is_overhead else 0.0
        self._marks = camera.floor
        if camera.lens == "fisheye":
            self.lens = Fisheye.found_in(thumbnail)
            self._tilt_deg = self._tilt_deg or WALL_FISHEYE_TILT_DEG
        self.is_tilt_known = bool(self._tilt_deg)
        tilt = math.radians(self._tilt_deg)
        self._down = np.array([0, math.cos(tilt), math.sin(tilt)], np.float32)

    @cached_property
    def floor(self) -> Floor | None:
        return Floor(self._marks, self.lens) if self._marks else None

    @cached_property
    def views(self) -> tuple[View, ...]:
        """The straightened views that cover a fisheye. An ordinary picture needs none."""
        if not isinstance(self.lens, Fisheye):
            return ()
        aims, field_deg = (
            (CEILING_VIEWS, CEILING_FIELD_DEG) if self.is_overhead else (WALL_VIEWS, WALL_FIELD_DEG)
        )
        return tuple(View(self.lens, self._tilt_deg, pan, dip, field_deg) for pan, dip in aims)

    def up(self, point: Floats) -> Floats:
        """Which way someone at this point of the picture would rise, as a unit vector in picture heights."""
        if not self._tilt_deg:
            return _TOP
        ray = self.lens.rays(point)
        step = (self.lens.points(ray - 0.01 * self._down) - self.lens.points(ray)) * (self.aspect, 1)
        return unit(step) if step.any() else _TOP

    def level_ray(self, points: Floats) -> Floats:
        """Their directions to the right, down and ahead, as far as the mounting tells."""
        _, cosine, sine = self._down
        rays = (self.floor.lens if self.floor else self.lens).rays(points)
        return np.asarray(rays @ np.array([[1, 0, 0], self._down, [0, -sine, cosine]]).T)

    def shows_posture(self, point: Floats) -> bool:
        if isinstance(self.lens, Pinhole):
            return not self.is_overhead
        return bool(self.lens.rays(point) @ self._down < math.cos(math.radians(STEEP_DEG)))

    def upright(self, box: Floats, keypoints: Floats) -> tuple[Floats, Floats]:
        """A box and its skeleton in picture heights, turned about the box's centre until up is at the top."""
        scale = np.array([self.aspect, 1], np.float32)
        x, y = self.up((box[:2] + box[2:]) / 2)
        box, joints = box * np.tile(scale, 2), keypoints[:, :2] * scale
        if self._tilt_deg:
            centre, turn = (box[:2] + box[2:]) / 2, np.array([[-y, x], [-x, -y]])
            joints = (joints - centre) @ turn.T + centre
            seen = joints[keypoints[:, 2] >= SEEN]
            if len(seen) >= 3:
                margin = FLESH * np.ptp(seen, axis=0).max()
                box = np.concatenate([seen.min(axis=0) - margin, seen.max(axis=0) + margin])
            else:  # The body is taken for the ellipse that fills its box.
                half = np.linalg.norm(turn * (box[2:] - centre), axis=1)
                box = np.concatenate([centre - half, centre + half])
        return box.astype(np.float32), np.column_stack([joints, keypoints[:, 2]]).astype(np.float32)
