"""One connection to a camera, or one playing of a file in real time."""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

import av
from av.video.stream import VideoStream

from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources.decoding import SourceError, decode, video_stream
from pipeline.sources.frame import Frame
from pipeline.sources.recording import read_recording

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPEN_TIMEOUT_S = 8.0
READ_TIMEOUT_S = 4.0
"""A camera sends several frames a second, so this much silence is a dead connection."""
NO_PICTURE_TIMEOUT_S = 20.0
"""For data that decodes to nothing. It is long because some cameras send a key frame only every 10 s."""
MAX_LAG_S = 1.0
"""Further behind the camera than this, decoding skips ahead to a key frame."""
CAUGHT_UP_WAIT_S = 0.015
"""A read that waits this long found nothing queued, so its packet is the camera's newest."""
REPLAY_PAUSE_S = 0.1
"""The time for which a file's last frame shows before a loop starts again."""
SILENT = "it sent nothing in time"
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
        shown = source.rpartition("@")[2]  # It may be an address that lacks its scheme.
        raise InputError(f"camera {camera.name}: {shown} is not a file, a device or an address")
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


def read_live(camera: Camera, stop: threading.Event) -> Iterator[Frame]:
    """Frames timed by the monotonic clock, until `stop` is set or the source ends."""
    source = source_of(camera)
    try:
        yield from (_play if is_file(camera) else _receive)(source, camera, stop)
    except av.ExitError:
        raise SourceError(SILENT) from None
    except (av.FFmpegError, OSError) as error:  # Their full text holds the address, and so the password.
        raise SourceError(error.strerror or type(error).__name__) from None
    except InputError as error:
        raise SourceError(str(error)) from None


def _play(source: str, camera: Camera, stop: threading.Event) -> Iterator[Frame]:
    start_s = -math.inf
    for frame in read_recording(Path(source), camera):
        now_s = time.monotonic()
        if now_s - (start_s + frame.time_s) > MAX_LAG_S:
            start_s = now_s - frame.time_s
        if stop.wait(start_s + frame.time_s - now_s):
            return
        yield replace(frame, time_s=start_s + frame.time_s)
    stop.wait(REPLAY_PAUSE_S)


def _receive(source: str, camera: Camera, stop: threading.Event) -> Iterator[Frame]:
    if "://" in source:
        address, demuxer, options = address_with_login(source, camera), None, NETWORK_OPTIONS
    else:
        address, demuxer, options = source, "v4l2", {}
    deadline_s = time.monotonic() + OPEN_TIMEOUT_S
    try:
        container = av.open(
            address, "r", demuxer, container_options=options, timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S)
        )
    except av.InvalidDataError:  # Which is also what FFmpeg calls an RTSP reply that never came.
        raise SourceError(SILENT if time.monotonic() >= deadline_s else "what it sent is not video") from None
    with container:
        stream = video_stream(container)
        intake = _Intake(stop)
        packets = container.demux(stream)
        if container.duration:  # A recording on a web server, which would otherwise race by.
            packets = _paced(packets, stop)
        for frame in decode(stream, intake.keep_up(packets), camera):
            yield replace(frame, time_s=intake.frame_time_s())


def _paced(
    packets: "Iterable[av.Packet[VideoStream]]", stop: threading.Event
) -> "Iterator[av.Packet[VideoStream]]":
    start_s = None
    for packet in packets:
        if (sent_s := _sent_s(packet)) is not None:
            start_s = start_s or time.monotonic() - sent_s
            stop.wait(min(start_s + sent_s - time.monotonic(), READ_TIMEOUT_S))
        yield packet


def _sent_s(packet: "av.Packet[VideoStream]") -> float | None:
    return None if packet.dts is None or packet.time_base is None else float(packet.dts * packet.time_base)


class _Intake:
    """Knows how long packets have queued on their way, and drops them rather than fall behind."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._lag_s = 0.0
        self._frame_s = time.monotonic()

    def frame_time_s(self) -> float:
        """When the frame that was just decoded reached this computer. It always rises."""
        self._frame_s = max(time.monotonic() - self._lag_s, self._frame_s + 0.001)
        return self._frame_s

    def keep_up(self, packets: "Iterable[av.Packet[VideoStream]]") -> "Iterator[av.Packet[VideoStream]]":
        prompt_offset_s = math.inf  # Our clock less the camera's, for a packet that did not queue.
        needs_key_frame = True  # Joined between key frames, a decoder paints what it missed grey.
        asked_s = time.monotonic()
        for packet in packets:
            now_s = time.monotonic()
            if self._stop.is_set():
                return
            if now_s - self._frame_s > NO_PICTURE_TIMEOUT_S:
                raise SourceError("what it sends decodes to no picture")
            if (sent_s := _sent_s(packet)) is not None:
                if now_s - asked_s > CAUGHT_UP_WAIT_S or now_s - sent_s < prompt_offset_s:
                    prompt_offset_s = now_s - sent_s
                self._lag_s = now_s - sent_s - prompt_offset_s
            needs_key_frame = self._lag_s > MAX_LAG_S or (needs_key_frame and not packet.is_keyframe)
            if not needs_key_frame:
                yield packet
            asked_s = time.monotonic()
