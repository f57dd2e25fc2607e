"""Still pictures, and telling them from videos."""

import io
import re
import struct
import warnings
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from pipeline.config.cameras import Camera
from pipeline.sources.decoding import SourceError, check_size
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.frame import Frame
from pipeline.sources.geometry import pixel_aspect

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF", "PPM")
ANIMATED_FORMATS = ("GIF", "PNG", "AVIF")
"""With several frames these are videos, which FFmpeg reads."""
MOTION_JPEG_SUFFIXES = (".mjpeg", ".mjpg")
MOTION_JPEG_PROBE_BYTES = 8_000_000
"""Holds the start of the second frame, even at 8K."""

_NEXT_JPEG = re.compile(rb"\xff\xd9[\0\r\n]{0,512}(?=\xff\xd8\xff)")


def is_picture(path: Path) -> bool:
    """Whether the file is a still picture, by its content."""
    if path.suffix.lower() in MOTION_JPEG_SUFFIXES:
        return False
    try:
        with _open(path) as picture:
            is_animated = picture.format in ANIMATED_FORMATS and getattr(picture, "is_animated", False)
            return not (is_animated or (picture.format == "JPEG" and is_motion_jpeg(path)))
    except Image.DecompressionBombError:
        return True
    except OSError:
        return False


def is_motion_jpeg(path: Path) -> bool:
    """Whether it holds JPEGs one after another, bare or as saved from a camera's HTTP stream."""
    if not path.is_file():  # Reading from a pipe would take its first frames away.
        return False
    with path.open("rb") as file:
        head = file.read(256)
        if not head.startswith(b"\xff\xd8\xff"):
            return head.lstrip().startswith(b"--") and b"image/jpeg" in head.lower()
        head += file.read(MOTION_JPEG_PROBE_BYTES)
    # Phones append a depth map or preview to a photograph, but a smaller one.
    if boundary := _NEXT_JPEG.search(head):
        with suppress(OSError), _open(path) as first, _open(io.BytesIO(head[boundary.end() :])) as second:
            return first.size == second.size
    return False


def read_picture(path: Path, camera: Camera, diagnostics: Diagnostics) -> Frame:
    with _open(path) as stored:
        check_size(*stored.size)
        if stored.format == "HEIF" and _is_cut_off(path):  # libheif would leave the lost tiles blank.
            raise SourceError("it is cut off")
        try:
            picture = ImageOps.exif_transpose(stored)
        except (ValueError, EOFError, RuntimeError, SyntaxError) as error:  # From a damaged HEIF or AVIF.
            raise SourceError(str(error).strip()) from None
        if (count := getattr(stored, "n_frames", 1)) > 1:
            diagnostics.warn(
                f"Only the main one of its {count} pictures is read. Save the others as files of their own."
            )
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        picture = picture.convert("I").point(lambda value: value / 256)
    flattened = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    decoded = av.VideoFrame.from_ndarray(np.asarray(flattened.convert("RGB"), np.uint8), format="rgb24")
    return Frame(
        decoded, 0.0, camera.rotate, pixel_aspect(picture.size, None, camera, diagnostics), camera.masks
    )


def _is_cut_off(path: Path) -> bool:
    """Whether the picture data, by the length that it states, runs past the end of the file."""
    with path.open("rb") as file:
        while len(header := file.read(16)) == 16:
            length, kind, long_length = struct.unpack(">I4sQ", header)
            length = long_length if length == 1 else length
            if length < 8:
                return False
            end = file.seek(length - 16, io.SEEK_CUR)
            if kind == b"mdat":
                return end > path.stat().st_size
    return False


def _open(file: Path | io.BytesIO) -> Image.Image:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(file, formats=FORMATS)
