"""The two stages, with the default models and with an operator's own."""

import shutil
import socket
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors import weights as weights_module
from detectors.boxes import overlaps
from detectors.classes import label_classes
from detectors.profiles import Profile
from detectors.types import CLEAR, FAINT, FAIR, DetectorError
from detectors.yolo import Layout
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError, UnavailableError
from pipeline.inference.opening import open_detector
from tests.support.media import STREET
from tests.support.parts import missing

IN_FULL_VIEW = np.array([[0.06, 0.37, 0.30, 0.84], [0.27, 0.37, 0.43, 0.80]], np.float32)
PICTURE = cv2.resize(cv2.imread(str(STREET)), (480, 640), interpolation=cv2.INTER_AREA)


def detector_with(**settings):
    return open_detector(DetectorSettings(**{"device": "cpu"} | settings))


def assert_finds_the_pedestrians(detections):
    assert overlaps(IN_FULL_VIEW, detections.boxes[detections.confidence > CLEAR]).max(axis=1).min() > 0.8


@pytest.fixture(scope="module")
def default(weights):
    if not weights.with_name("yolo11n.onnx").exists():
        missing("yolo11n.onnx is not here; `make test` gets it")
    return detector_with()


@pytest.fixture
def offline(default, weights, tmp_path, monkeypatch):
    """A models folder as the last release left it, and a publisher that never answers."""
    for path in weights.parent.glob("yolo11n-pose*"):
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.setenv("CABINSIGHT_MODELS", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(weights_module, "PERSON_DOWNLOAD_WAIT_S", 0.1)
    monkeypatch.setattr("detectors.downloads.STALL_TIMEOUT_S", 0.5)
    monkeypatch.setattr("detectors.downloads.FIRST_RETRY_S", 86_400)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for name in ("DEFAULT_CHECKPOINT", "PERSON_CHECKPOINT"):
            published = replace(
                getattr(weights_module, name), url=f"http://127.0.0.1:{silent.getsockname()[1]}"
            )
            monkeypatch.setattr(weights_module, name, published)
        yield tmp_path


def test_the_person_stage_gives_people_and_the_road_stage_adds_traffic(default):
    people, road = default.detect(PICTURE, "person"), default.detect(PICTURE, "road")
    assert_finds_the_pedestrians(people)
    assert people.labels is None
    assert road.boxes[road.labels == "person"] == pytest.approx(people.boxes)
    assert list(road.labels[road.confidence > CLEAR]).count("vehicle") == 1
    assert list(road.turned_clockwise().placed((0, 0, 0.5, 0.5), 1).labels) == list(road.labels)
    assert [default.size_px(stage) for stage in ("pose", "person", "road")] == [640, 960, 640]
    assert not default.warnings


def test_the_torch_backend_runs_a_person_model_that_is_only_there_as_onnx(default):
    detector = detector_with(backend="ultralytics", person_model="yolo11n.onnx")
    assert_finds_the_pedestrians(detector.detect(PICTURE, "person"))


def test_with_no_person_model_the_pose_model_stands_in(offline):
    detector = detector_with()
    [warning] = detector.warnings
    assert all(fact in warning for fact in ("stands in", "yolo11n.pt", str(offline)))
    assert (detector.size_px("pose"), detector.size_px("person")) == (640, 1280)
    road = detector.detect(PICTURE, "road")
    assert_finds_the_pedestrians(road)
    assert road.labels is None


def test_it_also_stands_in_when_the_conversion_is_cut_short(offline, monkeypatch):
    (offline / "yolo11n.pt").write_bytes(b"never read")
    monkeypatch.setattr("sys.executable", shutil.which("false"))
    assert "could not be converted" in detector_with().warnings[0]


def test_pose_weights_that_are_out_of_reach_are_worth_a_restart(offline):
    (offline / "yolo11n-pose.pt").unlink()
    with pytest.raises(UnavailableError, match="could not be downloaded"):
        detector_with()


@pytest.mark.parametrize("settings", [{"device": "GPU.7"}, {"backend": "ultralytics", "device": "xpu:7"}])
def test_a_missing_gpu_is_worth_a_restart(weights, settings):
    with pytest.raises(UnavailableError, match="has no device"):
        detector_with(**settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "arc"}, "no device ARC"),
        ({"person_model": "absent.onnx"}, "absent.onnx was not found"),
        ({}, "yolo11n.onnx is not an Ultralytics export, or is damaged"),
        ({"profile": {"faint": 0.35}}, "must rise from faint to fair to clear"),
        ({"profile": {"classes": ["seated"]}}, "has no class `seated`; it has person"),
    ],
)
def test_a_wrong_name_or_a_damaged_file_is_not(offline, weights, settings, message):
    (offline / "yolo11n.onnx").write_bytes(weights.with_name("yolo11n.onnx").read_bytes()[:100_000])
    with pytest.raises(InputError, match=message) as refusal:
        detector_with(**settings)
    assert not isinstance(refusal.value, UnavailableError)


