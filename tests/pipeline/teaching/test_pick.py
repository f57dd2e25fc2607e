import cv2
import numpy as np
import pytest

from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.teaching.dataset import read_dataset
from pipeline.teaching.picking import find_recordings, pick
from tests.support.media import street_video

MASKED = Config(cameras=(Camera(name="rear", masks=(((0, 0), (1, 0), (1, 0.2), (0, 0.2)),)),))


def run(path, output, config=MASKED, count=10):
    return pick(find_recordings([path], config, None), config, output, count)


def test_a_ride_gives_masked_pictures_with_guesses_split_by_time(tmp_path, weights):
    (tmp_path / "ride").mkdir()
    street_video(tmp_path / "ride/rear.mp4", fps=2, filters="crop=300:480:'t*20':0")
    assert run(tmp_path / "ride", tmp_path / "set", count=3) == 3
    dataset = read_dataset(tmp_path / "set")
    assert [each.is_validation for each in dataset.pictures] == [False, False, True]
    times_s = [float(each.path.stem.split("-")[-1][:-1]) for each in dataset.pictures]
    assert times_s == sorted(set(times_s))
    assert len(dataset.unchecked()) == 3
    for picture in dataset.pictures:
        assert np.max(cv2.imread(str(picture.path))[:80]) < 10
        assert [each.name for each in dataset.labels(picture)].count("standing") >= 2


def test_near_copies_are_left_out_also_when_a_data_set_is_added_to(tmp_path, weights):
    video = street_video(tmp_path / "still.mp4", fps=2, seconds=2)
    assert run(video, tmp_path / "set") == 1
    [picture] = read_dataset(tmp_path / "set").pictures
    picture.label_file.write_text("0 0.5 0.5 0.1 0.1\n")
    assert run(video, tmp_path / "set") == 0
    assert picture.label_text == "0 0.5 0.5 0.1 0.1\n"


def test_it_guesses_no_camera_and_overwrites_no_folder(tmp_path):
    video = tmp_path / "any.mp4"
    video.touch()
    with pytest.raises(InputError, match="name one camera with --camera: a, b"):
        run(video, tmp_path / "set", Config(cameras=(Camera(name="a"), Camera(name="b"))))
    with pytest.raises(InputError, match="Name a new folder"):
        run(video, tmp_path)
