"""A drawn figure that a working detector finds. A GPU can give nonsense with no error."""

import cv2
import numpy as np

from detectors.boxes import as_array, overlaps
from detectors.types import CLEAR, Detections, Detector, DetectorUnavailableError, Image, Stage

STAGES: tuple[Stage, ...] = ("pose", "person")
"""One for each model."""
_FIGURE = as_array([(0.40, 0.06, 0.60, 0.96)])
_ON_THE_FIGURE_IOU, _SAME_BOX_IOU = 0.5, 0.8
_SAME_CONFIDENCE, _SAME_PLACE = 0.15, 0.03
"""Several times what 16 bits change. The place is a keypoint's, as a share of the picture."""


def picture() -> Image:
    """Someone in a shirt and trousers, standing in a room."""
    skin, shirt, trousers, dark = (140, 170, 215), (60, 60, 170), (100, 65, 45), (30, 30, 35)
    image = np.full((360, 640, 3), (205, 210, 215), np.uint8)
    image[270:] = 125, 135, 145
    for side in (-1, 1):
        for colour, width, *points in (
            (trousers, 27, (15, 190), (21, 260), (24, 322)),
            (dark, 15, (22, 338), (36, 340)),
            (skin, 13, (48, 135), (54, 175), (54, 198)),
            (shirt, 19, (33, 92), (47, 135)),
            (shirt, 34, (17, 96), (13, 176)),
        ):
            line = np.array([(320 + side * x, y) for x, y in points], np.int32)
            cv2.polylines(image, [line], False, colour, width, cv2.LINE_AA)
    cv2.rectangle(image, (312, 62), (328, 82), skin, cv2.FILLED)
    cv2.ellipse(image, (320, 43), (18, 21), 0, 0, 360, dark, cv2.FILLED)
    cv2.ellipse(image, (320, 51), (15, 19), 0, 0, 360, skin, cv2.FILLED)
    for x in (313, 327):
        cv2.circle(image, (x, 47), 2, dark, cv2.FILLED)
    cv2.line(image, (315, 61), (325, 61), shirt, 2)
    return np.asarray(cv2.GaussianBlur(image, (3, 3), 0), np.uint8)


def figure_confidence(detector: Detector, stage: Stage) -> float:
    """Zero if the figure is not found."""
    found = detector.detect(picture(), stage)
    return float(found.confidence[overlaps(found.boxes, _FIGURE)[:, 0] >= _ON_THE_FIGURE_IOU].max(initial=0))


def require_figure(detector: Detector) -> None:
    """For the stock models. One that was trained for a single camera may rightly find nothing."""
    for stage in STAGES:
        if not figure_confidence(detector, stage):
            raise DetectorUnavailableError(
                f"the {stage} model does not find the test figure on {detector.device}. "
                "Its converted copy in the models folder may be damaged: delete that"
            )


def require_agreement(found: Detections, on_the_cpu: Detections, device: str) -> None:
    if not (_has_all(found, on_the_cpu) and _has_all(on_the_cpu, found)):
        raise DetectorUnavailableError(f"{device} and the CPU find different things in the test picture")


def _has_all(found: Detections, wanted: Detections) -> bool:
    """Whether each clear detection of `wanted` is in `found`."""
    is_seen = wanted.keypoints[:, None, :, 2] >= 0.5
    moved = abs(wanted.keypoints[:, None, :, :2] - found.keypoints[..., :2]).max(axis=3) * is_seen
    is_same = (
        (overlaps(wanted.boxes, found.boxes) >= _SAME_BOX_IOU)
        & (abs(wanted.confidence[:, None] - found.confidence) <= _SAME_CONFIDENCE)
        & (moved.max(axis=2) <= _SAME_PLACE)
    )
    return bool(is_same.any(axis=1)[wanted.confidence >= CLEAR].all())
