"""From an open container to frames, for recordings and cameras alike."""

import math
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from pipeline.config.cameras import Camera
from pipeline.sources.frame import Frame

MAX_PIXELS = 8192 * 4352
"""8K. Anything larger is a mistake, and would take the memory that the other cameras need."""
UNFILTERED_FROM_PX = 1080
"""Deblocking is a fifth of decoding, and shrinking a picture this large smooths the blocks just as well."""
ASSUMED_FPS = 25
"""For a stream that has neither timestamps nor a stated rate."""
MAX_GAP_S = 60
"""A longer step between frames is a break in the timestamps, as where two recordings were joined."""
MAX_REORDERING_S = 0.5
"""A longer step back is a break too. A shorter one is a frame out of order."""
MIN_STEP_S = 0.001


class SourceError(Exception):
    """A camera or file gave no usable video. The message holds no credentials."""


def video_stream(container: InputContainer) -> VideoStream:
    """The first real video stream. Cover art is one too, and often comes first."""
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise SourceError("it holds no video")
    stream = streams[0]
    if stream.codec_context is None:
        raise SourceError("its video codec is not one that FFmpeg decodes")
    check_size(stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    if min(stream.codec_context.width, stream.codec_context.height) >= UNFILTERED_FROM_PX:
        stream.codec_context.options["skip_loop_filter"] = "all"
    stream.codec_context.thread_count = 1  # More threads cost more CPU time, and cameras decode side by side.
    return stream


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(
            f"its picture of {width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )


class Timeline:
    """Seconds from the first frame, always rising, from timestamps that may be missing or may jump."""

    def __init__(self, fps: float) -> None:
        self._interval_s = 1 / fps
        self._time_s = -self._interval_s
        self._timestamp_s: float | None = None
        self._offset_s = math.inf

    def place(self, timestamp_s: float | None) -> float:
        time_s = self._time_s + self._interval_s
        if timestamp_s is not None and timestamp_s != self._timestamp_s:
            if -MAX_REORDERING_S < timestamp_s + self._offset_s - self._time_s <= MAX_GAP_S:
                time_s = max(timestamp_s + self._offset_s, self._time_s + MIN_STEP_S)
            else:
                self._offset_s = time_s - timestamp_s
        self._time_s, self._timestamp_s = time_s, timestamp_s
        return round(time_s, 6)


def decode(
    stream: VideoStream, packets: "Iterable[av.Packet[VideoStream]]", camera: Camera
) -> Iterator[Frame]:
    """Every sound frame, timed from the first. Damaged packets and frames are passed over."""
    timeline = Timeline(float(stream.guessed_rate or ASSUMED_FPS))
    # AVI stores no presentation times, and FFmpeg's guesses at them are shuffled when there are B-frames.
    by_decoding_time = stream.container.format.name == "avi"
    for packet in packets:
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            continue
        for decoded in frames:
            if by_decoding_time:
                decoded.pts = decoded.dts
            time_s = timeline.place(decoded.time)
            if decoded.is_corrupt:
                continue
            tagged_turn = round(-decoded.rotation / 90) * 90  # The tag counts anticlockwise.
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            yield Frame(decoded, time_s, (tagged_turn + camera.rotate) % 360, pixel_aspect, camera.masks)
