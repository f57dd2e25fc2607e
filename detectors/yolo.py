"""The input and output of an Ultralytics network, whichever runtime runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import cv2
import numpy as np

from detectors.stages import Candidates
from detectors.types import KEYPOINT_COUNT, DetectorError, Floats, Image, require_finite

PAD_GREY = 114
"""The padding that the networks were trained with."""
DETR_SHAPE = (640, 640)
END_TO_END_SIDE_STRIDES = 4
"""An end-to-end head returns its best 300 cells, and fails on an input that has fewer."""
EXPORT_AGAIN = "Name the .pt file, or export it with a current Ultralytics and `format=openvino dynamic=True`"


@dataclass(frozen=True)
class Layout:
    class_names: Mapping[int, str]
    stride_px: int
    least_side_px: int
    channels: int
    keypoint_shape: tuple[int, ...]
    fixed_shape: tuple[int, int] | None
    """Height and width, if the network takes no others."""
    is_detr: bool
    """RT-DETR gives centres and sizes as fractions of its input, the square that it was trained on."""

    @classmethod
    def of(cls, name: str, metadata: Mapping[str, Any], fixed_shape: tuple[int, int] | None) -> "Layout":
        """From the metadata that Ultralytics writes into an export."""
        if not {"task", "names", "stride"} <= metadata.keys():
            raise DetectorError(f"{name} lacks the metadata of an Ultralytics export. {EXPORT_AGAIN}")
        if metadata["task"] not in ("detect", "pose"):
            raise DetectorError(
                f"{name} has the task `{metadata['task']}`. Use a `detect` or `pose` model, such as yolo11n"
            )
        if (channels := metadata.get("channels", 3)) not in (1, 3):
            raise DetectorError(f"{name} takes {channels} channels. Use a model for colour or grey pictures")
        names = {int(number): str(text) for number, text in metadata["names"].items()}
        keypoint_shape = tuple(metadata.get("kpt_shape") or [0])
        is_detr = metadata.get("head") == "RTDETRDecoder"
        fixed_shape = fixed_shape or (tuple(metadata.get("imgsz", DETR_SHAPE)) if is_detr else None)
        stride_px = int(metadata["stride"])
        least_side_px = stride_px * (END_TO_END_SIDE_STRIDES if metadata.get("end2end") else 1)
        return cls(names, stride_px, least_side_px, channels, keypoint_shape, fixed_shape, is_detr)

    @property
    def has_skeletons(self) -> bool:
        return self.keypoint_shape == (KEYPOINT_COUNT, 3)

    @property
    def fixed_size_px(self) -> int | None:
        return max(self.fixed_shape) if self.fixed_shape else None

    def fit(self, image: Image) -> tuple[Image, float]:
        """The network's input, and the scale of the picture in it.

        Only the right and bottom are filled, up to the stride, so a wide picture stays a wide, cheap input.
        """
        height, width = image.shape[:2]
        rows, columns = self.fixed_shape or (
            max(height + -height % self.stride_px, self.least_side_px),
            max(width + -width % self.stride_px, self.least_side_px),
        )
        scale = min(rows / height, columns / width, 1)
        if scale < 1:
            height, width = max(round(height * scale), 1), max(round(width * scale), 1)
            image = np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))
        margins = 0, rows - height, 0, columns - width
        padded = cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=[PAD_GREY] * 3)
        if self.channels == 1:
            padded = cv2.cvtColor(padded, cv2.COLOR_BGR2GRAY)[..., None]
        return np.asarray(padded), scale

    def decode(self, output: Floats, scale: float, classes: Sequence[int], least_score: float) -> Candidates:
        """The candidates in the network's output for one picture."""
        require_finite(output)
        extra = prod(self.keypoint_shape)
        if output.shape[1] == 6 + extra:  # End to end, or with NMS inside: corners, score, class, keypoints.
            rows = output[(output[:, 4] >= least_score) & np.isin(output[:, 5], classes)].astype(np.float32)
            boxes, scores, numbers = rows[:, :4], rows[:, 4], rows[:, 5].astype(int)
            if self.is_detr and self.fixed_shape:
                boxes = _corners(boxes) * np.array(self.fixed_shape[::-1] * 2, np.float32)
        elif len(output) == 4 + len(self.class_names) + extra:  # By anchor: centre, size, scores, keypoints.
            wanted = np.array(classes)
            rows = output[:, output[4 + wanted].max(axis=0) >= least_score].T.astype(np.float32)
            boxes = _corners(rows[:, :4])
            scores, numbers = rows[:, 4 + wanted].max(axis=1), wanted[rows[:, 4 + wanted].argmax(axis=1)]
        else:
            raise DetectorError(f"its output has the shape {output.shape}, which is not a YOLO's")
        keypoints = None
        if self.has_skeletons:
            keypoints = rows[:, -extra:].reshape(-1, KEYPOINT_COUNT, 3)
            keypoints[..., :2] /= scale
        return Candidates(boxes / scale, scores, numbers.tolist(), keypoints)


def _corners(centres_and_sizes: Floats) -> Floats:
    centres, sizes = centres_and_sizes[:, :2], centres_and_sizes[:, 2:]
    return np.hstack([centres - sizes / 2, centres + sizes / 2])
