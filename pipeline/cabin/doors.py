"""Crossings gathered into door cycles, and each door's running totals."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from pipeline.cabin.crossings import Crossing
from pipeline.cabin.signals import SignalState
from pipeline.events.cabin import Door

SIGNAL_SLACK_S = 1.5
"""A crossing this close to an open door counts: cameras and door signals each arrive late."""
SETTLE_S = 2.0
"""After a door shuts, the last crossings need this long to be decided."""
BURST_GAP_S = 8.0
"""With no door signal, a cycle ends this long after its last crossing."""
LONGEST_CYCLE_S = 120.0
"""A door left open at a terminus reports this often, so that a power cut loses little."""


@dataclass
class _Doorway:
    name: str
    total_boardings: int = 0
    total_alightings: int = 0
    cycle: list[Crossing] = field(default_factory=list)
    waiting: deque[Crossing] = field(default_factory=lambda: deque(maxlen=64))
    """Crossings of a door that is said to be shut. They count if it opens at once."""
    opened: bool = False
    """A camera saw it while the signal said "open", so a cycle with no crossings is a true zero."""
    not_shut_s: float = -math.inf
    """When the door was last open or unknown."""

    def update(self, now_s: float, is_open: bool | None, watched: bool) -> Door | None:
        self.opened |= bool(is_open) and watched
        if is_open is not False:
            self.not_shut_s = now_s
        while self.waiting:
            crossing = self.waiting[0]
            if crossing.time_s <= self.not_shut_s + SIGNAL_SLACK_S:
                self._count(crossing)
            elif now_s - crossing.time_s <= SIGNAL_SLACK_S:
                break
            self.waiting.popleft()
        return self.close() if self._is_over(now_s, is_open) else None

    def _count(self, crossing: Crossing) -> None:
        opposite = [earlier for earlier in self.cycle if earlier.boarding != crossing.boarding]
        if crossing.turned_back and opposite:
            self.cycle.remove(opposite[-1])
        else:
            self.cycle.append(crossing)

    def _is_over(self, now_s: float, is_open: bool | None) -> bool:
        if is_open is False:
            return now_s - self.not_shut_s >= SETTLE_S
        if not self.cycle:
            return False
        if now_s - self.cycle[0].time_s >= LONGEST_CYCLE_S:
            return True
        return is_open is None and now_s - self.cycle[-1].time_s >= BURST_GAP_S

    def close(self) -> Door | None:
        if not self.cycle and not self.opened:
            return None
        boardings = sum(crossing.boarding for crossing in self.cycle)
        alightings = len(self.cycle) - boardings
        self.total_boardings += boardings
        self.total_alightings += alightings
        self.cycle, self.opened = [], False
        return Door(
            door=self.name,
            boardings=boardings,
            alightings=alightings,
            total_boardings=self.total_boardings,
            total_alightings=self.total_alightings,
        )


class Doors:
    """The doors of one vehicle. `totals` are the stored boardings and alightings that each continues from."""

    def __init__(self, names: Iterable[str], totals: Mapping[str, tuple[int, int]]) -> None:
        self._stored = dict(totals)
        self._doorways: dict[str, _Doorway] = {}
        for name in names:
            self._doorway(name)

    def update(
        self, now_s: float, crossings: Iterable[Crossing], signals: SignalState, unseen: Collection[str] = ()
    ) -> list[Door]:
        """Call with each look's crossings, and without any as time passes. No camera sees `unseen` doors."""
        for crossing in crossings:
            self._doorway(crossing.door).waiting.append(crossing)
        events = [
            door.update(now_s, signals.door_open(name, now_s), name not in unseen)
            for name, door in self._doorways.items()
        ]
        return [event for event in events if event]

    def finish(self, now_s: float, crossings: Iterable[Crossing], signals: SignalState) -> list[Door]:
        """Report the cycles in progress, because nothing more will be seen."""
        ended = self.update(now_s, crossings, signals)
        return ended + [event for door in self._doorways.values() if (event := door.close())]

    def _doorway(self, name: str) -> _Doorway:
        if name not in self._doorways:
            self._doorways[name] = _Doorway(name, *self._stored.get(name, (0, 0)))
        return self._doorways[name]
