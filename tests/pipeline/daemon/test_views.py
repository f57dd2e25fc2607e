"""What the daemon does when a camera's view or its zones change, as a subscriber sees it."""

import time
from contextlib import contextmanager

import httpx
import pytest
import yaml

from pipeline.config.detector import DetectorSettings
from pipeline.config.loader import load_config
from pipeline.daemon.service import Daemon
from pipeline.inference.opening import open_detector
from pipeline.sources.intake import MAX_LAG_S
from tests.support.broker import Mosquitto, Subscriber
from tests.support.daemon import on_a_thread, write_config
from tests.support.media import NOISE, ffmpeg, street_video
from tests.support.parts import shared, wait_for
from tests.support.rtsp import MediaMtx

SEAT = {"name": "1A", "polygon": [[0.1, 0.1], [0.2, 0.1], [0.2, 0.2]]}
DOOR = {"name": "rear", "sill": [[0, 0.9], [1, 0.9]], "inside": [0.5, 0.5]}


@pytest.fixture(scope="module")
def detector(weights):
    return open_detector(DetectorSettings())


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    filters = {"aimed": "null", "knocked": "rotate=0.3", "black": "drawbox=thickness=fill"}
    return {
        name: {"source": str(street_video(folder / f"{name}.mp4", seconds=8, filters=each)), "loop": True}
        for name, each in filters.items()
    }


@pytest.fixture
def start(tmp_path, broker, detector):
    """Runs the daemon on one `state_dir`, and gives a client of its page."""

    @contextmanager
    def running(**cameras):
        config = load_config([write_config(tmp_path, broker.url, cameras, web={"listen": "127.0.0.1:0"})])
        with on_a_thread(Daemon(config, detector)) as daemon:
            url = wait_for(lambda: daemon.page_url)
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as page:
                yield page

    return running


def wait_for_count(page, **fields):
    def matching():
        count = page.get("/api/state").json()["occupancy"]
        return count and count["total"] and fields.items() <= count.items() and count

    return wait_for(matching)


def test_a_camera_knocked_while_the_power_is_off_is_moved_until_its_view_is_accepted(start, videos):
    with start(cabin=videos["aimed"] | {"seats": [SEAT]}) as page:
        wait_for_count(page)
    knocked = videos["knocked"] | {"seats": [SEAT]}
    with start(cabin=knocked) as page:
        wait_for(lambda: "moved:cabin" in wait_for_count(page)["reasons"])
    with start(cabin=knocked) as page:
        assert "moved:cabin" in wait_for_count(page)["reasons"]
        page.post("/page/accepted-view", json={"camera": "cabin"}).raise_for_status()
        wait_for(lambda: "moved:cabin" not in wait_for_count(page)["reasons"])
    with start(cabin=knocked) as page:
        wait_for(lambda: (page.get("/api/state").json()["health"] or {"uptime_s": 0})["uptime_s"] > 5)
        assert "moved:cabin" not in wait_for_count(page)["reasons"]


def test_saving_zones_holds_the_count_and_a_black_door_camera_is_in_health(start, videos, subscriber):
    def door_is_reported():
        healths = subscriber.events("health")
        return healths and healths[-1]["cameras"]["door"]["visibility"] == "blocked" and healths[-1]

    with start(cabin=videos["aimed"], door=videos["black"] | {"role": "door", "doors": [DOOR]}) as page:
        before = wait_for_count(page)
        cabin = page.get("/page/cameras").json()[0]
        change = {
            "camera": "cabin",
            "revision": cabin["revision"],
            "zones": cabin["zones"] | {"seats": [SEAT]},
        }
        page.put("/page/zones", json=[change]).raise_for_status()
        wait_for(lambda: subscriber.events("occupancy", status="STANDING_ROOM_ONLY"))
        health = wait_for(door_is_reported)
        counts = [count for count in subscriber.events("occupancy") if count["time"] >= before["time"]]
    assert not [count for count in counts if count["total"] is not None and count["total"] < 3]
    assert counts[-1]["doors"] == {"rear": "none"}
    assert "Door rear is not counted, because the view of camera door is blocked." in health["warnings"]


def test_frames_skipped_on_a_stalled_computer_raise_a_critical_incident(
    tmp_path, broker, subscriber, detector, videos
):
    with MediaMtx(tmp_path) as server:
        cabin = {"source": server.publish("cabin", videos["aimed"]["source"])}
        config = load_config([write_config(tmp_path, broker.url, {"cabin": cabin})])
        with on_a_thread(Daemon(config, detector)) as daemon:
            wait_for(lambda: any(count["total"] for count in subscriber.events("occupancy")))
            with daemon._cabin.lock:
                time.sleep(MAX_LAG_S + 1)
            [incident] = wait_for(lambda: subscriber.events("incident", kind="fall_check_overflow"))
    assert (incident["severity"], incident["camera"]) == ("critical", "cabin")


def test_ready_reaches_the_broker_on_board_and_ends_when_the_lights_go_out(tmp_path, broker, detector):
    dark = "scale=-2:720,fps=10,drawbox=thickness=fill:enable='gte(t,8)'," + NOISE
    video = ffmpeg(
        "-t",
        10,
        "-i",
        shared("footage/cabin/quiet.mp4"),
        "-vf",
        dark,
        "-preset",
        "ultrafast",
        "-crf",
        30,
        tmp_path / "ride.mp4",
    )
    [camera] = yaml.safe_load(shared("footage/cabin/quiet.yaml").read_text())["cameras"]
    cameras = {"cabin": camera | {"source": str(video), "loop": True}}
    with Mosquitto(tmp_path) as on_board, Subscriber(on_board.port) as driving:
        config = load_config([write_config(tmp_path, broker.url, cameras, local_mqtt={"url": on_board.url})])
        with on_a_thread(Daemon(config, detector)):
            ready = wait_for(lambda: driving.events("departure", state="ready"), 120)[0]

            def in_the_dark():
                later = [each for each in driving.events("departure") if each["time"] > ready["time"]]
                return {each["state"] for each in later if "blank:cabin" in each["reasons"]}

            assert wait_for(in_the_dark) <= {"unknown", "wait"}
