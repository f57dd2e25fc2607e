"""Invented buses that send what real ones send, for a first look and for the benchmark."""

from collections import deque
from collections.abc import Iterator
from random import Random
from typing import Any
from uuid import uuid4

from pydantic_core import to_json

from fleet.clock import moment
from fleet.simulated.passengers import Passengers
from fleet.simulated.town import DWELL_S, TRIP_EVERY_S, Duty
from pipeline.events.base import rfc3339, topic
from pipeline.events.crowding import occupancy_status

PERIOD_S = 5.0  # Each bus sends one event this often.
SEATS, STANDING_PLACES = 32, 48
# So that charts are not empty at first sight. A past for every bus of a large fleet would take minutes.
BUSES_WITH_A_PAST, PAST_S, PAST_STEP_S = 12, 6 * 3_600, 60
BUSES_UNDER_WAY, UNDER_WAY_S = 100, 900  # Enough of a past to be on a matched trip at once.
INCIDENT_EVERY_S = 45  # In the whole fleet, whatever its size: the dashboard must stay readable.
INCIDENT_LASTS_S = 90
Script = tuple[str, str, str, str]
"""Kind, severity, summary and caption."""
BRAKING: Script = (
    "harsh_braking",
    "warning",
    "The vehicle braked harshly, from 29 km/h",
    "Standing passengers lurch forward and hold on to the rails.",
)
FALL: Script = (
    "fall",
    "critical",
    "A standing passenger fell in view of camera cabin, just after harsh braking",
    "A passenger in a dark coat is lying in the aisle. Another bends down beside them.",
)
OBSTRUCTION: Script = (
    "door_obstructed",
    "warning",
    "Someone has stood in the rear door for 8 s",
    "A person with a large suitcase is standing in the rear doorway.",
)
CASES = [[BRAKING, FALL], [OBSTRUCTION], [BRAKING]]
BLIND_BUS, SILENT_BUS = 3, 6  # One has a covered camera, and one stops reporting.
DOORS_ONLY_BUS = 5
MOST_DELAY_S = 150

Message = tuple[str, bytes]


class Bus:
    def __init__(self, fleet: str, number: int) -> None:
        self.fleet, self.name, self.number = fleet, f"bus-{number:04}", number
        self.seq = 0
        self._stream_id = uuid4()
        self._duty = Duty.of_bus(number, delay_s=Random(number).uniform(0, MOST_DELAY_S))
        self._passengers = Passengers(number, SEATS + STANDING_PLACES)
        self._driven_s: float | None = None
        self._cycles: deque[dict[str, Any]] = deque()

    def report(self, time_s: float) -> Message:
        """A door cycle if one waits, and else the occupancy. The first is always an occupancy."""
        self._drive(time_s)
        if self._cycles:
            return self._event("door", time_s, **self._cycles.popleft())
        return self.occupancy(time_s)

    def past(self, since_s: float, until_s: float) -> Iterator[Message]:
        for time_s in range(int(since_s), int(until_s), PAST_STEP_S):
            self._drive(time_s)
            while self._cycles:
                yield self._event("door", time_s, **self._cycles.popleft())
            yield self.occupancy(time_s, past=True)

    def occupancy(self, time_s: float, past: bool = False) -> Message:
        reasons = ["no_cabin_camera"] * (self.number == DOORS_ONLY_BUS)
        reasons += ["blocked:cabin"] * (self.number == BLIND_BUS and not past)
        counts = dict.fromkeys(self._counts()) if reasons else self._counts()
        exact = {name: (counts[name], counts[name]) for name in ("total", "sitting", "standing")}
        bay = {"state": "free"} if self.number % 4 else {"state": "taken", "by": "wheelchair"}
        return self._event(
            "occupancy",
            time_s,
            **counts,
            quality="none" if reasons else "good",
            ranges=None if reasons else exact,
            bays={"wheelchair": {"state": "unknown"} if reasons else bay},
            reasons=reasons,
            status=occupancy_status(counts["total"], SEATS, STANDING_PLACES),
            cameras={} if self.number == DOORS_ONLY_BUS else {"cabin": counts},
            doors={"front": "good", "rear": "good"},
            seats_taken=[f"{seat // 4 + 1}{'ABCD'[seat % 4]}" for seat in range(counts["sitting"] or 0)],
            capacity={"seats": SEATS, "standing_places": STANDING_PLACES},
            signals={"doors_open": False, "speed_mps": 8.0, "in_service": True},
        )

    def incident(self, time_s: float, phase: str, **incident: Any) -> Message:
        scene = self._scene()
        if incident["kind"] == "fall" and phase == "start":
            counts = scene["counts"]
            counts |= {"lying": 1, "total": counts["total"] + 1}
        return self._event("incident", time_s, phase=phase, **incident, **scene)

    def caption(self, time_s: float, **caption: Any) -> Message:
        window = {"start": rfc3339(moment(time_s - 4)), "end": rfc3339(moment(time_s))}
        return self._event(
            "caption", time_s, model="simulator", window=window, latency_s=0, **caption, **self._scene()
        )

    def health(self, time_s: float) -> Message:
        state = "blocked" if self.number == BLIND_BUS else "online"
        camera = {"state": state, "fps": 25, "analysed_fps": 5, "frame_age_s": 0.1, "dropped": 0}
        return self._event(
            "health",
            time_s,
            cameras=dict.fromkeys(["front", "rear"] if self.number == DOORS_ONLY_BUS else ["cabin"], camera),
            detector={"backend": "simulator", "device": "none", "latency_s": 0.07, "overloaded": False},
            captioner={"state": "ready"},
            outbox={"depth": 0, "dropped": 0},
            broker={"connected": True},
            warnings=[],
            versions={"software": "simulator", "detector": "", "captioner": None, "configuration": ""},
            uptime_s=PAST_S,
        )

    def _drive(self, time_s: float) -> None:
        since_s, self._driven_s = max(self._driven_s or time_s, time_s - TRIP_EVERY_S), time_s
        for left_s, stops_left in self._duty.departures(since_s, time_s):
            times = {"opened": rfc3339(moment(left_s - DWELL_S + 2)), "closed": rfc3339(moment(left_s - 2))}
            halt = times | {"stop_location": self._duty.position(left_s - 1)}
            self._cycles += (cycle | halt for cycle in self._passengers.exchange(left_s, stops_left))

    def _scene(self) -> dict[str, Any]:
        signals = {"speed_mps": 8.0, "in_service": True}
        return {"camera": "cabin", "counts": self._counts(), "signals": signals}

    def _counts(self) -> dict[str, int]:
        total = self._passengers.on_board
        sitting = min(SEATS, round(total * 0.85))
        return {"sitting": sitting, "standing": total - sitting, "lying": 0, "unknown": 0, "total": total}

    def _event(self, event_type: str, time_s: float, **body: Any) -> Message:
        envelope = {
            "schema": 1,
            "id": uuid4(),
            "type": event_type,
            "fleet": self.fleet,
            "vehicle": self.name,
            "time": rfc3339(moment(time_s)),
            "clock_synced": True,
            "location": self._duty.position(time_s),
        }
        if event_type != "health":
            self.seq += 1
            envelope |= {"stream_id": self._stream_id, "seq": self.seq}
        return topic(self.fleet, self.name, event_type), to_json(envelope | body)


