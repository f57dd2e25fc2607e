"""The values that pass between detectors, the tracker and the cabin logic.

Positions are fractions of the picture's width and height. Multiply x by `aspect` before measuring
a length or an angle.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Height x width x 3 in BGR order, or height x width when grey."""
Floats = NDArray[np.float32]
Box = tuple[float, float, float, float]
"""x1, y1, x2, y2."""
Posture = Literal["sitting", "standing", "lying", "unknown"]

KEYPOINT_COUNT = 17
MIN_CONFIDENCE = 0.1
"""Detectors report people down to here. A faint detection can't start a track, but it can keep one."""
WHOLE_PICTURE: Box = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Detections:
    """The people found in one picture, faint ones included."""

    boxes: Floats
    """N x 4."""
    confidence: Floats
    """N."""
    keypoints: Floats
    """N x 17 x (x, y, confidence) in COCO order. All zero from a detector that gives only boxes."""
    aspect: float
    """The picture's width over its height."""

    @classmethod
    def from_pixels(
        cls, boxes: Floats, confidence: Floats, keypoints: Floats | None, width: int, height: int
    ) -> "Detections":
        if keypoints is None:
            keypoints = np.zeros((len(boxes), KEYPOINT_COUNT, 3), np.float32)
        return cls(
            np.clip(boxes / np.array([width, height] * 2, np.float32), 0, 1),
            np.array(confidence, np.float32),
            (keypoints / (width, height, 1)).astype(np.float32),
            width / height,
        )

    def __len__(self) -> int:
        return len(self.boxes)

    def turned_clockwise(self) -> "Detections":
        """These detections, as they lie once their picture is given a quarter turn."""
        x1, y1, x2, y2 = self.boxes.T
        x, y, confidence = self.keypoints.transpose(2, 0, 1)
        boxes, keypoints = np.stack([1 - y2, x1, 1 - y1, x2], -1), np.stack([1 - y, x, confidence], -1)
        return Detections(boxes, self.confidence, keypoints, 1 / self.aspect)

    def placed(self, region: Box, aspect: float) -> "Detections":
        """These detections of a crop, in the coordinates of the picture that it was cut from."""
        origin = np.array(region[:2], np.float32)
        size = np.array(region[2:], np.float32) - origin
        keypoints = self.keypoints.copy()
        keypoints[..., :2] = keypoints[..., :2] * size + origin
        boxes = self.boxes * np.tile(size, 2) + np.tile(origin, 2)
        return Detections(boxes, self.confidence, keypoints, aspect)


@dataclass(frozen=True)
class Person:
    """One tracked person in one frame."""

    track: int
    box: Box
    keypoints: Floats
    """17 x (x, y, confidence)."""
    confidence: float
    posture: Posture = "unknown"
    seat: str | None = None


class DetectorError(Exception):
    """The model or device can't be used as configured. The message says how to mend it."""


class Detector(Protocol):
    model: str
    device: str
    parallelism: int
    """How many threads can usefully call `detect` at once."""

    def detect(self, image: Image) -> Detections:
        """Find people in the image at the size that it has."""
        ...
