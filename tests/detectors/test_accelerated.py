"""A GPU's faults, injected into the real models on the CPU."""

import threading
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detectors import accelerated, known_answer
from detectors.accelerated import AcceleratedDetector
from detectors.boxes import overlaps
from detectors.types import CLEAR, Detections, DetectorError, DetectorUnavailableError
from pipeline.config.detector import DetectorSettings, ProfileSettings
from pipeline.errors import InputError
from pipeline.inference import opening
from tests.support.media import STREET

SMALL = ProfileSettings(size_px=320)
NOBODY = Detections(np.zeros((0, 4)), np.zeros(0), np.zeros((0, 17, 3)), 1)


@pytest.fixture(scope="module")
def cpu(weights):
    return opening.open_detector(DetectorSettings(device="CPU", profile=SMALL, person_profile=SMALL))


class Gpu:
    """`fault` changes what it finds."""

    device = "GPU"

    def __init__(self, real, fault=lambda found: found):
        self._real, self.fault, self.shapes = real, fault, set()

    def __getattr__(self, name):
        return getattr(self._real, name)

    def detect(self, image, stage="pose"):
        self.shapes.add((image.shape, stage == "pose"))
        return self.fault(self._real.detect(image, stage))


def lost(_):
    raise RuntimeError("[GPU] clFinish, error code: -5 CL_OUT_OF_RESOURCES")


FAULTS = {
    "finds nobody": lambda _: NOBODY,
    "wrong scores": lambda found: replace(found, confidence=found.confidence / 2),
    "wrong boxes": lambda found: replace(found, boxes=found.boxes + 0.1),
    "wrong skeletons": lambda found: replace(found, keypoints=found.keypoints[:, ::-1]),
    "lost": lost,
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_gpu_that_fails_the_known_answer_is_not_used(cpu, fault):
    with pytest.raises(DetectorUnavailableError, match="GPU failed"):
        AcceleratedDetector(Gpu(cpu, fault), lambda: cpu, may_step_down=False)
    detector = AcceleratedDetector(Gpu(cpu, fault), lambda: cpu, may_step_down=True)
    assert detector.device == "CPU"
    assert "runs on the CPU until the next start, since GPU failed" in detector.warnings[-1]


@pytest.mark.parametrize("hangs", [False, True])
def test_auto_steps_down_in_mid_run_and_loses_no_frame(cpu, monkeypatch, hangs):
    detector, released = (
        AcceleratedDetector(gpu := Gpu(cpu), lambda: cpu, may_step_down=True),
        threading.Event(),
    )
    assert (detector.device, detector.warnings) == ("GPU", cpu.warnings)
    gpu.fault = (lambda _: released.wait()) if hangs else lost
    monkeypatch.setattr(accelerated, "_HANG_S", 0.1 if hangs else 60)
    try:
        assert known_answer.figure_confidence(detector, "pose") > CLEAR
    finally:
        released.set()
    assert detector.device == "CPU"
    assert ("it hung" if hangs else "CL_OUT_OF_RESOURCES") in detector.warnings[-1]


def test_a_named_device_is_never_replaced(cpu):
    detector = AcceleratedDetector(gpu := Gpu(cpu), lambda: cpu, may_step_down=False)
    gpu.fault = lost
    with pytest.raises(RuntimeError):
        detector.detect(known_answer.picture())
    assert detector.device == "GPU"


def test_auto_takes_the_cpu_when_the_gpu_cannot_even_load(cpu, monkeypatch):
    monkeypatch.setattr(opening, "_open", lambda asked, _: cpu if asked.device == "cpu" else lost(asked))
    monkeypatch.setattr(cpu, "warnings", [])
    assert "CL_OUT_OF_RESOURCES" in opening.open_detector(DetectorSettings()).warnings[-1]


def test_padding_leaves_people_where_they_are(cpu):
    picture = cv2.resize(cv2.imread(str(STREET)), (210, 280), interpolation=cv2.INTER_AREA)
    plain = cpu.detect(picture)
    padded = AcceleratedDetector(Gpu(cpu), lambda: cpu, may_step_down=False).detect(picture)
    best, same = plain.confidence.argmax(), overlaps(plain.boxes, padded.boxes).argmax(axis=1)
    assert padded.aspect == plain.aspect
    assert padded.boxes[same[best]] == pytest.approx(plain.boxes[best], abs=0.03)
    assert padded.keypoints[same[best], :, :2] == pytest.approx(plain.keypoints[best, :, :2], abs=0.03)


@cache
def warmed():
    blind = type("Blind", (), dict.fromkeys(["model", "has_second_opinion", "warnings"], ()))()
    blind.parallelism, blind.detect = 1, lambda *_: NOBODY
    blind.size_px = {"pose": 640, "person": 960, "road": 640}.get
    return AcceleratedDetector(gpu := Gpu(blind), lambda: blind, may_step_down=False), gpu, set(gpu.shapes)


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 1500), st.integers(1, 1500), st.sampled_from(["pose", "person", "road"]))
def test_no_picture_asks_for_a_shape_that_was_not_warmed(height, width, stage):
    detector, gpu, at_the_start = warmed()
    detector.detect(np.zeros((height, width, 3), np.uint8), stage)
    assert gpu.shapes == at_the_start
    assert len(at_the_start) == 8


@pytest.mark.parametrize("has_sparse_head", [True, False], ids=["as on a CPU", "as on a GPU"])
def test_nan_is_a_fault_and_not_an_empty_cabin(weights, monkeypatch, has_sparse_head):
    from detectors import openvino_yolo

    def read(path, real=openvino_yolo._read):
        model, layout = real(path)
        first = next(node for node in model.get_ordered_ops() if node.get_type_name() == "Convolution")
        first.input(1).replace_source_output(
            openvino_yolo.ov.op.Constant(np.full(first.input(1).get_shape(), np.nan, np.float32)).output(0)
        )
        return model, layout

    monkeypatch.setattr(openvino_yolo, "_read", read)
    if not has_sparse_head:
        monkeypatch.setattr(openvino_yolo.SparseHead, "of", lambda *_: None)
    with pytest.raises(DetectorError, match="NaN"):
        opening.open_detector(DetectorSettings(device="CPU")).detect(np.zeros((64, 64, 3), np.uint8))


def test_the_stock_models_must_find_the_figure_on_the_cpu_too(cpu, monkeypatch):
    monkeypatch.setattr(opening, "_open", lambda *_: cpu)
    assert opening.open_detector(DetectorSettings(), proves=True) is cpu
    monkeypatch.setattr(cpu, "detect", lambda *_: NOBODY)
    with pytest.raises(InputError, match="does not find the test figure"):
        opening.open_detector(DetectorSettings(), proves=True)