class Simulation:
    """A fleet whose buses take turns, so that events come evenly."""

    def __init__(self, fleet: str, size: int, start_s: float) -> None:
        self.buses = [Bus(fleet, number) for number in range(1, size + 1)]
        healthy = (bus for bus in self.buses if bus.number not in (BLIND_BUS, SILENT_BUS, DOORS_ONLY_BUS))
        self._eventful = [bus for bus in healthy if bus.number <= BUSES_WITH_A_PAST]
        self._start_s = start_s
        self._turns = 0
        self._cases = 0
        self._open: deque[tuple[float, Bus, dict[str, Any]]] = deque()

    def past(self) -> Iterator[Message]:
        for bus in self.buses[:BUSES_UNDER_WAY]:
            past_s = PAST_S if bus.number <= BUSES_WITH_A_PAST else UNDER_WAY_S
            yield from bus.past(self._start_s - past_s, self._start_s)
            yield bus.health(self._start_s)
        for bus in self._eventful:
            yield bus.caption(self._start_s, trigger="timer", text="A suitcase stands in the aisle.")

    def routine(self, now_s: float) -> Iterator[Message]:
        """The events that have fallen due."""
        due = int((now_s - self._start_s) / PERIOD_S * len(self.buses))
        while self._turns < due:
            bus = self.buses[self._turns % len(self.buses)]
            self._turns += 1
            yield bus.report(now_s)

    def incidents(self, now_s: float) -> Iterator[Message]:
        while self._open and now_s - self._open[0][0] > INCIDENT_LASTS_S:
            _, bus, incident = self._open.popleft()
            yield bus.incident(now_s, "end", **incident)
        if now_s - self._start_s >= (self._cases - 1) * INCIDENT_EVERY_S:
            case = CASES[self._cases % len(CASES)]
            bus = self._eventful[self._cases % len(self._eventful)]
            self._cases += 1
            for place, (kind, severity, summary, text) in enumerate(case, 1 - len(case)):
                incident = {"incident_id": uuid4(), "kind": kind, "severity": severity, "summary": summary}
                self._open.append((now_s, bus, incident))
                yield bus.incident(now_s + place, "start", **incident)
                yield bus.caption(now_s, incident_id=incident["incident_id"], trigger=kind, text=text)

    def show(self, now_s: float) -> Iterator[Message]:
        """All that a first look should have: routine, incidents, and a bus that goes silent."""
        # After a sleep of the machine, skip what was missed.
        self._turns = max(self._turns, int((now_s - self._start_s) / PERIOD_S - 1) * len(self.buses))
        silent = f"/bus-{SILENT_BUS:04}/"
        yield from (message for message in self.routine(now_s) if silent not in message[0])
        yield from self.incidents(now_s)
