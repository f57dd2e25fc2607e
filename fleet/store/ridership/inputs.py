"""Reading what matching needs of one vehicle: where to resume, what is settled, and what it reported."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Column, Connection, bindparam, func, select

from fleet.clock import DAY_S
from fleet.ridership.allocation import ONE_HALT_S
from fleet.ridership.journeys import Settled
from fleet.ridership.loads import Carried
from fleet.ridership.options import Duty
from fleet.ridership.reports import CabinCount, Claim, Cycle, History, Part, Report
from fleet.ridership.visits import LAYOVER_S
from fleet.store.history import IS_DATED
from fleet.store.ridership.tables import agency_reports, stop_visits, trips
from fleet.store.tables import events, loads
from fleet.vehicles import messages

LONGEST_CYCLE_S = 300.0  # A vehicle ends a cycle after two minutes.
REACH_S = 2 * LONGEST_CYCLE_S  # How far back one event can change a visit directly.
LONGEST_UNMATCHED_S = 3 * 3_600.0  # A trip that is still unsure after so long stays unmatched.
LEAD_S = LAYOVER_S + LONGEST_CYCLE_S  # A trip's boardings begin up to so long before it does.

_VEHICLE: Any = bindparam("vehicle_id")
_SINCE: Any = bindparam("since")
_UNTIL: Any = bindparam("until")


def _in_period(time: Column[Any], *names: str) -> Any:
    """One vehicle's rows by `time`, whole or with the named columns. Each statement is built only once."""
    own = time.table.c
    query = select(*(own[names] if names else own)).order_by(time)
    return query.where(own.vehicle_id == _VEHICLE, time >= _SINCE, time < _UNTIL)


_TRIPS, _VISITS = _in_period(trips.c.started_s), _in_period(stop_visits.c.started_s)
_TRIPS_BEFORE = _TRIPS.order_by(None).order_by(trips.c.started_s.desc()).limit(2)
_EVENTS = _in_period(events.c.at_s, "type", "at_s", "time_uncertain", "fields")
_CLAIMS = _in_period(agency_reports.c.at_s, "at_s", "trip_id", "lat", "lon")
_REPORTS = (
    _in_period(loads.c.at_ms, "at_ms", "seq", "lat", "lon", "total", "least", "most", "good")
    .add_columns(*loads.c["doors_open", "doors", "in_service", "trip_id"])
    .where(IS_DATED)
    .order_by(loads.c.seq)
)
_LAST_VISITS = (
    select(stop_visits)
    .where(
        stop_visits.c.vehicle_id == _VEHICLE,
        stop_visits.c.started_s < _UNTIL,
        stop_visits.c.arrival_s > _SINCE - DAY_S / 4,
        stop_visits.c.departure_s >= _SINCE,
    )
    .order_by(stop_visits.c.started_s, stop_visits.c.position)
)
_NEXT_LOAD = select(func.min(loads.c.at_ms)).where(loads.c.vehicle_id == _VEHICLE, loads.c.at_ms >= _SINCE)
_NEXT_EVENT = select(func.min(events.c.at_s)).where(events.c.vehicle_id == _VEHICLE, events.c.at_s >= _SINCE)


