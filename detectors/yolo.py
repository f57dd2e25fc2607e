"""The input and output of a YOLO pose network, whichever runtime runs it."""

import cv2
import numpy as np

from detectors.types import KEYPOINT_COUNT, MIN_CONFIDENCE, Detections, Floats, Image

PAD_GREY = 114
"""The padding that the networks were trained with."""
SAME_PERSON_IOU = 0.65
"""Boxes that overlap more are one person. Passengers stand close, so this is high."""
MAX_PEOPLE = 150
_KEYPOINT_VALUES = KEYPOINT_COUNT * 3


def pad(image: Image, stride_px: int) -> Image:
    """Fill the right and bottom up to the stride, so that a wide picture stays a wide, cheap input."""
    height, width = image.shape[:2]
    bottom, right = -height % stride_px, -width % stride_px
    return np.asarray(
        cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=[PAD_GREY] * 3)
    )


def decode(output: Floats, width: int, height: int) -> Detections:
    """Turn the network's output for one picture into detections."""
    if output.shape[1] == 6 + _KEYPOINT_VALUES:  # An end-to-end head: corners, score, class, keypoints.
        rows = output[(output[:, 4] >= MIN_CONFIDENCE) & (output[:, 5] == 0)][:MAX_PEOPLE]
        boxes = rows[:, :4]
    else:  # One column for each anchor: centre and size, a score for each class (person first), keypoints.
        rows = output[:, output[4] >= MIN_CONFIDENCE].T
        corners = rows[:, :2] - rows[:, 2:4] / 2
        candidates = np.hstack([corners, rows[:, 2:4]]).tolist()
        kept = list(cv2.dnn.NMSBoxes(candidates, rows[:, 4].tolist(), 0, SAME_PERSON_IOU))[:MAX_PEOPLE]
        rows = rows[kept]
        boxes = np.hstack([corners[kept], corners[kept] + rows[:, 2:4]])
    keypoints = rows[:, -_KEYPOINT_VALUES:].reshape(-1, KEYPOINT_COUNT, 3)
    return Detections.from_pixels(boxes, rows[:, 4], keypoints, width, height)
