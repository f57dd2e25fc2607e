"""Reading a video or picture file as fast as it decodes."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources.decoding import SourceError, check_size, decode, video_stream
from pipeline.sources.frame import Frame

log = logging.getLogger(__name__)

PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "PPM")
MOTION_JPEG_SUFFIXES = (".mjpeg", ".mjpg")


def read_recording(path: Path, camera: Camera) -> Iterator[Frame]:
    """The frames of a video, or the one frame of a picture."""
    try:
        yield from _read_picture(path, camera) if is_picture(path) else _read_video(path, camera)
    except (SourceError, OSError, av.FFmpegError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} can't be read: {getattr(error, 'strerror', None) or error}") from None


def is_picture(path: Path) -> bool:
    """Whether the file is one still picture, by its content."""
    if path.suffix.lower() in MOTION_JPEG_SUFFIXES:
        return False
    try:
        with _open_picture(path) as picture:
            # Phones add a depth map or preview to a photograph as further frames of an MPO.
            return picture.format == "MPO" or not getattr(picture, "is_animated", False)
    except Image.DecompressionBombError:
        return True
    except (UnidentifiedImageError, OSError):
        return False


def _open_picture(path: Path) -> Image.Image:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(path, formats=PICTURE_FORMATS)


def _read_picture(path: Path, camera: Camera) -> Iterator[Frame]:
    with _open_picture(path) as stored:
        check_size(*stored.size)
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        picture = picture.convert("I").point(lambda value: value / 256)
    flattened = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    decoded = av.VideoFrame.from_ndarray(np.asarray(flattened.convert("RGB"), np.uint8), format="rgb24")
    yield Frame(decoded, 0.0, camera.rotate, masks=camera.masks)


def _read_video(path: Path, camera: Camera) -> Iterator[Frame]:
    last: Frame | None = None
    # The whitelist keeps a playlist from naming anything on the network.
    options = {"protocol_whitelist": "file"}
    with av.open(f"file:{path}", container_options=options, metadata_errors="ignore") as container:
        if container.format.name == "tty":  # FFmpeg would draw a text file as a video of a terminal.
            raise SourceError("it holds no video")
        stream = video_stream(container)
        try:
            for last in decode(stream, container.demux(stream), camera):
                yield last
        except av.FFmpegError as error:
            if last is None:
                raise
            log.warning("%s is damaged after %.1f s: %s", path, last.time_s, error.strerror)
    if last is None:
        raise SourceError("none of its frames can be decoded")
