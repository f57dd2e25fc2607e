"""The few measures of a body that are compared over time, in picture heights."""

from dataclasses import dataclass

import numpy as np

from detectors.posture.features import HIPS, SHOULDERS
from detectors.types import Floats

SEEN = 0.5
"""The confidence from which a keypoint is measured with."""
TRUNK_PER_SHOULDER_WIDTH = 1.3
TRUNK_PER_BOX_SIDE = 0.55
"""For a box as large as a square of that side. It holds within a third for any posture of a whole body."""


@dataclass(frozen=True)
class Body:
    x: float
    y: float
    """With `x`, the base of the neck: the point that seats and other people hide least."""
    trunk: float
    """The length from shoulders to hips, about half a metre on an adult. It is the person's own yardstick."""
    jointed: bool
    """False where the above are estimated from the box alone."""

    @staticmethod
    def measure(box: Floats, keypoints: Floats) -> "Body":
        x1, y1, x2, y2 = box.tolist()
        by_box = max(TRUNK_PER_BOX_SIDE * ((x2 - x1) * (y2 - y1)) ** 0.5, 1e-3)
        shoulders, hips = keypoints[SHOULDERS], keypoints[HIPS]
        if shoulders[:, 2].max() < SEEN:
            return Body((x1 + x2) / 2, y1 + by_box / 2, by_box, jointed=False)
        neck = shoulders[:, :2].mean(axis=0)
        lengths = [TRUNK_PER_SHOULDER_WIDTH * float(np.linalg.norm(shoulders[0, :2] - shoulders[1, :2]))]
        lengths.append(
            float(np.linalg.norm(hips[:, :2].mean(axis=0) - neck)) if hips[:, 2].max() >= SEEN else by_box
        )
        # Foreshortening only ever shortens, so the longest estimate is the best.
        return Body(float(neck[0]), float(neck[1]), max(*lengths, by_box / 2), jointed=True)
