"""A detector on a GPU or NPU: proved against the CPU, warmed for every shape, and replaced if it fails."""

import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np

from detectors import known_answer
from detectors.types import Detections, Detector, DetectorUnavailableError, Image, Stage
from detectors.yolo import PAD_GREY

log = logging.getLogger(__name__)

_SHAPES = ((0.5, 0.5), (9 / 16, 1.0), (0.75, 0.75), (1.0, 1.0))
"""Height and width, as shares of the model's size, smallest first. Each is compiled at its first use."""
_STRIDE_PX = 32
_COMPILING_S, _HANG_S = 120.0, 20.0
"""How long a shape's first answer may take, and a later one. The daemon restarts after 45 s."""


class AcceleratedDetector:
    def __init__(self, fast: Detector, open_on_cpu: Callable[[], Detector], *, may_step_down: bool) -> None:
        """`open_on_cpu` gives the same models as `fast`. Without `may_step_down`, a fault is raised."""
        self.model, self.device, self.parallelism = fast.model, fast.device, fast.parallelism
        self.has_second_opinion = fast.has_second_opinion
        self.warnings: Sequence[str] = fast.warnings
        self._fast, self._cpu, self._may_step_down = fast, open_on_cpu(), may_step_down
        self._pool = ThreadPoolExecutor(fast.parallelism, "accelerator")
        """A driver that hangs keeps one of these threads, and not the caller's."""
        try:
            for stage in known_answer.STAGES:
                self._prove(stage)
        except Exception as error:  # Each runtime and driver has its own errors.
            if not may_step_down:
                raise DetectorUnavailableError(_failure(fast.device, error)) from None
            self._step_down(error)
        self._cpu = open_on_cpu()  # A fresh one, without the memory that the proof's shapes took.

    def size_px(self, stage: Stage) -> int:
        return self._fast.size_px(stage)

    def detect(self, image: Image, stage: Stage = "pose") -> Detections:
        if self.device == self._fast.device:
            try:
                return self._detect_padded(image, stage)
            except Exception as error:
                if not self._may_step_down:
                    raise
                self._step_down(error)
        return self._cpu.detect(image, stage)

    def _prove(self, stage: Stage) -> None:
        """In every shape, since each has kernels of its own."""
        for shape in self._shapes(stage):
            image, _ = _fitted(known_answer.picture(), shape)
            found = self._pool.submit(self._fast.detect, image, stage).result(_COMPILING_S)
            known_answer.require_agreement(found, self._cpu.detect(image, stage), self.device)

    def _shapes(self, stage: Stage) -> list[tuple[int, int]]:
        size_px = self._fast.size_px("pose" if stage == "pose" else "person")
        return [(_strides(size_px * down), _strides(size_px * across)) for down, across in _SHAPES]

    def _detect_padded(self, image: Image, stage: Stage) -> Detections:
        (height, width), shapes = image.shape[:2], self._shapes(stage)
        shape = next((each for each in shapes if each[0] >= height and each[1] >= width), shapes[-1])
        padded, (across, down) = _fitted(image, shape)
        found = self._pool.submit(self._fast.detect, padded, stage).result(_HANG_S)
        found = found.placed((0, 0, across, down), width / height)
        return replace(found, boxes=np.clip(found.boxes, 0, 1))

    def _step_down(self, error: Exception) -> None:
        if self.device == self._fast.device:
            self.device = self._cpu.device
            self.warnings = [*self._cpu.warnings, stepped_down(self._fast.device, error)]
            log.warning("%s", self.warnings[-1])


def stepped_down(device: str, error: Exception) -> str:
    return f"The detector runs on the CPU until the next start, since {_failure(device, error)}."


def _failure(device: str, error: Exception) -> str:
    last_line = str(error).strip().rpartition("\n")[2].rstrip(".")
    return f"{device} failed: {'it hung' if isinstance(error, TimeoutError) else last_line}"


def _strides(length_px: float) -> int:
    return math.ceil(length_px / _STRIDE_PX) * _STRIDE_PX


def _fitted(image: Image, shape: tuple[int, int]) -> tuple[Image, tuple[float, float]]:
    """Shrunk if need be, and padded. With it, its width and height in those of the picture in it."""
    (rows, columns), (height, width) = shape, image.shape[:2]
    if (scale := min(rows / height, columns / width)) < 1:
        height, width = max(round(height * scale), 1), max(round(width * scale), 1)
        image = np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))
    padded = np.full((rows, columns, 3), PAD_GREY, np.uint8)
    padded[:height, :width] = image
    return padded, (columns / width, rows / height)
