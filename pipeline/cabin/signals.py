"""What the vehicle has said about itself, and whether that is still true."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal

from pipeline.events.base import Location
from pipeline.events.cabin import Signals

Signal = Literal["doors_open", "speed_mps", "location", "in_service"]
Value = bool | float | Location | None

MOST_DOORS = 32
"""Door names come from the network. Beyond this many, the one heard from longest ago is forgotten."""
BRAKING_WINDOW_S = (0.75, 2.5)
"""Speeds closer together than this differ mostly by noise; further apart, they hide a short stop."""
SPEED_SAMPLE_S = 0.05
"""Faster speed signals are thinned to this, which bounds their history."""
HARDEST_BRAKING_MPS2 = 12.0
"""Tyres give about 1 g. A faster loss of speed is a receiver losing its fix."""


@dataclass(frozen=True)
class Reading:
    """One value of one signal."""

    time_s: float
    signal: Signal
    value: Value
    """None when the message was malformed, which makes the signal unknown."""
    stale_after_s: float = math.inf
    door: str | None = None
    """The one door that a `doors_open` reading is about. None stands for "any door"."""
    retained: bool = False
    """The broker replayed it, so its age is unknown. It is reported, but nothing acts on it."""

    def at(self, now_s: float) -> Value:
        return self.value if now_s - self.time_s <= self.stale_after_s else None


class SignalState:
    """The latest reading of each signal. Only `reported` and `location` use retained readings."""

    def __init__(self) -> None:
        self._latest: dict[Signal, Reading] = {}
        self._doors: dict[str, Reading] = {}
        self._speeds: deque[tuple[float, float]] = deque(maxlen=round(BRAKING_WINDOW_S[1] / SPEED_SAMPLE_S))

    def update(self, reading: Reading) -> None:
        known = self._doors.get(reading.door) if reading.door else self._latest.get(reading.signal)
        if reading.retained and known and known.at(reading.time_s) == reading.value:
            return  # A reconnection replays what was already heard live.
        if reading.door:
            self._doors.pop(reading.door, None)
            self._doors[reading.door] = reading
            if len(self._doors) > MOST_DOORS:
                del self._doors[next(iter(self._doors))]
            return
        self._latest[reading.signal] = reading
        if reading.signal == "speed_mps":
            self._note_speed(reading)

    def reported(self, now_s: float) -> Signals:
        """The signals as events carry them."""
        return self._signals(now_s, retained=True)

    def live(self, now_s: float) -> Signals:
        """The signals that may raise or silence something."""
        return self._signals(now_s, retained=False)

    def location(self, now_s: float) -> Location | None:
        value = _value(self._latest.get("location"), now_s, retained=True)
        return value if isinstance(value, Location) else None

    def door_open(self, door: str, now_s: float) -> bool | None:
        """By the door's own signal, or without one by the signal for any door."""
        own, any_door = self._doors.get(door), self._latest.get("doors_open")
        own_open, any_open = _flag(own, now_s), _flag(any_door, now_s)
        if own and any_door and any_open is False and any_door.time_s > own.time_s:
            return False  # Every door has been locked since, so this one's message was lost.
        return any_open if own_open is None else own_open

    def braking_mps2(self, now_s: float) -> float | None:
        """How fast the vehicle is losing speed, over about the last second."""
        if not self._speeds or self.live(now_s).speed_mps is None:
            return None
        latest_s, latest_mps = self._speeds[-1]
        shortest_s, longest_s = BRAKING_WINDOW_S
        for time_s, speed_mps in reversed(self._speeds):
            if shortest_s <= latest_s - time_s <= longest_s:
                braking = (speed_mps - latest_mps) / (latest_s - time_s)
                return braking if braking <= HARDEST_BRAKING_MPS2 else None
        return None

    def _note_speed(self, reading: Reading) -> None:
        if reading.retained or not isinstance(reading.value, int | float):
            self._speeds.clear()
        elif not self._speeds or reading.time_s - self._speeds[-1][0] >= SPEED_SAMPLE_S:
            self._speeds.append((reading.time_s, reading.value))

    def _signals(self, now_s: float, retained: bool) -> Signals:
        speed = _value(self._latest.get("speed_mps"), now_s, retained)
        return Signals(
            doors_open=self._any_door_open(now_s, retained),
            speed_mps=speed if isinstance(speed, int | float) else None,
            in_service=_flag(self._latest.get("in_service"), now_s, retained),
        )

    def _any_door_open(self, now_s: float, retained: bool) -> bool | None:
        any_open = _flag(self._latest.get("doors_open"), now_s, retained)
        if any_open is not None:
            return any_open
        each = {_flag(reading, now_s, retained) for reading in self._doors.values()}
        return True if True in each else False if each == {False} else None


def _value(reading: Reading | None, now_s: float, retained: bool) -> Value:
    return reading.at(now_s) if reading and (retained or not reading.retained) else None


def _flag(reading: Reading | None, now_s: float, retained: bool = False) -> bool | None:
    value = _value(reading, now_s, retained)
    return value if isinstance(value, bool) else None
