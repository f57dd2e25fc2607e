"""The last seconds of one camera, as a few small JPEGs."""

from collections import deque

import cv2

from pipeline.sources.frame import Frame
from vlm.types import Shot

_SPACING_S = 0.5
"""Gives a window the eight frames that the largest plan takes, for about 1% of a core."""
_KEPT_S = 16.0
"""The longest window, and some slack."""
_SIDE_PX = 768
"""A crop of half the picture still fills most of a model's input."""
_JPEG_QUALITY = 88


def shoot(frame: Frame) -> Shot:
    image = frame.image(min(_SIDE_PX, max(frame.size)))
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return Shot(frame.time_s, jpeg.tobytes())


class FrameBuffer:
    """One thread keeps frames while others cut windows. The oldest shot makes way for the newest."""

    def __init__(self) -> None:
        self._shots: deque[Shot] = deque(maxlen=round(_KEPT_S / _SPACING_S))
        self._slot: float | None = None

    def keep(self, frame: Frame) -> None:
        if (slot := frame.time_s // _SPACING_S) != self._slot:
            self._slot = slot
            self._shots.append(shoot(frame))

    def cut(self, start_s: float, end_s: float) -> tuple[Shot, ...]:
        return tuple(shot for shot in self._shots.copy() if start_s <= shot.time_s <= end_s)
