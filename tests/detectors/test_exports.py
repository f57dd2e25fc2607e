"""What Ultralytics exports either runs, or is refused with what to export instead."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from detectors.types import CLEAR, DetectorError
from detectors.weights import find_checkpoint, fingerprint
from detectors.yolo import Layout
from pipeline.cli.bundling import _detector_files
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError
from tests.detectors.test_stages import PICTURE, assert_finds_the_pedestrians, detector_with

pytestmark = pytest.mark.filterwarnings("ignore")  # torch's exporter has much to say.


def exported(checkpoint, **options):
    from detectors.torch_yolo import YOLO

    return Path(YOLO(checkpoint).export(imgsz=320, device="cpu", **options))


@pytest.fixture(scope="module")
def folder(weights, tmp_path_factory):
    checkpoint = shutil.copy(weights, tmp_path_factory.mktemp("export") / "own.pt")
    return exported(checkpoint, format="openvino", half=True)


@pytest.mark.parametrize(("name", "backend"), [("/", "openvino"), ("/own.xml", "ultralytics")])
def test_an_openvino_export_runs(folder, name, backend):
    assert_finds_the_pedestrians(detector_with(model=f"{folder}{name}", backend=backend).detect(PICTURE))


def test_a_bundle_holds_the_whole_folder(folder):
    files = dict(_detector_files(DetectorSettings(model=str(folder))))
    assert {f"own_openvino_model/{name}" for name in ("own.xml", "own.bin", "metadata.yaml")} <= set(files)


def test_other_weights_in_the_same_graph_are_another_model(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "own.bin").write_bytes(b"retrained")
    assert fingerprint(copy / "own.xml") != fingerprint(folder / "own.xml")
    (copy / "metadata.yaml").unlink()
    with pytest.raises(DetectorError, match=r"lacks metadata\.yaml\. Copy the export's whole folder"):
        find_checkpoint(str(copy))


@pytest.mark.parametrize("name", ["own.engine", "own.torchscript", "own.zip", "own_ncnn_model/model.bin"])
def test_another_format_is_refused(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    with pytest.raises(DetectorError, match="export it with `format=onnx` or `format=openvino`"):
        find_checkpoint(str(tmp_path / Path(name).parts[0]))


def test_a_fixed_batch_is_refused(weights, tmp_path):
    export = exported(shutil.copy(weights, tmp_path / "own.pt"), format="onnx", batch=2, simplify=False)
    with pytest.raises(InputError, match=r"takes 2 pictures at once\. Export it with `batch=1`"):
        detector_with(model=str(export))


def test_another_task_is_refused():
    with pytest.raises(DetectorError, match=r"task `segment`\. Use a `detect` or `pose` model"):
        Layout.of("own", {"task": "segment", "stride": 32, "names": {0: "person"}}, None)


def test_an_end_to_end_model_for_grey_pictures_takes_a_small_tile(weights, tmp_path):
    from detectors.torch_yolo import YOLO

    own = YOLO("yolo26n.yaml")
    own.model = type(own.model)("yolo26n.yaml", ch=1, nc=1, verbose=False)
    own.save(tmp_path / "own.pt")
    export = exported(tmp_path / "own.pt", format="openvino", dynamic=True, nms=False)
    found = detector_with(person_model=str(export)).detect(np.zeros((40, 40, 3), np.uint8), "person")
    assert not (found.confidence > CLEAR).any()
