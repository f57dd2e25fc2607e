"""An installer's trial crossings, which are shown and then forgotten."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pipeline.cabin.doors.passage import Crossing

LONGEST_TRIAL_S = 600.0
"""A trial that somebody forgot to end must not swallow a day's passengers."""

EndReason = Literal["timeout", "moving"]


@dataclass(frozen=True)
class TrialState:
    counts: dict[str, tuple[int, int]]
    """Boardings and alightings by door."""
    left_s: float
    end_reason: EndReason | None = None
    """Set once the trial has ended by itself, so that the installer can be told."""


class Trial:
    def __init__(self, now_s: float) -> None:
        self._ends_s = now_s + LONGEST_TRIAL_S
        self._end_reason: EndReason | None = None
        self._counts: Counter[tuple[str, bool]] = Counter()

    def take(self, now_s: float, crossings: Iterable[Crossing], is_moving: bool) -> bool:
        """Count the crossings and return True, unless the trial is over."""
        if not self._end_reason and (is_moving or now_s >= self._ends_s):
            self._end_reason = "moving" if is_moving else "timeout"
        if self._end_reason:
            return False
        for crossing in crossings:
            if crossing.turned_back and self._counts[crossing.door, not crossing.boarding]:
                self._counts[crossing.door, not crossing.boarding] -= 1
            else:
                self._counts[crossing.door, crossing.boarding] += 1
        return True

    def state(self, now_s: float, doors: Iterable[str]) -> TrialState:
        counts = {door: (self._counts[door, True], self._counts[door, False]) for door in doors}
        return TrialState(counts, max(0.0, self._ends_s - now_s), self._end_reason)
