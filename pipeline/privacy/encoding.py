"""Stills as JPEG and clips as MP4, and applying a later mask to either."""

import io
from collections.abc import Collection, Iterable

import av
import cv2
import numpy as np

from detectors.types import Image
from pipeline.captions.buffer import decode_jpeg
from pipeline.config.base import Polygon
from pipeline.events.media import MediaKind
from pipeline.outputs.video import VideoWriter
from pipeline.privacy.footage import BAR_PX
from pipeline.sources.frame import black_out

MAX_KBPS = 300
"""Keeps a clip to about 600 kB, which a poor mobile link carries in a minute."""
STILL_BYTES = 24_000
"""Three quarters of a second at 256 kbit/s. A busy picture is compressed harder to fit."""
STILL_QUALITIES = (75, 60, 45, 30, 20, 12)


def encode_still(image: Image) -> bytes:
    for quality in STILL_QUALITIES:
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        if len(jpeg := cv2.imencode(".jpg", image, options)[1]) <= STILL_BYTES:
            break
    return jpeg.tobytes()


def encode_clip(pictures: Iterable[tuple[float, Image]]) -> bytes:
    """Each picture comes with its time in the clip."""
    content = io.BytesIO()
    with VideoWriter(content, "mp4", MAX_KBPS) as video:
        for time_s, image in pictures:
            video.write(image, time_s)
    return content.getvalue()


def apply_masks(kind: MediaKind, content: bytes, masks: Collection[Polygon]) -> bytes:
    def masked(image: Image) -> Image:
        black_out(image[:-BAR_PX], masks)
        return image

    if kind == "still":
        return encode_still(masked(decode_jpeg(content)))
    with av.open(io.BytesIO(content), "r") as clip:
        return encode_clip(
            (frame.time, masked(np.array(frame.to_ndarray(format="bgr24")))) for frame in clip.decode(video=0)
        )
