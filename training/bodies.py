"""Random human bodies in three dimensions, in metres: x to their left, y up, z ahead."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from detectors.types import Posture

Array = NDArray[np.float64]
Range = tuple[float, float]


@dataclass(frozen=True)
class Stance:
    """A family of poses, as ranges of joint angles in degrees."""

    posture: Posture
    share: float
    """How common it is within its posture."""
    lean: Range
    """Of the trunk, forwards."""
    hip: Range
    """Of the thighs, forwards from straight down."""
    knee: Range
    spread: Range = (-4, 12)
    """Of each thigh, outwards."""
    turnout: Range = (-10, 15)
    """Of each leg about its thigh. Near 90 the legs are crossed."""
    stride: float = 8
    """How much the two legs differ."""
    tip: Range = (-4, 4)
    """Of the whole body, forwards. At 90 it is flat on the floor."""
    roll: Range = (0, 0)
    """Of the whole body about its length, before it is tipped."""
    sway: float = 5
    """Of the trunk, sideways."""
    reach: Range = (-15, 50)
    """Of the upper arms, forwards."""
    elbow: Range = (0, 120)


STANCES = {
    "upright": Stance("standing", 4, (-6, 10), (-5, 8), (0, 12), stride=5, reach=(-15, 20), elbow=(0, 70)),
    "walking": Stance("standing", 3, (-4, 18), (0, 15), (5, 30), stride=18, reach=(-25, 35)),
    "holding on": Stance("standing", 2, (-6, 15), (-5, 12), (0, 20), reach=(0, 150)),
    "stooping": Stance("standing", 1, (15, 85), (0, 30), (0, 35), reach=(0, 100), elbow=(0, 70)),
    "on a seat": Stance(
        "sitting", 5, (-20, 20), (65, 100), (60, 115), (-8, 25), reach=(-5, 45), elbow=(35, 125)
    ),
    "hunched": Stance("sitting", 1.5, (15, 55), (75, 105), (70, 120), (0, 28), reach=(10, 80)),
    "slouched": Stance(
        "sitting", 2, (-45, -5), (50, 110), (5, 100), (-15, 25), stride=15, sway=10, reach=(-20, 110)
    ),
    "cross-legged": Stance("sitting", 0.8, (-10, 25), (80, 115), (110, 150), (25, 55), (50, 90)),
    "squatting": Stance("sitting", 1.2, (-10, 45), (95, 145), (100, 150), (0, 30), reach=(10, 80)),
    "stretched out": Stance(
        "lying", 4, (-10, 25), (-5, 45), (0, 70), stride=18, tip=(72, 105), roll=(-180, 180), reach=(-20, 170)
    ),
    "curled up": Stance(
        "lying", 3, (0, 35), (25, 95), (40, 130), stride=22, tip=(75, 105), roll=(-180, 180), reach=(0, 150)
    ),
    "on an elbow": Stance(
        "lying", 2, (-10, 25), (0, 70), (0, 100), stride=20, tip=(48, 80), roll=(-130, 130), reach=(10, 110)
    ),
    "on all fours": Stance("lying", 1.5, (60, 110), (-35, 65), (55, 140), reach=(60, 140), elbow=(0, 80)),
}

# A 1.7 m adult, as anthropometric tables give one. Each body varies them.
TRUNK, THIGH, SHIN, UPPER_ARM, FOREARM = 0.50, 0.41, 0.40, 0.28, 0.25
HALF_SHOULDERS, HALF_HIPS, NECK = 0.17, 0.11, 0.19
SLUMP = 0.93
"""A seated back is rounded, which brings the shoulders nearer to the hips."""
FACE = np.array(
    [[0, 0, 0.1], [0.033, 0.035, 0.08], [-0.033, 0.035, 0.08], [0.075, 0.015, 0], [-0.075, 0.015, 0]]
)
"""Nose, eyes and ears from the middle of the head."""
FLESH = np.repeat([0.03, 0.07, 0.05, 0.04, 0.11, 0.07, 0.06, 0.11, 0.04], [5, 2, 2, 2, 2, 2, 2, 1, 4])
"""How far the body reaches beyond each of the 17 joints, then the crown, the hands and the toes."""


def make_bodies(stance: Stance, count: int, random: np.random.Generator) -> Array:
    """Count x 22 points (see `FLESH`) x 3, resting on the floor and facing anywhere."""

    def within(limits: Range) -> Array:
        return random.uniform(*limits, count)

    def about(deviation: float) -> Array:
        return random.normal(0, deviation, count)

    def turn(axes: str, *degrees: Array) -> Rotation:
        return Rotation.from_euler(axes, np.stack(degrees, axis=1), degrees=True)

    def length(metres: float, deviation: float = 0.06) -> Array:
        return (metres * (1 + about(deviation)))[:, None]

    left, up, ahead = np.eye(3)
    points = np.zeros((count, len(FLESH), 3))
    trunk = turn("XZY", within(stance.lean), about(stance.sway), about(12))
    neck = trunk.apply(up) * length(TRUNK * (SLUMP if stance.posture == "sitting" else 1), 0.08)
    head = trunk * turn("YXZ", about(28), 8 + about(16), about(8))
    skull = neck + (trunk.apply(up) + head.apply(up)) / 2 * length(NECK, 0.12)
    head_size = length(1.05, 0.1)
    for index, feature in enumerate(FACE):
        points[:, index] = skull + head.apply(feature) * head_size
    points[:, 17] = skull + head.apply(up) * 0.04

    hip, knee, build = within(stance.hip), within(stance.knee), length(1, 0.1)
    thigh_length, shin_length = length(THIGH), length(SHIN)
    for index, side in enumerate((1, -1)):
        arm = trunk * turn(
            "XZY", -within(stance.reach), side * (5 + np.abs(about(20))), -side * within((-15, 75))
        )
        forearm = arm * turn("X", -within(stance.elbow))
        points[:, 5 + index] = neck + trunk.apply(left) * side * HALF_SHOULDERS * build
        points[:, 7 + index] = points[:, 5 + index] - arm.apply(up) * length(UPPER_ARM)
        points[:, 9 + index] = points[:, 7 + index] - forearm.apply(up) * length(FOREARM)
        points[:, 18 + index] = points[:, 9 + index] - forearm.apply(up) * 0.1
        thigh = turn(
            "XZY", -hip - about(stance.stride), side * within(stance.spread), side * within(stance.turnout)
        )
        shin = thigh * turn("X", np.clip(knee + about(stance.stride), 0, 155))
        points[:, 11 + index] = left * side * HALF_HIPS * build
        points[:, 13 + index] = points[:, 11 + index] - thigh.apply(up) * thigh_length
        points[:, 15 + index] = points[:, 13 + index] - shin.apply(up) * shin_length
        points[:, 20 + index] = points[:, 15 + index] + shin.apply(0.15 * ahead - 0.06 * up)

    whole = turn("YXY", within((-180, 180)), within(stance.tip), within(stance.roll))
    points = np.einsum("nij,nkj->nki", whole.as_matrix(), points)
    points[..., 1] -= points[..., 1].min(axis=1, keepdims=True)
    return np.asarray(points)
