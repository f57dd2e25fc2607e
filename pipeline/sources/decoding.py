"""From an open container to frames, for recordings and cameras alike."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from pipeline.config.cameras import Camera
from pipeline.sources.decoders import GpuDecoder, Packet, decoded
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.frame import Frame
from pipeline.sources.geometry import Orientation, declared_orientation, pixel_aspect

MAX_PIXELS = 8192 * 4352
"""8K. Anything larger is a mistake, and would take the memory that the other cameras need."""
UNFILTERED_FROM_PX = 1080
"""Deblocking is a fifth of decoding, and shrinking a picture this large smooths the blocks just as well."""
MIN_SIDE_PX, MAX_ASPECT = 16, 20
"""No camera's picture is smaller or narrower."""
COLOUR_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
"""Those of H.273 that FFmpeg's scaler converts."""
BT_709 = 1


class SourceError(Exception):
    """A camera or file gave no usable video. The message holds no credentials."""


def video_streams(container: InputContainer) -> list[VideoStream]:
    """Cover art and stills are video streams too, and often come first."""
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    moving = [stream for stream in streams if stream.frames != 1]
    if not moving and len(streams) > 1:
        raise SourceError("it is a picture in parts that can't be put together; it may be cut off")
    return moving or streams


def video_stream(container: InputContainer, camera: Camera, diagnostics: Diagnostics) -> VideoStream:
    streams = video_streams(container)
    if not streams:
        raise SourceError("it holds no video")
    if camera.stream is None and len(streams) > 1:
        others = ", ".join(_described(number, stream) for number, stream in enumerate(streams[1:], 2))
        diagnostics.warn(
            f"Only the first of its {len(streams)} video streams is read. Left out: {others}. "
            "Set the camera's `stream` to the number that it shows."
        )
    # A recording of one stream is this camera's, whichever number that had in the recorder.
    number = (camera.stream or 1) if len(streams) > 1 else 1
    if number > len(streams):
        raise SourceError(f"`stream` is {number}, but it holds only {len(streams)} video streams")
    stream = streams[number - 1]
    if stream.codec_context is None:
        raise SourceError("its video codec is not one that FFmpeg decodes")
    check_size(stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    if min(stream.codec_context.width, stream.codec_context.height) >= UNFILTERED_FROM_PX:
        stream.codec_context.options["skip_loop_filter"] = "all"
    stream.codec_context.thread_count = 1  # More threads cost more CPU time, and cameras decode side by side.
    return stream


def _described(number: int, stream: VideoStream) -> str:
    codec = stream.codec_context
    return f"stream {number}" + (f" ({codec.width}x{codec.height})" if codec else "")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(
            f"its picture of {width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def decode(
    stream: VideoStream, packets: Iterable[Packet], camera: Camera, diagnostics: Diagnostics
) -> Iterator[Frame | None]:
    """Frames that the caller has yet to time, and None in the place of each damaged one."""
    orientation, usable_form = Orientation(), None
    pictures_of = (
        partial(decoded, stream.codec_context)
        if camera.decoder == "software"
        else GpuDecoder(stream, camera.decoder, diagnostics).decode
    )
    for packet in packets:
        for picture in pictures_of(packet):
            frame = None
            if picture is not None:
                orientation = (
                    declared_orientation(picture) or orientation
                )  # Some state it on key frames only.
                frame = _frame(picture, orientation, stream, camera, diagnostics)
                form = picture.format.name, picture.width, picture.height, picture.interlaced_frame
                if form == usable_form or _is_usable(frame, diagnostics):
                    usable_form = form
                else:
                    frame = None
            diagnostics.discarded += frame is None
            yield frame


def _frame(
    picture: av.VideoFrame,
    orientation: Orientation,
    stream: VideoStream,
    camera: Camera,
    diagnostics: Diagnostics,
) -> Frame:
    if picture.colorspace not in COLOUR_MATRICES:
        diagnostics.warn("Its colour matrix can't be converted, so it is read as BT.709. Colours may be off.")
        picture.colorspace = BT_709
    aspect = pixel_aspect((picture.width, picture.height), stream.sample_aspect_ratio, camera, diagnostics)
    rotate = (orientation.rotate + camera.rotate) % 360
    return Frame(picture, 0.0, rotate, aspect, camera.masks, orientation.flipped, orientation.tilt_deg)


def _is_usable(frame: Frame, diagnostics: Diagnostics) -> bool:
    """Pixels are converted later and on other threads, so each new form of picture is tried here first."""
    pixel_format, (width, height) = frame.decoded.format.name, frame.size
    is_shapely = min(width, height) >= max(MIN_SIDE_PX, max(width, height) / MAX_ASPECT)
    if is_shapely and not pixel_format.startswith("yaf"):  # The scaler ends the process at that one.
        with suppress(av.FFmpegError, ValueError, OSError):
            return bool(frame.grey(MIN_SIDE_PX).size and frame.image(MIN_SIDE_PX).size)
    diagnostics.warn(f"Its {width}x{height} pictures in {pixel_format} can't be used, and are passed over.")
    return False
