"""One connection to a camera, or one playing of a file in real time."""

import math
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

import av
from av.container import InputContainer

from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources.decoders import Packet
from pipeline.sources.decoding import SourceError, decode, video_stream
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.frame import Frame
from pipeline.sources.intake import MAX_LAG_S, Intake, sent_s
from pipeline.sources.recording import read_recording
from pipeline.sources.timing import ASSUMED_FPS, Timeline
from pipeline.sources.usb import device_options, device_packets

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPEN_TIMEOUT_S = 8.0
READ_TIMEOUT_S = 4.0
"""A camera sends several frames a second, so this much silence is a dead connection."""
SNAPSHOT_FPS = 5.0
"""Enough to follow a fall, and as much as most cameras' web servers manage."""
REPLAY_PAUSE_S = 0.1
"""The time for which a file's last frame shows before a loop starts again."""
SILENT = "it sent nothing in time"
LOGIN_REFUSED = (
    "it refused the login (401). If the password is right, set the camera's digest algorithm to MD5 alone: "
    "FFmpeg can't answer SHA-256"
)
LIST_MODES = "`v4l2-ctl --list-formats-ext` lists what it has."
NETWORK_OPTIONS = {
    "rtsp_transport": "tcp",  # Every camera offers it, and it loses no packets.
    "allowed_media_types": "video",  # Sound is never requested.
    "analyzeduration": "500000",  # Microseconds. The default spends seconds on guessing the frame rate.
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tls,tcp,crypto",
}


def source_of(camera: Camera) -> str:
    """The camera's source, refused if no retry could ever make it work."""
    if camera.source is None:
        raise InputError(f"camera {camera.name} has no `source`")
    source = camera.source.get_secret_value()
    if "://" in source:
        if source.partition("://")[0].lower() not in SCHEMES:
            raise InputError(f"camera {camera.name}: an address starts with one of {', '.join(SCHEMES)}")
    elif is_file(camera) and not Path(source).is_file():
        # An address that lacks its scheme may hold a password anywhere, so only a plain path is quoted.
        is_path = re.fullmatch(r"[\w ./-]+", source) and os.path.isdir(Path(source).parent)  # noqa: PTH112
        raise InputError(
            f"camera {camera.name}: {source if is_path else 'its `source`'} is not a file, a device "
            "or an address that starts with rtsp:// or http://"
        )
    return source


def is_file(camera: Camera) -> bool:
    source = camera.source.get_secret_value() if camera.source else ""
    return "://" not in source and not source.startswith(("/dev/video", "/dev/v4l/"))


def address_with_login(source: str, camera: Camera) -> str:
    """The address as FFmpeg wants it. `username` and `password` override a login inside `source`."""
    scheme, _, rest = source.partition("://")
    authority, slash, path = rest.partition("/")
    login, _, host = authority.rpartition("@")
    username, _, password = (unquote(part) for part in login.partition(":"))
    username = camera.username or username
    password = camera.password.get_secret_value() if camera.password else password
    login = f"{quote(username, safe='')}:{quote(password, safe='')}@" if username or password else ""
    return f"{scheme.lower()}://{login}{host}{slash}{path}"


def read_live(
    camera: Camera, stop: threading.Event, diagnostics: Diagnostics | None = None
) -> Iterator[Frame]:
    """Frames timed by the monotonic clock, until `stop` is set or the source ends."""
    source = source_of(camera)
    read = _play if is_file(camera) else _fetch if "://" in source else _capture
    return read(source, camera, stop, diagnostics or Diagnostics(f"Camera {camera.name}"))


def _play(source: str, camera: Camera, stop: threading.Event, diagnostics: Diagnostics) -> Iterator[Frame]:
    start_s = -math.inf
    with _explained():
        for frame in read_recording(Path(source), camera, diagnostics):
            now_s = time.monotonic()
            if now_s - (start_s + frame.time_s) > MAX_LAG_S:
                start_s = now_s - frame.time_s
            if stop.wait(start_s + frame.time_s - now_s):
                return
            yield replace(frame, time_s=start_s + frame.time_s)
    stop.wait(REPLAY_PAUSE_S)


