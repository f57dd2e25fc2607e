"""What moves in a camera's thumbnails. It costs a hundredth of a detection."""

import math
from bisect import bisect_right
from collections import deque
from functools import lru_cache
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from detectors.types import Box, Floats, Image
from pipeline.cabin.camera.zones import Mask

KEPT_THUMBNAILS = 400
"""About 40 s, which is longer than a look-back is ever late. The oldest is dropped."""
KEPT_FLOWS = 16
"""Older ones are worked out again for a detector that is late."""
COMPARE_OVER_S = 0.25
"""Long enough for slow movement to show, and for the result not to depend on the frame rate."""
LONGEST_COMPARISON_S = 1.5
CHANGE_CONTRAST = 0.2
"""A pixel has changed when it differs by this share of the picture's brightness."""
LEAST_CHANGE = 5
"""Of 255: more than noise and compression do to a thumbnail."""
SMALLEST_FLOW_PX = 16
"""OpenCV's optical flow refuses narrower pictures."""
BACKGROUND_MARGINS = np.array([0.25, 0.2], np.float32)
"""The parts of a person's box, across and down, that are mostly background."""
_Pixel = TypeVar("_Pixel", bound=np.generic)
_SPECK = np.ones((2, 2), np.uint8)


class Motion:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, Image]] = deque(maxlen=KEPT_THUMBNAILS)
        self._optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._optical_flow.setFinestScale(1)
        self._flow_into = lru_cache(KEPT_FLOWS)(self._work_out_flow)
        self.changed: Mask = np.zeros((1, 1), bool)
        """The pixels that differ from a moment before."""
        self.stirred_s = -math.inf
        """When a thumbnail last differed at all from the one before it."""

    def update(self, time_s: float, thumbnail: Image) -> None:
        if self._recent:
            latest_s, latest = self._recent[-1]
            if latest.shape != thumbnail.shape or time_s <= latest_s:
                self._recent.clear()
        if not self._recent or _differ(self._recent[-1][1], thumbnail):
            self.stirred_s = time_s
        self._recent.append((time_s, thumbnail))
        earlier_s, earlier = self._recent[self._index(time_s - COMPARE_OVER_S)]
        self.changed = difference(
            earlier if time_s - earlier_s <= LONGEST_COMPARISON_S else thumbnail, thumbnail
        )

    @property
    def latest_s(self) -> float:
        return self._recent[-1][0]

    def thumbnail(self, time_s: float) -> Image:
        """The one that goes with a detection of this time."""
        return self._recent[self._index(time_s)][1]

    def flows(self, from_s: float, to_s: float) -> list[Floats]:
        """The optical flow into each thumbnail between these times, in fractions of the picture."""
        first = self._index(max(from_s, to_s - LONGEST_COMPARISON_S)) + 1
        flows = (self._flow_into(self._recent[index][0]) for index in range(first, self._index(to_s) + 1))
        return [flow for flow in flows if flow is not None]

    def _index(self, time_s: float) -> int:
        return max(bisect_right(self._recent, time_s, key=lambda entry: entry[0]) - 1, 0)

    def _work_out_flow(self, time_s: float) -> Floats | None:
        index = self._index(time_s)
        (earlier_s, earlier), (_, later) = self._recent[index - 1], self._recent[index]
        is_comparable = time_s - earlier_s <= LONGEST_COMPARISON_S and min(later.shape) >= SMALLEST_FLOW_PX
        if not (is_comparable and _differ(earlier, later)):
            return None
        flow_px = self._optical_flow.calc(earlier, later, None)  # type: ignore[call-overload]
        return np.asarray(cv2.multiply(flow_px, (1 / later.shape[1], 1 / later.shape[0], 0, 0)))


def carried(box: Floats, flow: Floats) -> Floats:
    """How far the flow carries the person in this box."""
    margins = (box[2:] - box[:2]) * BACKGROUND_MARGINS
    x1, y1, x2, y2 = (box + np.concatenate([margins, -margins])).tolist()
    return np.asarray(np.median(part(flow, (x1, y1, x2, y2))[::2, ::2], axis=(0, 1)))


def changed_share(earlier: Image, later: Image, box: Box) -> float:
    """How much of the box differs between two thumbnails. In a dark corner a smaller difference counts."""
    if earlier.shape != later.shape:
        return 1.0
    gain = _gain(earlier, later)
    earlier, later = part(earlier, box), part(later, box)
    return float(_changed(earlier, later, gain).mean())


def likeness(earlier: Image, later: Image, box: Box) -> float:
    """The correlation of the box's pixels in two thumbnails. Light and fidgeting leave it high."""
    if earlier.shape != later.shape:
        return 0.0
    return float(cv2.matchTemplate(part(earlier, box), part(later, box), cv2.TM_CCOEFF_NORMED)[0, 0])


def part(pixels: NDArray[_Pixel], box: Box) -> NDArray[_Pixel]:
    """The pixels in the box: at least one."""
    rows, columns = pixels.shape[:2]
    return pixels[_span(box[1], box[3], rows), _span(box[0], box[2], columns)]


def _differ(earlier: Image, later: Image) -> bool:
    return cv2.norm(earlier, later, cv2.NORM_INF) > LEAST_CHANGE


def difference(earlier: Image, later: Image) -> Mask:
    """The pixels that differ by more than the light as a whole has changed."""
    return _changed(earlier, later, _gain(earlier, later))


def _gain(earlier: Image, later: Image) -> float:
    return cv2.mean(later)[0] / max(cv2.mean(earlier)[0], 1.0)


def _changed(earlier: Image, later: Image, gain: float) -> Mask:
    relit = cv2.convertScaleAbs(earlier, alpha=gain)
    changed = cv2.absdiff(later, relit) > max(LEAST_CHANGE, CHANGE_CONTRAST * cv2.mean(later)[0])
    return np.asarray(cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_OPEN, _SPECK), bool)


def _span(start: float, end: float, size_px: int) -> slice:
    first = min(max(int(start * size_px), 0), size_px - 1)
    return slice(first, max(round(end * size_px), first + 1))
