"""Finding the stop visit that each row of a ride check means, and what the vehicle counted there."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, select

from fleet.ridership.ride_checks import CheckedRow
from fleet.ridership.sheets import Names, loose_name
from fleet.ridership.vehicle_ids import Matched
from fleet.store.ridership.changes import Row
from fleet.store.ridership.tables import door_days, stop_visits, timetables, trips
from fleet.store.ridership.views import UnusedRow
from fleet.store.tables import vehicles

WATCH_ERROR_S = 600  # How far a noted time may be from the visit's.
CACHED_DAYS = 3  # Rows are taken in order of date, and each looks at its own day and the one before.


class Visit(NamedTuple):
    vehicle_id: int
    started_s: float
    position: int
    service_date: str
    stop_id: str
    stop_name: str
    stop_sequence: int
    arrival_s: float
    departure_s: float
    at_terminus: bool
    boardings: int | None
    cycles: str


class NoVisitError(Exception):
    """A sentence that says why a row can't be used."""


_VISITS = (
    select(*stop_visits.c[Visit._fields])
    .filter_by(service_date=bindparam("day"), vehicle_id=bindparam("number"))
    .where(stop_visits.c.position > 0)
    .order_by(stop_visits.c.started_s, stop_visits.c.position)
)


def pair(
    connection: Connection, rows: Sequence[CheckedRow], ids: Matched
) -> tuple[list[Row], list[UnusedRow]]:
    """Rows for `checked_stops`, and the rows that can't be used."""
    day_of = lru_cache(CACHED_DAYS)(lambda day: _Day(connection, day, ids))

    def compare(row: CheckedRow) -> Row:
        try:
            return day_of(row.day).compare(row)
        except NoVisitError:
            if row.time_s is not None:  # After midnight, it may be on the service of the day before.
                with suppress(NoVisitError):
                    return day_of(row.day - timedelta(days=1)).compare(row)
            raise

    stops, unused = [], []
    lines: dict[tuple[Any, ...], int] = {}
    for row in sorted(rows, key=lambda row: row.day):
        try:
            stop = compare(row)
            key = tuple(stop[name] for name in ("fleet", "vehicle", "arrival_s", "position", "door"))
            if (line := lines.setdefault(key, row.line)) != row.line:
                raise NoVisitError(f"It is the same stop visit as line {line}.")
            stops.append(stop)
        except NoVisitError as error:
            unused.append(UnusedRow(line=row.line, reason=str(error)))
    return stops, unused