def _fetch(source: str, camera: Camera, stop: threading.Event, diagnostics: Diagnostics) -> Iterator[Frame]:
    """An HTTP address that gives one picture is a snapshot, and is asked again and again."""
    address, snapshot_s = address_with_login(source, camera), -math.inf
    while True:
        asked_s, frames = time.monotonic(), 0
        try:
            for frame in _receive(address, camera, stop, diagnostics):
                frames += 1
                yield frame
            if frames > 1 or not address.startswith("http") or stop.is_set():
                return
            if not frames:
                raise SourceError("what it sent decodes to no picture")
            snapshot_s = time.monotonic()
        except SourceError:
            if time.monotonic() - snapshot_s > READ_TIMEOUT_S:  # A busy camera turns a request down at times.
                raise
        if stop.wait(asked_s + 1 / (camera.fps or SNAPSHOT_FPS) - time.monotonic()):
            return


def _capture(device: str, camera: Camera, stop: threading.Event, diagnostics: Diagnostics) -> Iterator[Frame]:
    while not stop.is_set():
        for frame in _receive(device, camera, stop, diagnostics):
            if camera.size not in (None, given := f"{frame.decoded.width}x{frame.decoded.height}"):
                diagnostics.warn(f"It gives {given}, not the `size` {camera.size}. {LIST_MODES}")
            yield frame
        stop.wait(REPLAY_PAUSE_S)


def _receive(
    address: str, camera: Camera, stop: threading.Event, diagnostics: Diagnostics
) -> Iterator[Frame]:
    is_device = "://" not in address
    with _explained(), _open(address, camera, is_device) as container:
        stream = video_stream(container, camera, diagnostics)
        packets = (
            device_packets(container, stream, stop, READ_TIMEOUT_S) if is_device else container.demux(stream)
        )
        if container.duration:  # A recording on a web server, which would otherwise race by.
            packets = _paced(packets, stop)
        intake = Intake(stop, diagnostics)
        for frame in decode(stream, intake.keep_up(packets), camera, diagnostics):
            if frame:
                yield intake.timed(frame)


def _open(address: str, camera: Camera, is_device: bool) -> InputContainer:
    demuxer, options = ("v4l2", device_options(camera)) if is_device else (None, NETWORK_OPTIONS)
    deadline_s = time.monotonic() + OPEN_TIMEOUT_S
    try:
        return av.open(
            address, "r", demuxer, container_options=options, timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S)
        )
    except av.InvalidDataError:  # Which is also what FFmpeg calls an RTSP reply that never came.
        raise SourceError(SILENT if time.monotonic() >= deadline_s else "what it sent is not video") from None
    except av.ArgumentError:
        if is_device:
            raise SourceError(f"it offers no such `format`, `size` or `fps`. {LIST_MODES}") from None
        raise


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except av.ExitError:
        raise SourceError(SILENT) from None
    except av.HTTPUnauthorizedError:
        raise SourceError(LOGIN_REFUSED) from None
    except (av.FFmpegError, OSError) as error:  # Their full text holds the address, and so the password.
        raise SourceError(error.strerror or type(error).__name__) from None
    except InputError as error:
        raise SourceError(str(error)) from None


def _paced(packets: Iterable[Packet], stop: threading.Event) -> Iterator[Packet]:
    timeline, start_s = Timeline(ASSUMED_FPS), time.monotonic()
    for packet in packets:
        wait_s = start_s + timeline.place(sent_s(packet)) - time.monotonic()
        if wait_s > READ_TIMEOUT_S:  # A gap in the recording is not waited out.
            start_s -= wait_s
        else:
            stop.wait(wait_s)
        yield packet
