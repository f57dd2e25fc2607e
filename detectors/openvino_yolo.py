"""An Ultralytics model on OpenVINO: the default back end, which needs no torch once it is converted."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import openvino as ov
import yaml

from detectors.sparse_head import SparseHead
from detectors.stages import Candidates
from detectors.types import DetectorError, DetectorUnavailableError, Floats, Image
from detectors.weights import converted, fingerprint, is_export, models_folder
from detectors.yolo import EXPORT_AGAIN, Layout

MAX_SHAPES = 12
"""Compiled shapes kept for each model. Each takes 20 to 60 MB; the least recently used goes."""
MAX_CPU_REQUESTS = 4
"""Each holds its own copy of the model, and four serve more cameras than a bus has."""
BUSY_SHARE, BUSY_MEMORY = 0.3, 50
"""A size gets another copy once this share of about so many calls have had to wait."""
ACCELERATOR_REQUESTS = 2
"""One request is filled while the other runs."""
PROBE_IMAGE = np.zeros((360, 640, 3), np.uint8)
_METADATA_KEYS = ("task", "head", "names", "stride", "kpt_shape", "imgsz", "channels")
_FIRST_INFERENCE, _HAS_INFERRED = threading.Lock(), threading.Event()
"""It runs alone. OpenVINO's bindings set themselves up in it, and a second thread that waits for that
holds the GIL, which stops the whole process for good."""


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
            error = DetectorUnavailableError if re.fullmatch(r"[GN]PU(\.\d+)?", part) else DetectorError
            raise error(
                f"OpenVINO has no device {part}; it found {', '.join(available)}. "
                "`cabinsight check` says what a GPU needs"
            )
    return asked


class _Shape:
    """The requests for one input size. Compiling one holds up only those who need that size."""

    def __init__(self, new_request: Callable[[], Any], *, is_costly: bool) -> None:
        self.idle: SimpleQueue[Any] = SimpleQueue()
        self._new_request, self._is_costly = new_request, is_costly
        self._requests, self._busy_share = 0, 0.0
        self._growing = threading.Lock()

    def take_request(self) -> Any:
        """If a request is costly, a size that is seldom in use has only one, and its callers take turns."""
        self._busy_share += (self.idle.empty() - self._busy_share) / BUSY_MEMORY
        with suppress(Empty):
            return self.idle.get_nowait()
        with self._growing:
            if not (self._requests and self._is_costly) or self._busy_share > BUSY_SHARE:
                request = self._new_request()
                self._requests, self._busy_share = self._requests + 1, 0.0
                return request
        return self.idle.get()


@cache
def _core() -> Any:
    """One for all models, so that they share a GPU's context."""
    return ov.Core()


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


def _read(path: Path) -> tuple[Any, Layout]:
    try:
        model = _core().read_model(path)
        if path.suffix.lower() == ".xml":
            metadata = yaml.safe_load(path.with_name("metadata.yaml").read_bytes())
        else:  # An ONNX export holds each value as Python prints it, which for these is also YAML.
            keys = [key for key in _METADATA_KEYS if model.has_rt_info(["framework", key])]
            metadata = {
                key: yaml.safe_load(model.get_rt_info(["framework", key]).astype(str)) for key in keys
            }
        batch, _, height, width = model.input().partial_shape
    except (RuntimeError, OSError, ValueError, yaml.YAMLError) as error:
        raise DetectorError(
            f"{path} is not an Ultralytics export, or is damaged ({_last_line(error)}). {EXPORT_AGAIN}"
        ) from None
    if not batch.compatible(ov.Dimension(1)):
        raise DetectorError(f"{path} takes {batch} pictures at once. Export it with `batch=1`")
    operations = {node.get_type_name() for node in model.get_ops()}
    if not isinstance(metadata, dict) or ("GridSample" in operations and "head" not in metadata):
        metadata = {}  # An RT-DETR from an older Ultralytics has an output that could pass for a YOLO's.
    metadata["end2end"] = "TopK" in operations
    fixed_shape = (height.get_length(), width.get_length()) if height.is_static and width.is_static else None
    return model, Layout.of(str(path), metadata, fixed_shape)


