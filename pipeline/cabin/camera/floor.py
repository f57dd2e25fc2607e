"""Where a camera's rays meet the vehicle's floor, worked out from its floor marks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detectors.posture.body import SEEN
from detectors.posture.features import ANKLES, HIPS, SHOULDERS
from detectors.types import Floats, Posture
from pipeline.cabin.camera.lens import Lens, Pinhole, unit
from pipeline.config.cameras import FloorMark

FOCALS = np.geomspace(0.35, 2.5, 40)
"""In picture heights, from the widest ordinary lens to a narrow one."""
MARK_ERROR_M = 0.3
"""What hand-placed marks, an uncorrected lens and the width of a body add up to."""
ANGLE_ERROR = 0.02
"""In radians. It moves a far point a long way along the floor."""
FURTHEST_M = 25.0
"""The length of the longest bus."""
HEIGHTS_M = {"standing": (0.95, 1.4, 1.7), "sitting": (0.55, 1.05, 1.3), "lying": (0.15, 0.2, 0.3)}
"""Of an adult's hips, shoulders and crown."""
ANKLE_HEIGHT_M = 0.1
HEIGHT_ERROR_M = 0.15
"""People differ by this much, and keypoints stray."""


@dataclass(frozen=True)
class Spot:
    """A place on the floor, which is less sure along the line of sight than across it."""

    metres: Floats
    covariance: Floats

    def distance(self, other: "Spot") -> float:
        """In standard deviations."""
        x, y = (self.metres - other.metres).tolist()
        (xx, xy), (_, yy) = (self.covariance + other.covariance).tolist()
        return math.sqrt((yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy))

    @property
    def error_m(self) -> float:
        return float(np.sqrt(np.trace(self.covariance)))


class Floor:
    def __init__(self, marks: Sequence[FloorMark], lens: Lens) -> None:
        points = np.array([mark.at for mark in marks])
        metres = np.array([mark.metres for mark in marks])
        self._origin = metres.mean(axis=0)
        lenses = [replace(lens, focal=focal) for focal in FOCALS] if isinstance(lens, Pinhole) else [lens]
        fits = [(_homography(metres - self._origin, each.rays(points)), each) for each in lenses]
        # From straight above every focal length fits, so the usual one breaks the tie.
        homography, self.lens = min(
            fits, key=lambda fit: _skew(fit[0]) + 0.01 * abs(np.log(fit[1].focal / lens.focal))
        )
        across, along, origin = homography.T
        down = unit(np.cross(across, along))
        down *= np.sign(down @ origin)
        self._to_floor = np.linalg.pinv(np.column_stack([across, along, down]))
        *camera, self.camera_height_m = (self._to_floor @ origin).tolist()
        self._camera = self._origin - camera

    def spot(self, point: Floats, height_m: float, height_error_m: float) -> Spot | None:
        """Under a point that is about this far above the floor. None if its ray never gets to that height."""
        *level, drop = self._to_floor @ self.lens.rays(point)
        below_m = self.camera_height_m - height_m
        if drop <= 0 or below_m <= 0:
            return None
        offset = np.array(level) * below_m / drop
        range_m = float(np.linalg.norm(offset))
        if range_m > FURTHEST_M:
            return None
        range_error_m = np.hypot(height_error_m * range_m, ANGLE_ERROR * (range_m**2 + below_m**2)) / below_m
        sight = unit(offset)
        covariance = MARK_ERROR_M**2 * np.eye(2) + range_error_m**2 * np.outer(sight, sight)
        return Spot(self._camera + offset, covariance)

    def place(self, crown: Floats, keypoints: Floats, posture: Posture) -> Spot | None:
        """Where someone is, by whichever part of them tells it best."""
        hips_m, shoulders_m, crown_m = HEIGHTS_M.get(posture, HEIGHTS_M["standing"])
        spots = [self.spot(crown, crown_m, HEIGHT_ERROR_M)]
        for joints, height_m in ((ANKLES, ANKLE_HEIGHT_M), (HIPS, hips_m), (SHOULDERS, shoulders_m)):
            if keypoints[joints, 2].max() >= SEEN:
                spots.append(self.spot(keypoints[joints, :2].mean(axis=0), height_m, HEIGHT_ERROR_M))
        return min(filter(None, spots), key=lambda spot: spot.error_m, default=None)

    def shows(self, spot: Spot) -> bool:
        """Whether the chest of someone there is in the picture."""
        towards = np.append(spot.metres - self._camera, self.camera_height_m - HEIGHTS_M["sitting"][1])
        ray = unit(np.linalg.pinv(self._to_floor) @ towards)
        return bool(ray[2] > 0 and (np.abs(self.lens.points(ray) - 0.5) < 0.5).all())

    def descent(self, point: Floats) -> float:
        """How far a point's ray drops in each metre of its length."""
        return float((self._to_floor @ self.lens.rays(point))[2])


def _homography(metres: Floats, rays: Floats) -> Floats:
    """Its columns are a metre along each axis of the floor, and the floor's origin, as the camera sees
    them."""
    places = np.column_stack([metres, np.ones(len(metres))])
    equations = np.vstack(
        [np.kron(np.cross(np.eye(3), ray), place) for ray, place in zip(rays, places, strict=True)]
    )
    homography = np.linalg.svd(equations)[2][-1].reshape(3, 3)
    homography *= np.sign(np.sum(places @ homography.T * rays))
    return np.asarray(homography / np.linalg.norm(homography[:, :2], axis=0).mean())


def _skew(homography: Floats) -> float:
    """Through the right lens, the floor's two axes are square and equally long."""
    return float(np.abs(homography[:, :2].T @ homography[:, :2] - np.eye(2)).sum())
