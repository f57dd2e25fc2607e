"""The values that pass between detectors, the tracker and the cabin logic.

Positions are fractions of the picture's width and height. Multiply x by `aspect` before measuring
a length or an angle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Height x width x 3 in BGR order, or height x width when grey."""
Floats = NDArray[np.float32]
Box = tuple[float, float, float, float]
"""x1, y1, x2, y2."""
Posture = Literal["sitting", "standing", "lying", "unknown"]
Stage = Literal["person", "pose", "road", "things"]
"""`person` finds everyone, as boxes. `pose` gives skeletons of those in good view. `road` adds traffic to
`person`, and `things` adds what takes up a bay."""
Label = Literal["person", "bicycle", "motorcycle", "vehicle", "wheelchair", "pram", "luggage"]

KEYPOINT_COUNT = 17

# The common scale of confidence. Each model's profile says which of its own scores these are.
FAINT = 0.05
"""Nothing is reported below this. Here it may be a half-hidden person, or a coat."""
FAIR = 0.3
"""More likely a person than not."""
CLEAR = 0.45
"""A person beyond reasonable doubt."""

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
    labels: NDArray[np.str_] | None = None
    """N of `Label`, from the road stage. None where only people were sought, or the model knows no more."""
    postures: Floats | None = None
    """From a taught model only. N x the probability of sitting, standing and lying."""
    unseen_share: float = 0.0
    """From a taught model only. Of the people in its camera's view, those who get no box."""

    @classmethod
    def from_pixels(
        cls,
        boxes: Floats,
        confidence: Floats,
        keypoints: Floats | None,
        width: int,
        height: int,
        labels: NDArray[np.str_] | None = None,
    ) -> "Detections":
        if keypoints is None:
            keypoints = np.zeros((len(boxes), KEYPOINT_COUNT, 3), np.float32)
        return cls(
            np.clip(boxes / np.array([width, height] * 2, np.float32), 0, 1),
            np.array(confidence, np.float32),
            (keypoints / (width, height, 1)).astype(np.float32),
            width / height,
            labels,
        )

    def __len__(self) -> int:
        return len(self.boxes)

    def people(self) -> "Detections":
        if self.labels is None:
            return self
        kept = self.labels == "person"
        postures = None if self.postures is None else self.postures[kept]
        return Detections(
            self.boxes[kept], self.confidence[kept], self.keypoints[kept], self.aspect, postures=postures
        )

    def turned_clockwise(self) -> "Detections":
        """These detections, as they lie once their picture is given a quarter turn."""
        x1, y1, x2, y2 = self.boxes.T
        x, y, confidence = self.keypoints.transpose(2, 0, 1)
        boxes, keypoints = np.stack([1 - y2, x1, 1 - y1, x2], -1), np.stack([1 - y, x, confidence], -1)
        return replace(self, boxes=boxes, keypoints=keypoints, aspect=1 / self.aspect)

    def placed(self, region: Box, aspect: float) -> "Detections":
        """These detections of a crop, in the coordinates of the picture that it was cut from."""
        origin = np.array(region[:2], np.float32)
        size = np.array(region[2:], np.float32) - origin
        keypoints = self.keypoints.copy()
        keypoints[..., :2] = keypoints[..., :2] * size + origin
        boxes = self.boxes * np.tile(size, 2) + np.tile(origin, 2)
        return replace(self, boxes=boxes, keypoints=keypoints, aspect=aspect)


@dataclass(frozen=True)
class Person:
    """One tracked person in one frame."""

    track: int
    box: Box
    keypoints: Floats
    """17 x (x, y, confidence)."""
    confidence: float
    """The probability that this is a person, and that they are there."""
    posture: Posture = "unknown"
    seat: str | None = None
    is_found: bool = True
    """False for someone who is still counted where they were last detected."""


class DetectorError(Exception):
    """The model or device can't be used as configured. The message says how to mend it."""


class DetectorUnavailableError(DetectorError):
    """A device or a download is missing now, and may be there at the next try."""


def require_finite(*outputs: Floats) -> None:
    """NaN passes no threshold, so it would be taken for an empty cabin."""
    if not all(np.isfinite(output).all() for output in outputs):
        raise DetectorError("the model gave NaN or infinity")


class Detector(Protocol):
    model: str
    """Changes with either model, and with its profile."""
    device: str
    parallelism: int
    """How many threads can usefully call `detect` at once."""
    has_second_opinion: bool
    """False if its stages are one model at one size, which can only repeat itself."""
    warnings: Sequence[str]
    """Sentences for the operator, on what works less well than it could."""

    def size_px(self, stage: Stage) -> int:
        """The longer side at which a whole picture suits that stage's model."""
        ...

    def detect(self, image: Image, stage: Stage = "pose") -> Detections:
        """Find people in the image at the size that it has."""
        ...
