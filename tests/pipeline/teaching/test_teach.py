"""A drawn cabin, whose seated passengers no stock detector finds, with a photographed man standing in it."""

import json
import subprocess
import sys
import zipfile

import av
import cv2
import numpy as np
import pytest

from detectors.taught import TaughtModel
from pipeline.checks.taught import check_taught
from pipeline.cli.bundling import _taught_files
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.inference.opening import open_taught, taught_names
from pipeline.sources.frame import Frame
from pipeline.teaching.teach import teach_camera
from tests.support.media import STREET

WIDTH, HEIGHT = 480, 288
SEATS = (20, 85, 150)
MAN = cv2.resize(cv2.imread(str(STREET))[398:904, 48:246], (70, 180), interpolation=cv2.INTER_AREA)
PLAIN = Config(cameras=(Camera(),))


def cabin(seats, standing_x, layout=0):
    """The picture and its label file."""
    random, picture = np.random.default_rng(layout), np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
    for x1, y1, x2, y2, grey in (
        (random.random((40, 5)) * (WIDTH, HEIGHT, WIDTH, HEIGHT, 255)).astype(int).tolist()
    ):
        cv2.line(picture, (x1, y1), (x2, y2), (grey,) * 3, 3)
    for x in seats:
        cv2.rectangle(picture, (x, 150), (x + 50, 200), (40, 40, 200), -1)
        cv2.circle(picture, (x + 25, 135), 15, (20, 220, 220), -1)
    picture[60:240, standing_x : standing_x + 70] = MAN
    boxes = [(0, x, 120, 50, 80) for x in seats] + [(1, standing_x, 60, 70, 180)]
    return picture, "".join(
        f"{number} {(x + width / 2) / WIDTH} {(y + height / 2) / HEIGHT} {width / WIDTH} {height / HEIGHT}\n"
        for number, x, y, width, height in boxes
    )


def write_dataset(folder, relabel=lambda split, text: text, splits=("train",) * 4 + ("val",) * 2):
    for index, split in enumerate(splits):
        picture, text = cabin([SEATS[index % 3], SEATS[index % 3 - 1]], 220 + 10 * index)
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"images/{split}/{index}.png"), picture)
        (folder / f"labels/{split}/{index}.txt").write_text(relabel(split, text))
    listed = "".join(f"{split}: images/{split}\n" for split in dict.fromkeys(splits))
    (folder / "data.yaml").write_text(listed + "names: [sitting, standing]\n")
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory, weights):
    folder = write_dataset(tmp_path_factory.mktemp("teach"))
    assert teach_camera(folder, folder / "drawn.model", PLAIN, 60, "cpu")
    return folder / "drawn.model"


def test_it_stores_and_shows_what_it_gained(model):
    scores = TaughtModel(model, "CPU").card.scores
    assert (scores["validation"]["pictures"], scores["all"]["pictures"]) == (2, 4)
    assert (scores["validation"]["untaught"]["right"], scores["validation"]["taught"]["right"]) == (0, 2)
    page = model.with_name("drawn.model.html").read_text()
    assert "too few pictures" in page
    assert page.count("<img") == 3 * 4
    assert zipfile.ZipFile(model).namelist() == ["card.json", "model.xml", "model.bin"]


def test_a_taught_camera_counts_without_torch_also_where_nobody_stood(model, tmp_path):
    picture, _ = cabin(SEATS, 400)
    cv2.imwrite(str(tmp_path / "new.png"), picture)
    (tmp_path / "bus.yaml").write_text(f"cameras: [{{model: {model}}}]")
    code = "import sys; sys.modules['torch'] = None; from pipeline.cli import main; main()"
    command = [sys.executable, "-c", code, "analyze", tmp_path / "new.png", "--config", tmp_path / "bus.yaml"]
    events = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    [occupancy] = [each for each in events if each["type"] == "occupancy"]
    assert (occupancy["sitting"], occupancy["standing"]) == (3, 1)


def test_check_knows_the_view_on_another_bus_and_warns_of_any_other(model):
    def verdict(picture):
        frame = Frame(av.VideoFrame.from_ndarray(picture, "bgr24"), 0.0)
        [result] = check_taught(Camera(model=str(model)), [frame], "CPU")
        return result.verdict

    mounted = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 2, 1) + np.array([[0, 0, 14], [0, 0, -8]])
    assert verdict(cv2.warpAffine(cabin([], 300)[0], mounted, (WIDTH, HEIGHT)) // 2) == "ok"
    assert verdict(cabin([], 300, layout=1)[0]) == "warning"


def test_a_bundle_carries_it_and_the_vehicle_finds_it_by_name(model, monkeypatch):
    assert _taught_files(Config(cameras=(Camera(model=str(model)),))) == {"drawn.model": model}
    monkeypatch.setenv("CABINSIGHT_MODELS", str(model.parent))
    cameras = [Camera(name="front", model="/on/the/workstation/drawn.model"), Camera(name="rear")]
    assert taught_names(cameras, "CPU") == {"front": TaughtModel(model, "CPU").name}


def test_a_missing_damaged_or_later_file_is_refused(model, tmp_path):
    (tmp_path / "cut").write_bytes(model.read_bytes()[:100_000])
    with zipfile.ZipFile(tmp_path / "later", "w") as archive:
        for name in ("card.json", "model.xml", "model.bin"):
            archive.writestr(name, '{"format": 2}')
    for name, message in {"none": "was not found", "cut": "can't be read", "later": "later release"}.items():
        with pytest.raises(InputError, match=message):
            open_taught(str(tmp_path / name), "CPU")


def test_a_model_that_counts_worse_is_not_written(tmp_path, weights, capsys):
    """The validation labels agree with the stock detector, and the training labels call the man seated."""

    def relabel(split, text):
        *seated, man = text.splitlines()
        return man if split == "val" else "\n".join(["1" + seated[0][1:], "0" + man[1:]])

    write_dataset(tmp_path, relabel, ("train", "val"))
    assert not teach_camera(tmp_path, tmp_path / "worse.model", PLAIN, 5, "cpu")
    assert not (tmp_path / "worse.model").exists()
    assert "No model was written" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"relabel": lambda split, text: text.splitlines()[0]}, r"data\.yaml: nobody is standing"),
        ({"splits": ("train",)}, r"data\.yaml has no validation set"),
    ],
)
def test_a_data_set_that_can_teach_nothing_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        teach_camera(write_dataset(tmp_path, **change), tmp_path / "model", PLAIN, 5, "cpu")
