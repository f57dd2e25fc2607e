"""Reading what matching needs of one vehicle: where to resume, what stands, and what it reported."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, func, select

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
_TRIPS = select(trips).where(trips.c.vehicle_id == _VEHICLE)
_VISITS = select(stop_visits).where(stop_visits.c.vehicle_id == _VEHICLE)
_TRIPS_BEFORE = _TRIPS.where(trips.c.started_s < _UNTIL).order_by(trips.c.started_s.desc()).limit(2)
_TRIPS_FROM = _TRIPS.where(trips.c.started_s >= _SINCE, trips.c.started_s < _UNTIL)
_VISITS_FROM = _VISITS.where(stop_visits.c.started_s >= _SINCE, stop_visits.c.started_s < _UNTIL)
_LAST_VISITS = _VISITS.where(
    stop_visits.c.started_s < _UNTIL,
    stop_visits.c.arrival_s > _SINCE - DAY_S / 4,
    stop_visits.c.departure_s >= _SINCE,
).order_by(stop_visits.c.started_s, stop_visits.c.position)
_REPORTS = (
    select(loads.c.at_ms, loads.c.seq, loads.c.lat, loads.c.lon, *loads.c["total", "least", "most", "good"])
    .add_columns(*loads.c["doors_open", "doors", "in_service", "trip_id"])
    .where(loads.c.vehicle_id == _VEHICLE, loads.c.at_ms >= _SINCE, loads.c.at_ms < _UNTIL, IS_DATED)
    .order_by(loads.c.at_ms, loads.c.seq)
)
_EVENTS = select(*events.c["type", "at_s", "time_uncertain", "fields"]).where(
    events.c.vehicle_id == _VEHICLE, events.c.at_s >= _SINCE, events.c.at_s < _UNTIL
)
_CLAIMS = (
    select(*agency_reports.c["at_s", "trip_id", "lat", "lon"])
    .where(
        agency_reports.c.vehicle_id == _VEHICLE,
        agency_reports.c.at_s >= _SINCE,
        agency_reports.c.at_s < _UNTIL,
    )
    .order_by(agency_reports.c.at_s)
)
_NEXT_NEWS = select(
    select(func.min(loads.c.at_ms))
    .where(loads.c.vehicle_id == _VEHICLE, loads.c.at_ms >= _UNTIL)
    .scalar_subquery(),
    select(func.min(events.c.at_s))
    .where(events.c.vehicle_id == _VEHICLE, events.c.at_s >= _SINCE)
    .scalar_subquery(),
)


class VehicleStore:
    def __init__(self, connection: Connection, vehicle_id: int) -> None:
        self._connection, self._vehicle_id = connection, vehicle_id

    def resume_s(self, news_s: float, has_timetable: bool) -> float:
        """From when on news of this time can change anything: its own trip, and the one before."""
        reach_s = since_s = news_s - REACH_S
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
            return Settled(
                until_s, duty, max(trip.ended_s, trip.started_s + 1), trip.core_ended_s, carried, parts
            )
        return Settled(until_s, carried=carried, cycles=parts)

    def history(self, since_s: float, until_s: float) -> History:
        reports = [
            Report(at_ms / 1000, seq, lat, lon, _cabin(total, least, most, good), *rest)
            for at_ms, seq, lat, lon, total, least, most, good, *rest in self._rows(
                _REPORTS, *map(_ms, (since_s, until_s))
            )
        ]
        cycles, seqs = [], []
        for event_type, at_s, time_uncertain, text in self._rows(_EVENTS, since_s, until_s):
            fields = from_json(text)
            seqs += [int(fields["seq"])] if fields.get("seq") else []
            cycles += [_cycle(fields, at_s, time_uncertain)] if event_type == "door" else []
        claims = [
            Claim(at_s, trip_id, "agency", *at)
            for at_s, trip_id, *at in self._rows(_CLAIMS, since_s, until_s)
        ]
        return History(reports, sorted(cycles, key=lambda cycle: (cycle.opened_s, cycle.id)), claims, seqs)

    def next_news_s(self, since_s: float) -> float | None:
        load_ms, event_s = self._rows(_NEXT_NEWS, since_s, _ms(since_s))[0]
        return min(filter(None, (load_ms and load_ms / 1000, event_s)), default=None)

    def trips(self, since_s: float, until_s: float) -> Sequence[Any]:
        return self._rows(_TRIPS_FROM, since_s, until_s)

    def visits(self, since_s: float, until_s: float) -> Sequence[Any]:
        return self._rows(_VISITS_FROM, since_s, until_s)

    def cycles_on(self, service_date: str) -> Sequence[Any]:
        query = select(*stop_visits.c["started_s", "position", "cycles"]).filter_by(service_date=service_date)
        return self._rows(query.where(stop_visits.c.vehicle_id == _VEHICLE, stop_visits.c.cycles != "[]"))

    def _rows(self, query: Any, since: float = 0, until: float = 0) -> Sequence[Any]:
        return self._connection.execute(
            query, {"vehicle_id": self._vehicle_id, "since": since, "until": until}
        ).all()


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
