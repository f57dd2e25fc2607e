"""One camera's recent frames as they may be kept or sent: blurred, and marked with the time.

The frames come from the camera's ring, at its rate and not the detector's. So most were never searched for
people, and the less is known about a frame, the more of it is blurred.
"""

import math
import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import cv2
import numpy as np

from detectors.types import Image, Person
from pipeline.captions.buffer import KEPT_S, FrameBuffer, decode_jpeg
from pipeline.privacy.blur import blur_changes, blur_road
from pipeline.privacy.heads import Cover, HeadTracker, covered
from pipeline.sources.frame import Frame
from vlm.types import Shot

SIZE_PX = 640
SAME_MOMENT_S = 0.15
"""A frame this near to a detection, a little over one step of the ring, shows what the detector saw."""
FRESH_S = 1.0
OLDEST_STILL_S = 5.0
"""An older frame, from a camera that has stopped, must not pass for the moment that is asked for."""
NEAR_S = 2.0
"""A frame is compared with one this near in which everyone was found, rather than with the nearest."""
BAR_PX = 22
"""The height of the bar under each picture, which shows its time."""


@dataclass(frozen=True)
class WallClock:
    """The wall clock at one moment of the frames' clock."""

    time: datetime
    time_s: float
    synced: bool

    def at(self, time_s: float) -> datetime:
        return self.time + timedelta(seconds=time_s - self.time_s)


@dataclass(frozen=True)
class Excerpt:
    """Some seconds of frames and what was detected in them. It outlasts the ring."""

    shots: tuple[Shot, ...]
    detections: tuple[Cover, ...]
    is_road: bool
    label: str

    def pictures(self, clock: WallClock) -> Iterator[tuple[float, Image]]:
        return ((shot.time_s, self.picture(shot, clock)) for shot in self.shots)

    def picture(self, shot: Shot, clock: WallClock) -> Image:
        place = bisect_left(self.detections, shot.time_s, key=lambda detection: detection.time_s)
        around = self.detections[max(0, place - 1) : place + 1]
        image = _decode(shot)
        if self.is_road:
            image = blur_road(image)
        elif not (len(around) == 2 and around[0].leads_to(around[1])):
            reference = self._reference(shot)
            image = blur_changes(image, self._picture_of(reference) if reference else None)
            around += (reference,) if reference else ()
        when = f"{clock.at(shot.time_s):%Y-%m-%d %H:%M:%S.%f}"[:-5]
        return _marked(
            covered(image, around), f"{when} {'UTC' if clock.synced else '(clock not set)'}  {self.label}"
        )

    def _reference(self, shot: Shot) -> Cover | None:
        """The detection that best shows where the heads are in what has not changed since."""

        def cost(detection: Cover) -> float:
            return abs(detection.time_s - shot.time_s) + NEAR_S * (not detection.is_complete)

        first_s, last_s = self.shots[0].time_s - SAME_MOMENT_S, self.shots[-1].time_s + SAME_MOMENT_S
        return min(
            (found for found in self.detections if first_s <= found.time_s <= last_s),
            key=cost,
            default=None,
        )

    def _picture_of(self, detection: Cover) -> Image | None:
        nearest = min(self.shots, key=lambda shot: abs(shot.time_s - detection.time_s))
        return _decode(nearest) if abs(nearest.time_s - detection.time_s) <= SAME_MOMENT_S else None


class Footage:
    def __init__(self, ring: FrameBuffer, rate_hz: float, is_road: bool, label: str) -> None:
        ring.need("clips", rate_hz, SIZE_PX)
        self._ring, self._is_road, self._label = ring, is_road, label
        self._detections: deque[Cover] = deque()
        self._heads = HeadTracker()
        self._lock = threading.Lock()

    def add(self, frame: Frame, people: Sequence[Person]) -> None:
        with self._lock:
            if self._detections and frame.time_s <= self._detections[-1].time_s:
                return
            self._detections.append(self._heads.update(frame, people))
            while self._detections[0].time_s < frame.time_s - KEPT_S:
                self._detections.popleft()

    def cut(self, start_s: float, end_s: float) -> Excerpt:
        with self._lock:
            return Excerpt(
                self._ring.cut(start_s, end_s), tuple(self._detections), self._is_road, self._label
            )

    def still(self, wanted_s: float, clock: WallClock) -> tuple[float, Image] | None:
        """The nearest frame, or one close to it that the detector saw, which needs less blurring."""
        excerpt = self.cut(-math.inf, math.inf)
        if not excerpt.shots or excerpt.shots[-1].time_s < wanted_s - OLDEST_STILL_S:
            return None
        wanted_s = min(wanted_s, excerpt.shots[-1].time_s)
        fresh_s = [found.time_s for found in excerpt.detections if abs(found.time_s - wanted_s) < FRESH_S]
        wanted_s = min(fresh_s, key=lambda time_s: abs(time_s - wanted_s), default=wanted_s)
        shot = min(excerpt.shots, key=lambda other: abs(other.time_s - wanted_s))
        return shot.time_s, excerpt.picture(shot, clock)


def _decode(shot: Shot) -> Image:
    """Always at one size, though the ring's may change."""
    image = decode_jpeg(shot.jpeg)
    scale = SIZE_PX / max(image.shape[:2])
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale))


def _marked(image: Image, text: str) -> Image:
    """Under the picture, so that it hides nothing."""
    bar = np.zeros((BAR_PX, image.shape[1], 3), np.uint8)
    (width_px, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 1, 1)
    scale = min(0.5, (image.shape[1] - 12) / width_px)
    cv2.putText(bar, text, (6, BAR_PX - 6), cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 1, cv2.LINE_AA)
    return np.vstack([image, bar])
