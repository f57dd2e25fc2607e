"""Following people through a doorway, where the detector sees them badly and briefly.

The cabin's tracker remembers for seconds and would hand a number from one passenger in a queue to the next.
Here each box is carried along by the optical flow under it, and is soon forgotten. The flow is also a
witness of its own: a box jumps when legs are hidden, but pixels move only when the person does.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import count, pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from detectors.boxes import covered, overlaps
from detectors.types import Detections, Floats, Image

CLEAR_CONFIDENCE = 0.3
"""Detections above this choose their walkers first."""
START_CONFIDENCE = 0.2
"""Backlit or seen from above, people are faint. A false walker is harmless, since it goes nowhere."""
FOLLOW_CONFIDENCE = 0.1
FOLLOW_OVERLAP = 0.2
DUPLICATE_OVERLAP = 0.45
"""A spare detection that overlaps a walker by more is a second box round the same person."""
SAME_HEAD = 0.1
"""Nested boxes whose tops are this close, in heights of the taller, are one person with and without legs."""
NESTED = 0.8
SAME_WIDTH = 0.6
"""Someone further back in the queue can be nested too, but is narrower."""
FORGET_AFTER_S = 0.8
"""The next in a queue stands in the same place about a second later."""
FORGET_AFTER_LOOKS = 2
"""When looks are rare, one miss does not lose someone who stands on the step."""
DOUBT_PER_S = 0.4
"""Of two walkers that fit a detection, the one seen last wins."""
MOST_WALKERS = 32
FLOW_HISTORY_S = 1.0
"""Looks are further apart than this only while nothing moves."""
SMALLEST_FLOW_PX = 16
"""OpenCV's optical flow refuses narrower pictures."""
TRUNK = np.array([0.25, 0.2], np.float32)
"""The margins of a box, across and down, that are mostly background."""


@dataclass
class Walker:
    number: int
    box: Floats
    seen_s: float
    missed_looks: int = 0
    moved: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    """The sum of the flow under the box."""

    def carry(self, flow: Floats) -> None:
        size_px = np.array(flow.shape[1::-1])
        margin = (self.box[2:] - self.box[:2]) * TRUNK
        left, top = np.clip((self.box[:2] + margin) * size_px, 0, size_px - 1).astype(int)
        right, bottom = ((self.box[2:] - margin) * size_px).astype(int) + 1
        shift = np.median(flow[top:bottom, left:right], axis=(0, 1)) / size_px
        self.box = np.clip(self.box + np.tile(shift, 2), 0, 1)
        self.moved = self.moved + shift


class Walkers:
    def __init__(self) -> None:
        self._walkers: list[Walker] = []
        self._numbers = count(1)
        self._looked_s = -math.inf
        self._glances: deque[tuple[float, Image]] = deque(maxlen=32)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)

    def glance(self, time_s: float, thumbnail: Image) -> None:
        self._glances.append((time_s, thumbnail))

    def update(self, detections: Detections, time_s: float) -> list[Walker]:
        """Everyone who is being followed. Those seen in this look have no `missed_looks`."""
        self._carry(time_s)
        self._looked_s = time_s
        self._walkers = [
            walker
            for walker in self._walkers
            if time_s - walker.seen_s <= FORGET_AFTER_S or walker.missed_looks < FORGET_AFTER_LOOKS
        ]
        for walker in self._walkers:
            walker.missed_looks += 1
        real = np.isfinite(detections.boxes).all(axis=1)
        real &= (detections.boxes[:, 2:] > detections.boxes[:, :2]).all(axis=1)
        boxes, confidence = np.clip(detections.boxes[real], 0, 1), detections.confidence[real]
        confidence = np.where(_is_upper_half(boxes, confidence), 0, confidence)
        for least, most in ((CLEAR_CONFIDENCE, math.inf), (FOLLOW_CONFIDENCE, CLEAR_CONFIDENCE)):
            tier = np.flatnonzero((least <= confidence) & (confidence < most))
            for index in tier[~self._follow(boxes[tier], time_s)]:
                if confidence[index] >= START_CONFIDENCE:
                    self._start(boxes[index], time_s)
        return list(self._walkers)

    def _carry(self, time_s: float) -> None:
        """Move every box from the last look to this one, which may be older than the latest glances."""
        since_s = max(self._looked_s, time_s - FLOW_HISTORY_S)
        for (_, earlier), (glanced_s, later) in pairwise(self._glances if self._walkers else ()):
            comparable = earlier.shape == later.shape and min(later.shape) >= SMALLEST_FLOW_PX
            if since_s < glanced_s <= time_s and comparable:
                flow = self._flow.calc(earlier, later, None)[::2, ::2] / 2  # type: ignore[call-overload]
                for walker in self._walkers:
                    walker.carry(flow)

    def _follow(self, boxes: Floats, time_s: float) -> NDArray[np.bool_]:
        """Give boxes to the walkers that have none yet, best fit first. Returns which boxes were taken."""
        taken = np.zeros(len(boxes), bool)
        free = [walker for walker in self._walkers if walker.missed_looks]
        if not free or not len(boxes):
            return taken
        overlap = overlaps(np.array([walker.box for walker in free]), boxes)
        trust = np.exp([[-DOUBT_PER_S * (time_s - walker.seen_s)] for walker in free])
        fit = np.where(overlap >= FOLLOW_OVERLAP, overlap * trust, 0)
        while fit.max() > 0:
            row, column = np.unravel_index(fit.argmax(), fit.shape)
            fit[row, :] = fit[:, column] = 0
            free[row].box, free[row].seen_s, free[row].missed_looks = boxes[column], time_s, 0
            taken[column] = True
        return taken

    def _start(self, box: Floats, time_s: float) -> None:
        seen = np.array([walker.box for walker in self._walkers if not walker.missed_looks]).reshape(-1, 4)
        if len(self._walkers) < MOST_WALKERS and not (overlaps(seen, box[None]) > DUPLICATE_OVERLAP).any():
            self._walkers.append(Walker(next(self._numbers), box, time_s))


def _is_upper_half(boxes: Floats, confidence: Floats) -> NDArray[np.bool_]:
    """The boxes that repeat another without its legs. Their false feet would cross the sill on their own."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    repeats = (
        (covered(boxes, boxes) >= NESTED)
        & (np.abs(boxes[:, None, 1] - boxes[:, 1]) <= SAME_HEAD * heights)
        & (widths[:, None] >= SAME_WIDTH * widths)
        & (heights[:, None] < heights)
        & (confidence >= FOLLOW_CONFIDENCE)
    )
    return np.asarray(repeats.any(axis=1))
