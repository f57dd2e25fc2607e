import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jsonschema
import pytest

from pipeline.config.loader import load_config
from pipeline.daemon import scheduler
from pipeline.daemon.service import Daemon, DaemonError
from pipeline.inference.opening import open_detector
from tests.support.daemon import CAPTIONING_CABINSIGHT, on_a_thread, running_daemon, write_config
from tests.support.fms import DC2, fms_sending, speed_frame
from tests.support.media import ffmpeg, street_video
from tests.support.parts import CABINSIGHT, free_port, shared, wait_for
from tests.support.rtsp import MediaMtx, silent_camera
from tests.support.schemas import published

pytestmark = pytest.mark.usefixtures("weights")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return street_video(tmp_path_factory.mktemp("media") / "street.mp4", seconds=10)


def latest(subscriber, event_type):
    return wait_for(lambda: subscriber.events(event_type))[-1]


def seen_by(subscriber, camera):
    return latest(subscriber, "occupancy")["cameras"][camera]["total"]


@contextmanager
def playing_once(video):
    """The address of a camera, and an event that switches it on for one playing of the video."""
    switch = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not switch.is_set():
                return self.send_error(503)
            switch.clear()
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(video.read_bytes())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", switch
        finally:
            server.shutdown()


def test_the_first_fall_is_raised_and_captioned_while_counts_go_on(tmp_path, broker, subscriber):
    clip = ffmpeg("-i", shared("footage/falls/gm-s1-fall-15.mp4"), "-c", "copy", tmp_path / "fall.mkv")
    # Of the clip's shape, so that the detector is compiled for it by the time that it plays.
    street = street_video(tmp_path / "street.mp4", seconds=10, filters="pad=640:480")
    captioner = {"model": "HuggingFaceTB/SmolVLM2-256M-Video-Instruct", "timeout_s": 240}
    with ExitStack() as running:
        rear, switch = running.enter_context(playing_once(clip))
        cameras = {"front": {"source": str(street), "loop": True}, "rear": rear}
        config = write_config(tmp_path, broker.url, cameras, captioner=captioner)
        daemon = running.enter_context(running_daemon(config, (*CAPTIONING_CABINSIGHT, "run", "--config")))
        wait_for(lambda: seen_by(subscriber, "front"))
        wait_for(lambda: latest(subscriber, "health")["captioner"]["state"] != "loading", 240)
        switch.set()
        [fall] = wait_for(lambda: subscriber.events("incident", kind="fall", phase="start"))
        [caption] = wait_for(lambda: subscriber.events("caption", incident_id=fall["incident_id"]), 240)
        libraries = Path(f"/proc/{daemon.pid}/maps").read_text()
    assert (fall["camera"], fall["severity"]) == ("rear", "critical")
    assert (caption["trigger"], caption["error"]) == ("fall", None)
    assert len(caption["text"].split()) >= 3
    assert [count for count in subscriber.events("occupancy") if fall["seq"] < count["seq"] < caption["seq"]]
    assert "libopenvino" in libraries
    assert "libtorch" not in libraries
    wait_for(lambda: subscriber.events("status", state="stopped"))
    for event_type in ("occupancy", "incident", "caption", "health", "status"):
        jsonschema.validate(latest(subscriber, event_type), published(event_type))


