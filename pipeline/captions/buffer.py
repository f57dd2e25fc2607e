"""The last seconds of one camera as JPEGs: the one ring that captions, clips and stills read."""

import math
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

import cv2
import numpy as np

from detectors.types import Image
from pipeline.config.base import Polygon
from pipeline.sources.frame import Frame, black_out
from vlm.profiles import DEFAULT
from vlm.types import Shot

KEPT_S = 20.0
"""A kept clip's 15 s, and slack for a reader that runs late. Older shots are dropped."""
_JPEG_QUALITY = 85

_Timed = TypeVar("_Timed", Frame, Shot)


def shoot(frame: Frame, side_px: int = DEFAULT.kept_side_px) -> Shot:
    return Shot(frame.time_s, _encoded(frame.image(min(side_px, max(frame.size)))), frozenset(frame.masks))


def decode_jpeg(jpeg: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))


def at_rate(items: Iterable[_Timed], rate_hz: float) -> Iterator[_Timed]:
    """No more than `rate_hz` of them a second, and the last."""
    slot, skipped = None, None
    for item in items:
        if _slot(item.time_s, rate_hz) == slot:
            skipped = item
        else:
            slot, skipped = _slot(item.time_s, rate_hz), None
            yield item
    if skipped:
        yield skipped


class FrameBuffer:
    """One thread keeps frames while others read them. They are masked, but nobody is blurred.

    It keeps the highest rate and the largest size that any reader needs, and nothing until there is one.
    """

    def __init__(self, masks: tuple[Polygon, ...] = ()) -> None:
        self.masks = masks
        """The camera's present masks. They also cover the shots from before they were saved."""
        self._lock = threading.Lock()
        self._needs: dict[str, tuple[float, int]] = {}
        self._shots: deque[Shot] = deque()
        self._rate_hz, self._side_px = 0.0, 0

    @property
    def oldest_s(self) -> float:
        with self._lock:
            return self._shots[0].time_s if self._shots else -math.inf

    def need(self, reader: str, rate_hz: float, side_px: int) -> None:
        """Say what one reader needs, in place of what it said before. `side_px` is the longer side."""
        with self._lock:
            self._needs[reader] = rate_hz, side_px
            self._rate_hz = max(rate for rate, _ in self._needs.values())
            self._side_px = max(side for _, side in self._needs.values())

    def keep(self, frame: Frame) -> None:
        with self._lock:
            newest_s = self._shots[-1].time_s if self._shots else None
            rate_hz, side_px = self._rate_hz, self._side_px
        # By slots of the clock, since a least spacing would halve a camera that is only a little faster.
        if not rate_hz or (newest_s is not None and _slot(newest_s, rate_hz) >= _slot(frame.time_s, rate_hz)):
            return
        shot = shoot(frame, side_px)
        with self._lock:
            self._shots.append(shot)
            while self._shots[0].time_s <= shot.time_s - KEPT_S:
                self._shots.popleft()

    def cut(self, start_s: float, end_s: float) -> tuple[Shot, ...]:
        """Oldest first."""
        with self._lock:
            kept = [shot for shot in self._shots if start_s <= shot.time_s <= end_s]
        return tuple(map(self.masked, kept))

    def masked(self, shot: Shot) -> Shot:
        """With the masks that were saved since it was taken."""
        if not (new := set(self.masks) - shot.masks):
            return shot
        black_out(image := decode_jpeg(shot.jpeg), new)
        return Shot(shot.time_s, _encoded(image), shot.masks | new)

    def clear(self) -> None:
        with self._lock:
            self._shots.clear()


def _encoded(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _slot(time_s: float, rate_hz: float) -> int:
    return math.floor(round(time_s * rate_hz, 6))