class Runner:
    """A graph that takes RGB from 0 to 1, run on BGR pictures of any size from several threads."""

    def __init__(self, model: Any, device: str, channels: int = 3) -> None:
        self._model, self._device, self._channels = model, device, channels
        self._settings: dict[str, Any]
        if device == "CPU":
            # One thread for each request: splitting a request over two cores costs 1.6 times the CPU time.
            self.parallelism = min(os.cpu_count() or 1, MAX_CPU_REQUESTS)
            self._settings = {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
            # The estimator is fitted to 32-bit scores. In bf16, faint people score differently.
            self._settings["INFERENCE_PRECISION_HINT"] = "f32"
        else:
            self.parallelism = ACCELERATOR_REQUESTS
            self._settings = {"CACHE_DIR": str(models_folder() / "compiled")}
        self._choosing = threading.Lock()
        self._shape = lru_cache(MAX_SHAPES)(self._new_shape)

    @contextmanager
    def outputs(self, image: Image) -> Iterator[Sequence[Floats]]:
        """They are valid only inside the block."""
        with self._choosing:
            shape = self._shape(*image.shape[:2])
        request = shape.take_request()
        try:
            with nullcontext() if _HAS_INFERRED.is_set() else _FIRST_INFERENCE:
                outputs = request.infer(image[None], share_inputs=True, share_outputs=True).to_tuple()
                _HAS_INFERRED.set()
            yield outputs
        finally:
            shape.idle.put(request)

    def _new_shape(self, height: int, width: int) -> _Shape:
        """An accelerator's requests share one compiled model."""
        is_cpu, compiled = self._device == "CPU", partial(self._compile, height, width)
        model = compiled if is_cpu else cache(compiled)
        return _Shape(lambda: model().create_infer_request(), is_costly=is_cpu)

    def _compile(self, height: int, width: int) -> Any:
        """A fixed shape is faster, and the NPU takes no other. The graph converts colour and scale."""
        model = self._model.clone()  # The clones share their weights.
        model.reshape([1, self._channels, height, width])
        steps = ov.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).reverse_channels().scale(255.0)
        return _core().compile_model(steps.build(), self._device, self._settings)


def open_graph(graph: bytes, weights: bytes, device: str) -> Runner:
    """From the content of an `.xml` and a `.bin` file."""
    return Runner(_core().read_model(graph, weights), device)


class OpenVinoYolo:
    def __init__(self, path: Path, device: str, *, trusted: bool) -> None:
        """A `trusted` model is known to run on a CPU, where nothing is then compiled until it is needed."""
        self.device = choose_device(device, ["CPU"] if device.upper() == "CPU" else _intel_devices())
        self.name, self.fingerprint = path.stem, fingerprint(path)
        self._path = path if is_export(path) else converted(path)
        model, self._layout = _read(self._path)
        self.class_names, self.has_skeletons = self._layout.class_names, self._layout.has_skeletons
        self.fixed_size_px = self._layout.fixed_size_px
        # A GPU has time for the whole head, and handing its features over would cost more.
        self._head = SparseHead.of(model, self._layout) if self.device == "CPU" else None
        self._runner = Runner(self._head.trunk if self._head else model, self.device, self._layout.channels)
        self.parallelism = self._runner.parallelism
        if self.device != "CPU" or not trusted:
            self._probe()

    def propose(self, image: Image, classes: Sequence[int], least_score: float) -> Candidates:
        fitted, scale = self._layout.fit(image)
        with self._runner.outputs(fitted) as outputs:
            if self._head:
                return self._head.decode(outputs, len(fitted) / scale, classes, least_score)
            return self._layout.decode(outputs[0][0], scale, classes, least_score)

    def _probe(self) -> None:
        try:
            self.propose(PROBE_IMAGE, [0], 1)
        except (RuntimeError, DetectorError) as error:
            # A GPU that is listed may still be resetting, or short of memory.
            may_pass = self.device != "CPU" and isinstance(error, RuntimeError)
            kind = DetectorUnavailableError if may_pass else DetectorError
            advice = "" if may_pass else f". {EXPORT_AGAIN}"
            raise kind(f"{self._path} does not run on {self.device}: {_last_line(error)}{advice}") from None


def _intel_devices() -> list[str]:
    """OpenVINO lists any GPU that has OpenCL, but runs only on Intel's."""
    return [
        device
        for device in _core().available_devices
        if not device.startswith("GPU") or "Intel" in _core().get_property(device, "FULL_DEVICE_NAME")
    ]
