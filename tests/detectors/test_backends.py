import shutil
import sys

import cv2
import numpy as np
import pytest

from detectors.boxes import overlaps
from detectors.openvino_yolo import choose_device
from detectors.types import DetectorError
from pipeline.cabin.detection.requests import Tile
from pipeline.config.cameras import Camera
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError
from pipeline.inference.opening import open_detector
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.recording import read_recording
from tests.support.media import STREET, street_video

IN_FULL_VIEW = np.array([[0.06, 0.37, 0.30, 0.84], [0.27, 0.37, 0.43, 0.80]], np.float32)
PICTURE = cv2.resize(cv2.imread(str(STREET)), (480, 640), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def default(weights):
    return open_detector(DetectorSettings(device="CPU"))


def assert_finds_the_pedestrians(detections):
    assert overlaps(IN_FULL_VIEW, detections.boxes[detections.confidence > 0.5]).max(axis=1).min() > 0.8


def test_openvino_and_torch_agree(default):
    ours = default.detect(PICTURE)
    theirs = open_detector(DetectorSettings(backend="ultralytics", device="cpu")).detect(PICTURE)
    assert_finds_the_pedestrians(ours)
    # Rounding can swap two people who are about equally sure.
    same = overlaps(ours.boxes[:3], theirs.boxes[:3]).argmax(axis=1)
    assert sorted(same) == [0, 1, 2]
    assert ours.boxes[:3] == pytest.approx(theirs.boxes[same], abs=0.02)
    assert ours.keypoints[:3] == pytest.approx(theirs.keypoints[same], abs=0.05)


def test_a_video_can_still_be_read_once_ultralytics_is_loaded(weights, tmp_path):
    open_detector(DetectorSettings(backend="ultralytics", device="cpu"))
    assert len(list(read_recording(street_video(tmp_path / "street.mp4", seconds=1), Camera()))) == 10


def test_a_transformers_detector_serves_every_stage_without_keypoints():
    detector = open_detector(DetectorSettings(backend="transformers", device="cpu"))
    for stage in ("pose", "person"):
        assert_finds_the_pedestrians(detector.detect(PICTURE, stage))
    assert not detector.detect(PICTURE).keypoints.any()
    assert not detector.has_second_opinion
    assert "vehicle" in detector.detect(PICTURE, "road").labels
    assert len(detector.detect(np.zeros((90, 160, 3), np.uint8))) == 0


def test_an_empty_picture_holds_nobody(default):
    assert default.detect(np.zeros((90, 160, 3), np.uint8)).keypoints.shape == (0, 17, 3)


def test_a_crop_is_reported_in_the_coordinates_of_the_whole(default):
    [frame] = read_recording(STREET, Camera())
    [found] = detect_tiles(default, frame, [Tile(scale=0.5, box=(0.0, 0.3, 0.6, 0.9))]).found.values()
    assert_finds_the_pedestrians(found)


def test_a_turned_look_is_reported_as_the_picture_lies(default):
    [frame] = read_recording(STREET, Camera(rotate=90))
    [found] = detect_tiles(default, frame, [Tile(turns=1)]).found.values()
    assert_finds_the_pedestrians(found.turned_clockwise().turned_clockwise().turned_clockwise())


def test_another_checkpoint_is_converted_once(weights, tmp_path, monkeypatch):
    from detectors.torch_yolo import YOLO

    YOLO("yolo26n-pose.yaml").save(tmp_path / "random.pt")
    monkeypatch.setenv("CABINSIGHT_MODELS", str(tmp_path))
    (tmp_path / "yolo11n.onnx").symlink_to(weights.with_name("yolo11n.onnx"))
    assert open_detector(DetectorSettings(model="random.pt")).detect(PICTURE).keypoints.shape[1:] == (17, 3)
    monkeypatch.setattr("sys.executable", shutil.which("false"))
    assert open_detector(DetectorSettings(model="random.pt")).model.startswith("random-")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "GPU.7"}, "no device GPU.7"),
        ({"backend": "ultralytics", "device": "xpu:7"}, "no device xpu:7"),
        ({"backend": "transformers", "device": "GPU"}, "no device gpu"),
        ({"model": "absent.pt"}, "absent.pt was not found"),
        (
            {"backend": "ultralytics", "model": str(STREET)},
            "not an Ultralytics checkpoint .* `format=openvino`",
        ),
    ],
)
def test_what_is_not_there_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        open_detector(DetectorSettings(**settings))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "detectors.openvino_yolo", None)
    with pytest.raises(InputError, match="lacks a package"):
        open_detector(DetectorSettings())


@pytest.mark.parametrize(
    ("asked", "available", "chosen"),
    [
        ("auto", ["CPU"], "CPU"),
        ("auto", ["CPU", "GPU", "NPU"], "GPU"),
        ("gpu.1", ["CPU", "GPU.0", "GPU.1"], "GPU.1"),
        ("GPU", ["CPU", "GPU.0", "GPU.1"], "GPU"),
        ("HETERO:GPU,CPU", ["CPU", "GPU"], "HETERO:GPU,CPU"),
        ("GPU.1", ["CPU", "GPU"], None),
        ("NPU", ["CPU", "GPU"], None),
        ("AUTO:GPU,CPU", ["CPU"], None),
        ("HETERO:NPU,CPU", ["CPU", "GPU"], None),
    ],
)
def test_a_named_device_is_used_or_refused(asked, available, chosen):
    if chosen:
        assert choose_device(asked, available) == chosen
    else:
        with pytest.raises(DetectorError, match="has no device"):
            choose_device(asked, available)
