"""Lenses, which turn a point of the picture into a direction and back.

Points are fractions of the picture. Rays are unit vectors: x to the right, y down and z along the lens's
axis.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from detectors.types import Floats, Image

FISHEYE_RIM_DEG = 92.0
"""From the axis to the edge of the image circle. Such lenses are sold as 180 to 190 degrees."""
OUTSIDE_THE_CIRCLE = 20
"""Of 255. The corners beyond the image circle stay darker than this."""
_OVERLAY = np.ones((7, 7), np.uint8)
"""A burnt-in clock or name is thinner than this in a thumbnail."""


@dataclass(frozen=True)
class Pinhole:
    aspect: float
    focal: float
    """In picture heights."""

    def rays(self, points: Floats) -> Floats:
        offsets = (points - 0.5) * (self.aspect, 1)
        return unit(np.concatenate([offsets, np.full_like(offsets[..., :1], self.focal)], axis=-1))

    def points(self, rays: Floats) -> Floats:
        return np.asarray(
            rays[..., :2] / np.maximum(rays[..., 2:], 1e-3) * self.focal / (self.aspect, 1) + 0.5
        )


@dataclass(frozen=True)
class Fisheye:
    """An equidistant lens: the distance from the centre grows with the angle from the axis."""

    aspect: float
    centre: tuple[float, float]
    radius: float
    """In picture heights."""

    @staticmethod
    def found_in(thumbnail: Image) -> "Fisheye":
        """By the smallest circle round the lit part.

        Where it fills the picture, that passes through the corners.
        """
        rows, columns = thumbnail.shape
        lit = cv2.morphologyEx((thumbnail > OUTSIDE_THE_CIRCLE).astype(np.uint8), cv2.MORPH_OPEN, _OVERLAY)
        (x, y), radius = cv2.minEnclosingCircle(cv2.findNonZero(lit)) if lit.any() else ((0, 0), 0)
        if radius < 0.4 * min(rows, columns):  # Too dark to tell.
            return Fisheye(columns / rows, (0.5, 0.5), 0.5)
        centre = round((x + 0.5) / columns, 2), round((y + 0.5) / rows, 2)
        return Fisheye(columns / rows, centre, round(radius / rows, 2))

    @property
    def focal(self) -> float:
        return self.radius / math.radians(FISHEYE_RIM_DEG)

    def rays(self, points: Floats) -> Floats:
        offsets = (points - self.centre) * (self.aspect, 1) / self.focal
        angle = np.linalg.norm(offsets, axis=-1, keepdims=True)
        return np.concatenate([offsets * np.sinc(angle / np.pi), np.cos(angle)], axis=-1)

    def points(self, rays: Floats) -> Floats:
        angle = np.arctan2(np.linalg.norm(rays[..., :2], axis=-1, keepdims=True), rays[..., 2:])
        return np.asarray(unit(rays[..., :2]) * angle * self.focal / (self.aspect, 1) + self.centre)


Lens = Pinhole | Fisheye


@dataclass(frozen=True)
class View:
    """A straightened part of a picture: what an ordinary, upright camera in the same place would see."""

    lens: Lens
    tilt_deg: float
    """How far below level the lens's own axis points."""
    pan_deg: float
    dip_deg: float
    """With `pan_deg`, where the view points: to the right, and below level."""
    field_deg: float
    """Across its square picture."""

    def to_picture(self, points: Floats) -> Floats:
        """Where points of the view lie in the camera's picture."""
        return self.lens.points(self._own_lens.rays(points) @ self._turn.T).astype(np.float32)

    def from_picture(self, points: Floats) -> Floats:
        return self._own_lens.points(self.lens.rays(points) @ self._turn)

    @property
    def _own_lens(self) -> Pinhole:
        return Pinhole(1.0, 0.5 / math.tan(math.radians(self.field_deg / 2)))

    @property
    def _turn(self) -> Floats:
        return _about(0, self.tilt_deg) @ _about(1, self.pan_deg) @ _about(0, -self.dip_deg)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def _about(axis: int, degrees: float) -> Floats:
    return np.asarray(cv2.Rodrigues(np.eye(3)[axis] * math.radians(degrees))[0])