class _Day:
    """The trips of one service day. A vehicle's stop visits are read when a row first needs them."""

    def __init__(self, connection: Connection, day: date, ids: Matched) -> None:
        self._connection, self._day = connection, day.isoformat()
        columns = *trips.c["vehicle_id", "started_s", "trip_id"], *vehicles.c["fleet", "vehicle"]
        query = select(*columns, timetables.c.zone).join(vehicles)
        query = query.join(timetables, timetables.c.digest == trips.c.timetable)
        found = connection.execute(query.where(trips.c.service_date == self._day)).all()
        self._vehicles = {trip.vehicle_id: (trip.fleet, trip.vehicle, ZoneInfo(trip.zone)) for trip in found}
        self._vehicle_names = Names(
            (text, number)
            for number, (fleet, vehicle, _) in self._vehicles.items()
            for text in (vehicle, f"{fleet}/{vehicle}", ids.of(fleet, vehicle, None))
        )
        self._trip_ids = Names((trip.trip_id, (trip.vehicle_id, trip.started_s)) for trip in found)
        self._doors: defaultdict[int, list[str]] = defaultdict(list)
        doors = select(*door_days.c["vehicle_id", "door"]).filter_by(service_date=self._day)
        for number, door in connection.execute(doors):
            self._doors[number].append(door)
        self._visits: dict[int, tuple[Names[Visit], Names[Visit]]] = {}

    def compare(self, row: CheckedRow) -> Row:
        visits = self._find(row)
        if any(visit.boardings is None for visit in visits):
            raise NoVisitError("The vehicle has no count there.")
        first, door = visits[0], ""
        cycles = [cycle for visit in visits for cycle in from_json(visit.cycles)]
        if row.door:
            known = self._doors[first.vehicle_id]
            if len(doors := Names(zip(known, known, strict=True)).find(row.door)) != 1:
                raise NoVisitError(
                    f"That day the vehicle's doors were {', '.join(sorted(known)) or 'silent'}."
                )
            door, cycles = doors[0].casefold(), [cycle for cycle in cycles if cycle["door"] == doors[0]]
            if cycles and all(cycle["quality"] == "none" for cycle in cycles):
                raise NoVisitError("The vehicle has no count for that door there.")
        fleet, vehicle, _ = self._vehicles[first.vehicle_id]
        return {
            "fleet": fleet,
            "vehicle": vehicle,
            "arrival_s": first.arrival_s,
            "position": first.position,
            "door": door,
            "true_boardings": row.boardings,
            "true_alightings": row.alightings,
            "boardings": sum(cycle["boardings"] for cycle in cycles),
            "alightings": sum(cycle["alightings"] for cycle in cycles),
        }

    def _find(self, row: CheckedRow) -> list[Visit]:
        """One visit or, at a terminus, the last of one trip and the first of the next."""
        runs = self._trip_ids.find(row.trip_id) if row.trip_id else None
        named = self._vehicle_names.find(row.vehicle) if row.vehicle else [number for number, _ in runs or ()]
        numbers = [
            number
            for number in dict.fromkeys(named)
            if not row.fleet or loose_name(row.fleet) == loose_name(self._vehicles[number][0])
        ]
        if not numbers or runs == []:
            raise NoVisitError(f"No matched trip of that vehicle or trip_id is stored for {row.day}.")
        visits = [visit for number in numbers for visit in self._at_stop(number, row)]
        if runs:
            visits = [visit for visit in visits if (visit.vehicle_id, visit.started_s) in runs]
        if visits and row.time_s is not None:
            # The clock time, also on a day when the clocks change. After midnight it may be of the next date.
            midnight = datetime.combine(row.day, time(), self._vehicles[numbers[0]][2])
            noted_s = [(midnight + timedelta(days, row.time_s)).timestamp() for days in (0, 1)]
            gaps_s = [
                min(max(v.arrival_s - at_s, at_s - v.departure_s, 0) for at_s in noted_s) for v in visits
            ]
            within_s = min(WATCH_ERROR_S, min(gaps_s) + 60)  # Times are noted to the minute.
            visits = [visit for visit, gap_s in zip(visits, gaps_s, strict=True) if gap_s <= within_s]
        if len(visits) == 2 and _is_one_halt(*visits):
            return visits if row.boardings and row.alightings else [visits[row.boardings > 0]]
        if len(visits) > 1:
            raise NoVisitError(f"It fits {len(visits)} stop visits. Add its time, trip_id or stop_sequence.")
        if not visits:
            raise NoVisitError("No stop visit fits its stop and time.")
        return visits

    def _at_stop(self, number: int, row: CheckedRow) -> list[Visit]:
        if number not in self._visits:
            rows = self._connection.execute(_VISITS, {"day": self._day, "number": number})
            visits = list(map(Visit._make, rows))
            self._visits[number] = (
                Names((text, visit) for visit in visits for text in (visit.stop_id, visit.stop_name)),
                Names((str(visit.stop_sequence), visit) for visit in visits),
            )
        by_stop, by_sequence = self._visits[number]
        if not row.stop:
            return by_sequence.find(row.sequence)
        sequence = loose_name(row.sequence)
        return [visit for visit in by_stop.find(row.stop) if sequence in ("", str(visit.stop_sequence))]


def _is_one_halt(last: Visit, first: Visit) -> bool:
    """Whether a trip ends where and when the vehicle's next one begins."""
    is_next = last.vehicle_id == first.vehicle_id and abs(first.arrival_s - last.departure_s) <= WATCH_ERROR_S
    return last.at_terminus and first.position == 1 and is_next
