"""Bodies as a pose model reports them: through a random camera, partly hidden, and with its mistakes."""

import numpy as np
from scipy.spatial.transform import Rotation

from detectors.posture.features import HIPS, KNEES, LEGS, OTHER_SIDE, SHOULDERS
from detectors.types import KEYPOINT_COUNT, Floats, Posture
from training.bodies import FLESH, Array

ACROSS, DOWN = 0, 1
CEILING_SHARE = 0.3
"""The rest of the cameras are at about eye level."""
HIDDEN_SHARE = {"sitting": 0.4, "standing": 0.3, "lying": 0.2}
"""Of bodies whose lower part is behind a seat or outside the picture."""
INVENTED_SHARE = 0.3
"""Of those, the ones for which the model makes up straight legs."""
CUT_SHARE = 0.06
"""Of bodies cut by the top of the picture, and again by one of its sides."""
BOX_ONLY_SHARE = 0.04
"""Of sightings by a detector that gives no keypoints."""


def sight(bodies: Array, posture: Posture, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Boxes and keypoints, with x and y in the same unit."""
    return report(*_project(bodies, random), posture, random)


def report(
    points: Array, metre: Array, posture: Posture, random: np.random.Generator, edges: Array | None = None
) -> tuple[Floats, Floats]:
    """The same from each point in the picture, and how long a metre is there. Nothing shows below `edges`."""
    lying = posture == "lying"
    flesh = (FLESH * metre * random.uniform(0.9, 1.9, (len(points), 1)))[..., None]
    boxes = np.hstack([(points - flesh).min(axis=1), (points + flesh).max(axis=1)])
    confidence = 1 - random.beta(1, 12, (len(points), KEYPOINT_COUNT))
    keypoints = np.dstack([points[:, :KEYPOINT_COUNT], confidence])
    _hide_lower_part(boxes, keypoints, HIDDEN_SHARE[posture], edges, random)
    _cut(boxes, keypoints, ACROSS, CUT_SHARE, random)
    _cut(boxes, keypoints, DOWN, 0 if lying else CUT_SHARE, random)  # The floor is not at the top.
    _add_errors(boxes, keypoints, metre.mean(axis=1), lying, random)
    keypoints[random.random(len(points)) < BOX_ONLY_SHARE] = 0
    return boxes.astype(np.float32), keypoints.astype(np.float32)


def _project(bodies: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Each point in the picture, and how long a metre is there."""
    count = len(bodies)
    on_ceiling = random.random(count) < CEILING_SHARE
    height_m = np.where(on_ceiling, random.uniform(1.9, 2.6, count), random.uniform(0.5, 1.7, count))
    distance_m = np.where(on_ceiling, 0.7, 1.3) + random.gamma(2, 1.2, count)
    centres = bodies.mean(axis=1, keepdims=True)
    placed = bodies - centres * [1, 0, 1] + np.stack([0 * height_m, -height_m, distance_m], axis=1)[:, None]
    downwards = np.degrees(np.arctan2(height_m - centres[:, 0, 1], distance_m))
    aim = [random.uniform(-25, 25, count), downwards + random.normal(0, 8, count), random.normal(0, 4, count)]
    camera = Rotation.from_euler("YXZ", np.stack(aim, axis=1), degrees=True)
    seen = np.einsum("nji,nkj->nki", camera.as_matrix(), placed)
    metre = 1 / np.maximum(seen[..., 2], 0.4)
    return -seen[..., :2] * metre[..., None], metre


def _hide_lower_part(
    boxes: Array, keypoints: Array, share: float, edges: Array | None, random: np.random.Generator
) -> None:
    count = len(boxes)
    hidden = random.random(count) < (share if edges is None else share / 2)
    boxes[hidden, 3] -= ((boxes[:, 3] - boxes[:, 1]) * random.uniform(0.05, 0.7, count))[hidden]
    if edges is not None:
        hidden |= edges < boxes[:, 3]
        boxes[:, 3] = np.minimum(boxes[:, 3], edges)
    below = keypoints[..., 1] > boxes[:, 3:]
    keypoints[below, 2] = random.beta(1, 5, below.sum())
    keypoints[..., 1] = np.minimum(keypoints[..., 1], boxes[:, 3:])

    # The box closes in on what is left, which drops the width of a sitter's legs.
    shown = np.where(below, keypoints[:, :1, 0], keypoints[..., 0])
    margin = np.ptp(shown, axis=1) * 0.15 + (boxes[:, 3] - boxes[:, 1]) * 0.06
    boxes[hidden, 0] = np.maximum(boxes[:, 0], shown.min(axis=1) - margin)[hidden]
    boxes[hidden, 2] = np.minimum(boxes[:, 2], shown.max(axis=1) + margin)[hidden]

    invented = below[:, KNEES].all(axis=1) & (random.random(count) < INVENTED_SHARE)
    hips = keypoints[invented][:, HIPS, :2]
    trunk = hips.mean(axis=1, keepdims=True) - keypoints[invented][:, SHOULDERS, :2].mean(
        axis=1, keepdims=True
    )
    thigh = trunk * random.uniform(0.3, 0.8, (len(hips), 1, 1))
    keypoints[invented, LEGS, :2] = np.hstack([hips + thigh, hips + 2 * thigh])
    keypoints[invented, LEGS, 2] = random.uniform(0.3, 0.9, (len(hips), 1)) * [1, 1, 0.7, 0.7]


def _cut(boxes: Array, keypoints: Array, axis: int, share: float, random: np.random.Generator) -> None:
    """Take away the start of some bodies along this axis."""
    cut = random.random(len(boxes)) < share
    boxes[cut, axis] += (boxes[cut, axis + 2] - boxes[cut, axis]) * random.uniform(0.1, 0.8, cut.sum())
    outside = keypoints[..., axis] < boxes[:, [axis]]
    keypoints[outside, 2] = random.beta(1, 5, outside.sum())
    keypoints[..., axis] = np.maximum(keypoints[..., axis], boxes[:, [axis]])


def _add_errors(
    boxes: Array, keypoints: Array, metre: Array, lying: bool, random: np.random.Generator
) -> None:
    count = len(boxes)
    # Pose models learn from upright people, and place the joints of lying ones much less well.
    error_m = random.gamma(2, 0.035 if lying else 0.014, (count, 1))
    unsure = random.random((count, KEYPOINT_COUNT)) < random.beta(1, 6, (count, 1))
    unsure[random.random(count) < 0.25, :3] = True  # seen from behind
    unsure[np.arange(count), random.integers(3, 5, count)] |= random.random(count) < 0.6  # the far ear
    keypoints[unsure, 2] *= random.random(unsure.sum())
    error = (error_m + 0.06 * (1 - keypoints[..., 2])) * metre[:, None]
    error[:, :5] *= 0.4
    keypoints[..., :2] += random.normal(0, 1, (count, KEYPOINT_COUNT, 2)) * error[..., None]
    swapped = random.random(count) < (0.3 if lying else 0.05)
    keypoints[swapped] = keypoints[swapped][:, OTHER_SIDE]
    boxes += random.normal(0, 0.025, (count, 4)) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