class VehicleStore:
    def __init__(self, connection: Connection, vehicle_id: int) -> None:
        self._connection, self._vehicle_id = connection, vehicle_id

    def resume_s(self, event_s: float, has_timetable: bool) -> float:
        """The earliest time that a new event can affect: the start of its trip, or of the one before."""
        reach_s = since_s = event_s - REACH_S
        for trip in self._rows(_TRIPS_BEFORE, until=reach_s):
            if trip.ended_s < since_s - LONGEST_UNMATCHED_S:
                break
            if since_s < reach_s:
                return float(trip.started_s)
            since_s = trip.started_s
        since_s -= LONGEST_UNMATCHED_S if has_timetable else 0
        straddling = self._rows(_LAST_VISITS, since_s - ONE_HALT_S, since_s)
        return float(straddling[0].started_s) if straddling else since_s

    def settled(self, until_s: float) -> Settled:
        visits = self._rows(_LAST_VISITS, until_s - LEAD_S - LAYOVER_S - REACH_S, until_s)
        parts: dict[str, Part] = {}
        for cycle in (cycle for visit in visits for cycle in from_json(visit.cycles)):
            parts[cycle["id"]] = "both" if cycle["id"] in parts else cycle["part"]
        carried = Carried(visits[-1].load, visits[-1].departure_s, visits[-1].at_terminus) if visits else None
        for trip in self._rows(_TRIPS_BEFORE, until=until_s):
            day = date.fromisoformat(trip.service_date)
            duty = Duty(trip.trip_id, day, trip.block_id, trip.due_s, trip.due_end_s)
            ended_s = max(trip.ended_s, trip.started_s + 1)
            return Settled(until_s, duty, ended_s, trip.core_ended_s, carried, parts)
        return Settled(until_s, carried=carried, cycles=parts)

    def history(self, since_s: float, until_s: float) -> History:
        counts = self._rows(_REPORTS, _ms(since_s), _ms(until_s))
        reports = [
            Report(at_ms / 1000, seq, lat, lon, _cabin(total, least, most, good), *rest)
            for at_ms, seq, lat, lon, total, least, most, good, *rest in counts
        ]
        cycles, seqs = [], []
        for event_type, at_s, time_uncertain, text in self._rows(_EVENTS, since_s, until_s):
            fields = from_json(text)
            seqs += [int(fields["seq"])] if fields.get("seq") else []
            cycles += [_cycle(fields, at_s, time_uncertain)] if event_type == "door" else []
        claimed = self._rows(_CLAIMS, since_s, until_s)
        claims = [Claim(at_s, trip_id, "agency", *place) for at_s, trip_id, *place in claimed]
        return History(reports, sorted(cycles, key=lambda cycle: (cycle.opened_s, cycle.id)), claims, seqs)

    def next_event_s(self, since_s: float) -> float | None:
        [[load_ms]], [[event_s]] = self._rows(_NEXT_LOAD, _ms(since_s)), self._rows(_NEXT_EVENT, since_s)
        return min(filter(None, (load_ms and load_ms / 1000, event_s)), default=None)

    def trips(self, since_s: float, until_s: float) -> Sequence[Any]:
        return self._rows(_TRIPS, since_s, until_s)

    def visits(self, since_s: float, until_s: float) -> Sequence[Any]:
        return self._rows(_VISITS, since_s, until_s)

    def cycles_on(self, service_date: str) -> Sequence[Any]:
        query = select(*stop_visits.c["started_s", "position", "cycles"]).filter_by(service_date=service_date)
        return self._rows(query.where(stop_visits.c.vehicle_id == _VEHICLE, stop_visits.c.cycles != "[]"))

    def _rows(self, query: Any, since: float = 0, until: float = 0) -> Sequence[Any]:
        values = {"vehicle_id": self._vehicle_id, "since": since, "until": until}
        return self._connection.execute(query, values).all()


def door_name(sent: str) -> str:
    """As it fits a column."""
    return sent.replace("\0", "\ufffd")[:200]


def _ms(time_s: float) -> int:
    return round(time_s * 1000)


def _cabin(total: int | None, least: int | None, most: int | None, good: bool | None) -> CabinCount | None:
    if total is None:
        return None
    if least is None or most is None:
        return CabinCount(total, total, total, good=True) if good else None
    return CabinCount(total, min(least, total), max(most, total), bool(good))


def _cycle(fields: dict[str, Any], at_s: float, time_uncertain: bool) -> Cycle:
    """An older vehicle says only when and where it sent the event, which is seconds after the door shut."""
    door = messages.Door.model_validate(fields)
    opened_s, closed_s = (
        at_s - min(max((door.time - (time or door.time)).total_seconds(), 0), LONGEST_CYCLE_S)
        for time in (door.opened, door.closed)
    )
    place = door.stop_location or (None if door.opened else door.location)
    return Cycle(
        str(door.id),
        door_name(door.door),
        round(opened_s, 3),
        round(max(opened_s, closed_s), 3),
        door.boardings,
        door.alightings,
        door.quality or "good",
        tuple(door.reasons),
        place.lat if place else None,
        place.lon if place else None,
        time_uncertain,
    )
