import base64
import contextlib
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
from hypothesis import given
from hypothesis import strategies as st

from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources import live
from pipeline.sources.decoding import SourceError
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.intake import Lag
from tests.support.media import STREET, ffmpeg, street_video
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
    diagnostics = Diagnostics("camera")
    frames = live.read_live(Camera(source=server.publish("ahead", video)), threading.Event(), diagnostics)
    assert not any(frame.follows_skip for frame in take(frames, 15))
    discarded = diagnostics.discarded
    time.sleep(live.MAX_LAG_S + 2)
    resumed_s = time.monotonic()
    resumed = take(frames, 3)
    assert resumed[-1].time_s > resumed_s - live.MAX_LAG_S
    assert any(frame.follows_skip for frame in resumed)
    assert diagnostics.discarded > discarded


@given(st.dictionaries(st.integers(0, 99), st.floats(-1e5, 1e5), max_size=10), st.booleans())
def test_no_timestamp_makes_a_punctual_frame_seem_late(errors_s, lasting):
    """25 frames a second, which arrive five at a time."""
    lag, error_s = Lag(), 0
    for number in range(100):
        error_s = errors_s.get(number, error_s * lasting)
        lag.update(
            number / 25 + error_s, now_s=number // 5 / 5 + number / 1000, waited_s=0.2 * (number % 5 == 0)
        )
        assert lag.seconds < 0.01


def test_a_starved_reader_that_also_waits_in_its_reads_knows_how_far_behind_it_is():
    """It manages 10 of 15 frames a second."""
    lag = Lag()
    for number in range(91):
        lag.update(number / 15, now_s=number / 10, waited_s=0.05 * (number % 10 == 9))
    assert lag.seconds == pytest.approx(3)


def test_a_stall_in_the_camera_s_timestamps_is_forgotten_once_the_reader_is_idle():
    lag = Lag()
    for number in range(60):
        is_busy = number < 20
        lag.update(max(number, 20) / 10, now_s=number / 10, waited_s=0 if is_busy else 0.09)
    assert lag.seconds == 0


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


@contextlib.contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{web.server_port}"
        finally:
            web.shutdown()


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
    with serving(functools.partial(GuardedFiles, directory=tmp_path)) as site:
        frames = take(frames_of(source=f"{site}/{name}", username=USERNAME, password=f"{PASSWORD}:"), 5)
    assert frames[-1].size == (360, 480)


@pytest.mark.parametrize("path", ["snapshot.jpg", "cgi-bin/snapshot.cgi?channel=1", "a%20b%2d.jpg"])
def test_a_snapshot_is_asked_for_steadily_past_a_refusal_until_the_camera_is_gone(path, monkeypatch):
    requests, working = [], True

    class Snapshots(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if len(requests) == 3 or not working:
                return self.send_error(503)
            self.send_response(200)
            self.send_header("Content-Length", STREET.stat().st_size)
            self.end_headers()
            return self.wfile.write(STREET.read_bytes())

    with serving(Snapshots) as site:
        started_s, frames = time.monotonic(), frames_of(source=f"{site}/{path}", fps=20)
        assert take(frames, 6)[-1].time_s >= started_s + 6 / 20
        assert requests == [f"/{path}"] * 7
        working = False
        monkeypatch.setattr(live, "READ_TIMEOUT_S", 0.2)
        with pytest.raises(SourceError):
            next(frames)


def test_a_camera_that_wants_a_sha_256_digest_gets_its_remedy_named():
    class Sha256(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Digest realm="a", nonce="b", qop="auth", algorithm=SHA-256')
            self.end_headers()

    with serving(Sha256) as site, pytest.raises(SourceError, match="digest algorithm to MD5"):
        next(frames_of(source=f"{site}/video", username=USERNAME, password=PASSWORD))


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
        ("me:secret@camera/a", ": its `source` is not"),
    ],
)
def test_a_source_that_can_never_work_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        live.source_of(Camera(source=source))
