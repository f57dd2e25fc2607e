"""What the vehicle has said about itself, and whether that is still true."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal

from pipeline.cabin import travel
from pipeline.events.base import Location
from pipeline.events.cabin import Signals

Signal = Literal["any_door", "each_door", "speed", "position", "in_service"]
Value = bool | float | Location | None

MOST_DOORS = 32
"""Door names come from the network. Beyond this many, the one heard from longest ago is forgotten."""
RECENT_S, RECENT_STEP_S = 10.0, 0.5
"""How much of the speed's history is kept for incidents, and how finely."""
SAME_FIX_S = 0.1
"""A position this close before a speed was measured with it."""
CHANGE_SENDER_S = 3.0
"""Two senders' speeds differ enough to look like braking, so one is followed until it is silent this long."""


@dataclass(frozen=True)
class Reading:
    """One value of one signal."""

    time_s: float
    signal: Signal
    value: Value
    """None when the message was malformed, which makes the signal unknown."""
    stale_after_s: float = math.inf
    door: str | None = None
    """Which door an `each_door` reading is about. None if the message was too malformed to say."""
    retained: bool = False
    """The broker replayed it, so its age is unknown. It is reported, but it silences nothing."""
    measured_s: float | None = None
    """When a speed was measured, by the sender's clock. Only differences between these are used."""
    sender: str | None = None
    """The receiver, topic or file that a speed or a position came from."""

    def at(self, now_s: float) -> Value:
        return self.value if now_s - self.time_s <= self.stale_after_s else None

    def repeats(self, known: "Reading | None") -> bool:
        """A reconnection replays what was already heard, and a stalled receiver resends its last fix."""
        if known is None or known.value != self.value:
            return False
        if self.measured_s is not None and self.measured_s == known.measured_s and not known.retained:
            return True
        return self.retained and known.at(self.time_s) is not None


