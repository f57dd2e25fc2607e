"""From a clip to the few pictures that show what happened in it."""

import io
from collections.abc import Sequence

from PIL import Image, ImageOps

from vlm.types import Box, Clip, Pictures

_CONTEXT = 1.4
"""A crop is this many times the person's size: enough to show what they are on, and few neighbours."""
_SMALLEST_CROP = 0.35
"""Of the picture's longer side. Less would be a blur when enlarged."""


def sample(clip: Clip, count: int, side_px: int) -> Pictures:
    """`count` pictures, or one from a still, cropped round the person concerned and capped in size."""
    times_s = [shot.time_s for shot in clip.shots]
    chosen = evenly(times_s, count if len(times_s) > 1 else 1)
    images = [_picture(clip.shots[index].jpeg, clip.box, side_px) for index in chosen]
    # A camera may change its resolution in mid-clip.
    images = [ImageOps.pad(image, images[-1].size) for image in images]
    return Pictures(images, times_s[-1] - times_s[0])


def _picture(jpeg: bytes, box: Box | None, side_px: int) -> Image.Image:
    image = Image.open(io.BytesIO(jpeg)).convert("RGB")
    if box:
        image = image.crop(crop_round(box, image.size))
    image.thumbnail((side_px, side_px))
    return image


def _nearest(times_s: Sequence[float], time_s: float) -> int:
    return min(range(len(times_s)), key=lambda index: abs(times_s[index] - time_s))


def evenly(times_s: Sequence[float], count: int) -> list[int]:
    """The index nearest to each of `count` evenly spaced moments. The outcome is never left out."""
    first_s, last_s = times_s[0], times_s[-1]
    moments_s = [first_s + (last_s - first_s) * step / (count - 1) for step in range(count - 1)]
    return [_nearest(times_s, at_s) for at_s in moments_s] + [len(times_s) - 1]


def crop_round(box: Box, size_px: tuple[int, int]) -> tuple[int, int, int, int]:
    """A square round the box, moved and cut to lie inside the picture."""
    width, height = size_px
    x1, y1, x2, y2 = box[0] * width, box[1] * height, box[2] * width, box[3] * height
    side = max(_CONTEXT * max(x2 - x1, y2 - y1), _SMALLEST_CROP * max(size_px))

    def span(centre: float, limit: int) -> tuple[int, int]:
        length = max(1, min(round(side), limit))
        start = min(max(round(centre - length / 2), 0), limit - length)
        return start, start + length

    (left, right), (top, bottom) = span((x1 + x2) / 2, width), span((y1 + y2) / 2, height)
    return left, top, right, bottom


def squared(image: Image.Image) -> Image.Image:
    """Padded, because processors that crop to the centre would cut off a wide cabin's sides."""
    return ImageOps.pad(image, (max(image.size),) * 2)
