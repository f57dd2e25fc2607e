"""Which of a camera's frames get the detector, which is nearly all of the product's CPU time.

Counts take the newest frame, and skip frames when the detector is late. A look-back takes every frame of its
window in order, however late, so the verdict on a fall depends on the recording and not on the computer.
"""

import math
from collections import deque
from dataclasses import dataclass

from pipeline.cabin.detection.requests import DetectionRequest, Tile
from pipeline.cabin.detection.tiles import TilePlan

STEP_S = 0.2
"""Between the frames of a look-back."""
BEFORE_S, AFTER_S, LONGEST_AFTER_S = 0.6, 0.6, 2.4
"""A look-back's window round its cue. It is only drawn out while someone may be going down."""
MOST_WAITING = 150
"""Frames: 30 s of look-backs. Beyond it the oldest is lost, which raises `fall_check_overflow`."""
FULL_PASSES_PER_SEARCH, LATE_SEARCH_FACTOR = 12, 5
"""A search takes as long as three full passes, so it is rarer while the detector is late."""
BEHIND_S = 0.5
"""A look-back that is this late is not held up by full passes."""


@dataclass(frozen=True)
class Pace:
    """The time between detections, and between those that are full passes."""

    interval_s: float
    full_interval_s: float
    urgent: bool = False


AT_A_DOOR = Pace(0.05, 1.0, urgent=True)
"""Every thumbnail: a step over a sill is over in half a second."""
WALKING = Pace(0.5, 1.0)
"""Often enough to follow someone down the aisle."""
AT_A_STOP, CALM = Pace(1.0, 1.0), Pace(3.0, 3.0)
"""Nothing moves, so a detection only confirms what is known."""


class Schedule:
    def __init__(self) -> None:
        self.analysed_s = self.overflowed_s = -math.inf
        self._recent: deque[float] = deque()
        self._waiting: dict[float, bool] = {}
        """The frames of look-backs, and whether each is needed even if nobody seems to be going down."""
        self._origin_s = self._newest_s = self._cue_s = self._full_pass_s = self._searched_s = -math.inf
        self._queued_s = self._called_off_s = -math.inf
        self._due_s: float | None = None
        self._pace = WALKING

    @property
    def kept(self) -> set[float]:
        """The times of the frames that may yet be asked for."""
        return {*self._recent, *self._waiting, self._newest_s}

    @property
    def late_s(self) -> float:
        """How long the camera has been waiting for the detector."""
        needed_s = next((at_s for at_s, needed in self._waiting.items() if needed), self._newest_s)
        due_s = self._newest_s if self._due_s is None else self._due_s
        return self._newest_s - min(due_s, max(needed_s, self._queued_s)) if self._recent else 0.0

    @property
    def is_looking_back(self) -> bool:
        return bool(self._waiting)

    def add_frame(self, time_s: float, pace: Pace, is_cue: bool) -> None:
        if self._origin_s == -math.inf:
            self._origin_s = time_s
        self._newest_s, self._pace = time_s, pace
        if self._due_s is None and self._is_due(self.analysed_s, time_s, pace.interval_s):
            self._due_s = time_s
        if not self._recent or self._is_due(self._recent[-1], time_s, STEP_S):
            self._recent.append(time_s)
        while time_s - self._recent[0] > BEFORE_S + STEP_S / 2:
            self._recent.popleft()
        if is_cue:
            self._cue_s = time_s
            self._queued_s = self._queued_s if any(self._waiting.values()) else time_s
        for kept_s in self._recent:
            if self.analysed_s < kept_s <= self._cue_s + LONGEST_AFTER_S:
                is_needed = self._called_off_s < self._cue_s and kept_s <= self._cue_s + AFTER_S
                self._waiting[kept_s] = self._waiting.get(kept_s) or is_needed
        while len(self._waiting) > MOST_WAITING:
            if self._waiting.pop(next(iter(self._waiting))):
                self.overflowed_s = time_s

    def request(
        self, plan: TilePlan, close_ups: tuple[Tile, ...], follow_s: float
    ) -> DetectionRequest | None:
        """From `follow_s` on, each kept frame is wanted, with the close-ups."""
        wanted_s = next((at_s for at_s, needed in self._waiting.items() if needed or at_s >= follow_s), None)
        if wanted_s is None and self._due_s is None:
            return None
        time_s = self._newest_s if wanted_s is None else wanted_s
        tiles = plan.quick
        if self._is_due(self._full_pass_s, time_s, self._pace.full_interval_s) and (
            self._newest_s - time_s <= BEFORE_S + BEHIND_S
        ):
            passes = FULL_PASSES_PER_SEARCH * (LATE_SEARCH_FACTOR if self.late_s > BEHIND_S else 1)
            search_interval_s = passes * self._pace.full_interval_s
            is_search = wanted_s is None and self._is_due(self._searched_s, time_s, search_interval_s)
            tiles = plan.full + plan.search * (is_search or self._searched_s == -math.inf)
        due_s = self._due_s if wanted_s is None and self._due_s is not None else max(time_s, self._queued_s)
        tiles = tuple(dict.fromkeys(tiles + close_ups * (time_s >= follow_s)))
        return DetectionRequest(time_s, due_s, tiles, self._pace.urgent, wanted_s is not None)

    def add_result(self, time_s: float, was_full_pass: bool, was_search: bool, is_cue: bool) -> None:
        self.analysed_s = time_s
        self._full_pass_s = time_s if was_full_pass else self._full_pass_s
        self._searched_s = time_s if was_search else self._searched_s
        self._cue_s = max(self._cue_s, time_s - AFTER_S) if is_cue else self._cue_s
        self._waiting = {at_s: needed for at_s, needed in self._waiting.items() if at_s > time_s}
        self._due_s = self._newest_s if self._is_due(time_s, self._newest_s, self._pace.interval_s) else None

    def call_off(self, until_s: float) -> None:
        """The cues up to this time are explained, so their frames are only needed if someone else sinks."""
        self._waiting = {at_s: needed and at_s > until_s for at_s, needed in self._waiting.items()}
        self._called_off_s = min(until_s, self._newest_s)

    def _is_due(self, last_s: float, time_s: float, interval_s: float) -> bool:
        """By slots since the first frame, since a least spacing would halve a slightly higher rate."""
        if last_s == -math.inf:
            return True
        last, now = (math.floor(round((each - self._origin_s) / interval_s, 4)) for each in (last_s, time_s))
        return now > last