class SignalState:
    """The latest reading of each signal. Only `reported` and `location` use retained readings."""

    def __init__(self) -> None:
        self._latest: dict[Signal, Reading] = {}
        self._doors: dict[str, Reading] = {}
        self._speeds = travel.SpeedHistory()
        self._passed_over: dict[Signal, Reading] = {}
        self._jump: Reading | None = None
        self._recent: deque[tuple[float, float]] = deque(maxlen=round(RECENT_S / RECENT_STEP_S))

    def update(self, reading: Reading) -> None:
        if reading.signal == "each_door":
            self._note_door(reading)
            return
        known = self._latest.get(reading.signal)
        if known and known.sender != reading.sender and _is_followed(known, reading):
            self._passed_over[reading.signal] = reading
        elif not reading.repeats(known) and not self._is_jump(known, reading):
            self._latest[reading.signal] = reading
            if reading.signal == "speed":
                self._note_speed(reading)

    def warnings(self) -> list[str]:
        warnings = [
            f"The {signal} from {other.sender} is passed over, because {followed} gives it too."
            for signal, other in self._passed_over.items()
            if (followed := self._latest[signal].sender) != other.sender
        ]
        if (ratio := self._speeds.unit_ratio) != 1:
            warnings.append(f"The speed is {ratio:.1f} times what the positions give. Check its `unit`.")
        return warnings

    def reported(self, now_s: float) -> Signals:
        """The signals as events carry them."""
        return self._signals(now_s, retained=True)

    def live(self, now_s: float) -> Signals:
        """The signals that may raise or silence something."""
        return self._signals(now_s, retained=False)

    def location(self, now_s: float) -> Location | None:
        value = _value(self._latest.get("position"), now_s, retained=True)
        return value if isinstance(value, Location) else None

    def door_open(self, door: str, now_s: float, retained: bool = False) -> bool | None:
        """By the door's own signal, or without one by the signal for any door."""
        own, any_door = self._doors.get(door), self._latest.get("any_door")
        own_open, any_open = _flag(own, now_s, retained), _flag(any_door, now_s, retained)
        if own and any_door and any_open is False and any_door.time_s > own.time_s:
            return False  # Every door has been locked since, so this one's message was lost.
        return any_open if own_open is None else own_open

    def is_moving(self, now_s: float) -> bool | None:
        speed_mps = _value(self._latest.get("speed"), now_s, retained=False)
        return speed_mps >= travel.MOVING_MPS if isinstance(speed_mps, int | float) else None

    def recent_speeds(self, now_s: float) -> list[tuple[float, float]]:
        """Pairs of an age in seconds and a speed, oldest first."""
        return [
            (round(now_s - at_s, 1), round(mps, 2)) for at_s, mps in self._recent if now_s - at_s <= RECENT_S
        ]

    def braking_mps2(self, now_s: float) -> float | None:
        """How fast the vehicle is losing speed, over about a second. It lags by one sample."""
        latest = self._latest.get("speed")
        if latest is None or (age_s := now_s - latest.time_s) > travel.BRAKING_WINDOW_S[1]:
            return None
        holds = latest.value is not None and latest.stale_after_s == math.inf
        return self._speeds.held_braking_mps2(age_s) if holds else self._speeds.braking_mps2

    def _is_jump(self, known: Reading | None, reading: Reading) -> bool:
        """A position that the vehicle can't have reached is believed only if the next one agrees."""
        if not isinstance(reading.value, Location):
            return False
        is_jump = _is_out_of_reach(known, reading) and (
            not self._jump or _is_out_of_reach(self._jump, reading)
        )
        self._jump = reading if is_jump else None
        return is_jump

    def _note_door(self, reading: Reading) -> None:
        if reading.door is None:
            self._doors.clear()  # Any of them may have moved.
        elif not reading.repeats(self._doors.get(reading.door)):
            self._doors.pop(reading.door, None)
            self._doors[reading.door] = reading
            if len(self._doors) > MOST_DOORS:
                del self._doors[next(iter(self._doors))]

    def _note_speed(self, reading: Reading) -> None:
        if reading.retained or not isinstance(reading.value, int | float):
            self._speeds.braking_mps2 = None
            return
        fix = self._latest.get("position")
        place = self.location(reading.time_s) if fix and reading.time_s - fix.time_s <= SAME_FIX_S else None
        time_s = reading.time_s if reading.measured_s is None else reading.measured_s
        self._speeds.add(travel.Sample(time_s, reading.value, place))
        if not self._recent or reading.time_s - self._recent[-1][0] >= RECENT_STEP_S:
            self._recent.append((reading.time_s, reading.value))

    def _signals(self, now_s: float, retained: bool) -> Signals:
        speed = _value(self._latest.get("speed"), now_s, retained)
        return Signals(
            doors_open=self._any_door_open(now_s, retained),
            speed_mps=speed if isinstance(speed, int | float) else None,
            in_service=_flag(self._latest.get("in_service"), now_s, retained),
        )

    def _any_door_open(self, now_s: float, retained: bool) -> bool | None:
        each = {self.door_open(door, now_s, retained) for door in self._doors}
        if (any_open := _flag(self._latest.get("any_door"), now_s, retained)) is not None:
            each.add(any_open)
        return True if True in each else False if each == {False} else None


def _is_followed(known: Reading, other: Reading) -> bool:
    """Whether `known`'s sender stays the source, though another has sent something."""
    if other.value is None:
        return True
    holds = known.stale_after_s == math.inf or other.time_s - known.time_s <= CHANGE_SENDER_S
    return holds and known.value is not None and not known.retained


def _is_out_of_reach(known: Reading | None, reading: Reading) -> bool:
    if not (known and isinstance(known.value, Location) and isinstance(reading.value, Location)):
        return False
    is_current = not known.retained and known.stale_after_s != math.inf and known.at(reading.time_s)
    reach_m = travel.FASTEST_MPS * max(reading.time_s - known.time_s, 1)
    return bool(is_current) and travel.distance_m(known.value, reading.value) > reach_m


def _value(reading: Reading | None, now_s: float, retained: bool) -> Value:
    return reading.at(now_s) if reading and (retained or not reading.retained) else None


def _flag(reading: Reading | None, now_s: float, retained: bool) -> bool | None:
    value = _value(reading, now_s, retained)
    return value if isinstance(value, bool) else None