def test_a_profile_moves_the_scores_and_changes_the_models_name(default):
    scores = default.detect(PICTURE).confidence
    tuned = detector_with(profile={"faint": 0.7, "fair": 0.8, "clear": float(scores[0]), "size_px": 800})
    confidence = tuned.detect(PICTURE).confidence
    assert len(confidence) == (scores >= 0.7).sum() < len(scores)
    assert confidence[0] == pytest.approx(CLEAR, abs=0.001)
    assert tuned.size_px("pose") == 800
    names = {
        default.model,
        detector_with().model,
        tuned.model,
        detector_with(person_profile={"fair": 0.2}).model,
    }
    assert len(names) == 3


@pytest.mark.filterwarnings("ignore")  # torch's exporter has much to say.
def test_an_onnx_export_of_one_shape_with_nms_inside_gives_the_same_skeletons(default, weights, tmp_path):
    from detectors.torch_yolo import YOLO

    checkpoint = YOLO(shutil.copy(weights, tmp_path / "own.pt"))
    export = checkpoint.export(format="onnx", imgsz=(448, 416), nms=True, simplify=False, device="cpu")
    detector = detector_with(model=export)
    assert detector.size_px("pose") == 448
    theirs, ours = detector.detect(PICTURE), default.detect(PICTURE)
    assert_finds_the_pedestrians(theirs)
    same = overlaps(ours.boxes[:3], theirs.boxes).argmax(axis=1)
    shoulders = np.s_[:, 5:7, :2]
    assert theirs.keypoints[same][shoulders] == pytest.approx(ours.keypoints[:3][shoulders], abs=0.03)
    assert len(detector.detect(np.zeros((90, 160, 3), np.uint8))) == 0


def test_a_checkpoint_with_one_class_of_any_name_serves_either_stage(default, weights, tmp_path):
    from detectors.torch_yolo import YOLO

    own = YOLO("yolo11n.yaml")
    own.model = type(own.model)("yolo11n.yaml", nc=1, verbose=False)
    own.model.load_state_dict(YOLO(weights).model.state_dict(), strict=False)
    own.model.names = {0: "Fahrgast"}
    own.save(tmp_path / "own.pt")
    second = detector_with(backend="ultralytics", person_model=str(tmp_path / "own.pt"))
    assert_finds_the_pedestrians(second.detect(PICTURE, "person"))
    assert second.detect(PICTURE).keypoints.any()
    alone = detector_with(backend="ultralytics", model=str(tmp_path / "own.pt"))
    assert_finds_the_pedestrians(alone.detect(PICTURE))
    assert "boxes alone" in alone.warnings[0]


@pytest.mark.parametrize(
    ("head", "rows"),
    [
        ("Detect", [[64, 128, 192, 384, 0.9, 1], [0, 0, 9, 9, 0.9, 0], [0, 0, 9, 9, 0.01, 1]]),
        ("RTDETRDecoder", [[0.2, 0.4, 0.2, 0.4, 0.9, 1]]),
    ],
)
def test_an_end_to_end_head_is_read(head, rows):
    metadata = {"task": "detect", "head": head, "stride": 32, "names": {0: "pram", 1: "person"}}
    found = Layout.of("own", metadata, None).decode(np.array(rows, np.float32), 0.5, [1], FAINT)
    assert found.boxes == pytest.approx(np.array([[128, 256, 384, 768]]))


@pytest.mark.parametrize(
    ("names", "people", "labels"),
    [
        (["tree", "Person", "pram"], [], {1: "person", 2: "pram"}),
        (["pedestrian", "car", "van"], [], {0: "person", 1: "vehicle", 2: "vehicle"}),
        (["seated", "bag", "standing", "person"], ["Seated", "standing"], {0: "person", 2: "person"}),
        (["seated", "standing"], [], None),
        (["car"], [], None),
    ],
)
def test_classes_are_found_by_name(names, people, labels):
    if labels:
        assert label_classes("own", dict(enumerate(names)), people) == labels
    else:
        with pytest.raises(DetectorError, match="no class named `person`"):
            label_classes("own", dict(enumerate(names)), people)


@given(st.sets(st.integers(1, 99), min_size=3, max_size=3))
def test_any_profile_keeps_the_order_of_scores_and_meets_the_common_levels(percents):
    levels = [percent / 100 for percent in sorted(percents)]
    profile = Profile(640, 0.5, *levels)
    assert profile.confidence(np.array(levels)) == pytest.approx([FAINT, FAIR, CLEAR])
    assert (np.diff(profile.confidence(np.linspace(levels[0], 1, 50))) > 0).all()
