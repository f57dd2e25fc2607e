"""When an `occupancy` is worth sending."""

import math

from pipeline.events.cabin import Occupancy, Signals

REPEAT_S = 10.0
SETTLE_S = 0.3
"""A change that is gone again this soon was flicker."""
LONGEST_UNSETTLED_S = 0.9
"""Counts that keep changing are announced all the same."""


class Announcer:
    """Lets an occupancy through when it has changed and settled, and at intervals when it has not."""

    def __init__(self) -> None:
        self._announced: Occupancy | None = None
        self._latest: Occupancy | None = None
        self._announced_s = self._changed_s = self._same_s = -math.inf

    def update(self, now_s: float, occupancy: Occupancy, at_once: bool = False) -> list[Occupancy]:
        """`at_once` does not wait for a change to settle."""
        counts = occupancy.model_copy(update={"signals": Signals(), "ranges": None})
        if counts != self._latest:
            if self._latest == self._announced:
                self._same_s = now_s if self._announced else -math.inf
            self._latest, self._changed_s = counts, now_s
        settled = now_s - self._changed_s >= SETTLE_S or now_s - self._same_s >= LONGEST_UNSETTLED_S
        if (counts != self._announced and (settled or at_once)) or now_s - self._announced_s >= REPEAT_S:
            self._announced, self._announced_s = counts, now_s
            return [occupancy]
        return []