def test_cameras_fail_and_return_each_on_its_own(tmp_path, broker, subscriber, video):
    with MediaMtx(tmp_path) as server, silent_camera() as silent:
        cameras = {name: server.publish(name, video) for name in ("steady", "flaky")}
        cameras["silent"] = {"source": silent, "username": "viewer", "password": "s3cret/#"}
        with running_daemon(write_config(tmp_path, broker.url, cameras)) as daemon:
            wait_for(lambda: seen_by(subscriber, "steady") and seen_by(subscriber, "flaky"))
            settled = len(subscriber.events("occupancy"))
            for fault in (signal.SIGSTOP, signal.SIGKILL):
                server.publishers["flaky"].send_signal(fault)
                wait_for(lambda: seen_by(subscriber, "flaky") is None)
                assert latest(subscriber, "occupancy")["quality"] == "degraded"
                server.unplug("flaky")
                server.publish("flaky", video)
                wait_for(lambda: seen_by(subscriber, "flaky"))
            wait_for(lambda: latest(subscriber, "health")["cameras"]["silent"]["state"] == "offline")
            wait_for(lambda: latest(subscriber, "health")["cameras"]["steady"]["visibility"] == "clear")
            counts = subscriber.events("occupancy")[settled:]
        assert daemon.returncode == 0
    assert not [count["reasons"] for count in counts if (count["cameras"]["steady"]["total"] or 0) < 3]
    assert all(count["cameras"]["silent"]["total"] is None for count in counts)
    shown = (tmp_path / "daemon.log").read_bytes() + b"".join(m.payload for m in subscriber.messages)
    assert b"s3cret" not in shown


def test_systemd_hears_of_start_progress_and_stop(tmp_path, broker, subscriber):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, silent_camera() as silent:
        systemd.bind(f"\0{tmp_path.name}-{broker.port}")
        systemd.settimeout(120)
        config = write_config(tmp_path, broker.url, {"cabin": silent})
        with running_daemon(config, NOTIFY_SOCKET=f"@{tmp_path.name}-{broker.port}") as daemon:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            count = latest(subscriber, "occupancy")
            second = subprocess.run([*CABINSIGHT, "run", "--config", config], capture_output=True, text=True)
        wait_for(lambda: systemd.recv(99) == b"STOPPING=1")
    assert daemon.returncode == 0
    assert (count["total"], count["quality"], count["status"]) == (None, "none", "NO_DATA_AVAILABLE")
    assert second.returncode == 2
    assert "Traceback" not in second.stderr


class Faulty:
    """The real detector, until a fault is set."""

    def __init__(self, detector):
        self.model, self.device, self.parallelism = detector.model, detector.device, 1
        self.has_second_opinion = detector.has_second_opinion
        self.warnings, self.size_px = detector.warnings, detector.size_px
        self._detector = detector
        self.faults = []

    def detect(self, *arguments):
        if self.faults:
            self.faults.pop()()
        return self._detector.detect(*arguments)


def lose_device():
    raise RuntimeError("device lost")


@pytest.fixture
def faulty_daemon(tmp_path, broker, video):
    config = load_config(
        [write_config(tmp_path, broker.url, {"cabin": {"source": str(video), "loop": True}})]
    )
    detector = Faulty(open_detector(config.detector))
    return Daemon(config, detector), detector


def test_the_daemon_recovers_from_a_few_detector_failures(faulty_daemon, subscriber):
    daemon, detector = faulty_daemon
    detector.faults = [lose_device] * (scheduler.MAX_FAILURES - 1)
    with on_a_thread(daemon):
        assert wait_for(lambda: seen_by(subscriber, "cabin")) >= 3


def test_a_detector_that_keeps_failing_ends_the_daemon_as_offline(faulty_daemon, subscriber):
    daemon, detector = faulty_daemon
    detector.faults = [lose_device] * 1000
    with pytest.raises(DaemonError, match="device lost"):
        daemon.run(threading.Event())
    wait_for(lambda: subscriber.events("status", state="offline"))
    assert not subscriber.events("status", state="stopped")
    assert latest(subscriber, "health")["detector"]["error"] == "device lost"


def test_a_detector_that_hangs_ends_the_daemon(faulty_daemon, monkeypatch):
    daemon, detector = faulty_daemon
    released = threading.Event()
    detector.faults = [released.wait]
    monkeypatch.setattr(scheduler, "HANG_S", 0.5)
    with pytest.raises(DaemonError, match="not answered"):
        daemon.run(threading.Event())
    released.set()


