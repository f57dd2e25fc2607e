"""From a clip to the few pictures that show what happened in it."""

import io
from collections.abc import Sequence

from PIL import Image, ImageOps

from vlm.types import Box, Clip, Pictures

MAX_SIDE_PX = 512
"""No back end gets more. Uncapped, three frames have made one ask a GPU for 11 GB."""
_CONTEXT = 2.2
"""A crop is this many times the person's size, to show the floor and where they came from."""
_SMALLEST_CROP = 0.5
"""Of the picture's longer side. Less would be a blur when enlarged."""


def sample(clip: Clip, count: int) -> Pictures:
    """`count` pictures, or one from a still, cropped round the person concerned and capped in size."""
    times_s = [shot.time_s for shot in clip.shots]
    images: list[Image.Image] = []
    for index in evenly(times_s, count if len(times_s) > 1 else 1):
        image = Image.open(io.BytesIO(clip.shots[index].jpeg)).convert("RGB")
        if clip.box:
            image = image.crop(crop_round(clip.box, image.size))
        image.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
        images.append(image)
    # A camera may change its resolution in mid-clip.
    return Pictures([ImageOps.pad(image, images[-1].size) for image in images], times_s[-1] - times_s[0])


def evenly(times_s: Sequence[float], count: int) -> list[int]:
    """The index nearest to each of `count` evenly spaced moments. The outcome is never left out."""
    first_s, last_s = times_s[0], times_s[-1]
    moments_s = [first_s + (last_s - first_s) * step / (count - 1) for step in range(count - 1)]
    indices = range(len(times_s))
    return [min(indices, key=lambda index: abs(times_s[index] - at_s)) for at_s in moments_s] + [indices[-1]]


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
