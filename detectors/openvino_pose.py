"""YOLO pose on OpenVINO: the default back end, which needs no torch once the model is converted."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import openvino as ov
import yaml

from detectors import yolo
from detectors.types import Detections, DetectorError, Image
from detectors.weights import converted, find_checkpoint, fingerprint, models_folder

MAX_SHAPES = 12
"""Compiled input shapes kept. Cameras of one aspect ratio share theirs; the least recently used goes."""
MAX_CPU_REQUESTS = 4
"""Each request holds its own working memory, and four serve more cameras than a bus has."""
ACCELERATOR_REQUESTS = 2
"""One request is filled while the other runs."""
PROBE_IMAGE = np.zeros((360, 640, 3), np.uint8)


def choose_device(asked: str, available: Sequence[str]) -> str:
    """`auto` is the first GPU, or else the CPU. Any other name is returned only if all its parts exist."""
    if asked.lower() == "auto" and asked != "AUTO":
        return next((device for device in available if device.startswith("GPU")), "CPU")
    asked = asked.upper().replace(" ", "")
    # OpenVINO lists a lone GPU as `GPU` and several as `GPU.0`, `GPU.1`. The first has both spellings.
    known = {device.removesuffix(".0") for device in available}
    scheme, _, members = asked.partition(":")
    parts = (
        [part for part in members.split(",") if part] if scheme in ("AUTO", "HETERO", "MULTI") else [asked]
    )
    for part in parts:
        if not part.startswith("-") and part.removesuffix(".0") not in known:
            raise DetectorError(
                f"OpenVINO has no device {part}; it found {', '.join(available)}. "
                "`cabinsight check` says what a GPU needs"
            )
    return asked


class _Shape:
    """The model for one input size. Compiling it holds up only those who need that size."""

    def __init__(self, compile_model: Callable[[], Any]) -> None:
        self.idle: SimpleQueue[Any] = SimpleQueue()
        self._compiled = cache(compile_model)
        self._compiling = threading.Lock()

    def take_request(self) -> Any:
        try:
            return self.idle.get_nowait()
        except Empty:
            with self._compiling:
                return self._compiled().create_infer_request()


class OpenVinoPose:
    def __init__(self, model: str | None, device: str) -> None:
        self._core = ov.Core()
        self.device = choose_device(device, ["CPU"] if device.upper() == "CPU" else self._intel_devices())
        checkpoint = find_checkpoint(model)
        self.model = fingerprint(checkpoint)
        self._path = converted(checkpoint)
        self._stride_px = yaml.safe_load(self._path.with_name("metadata.yaml").read_text())["stride"]
        self._settings: dict[str, Any]
        if self.device == "CPU":
            # One thread for each request: splitting a request over two cores costs 1.6 times the CPU time.
            self.parallelism = min(os.cpu_count() or 1, MAX_CPU_REQUESTS)
            self._settings = {
                "NUM_STREAMS": self.parallelism,
                "INFERENCE_NUM_THREADS": self.parallelism,
                "ENABLE_CPU_PINNING": False,
            }
        else:
            self.parallelism = ACCELERATOR_REQUESTS
            self._settings = {"CACHE_DIR": str(models_folder() / "compiled")}
        self._choosing = threading.Lock()
        self._shape = lru_cache(MAX_SHAPES)(lambda *size: _Shape(partial(self._compile, *size)))
        try:
            self.detect(PROBE_IMAGE)
        except RuntimeError as error:
            reason = str(error).strip().rpartition("\n")[2]
            raise DetectorError(f"{self._path} does not run on {self.device}: {reason}") from None

    def detect(self, image: Image) -> Detections:
        padded = yolo.pad(image, self._stride_px)
        with self._choosing:
            shape = self._shape(*padded.shape[:2])
        request = shape.take_request()
        output = request.infer(padded[None], share_inputs=True, share_outputs=True)[0]
        detections = yolo.decode(output[0], image.shape[1], image.shape[0])
        shape.idle.put(request)
        return detections

    def _intel_devices(self) -> list[str]:
        """OpenVINO lists any GPU that has OpenCL, but runs only on Intel's."""
        return [
            device
            for device in self._core.available_devices
            if not device.startswith("GPU") or "Intel" in self._core.get_property(device, "FULL_DEVICE_NAME")
        ]

    def _compile(self, height: int, width: int) -> Any:
        """A fixed shape is faster, and the NPU takes no other. The graph converts colour and scale."""
        model = self._core.read_model(self._path)
        model.reshape([1, 3, height, width])
        steps = ov.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).reverse_channels().scale(255.0)
        return self._core.compile_model(steps.build(), self.device, self._settings)
