import re

import pytest
from typer.testing import CliRunner

from pipeline.checks.cameras import check_camera, check_overlap
from pipeline.cli import app
from pipeline.config.cameras import Camera
from tests.support.daemon import write_config
from tests.support.media import street_video
from tests.support.parts import free_port
from tests.support.rtsp import MediaMtx


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return street_video(tmp_path_factory.mktemp("check") / "street.mp4", seconds=1)


def check(config):
    """The exit status, and for each subject its first verdict with all that is said under it."""
    outcome = CliRunner().invoke(app, ["check", "--config", str(config)], catch_exceptions=False)
    results = re.findall(r"^(\w+) +(.+?): (.*(?:\n .*)?)", outcome.stdout, re.MULTILINE)
    return outcome.exit_code, {subject: f"{verdict} {said}" for verdict, subject, said in reversed(results)}


def test_a_sound_installation_passes_and_is_left_untouched(tmp_path, weights, broker, subscriber, video):
    config = write_config(tmp_path, broker.url, {"cabin": video}, web={"listen": "127.0.0.1:0"})
    status, said = check(config)
    assert status == 0, said
    assert said["camera cabin"].startswith("ok 360x480")
    assert all(said[subject].startswith("ok") for subject in ("state_dir", "page", "broker", "detector"))
    assert not (tmp_path / "state").exists()
    assert subscriber.messages == []


def test_every_failure_is_found_in_one_run_with_its_remedy(tmp_path, weights, video):
    (tmp_path / "state").touch()
    with MediaMtx(tmp_path, login=("viewer", "right")) as server:
        cameras = {
            "locked": {"source": server.publish("cabin", video), "username": "viewer", "password": "hunter2"},
            "unplugged": f"rtsp://viewer:hunter2@127.0.0.1:{free_port()}/cabin",
            "missing": "absent.mp4",
            "unset": {},
        }
        broker_url = f"mqtt://bus:hunter2@127.0.0.1:{free_port()}"
        status, said = check(write_config(tmp_path, broker_url, cameras, detector={"device": "GPU.9"}))
    remedies = {
        "camera locked": "`password`",
        "camera unplugged": "the port",
        "camera missing": "Set `source`",
        "camera unset": "Set `source`",
        "state_dir": "set `state_dir`",
        "broker": "127.0.0.1",
        "detector": "no device GPU.9",
    }
    assert status == 1
    for subject, remedy in remedies.items():
        assert said[subject].startswith("failed")
        assert remedy in said[subject]
    assert "hunter2" not in str(said)


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"masks": [[[0, 0], [1, 0], [1, 1], [0, 1]]]}, "shows nothing"),
        ({"role": "door"}, "no door"),
        ({}, "no seats"),
    ],
)
def test_a_camera_that_works_but_would_count_badly_gets_a_warning(video, keys, warning):
    working, first_warning, *_ = check_camera(Camera(source=str(video), **keys), [])
    assert (working.verdict, first_warning.verdict) == ("ok", "warning")
    assert warning in first_warning.found


def test_a_camera_on_its_side_and_damaged_zones_are_reported(tmp_path, weights, broker):
    sideways = street_video(tmp_path / "sideways.mp4", seconds=1, filters="transpose=clock")
    config = write_config(tmp_path, broker.url, {"cabin": sideways})
    (tmp_path / "state").mkdir()
    (tmp_path / "state").chmod(0o755)
    (tmp_path / "state/zones.json").touch()
    outcome = CliRunner().invoke(app, ["check", "--config", str(config)], catch_exceptions=False)
    assert outcome.exit_code == 1
    assert re.search(r"failed +saved zones: No picture of camera cabin", outcome.stdout)
    assert re.search(r"warning +state_dir: other users can open", outcome.stdout)
    assert re.search(r"warning +camera cabin: .*on its side.*`rotate: 270`", outcome.stdout)
    assert re.search(r"warning +saved zones: .*zones.json", outcome.stdout)


AREA = {"area": [[0, 0], [1, 0], [1, 1]]}
FLOOR = {"floor": [{"at": corner, "metres": corner} for corner in ([0, 0], [1, 0], [1, 1], [0, 1])]}


@pytest.mark.parametrize(
    ("cameras", "warned"),
    [
        ([{}, {}], True),
        ([AREA, {}], True),
        ([AREA, AREA], False),
        ([FLOOR, FLOOR], False),
        ([{}, {"role": "door"}], False),
    ],
)
def test_cabin_cameras_that_would_count_people_twice_are_warned_of(cameras, warned):
    results = check_overlap([Camera(name=str(number), **keys) for number, keys in enumerate(cameras)])
    assert ["counted twice" in result.found for result in results] == [True] * warned