PAUSED_FOR_AN_HOUR = """
import os, signal, time
from pipeline import cli
from pipeline.inference import opening

opened, monotonic = opening.open_detector, time.monotonic

def open_pausing(*arguments, **options):
    detector = opened(*arguments, **options)
    detect = detector.detect

    def pause_once(*arguments, **options):
        detector.detect = detect
        time.monotonic = lambda: monotonic() + 3600
        os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(0.3)  # So that the main thread is the first to wake.
        return detect(*arguments, **options)

    detector.detect = pause_once
    return detector

opening.open_detector = open_pausing
cli.main()
"""


def test_a_pause_longer_than_every_limit_is_no_fault(tmp_path, broker, subscriber, video):
    config = write_config(tmp_path, broker.url, {"cabin": {"source": str(video), "loop": True}})
    with running_daemon(config, (sys.executable, "-c", PAUSED_FOR_AN_HOUR, "run", "--config")) as daemon:
        wait_for(lambda: "(stopped)" in Path(f"/proc/{daemon.pid}/status").read_text(), 120)
        daemon.send_signal(signal.SIGCONT)
        wait_for(lambda: latest(subscriber, "health")["uptime_s"] > 3600 or daemon.poll())
        assert wait_for(lambda: seen_by(subscriber, "cabin") or daemon.poll()) >= 3
    assert daemon.returncode == 0


def test_damaged_zones_a_guessed_shape_a_turned_camera_and_an_absent_decoder_are_warnings_in_health(
    tmp_path, broker, subscriber
):
    squeezed = street_video(tmp_path / "720n.mp4", seconds=1, filters="scale=640:720,setsar=1")
    turned = street_video(tmp_path / "turned.mp4", seconds=1, filters="hflip,vflip")
    cameras = {"cabin": {"source": str(squeezed)}, "rear": {"source": str(turned), "loop": True}}
    cameras["rear"]["decoder"] = "qsv" if Path("/dev/nvidiactl").exists() else "cuda"
    config = write_config(tmp_path, broker.url, cameras)
    (tmp_path / "state").mkdir()
    (tmp_path / "state/zones.json").write_text('{"version": 1, "cam')

    def warned(text):
        return any(text in warning for warning in latest(subscriber, "health")["warnings"])

    with running_daemon(config) as daemon:
        wait_for(lambda: warned("zones.json") and warned("Camera cabin: 640x720 is a recorder's squeezed"))
        wait_for(lambda: warned("Camera rear: The picture seems to be upside down"), 120)
        assert warned("Camera rear: It is decoded in software")
    assert daemon.returncode == 0


def test_an_absent_gpu_exits_with_the_status_that_the_unit_restarts(tmp_path, broker, video):
    config = write_config(tmp_path, broker.url, {"cabin": video}, detector={"device": "GPU.9"})
    ended = subprocess.run([*CABINSIGHT, "run", "--config", config], capture_output=True, text=True)
    assert ended.returncode == 1
    assert "no device GPU.9" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_the_fms_and_the_trip_reach_events_and_a_lost_gpsd_reaches_health(
    tmp_path, broker, subscriber, video
):
    door = {"name": "rear", "sill": [[0, 0.9], [1, 0.9]], "inside": [0.5, 0.5]}
    subscriber.client.publish("avl/trip", "03010001", retain=True)
    with fms_sending(speed_frame(36), DC2) as fms:
        signals = {"fms": fms, "gpsd": {"port": free_port()}, "trip": {"topic": "avl/trip"}}
        cameras = {"cabin": {"source": str(video), "loop": True, "doors": [door]}}
        config = load_config([write_config(tmp_path, broker.url, cameras, signals=signals)])
        with on_a_thread(Daemon(config, open_detector(config.detector))):
            expected = {"doors_open": True, "speed_mps": 10, "in_service": None}
            wait_for(lambda: subscriber.events("occupancy", signals=expected, trip={"id": "03010001"}))
            for text in ("gpsd at 127.0.0.1", "names 1, 2, but `cameras` has rear"):
                wait_for(lambda text=text: text in " ".join(latest(subscriber, "health")["warnings"]))
