import base64
import functools
import http.server
import itertools
import signal
import threading
import time
import traceback
from urllib.parse import quote

import av
import numpy as np
import pytest

from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources import live
from pipeline.sources.decoding import SourceError
from tests.support.media import ffmpeg, street_video
from tests.support.rtsp import MediaMtx, silent_camera

USERNAME = "first.last"
PASSWORD = "p@ss/#?%[] +word%40"
"""MediaMTX refuses any password with a colon, so the HTTP test adds that."""


def frames_of(**camera):
    return live.read_live(Camera(**camera), threading.Event())


def take(frames, count):
    taken = list(itertools.islice(frames, count))
    assert len(taken) == count
    return taken


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return street_video(tmp_path_factory.mktemp("media") / "street.mp4", seconds=2)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with MediaMtx(tmp_path_factory.mktemp("rtsp")) as running:
        yield running


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, video):
    with MediaMtx(tmp_path_factory.mktemp("rtsp"), (USERNAME, PASSWORD)) as running:
        yield running.publish("guarded", video)


def test_an_awkward_password_works_as_a_literal(guarded):
    assert next(frames_of(source=guarded, username=USERNAME, password=PASSWORD)).size == (360, 480)


def test_an_awkward_password_works_encoded_in_the_address(guarded):
    source = guarded.replace("//", f"//{USERNAME}:{quote(PASSWORD, safe='')}@")
    assert next(frames_of(source=source)).size == (360, 480)


def test_a_refused_password_shows_nowhere(guarded, capfd):
    with pytest.raises(SourceError, match="401") as refusal:
        next(frames_of(source=guarded, username="someone", password=PASSWORD))
    shown = "".join(traceback.format_exception(refusal.value)) + "".join(capfd.readouterr())
    assert "p@ss" not in shown
    assert "p%40ss" not in shown


def test_a_camera_that_sends_nothing_times_out(monkeypatch):
    monkeypatch.setattr(live, "OPEN_TIMEOUT_S", 0.5)
    with silent_camera() as source, pytest.raises(SourceError, match="sent nothing"):
        next(frames_of(source=source))


def test_a_camera_that_stalls_mid_stream_ends_the_connection(server, video):
    frames = frames_of(source=server.publish("stalls", video))
    take(frames, 2)
    server.publishers["stalls"].send_signal(signal.SIGSTOP)
    with pytest.raises(SourceError, match="sent nothing"):
        list(frames)


def test_a_reader_that_fell_behind_skips_to_the_present(server, video):
    frames = frames_of(source=server.publish("ahead", video))
    take(frames, 15)
    time.sleep(3)
    resumed_s = time.monotonic()
    assert take(frames, 3)[-1].time_s > resumed_s - 2 * live.MAX_LAG_S


@pytest.mark.parametrize(
    "lost", [range(0), range(12, 14), range(10, 11)], ids=["none", "middle", "key frame"]
)
def test_h265_joined_late_or_with_lost_packets_gives_no_grey_frame(server, tmp_path, lost):
    x265 = "-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none:keyint=10:bframes=0"
    whole = street_video(tmp_path / "whole.mp4", *x265, seconds=2)
    with av.open(whole) as source, av.open(tmp_path / "lossy.mp4", "w") as lossy:
        stream = lossy.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(source.demux()):
            if packet.size and number not in lost:
                packet.stream = stream
                lossy.mux(packet)
    address = server.publish(tmp_path.name, tmp_path / "lossy.mp4")
    time.sleep(0.3)
    assert min(frame.grey(64).std() for frame in take(frames_of(source=address), 22)) > 30


class GuardedFiles(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        login = base64.b64encode(f"{USERNAME}:{PASSWORD}:".encode()).decode()
        if self.headers["Authorization"] == f"Basic {login}":
            return super().send_head()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        self.end_headers()
        return None


@pytest.mark.parametrize("name", ["stream.mjpeg", "recording.mp4"])
def test_http_sources_are_read(video, tmp_path, name):
    options = ("-f", "mpjpeg") if name.endswith("mjpeg") else ("-c", "copy", "-movflags", "faststart")
    ffmpeg("-i", video, *options, tmp_path / name)
    handler = functools.partial(GuardedFiles, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        source = f"http://127.0.0.1:{web.server_port}/{name}"
        frames = take(frames_of(source=source, username=USERNAME, password=f"{PASSWORD}:"), 5)
        web.shutdown()
    assert frames[-1].size == (360, 480)


def test_a_file_plays_in_real_time(video):
    for frame in take(frames_of(source=str(video)), 6):
        assert frame.time_s <= time.monotonic()
    times = [frame.time_s for frame in take(frames_of(source=str(video)), 6)]
    assert np.median(np.diff(times)) == pytest.approx(0.1)


def test_an_absent_device_is_a_camera_fault_not_a_bad_configuration():
    with pytest.raises(SourceError, match="No such file"):
        next(frames_of(source="/dev/video99"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "no `source`"),
        ("ftp://camera.example/a", "starts with"),
        ("me:secret@camera/a", ": camera/a is not"),
    ],
)
def test_a_source_that_can_never_work_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        live.source_of(Camera(source=source))
