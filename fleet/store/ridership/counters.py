"""Ranking vehicles and their doors by the signs of a counter that needs a visit."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Connection, Label, Table, exists, func, select

from fleet.clock import DAY_S
from fleet.ridership.visits import LAYOVER_S
from fleet.store.fleet_state import IS_IMPORTED
from fleet.store.history import Scope
from fleet.store.ridership import timetables
from fleet.store.ridership.inputs import door_name
from fleet.store.ridership.queries import Selection
from fleet.store.ridership.tables import door_days, matching, trips
from fleet.store.ridership.views import CounterHealth, DoorHealth
from fleet.store.tables import loads, vehicles
from fleet.vehicles.state import Vehicle

# Each measure's concern is 1 at its limit.
IMBALANCE_LIMIT = 0.05  # Of boardings and alightings together: a tenth of one or the other is missing.
ZEROS_LIMIT = 20  # A door opens for nobody now and then, but not for most of a trip.
DOUBTFUL_LIMIT = 0.2
# Shares are taken of at least so many, so that a vehicle with few counts does not rank first.
FEWEST_CYCLES, FEWEST_PEOPLE = 20, 200
SILENT_TRIPS = 2  # On days after a door's last cycle. One trip may only just have begun.
SILENT_CONCERN = 100.0  # Above that of any door that counts.

_NO_CYCLES = {"cycles": 0, "boardings": None, "alightings": None, "doubtful": 0, "longest_zeros": 0}


def rank(connection: Connection, selection: Selection, now_s: float, most: int) -> list[CounterHealth]:
    """The worst first."""
    is_over = selection.last_day is not None and selection.last_day < timetables.today(connection, now_s)
    on_board = {} if is_over else _on_board(connection, now_s)
    scope = Scope(selection.scope.fleet, selection.scope.vehicle).conditions(door_days.c.service_date)

    def by_vehicle(table: Table, *columns: Any, group: Sequence[Any]) -> defaultdict[int, list[Any]]:
        query = select(table.c.vehicle_id, *group, *columns).join(vehicles)
        query = query.where(*scope, *selection.days(table))
        rows: defaultdict[int, list[Any]] = defaultdict(list)
        for row in connection.execute(query.group_by(table.c.vehicle_id, *group).order_by(*group)):
            rows[row.vehicle_id].append(row)
        return rows

    summed = door_days.c["cycles", "boardings", "alightings", "doubtful"]
    sums = [func.sum(column).label(column.name) for column in summed]
    zeros = func.max(door_days.c.longest_zeros).label("longest_zeros")
    last_day = func.max(door_days.c.service_date).label("last_day")
    days = by_vehicle(door_days, *sums, group=[door_days.c.service_date])
    doors = by_vehicle(door_days, *sums, zeros, last_day, group=[door_days.c.door])
    runs = by_vehicle(trips, func.count().label("trips"), group=[trips.c.service_date])
    fitted = fitted_doors(connection, *scope)
    is_expected = _is_expected(selection, timetables.zone(connection))
    found = []
    query = select(*vehicles.c["id", "fleet", "vehicle"], is_expected).where(*scope)
    for vehicle in connection.execute(query):
        number = vehicle.id
        if days[number] or (fitted[number] and (vehicle.is_expected or runs[number])):
            silences = dict.fromkeys(fitted[number] - {door.door for door in doors[number]}, "in this period")
            for door in doors[number]:
                cycles_since = sum(day.cycles for day in days[number] if day.service_date > door.last_day)
                trips_since = sum(day.trips for day in runs[number] if day.service_date > door.last_day)
                has_run_on = cycles_since >= ZEROS_LIMIT or trips_since >= SILENT_TRIPS
                if door.door in fitted[number] and has_run_on:
                    silences[door.door] = f"since {door.last_day}"
            found.append(_health(vehicle, days[number], doors[number], silences, on_board.get(number, 0)))
    return sorted(found, key=lambda health: (-health.concern, health.fleet, health.vehicle))[:most]


def fitted_doors(connection: Connection, *conditions: ColumnElement[bool]) -> defaultdict[int, set[str]]:
    """By vehicle, the doors that its latest count names or, if it names none, those that have counted."""
    doors: defaultdict[int, set[str]] = defaultdict(set)
    query = select(*door_days.c["vehicle_id", "door"]).join(vehicles).where(*conditions)
    for number, door in connection.execute(query.distinct()):
        doors[number].add(door)
    for number, state in connection.execute(select(*vehicles.c["id", "state"]).where(*conditions)):
        report = Vehicle.load(state).occupancy
        if report and (named := report.fields.get("doors")):
            doors[number] = set(map(door_name, named))
    return doors


def _on_board(connection: Connection, now_s: float) -> dict[int, int]:
    """By vehicle, for those that are under way."""
    load = func.coalesce(vehicles.c.total, matching.c.door_load, 0)
    query = select(vehicles.c.id, load).join(matching).where(matching.c.door_load_s > now_s - LAYOVER_S)
    return dict(connection.execute(query).all())


def _is_expected(selection: Selection, zone: ZoneInfo) -> Label[bool]:
    """Whether a vehicle was in service in the period, or when it last reported before it."""

    def midnight_ms(day: date, days_later: int) -> int:
        return round((datetime.combine(day, time(), zone).timestamp() + days_later * DAY_S) * 1000)

    own = [loads.c.vehicle_id == vehicles.c.id]
    own += [loads.c.at_ms < midnight_ms(selection.last_day, 1)] if selection.last_day else []
    since = [loads.c.at_ms >= midnight_ms(selection.first_day, 0)] if selection.first_day else []
    in_service = loads.c.in_service.is_not(False)
    at_last = select(in_service).where(*own).order_by(loads.c.at_ms.desc()).limit(1).scalar_subquery()
    return ((at_last & ~IS_IMPORTED) | exists().where(*own, *since, in_service)).label("is_expected")


def _health(
    vehicle: Any, days: Sequence[Any], door_rows: Sequence[Any], silences: dict[str, str], on_board: int
) -> CounterHealth:
    """A door's own boardings and alightings need not balance, so imbalance is the vehicle's."""
    boardings, alightings = sum(day.boardings for day in days), sum(day.alightings for day in days)
    surpluses = [day.boardings - day.alightings for day in days] or [0]
    surpluses[-1] -= min(on_board, max(surpluses[-1], 0))
    difference = sum(map(abs, surpluses))
    concern = difference / max(boardings + alightings, FEWEST_PEOPLE) / IMBALANCE_LIMIT
    rows = {door: _NO_CYCLES | {"door": door} for door in silences}
    rows |= {row.door: row._asdict() for row in door_rows}
    doors = [_door(row, door in silences) for door, row in rows.items()]
    doors.sort(key=lambda door: (-door.concern, door.door))
    warnings = [f"The {door} door has sent no count {when}" for door, when in sorted(silences.items())]
    warnings += [f"{boardings:,} boarded and {alightings:,} alighted"] if concern >= 1 else []
    for door in doors:
        if door.longest_zeros >= ZEROS_LIMIT:
            warnings.append(f"The {door.door} door counted nobody {door.longest_zeros:,} times in a row")
        if _doubt(door.doubtful_cycles, door.cycles) >= 1:
            warnings.append(
                f"The {door.door} door was in doubt in {door.doubtful_cycles:,} of {door.cycles:,} cycles"
            )
    return CounterHealth.of(
        vehicle,
        days=len(days),
        boardings=boardings if days else None,
        alightings=alightings if days else None,
        imbalance=round(difference / (boardings + alightings), 4) if boardings + alightings else None,
        concern=round(max([concern, *(door.concern for door in doors)]), 2),
        warnings=warnings,
        doors=doors,
    )


def _door(row: dict[str, Any], silent: bool) -> DoorHealth:
    concern = max(row["longest_zeros"] / ZEROS_LIMIT, _doubt(row["doubtful"], row["cycles"]))
    concern = SILENT_CONCERN if silent else round(min(concern, SILENT_CONCERN - 1), 2)
    return DoorHealth(**row, silent=silent, doubtful_cycles=row["doubtful"], concern=concern)


def _doubt(doubtful: int, cycles: int) -> float:
    return doubtful / max(cycles, FEWEST_CYCLES) / DOUBTFUL_LIMIT
