"""A box and its keypoints as numbers that depend on neither place nor size.

Here x and y are in the same unit, the picture's height: see `in_picture_heights`.
"""

from collections.abc import Sequence

import numpy as np

from detectors.types import KEYPOINT_COUNT, Floats, Person

SHOULDERS, HIPS, KNEES, LEGS = slice(5, 7), slice(11, 13), slice(13, 15), slice(13, 17)
ANKLES = slice(15, 17)
OTHER_SIDE = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
"""For each keypoint, its twin across the body."""

DOUBTFUL, CERTAIN = 0.25, 0.75
"""Between these confidences a keypoint's weight rises from nothing to full. Below, it is a guess."""

# The face is merged into one point, which leaves 13 joints: the head, then pairs from the shoulders down.
_BONES = np.array(
    [
        (0, 1),
        (0, 2),
        (1, 2),
        (1, 3),
        (2, 4),
        (3, 5),
        (4, 6),
        (1, 7),
        (2, 8),
        (7, 9),
        (8, 10),
        (9, 11),
        (10, 12),
    ]
)
_TINY = 1e-6


def in_picture_heights(people: Sequence[Person], aspect: float) -> tuple[Floats, Floats]:
    """The boxes and keypoints of these people, scaled so that lengths and angles are true."""
    boxes = np.array([person.box for person in people], np.float32).reshape(-1, 4)
    keypoints = np.array([person.keypoints for person in people], np.float32).reshape(-1, KEYPOINT_COUNT, 3)
    boxes[:, ::2] *= aspect
    keypoints[..., 0] *= aspect
    return boxes, keypoints


def mirrored(boxes: Floats, keypoints: Floats) -> tuple[Floats, Floats]:
    boxes, keypoints = boxes[:, [2, 1, 0, 3]], keypoints[:, OTHER_SIDE]
    boxes[:, ::2] *= -1
    keypoints[..., 0] *= -1
    return boxes, keypoints


def describe(boxes: Floats, keypoints: Floats) -> Floats:
    """One row for each person: the box's shape, where the joints are, and how the bones point."""
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], _TINY)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    points = np.clip(2 * (keypoints[..., :2] - centres[:, None]) / sides.max(axis=1)[:, None, None], -2, 2)
    weights = np.clip((keypoints[..., 2:] - DOUBTFUL) / (CERTAIN - DOUBTFUL), 0, 1)

    face = weights[:, :5]
    head = (points[:, :5] * face).sum(axis=1, keepdims=True) / (face.sum(axis=1, keepdims=True) + _TINY)
    points = np.hstack([head, points[:, 5:]])
    weights = np.hstack([face.max(axis=1, keepdims=True), weights[:, 5:]])

    bones = points[:, _BONES[:, 1]] - points[:, _BONES[:, 0]]
    lengths = np.linalg.norm(bones, axis=2, keepdims=True)
    bone_weights = weights[:, _BONES].min(axis=2)
    columns = [
        np.clip(np.log(sides[:, 0] / sides[:, 1]), -2, 2),
        weights,
        points * weights,
        bones / (lengths + _TINY) * bone_weights,
        2 * lengths * bone_weights,  # A thigh that points at the camera is short.
    ]
    return np.hstack([column.reshape(len(boxes), -1) for column in columns]).astype(np.float32)
