"""Queries of vehicles as they are now."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, Select, case, exists, false, func, select, true

from fleet.clock import moment
from fleet.ridership.visits import LAYOVER_S
from fleet.store import history, views
from fleet.store.paging import Page, Span, fetch
from fleet.store.ridership.tables import matching
from fleet.store.tables import calls, depot, incidents, set_aside, vehicles
from fleet.vehicles.dating import STALE_AFTER_S
from fleet.vehicles.state import Vehicle

GAPS_SHOWN = 100
TRIP_HOLDS_S = 180.0  # From the last position that was matched. Matching may be a minute behind.

Only = Literal["silent", "troubled"]

IS_IMPORTED = vehicles.c.fleet.endswith(views.IMPORTED)
# A vehicle that doesn't say whether it is in service counts as in service until it stops cleanly.
IN_SERVICE = (
    func.coalesce(vehicles.c.in_service, vehicles.c.goodbye.is_distinct_from("stopped")) & ~IS_IMPORTED
)
TROUBLED = (vehicles.c.troubled | (vehicles.c.missing > 0)) & ~IS_IMPORTED


def sort_key(name: str) -> str:
    """Puts bus-2 before bus-10: each number is led by its length. It is stored with each vehicle."""
    return re.sub(r"0*([0-9]+)", lambda number: f"{len(number[1]):03}{number[1]}", name.casefold())


def list_vehicles(
    connection: Connection, span: Span, now_s: float, search: str = "", only: Only | None = None
) -> Page[views.Vehicle]:
    query = _select(now_s).where(
        {None: true(), "silent": _silent(now_s), "troubled": TROUBLED}[only],
        *history.has_words(history.FULL_NAME, search),
    )

    def build(row: Any) -> views.Vehicle:
        return views.Vehicle.of(row, **_describe(row, Vehicle.load(row.state), now_s))

    return fetch(connection, query, list(vehicles.c["fleet", "sort_key", "vehicle"]), span, build)


def find_vehicle(connection: Connection, now_s: float, fleet: str, name: str) -> views.VehicleDetail | None:
    query = _select(now_s).where(vehicles.c.fleet == fleet, vehicles.c.vehicle == name)
    if (row := connection.execute(query).first()) is None:
        return None
    vehicle = Vehicle.load(row.state)
    streams = [
        views.Stream(
            stream_id=stream_id,
            first_seq=stream.received.first,
            last_seq=stream.received.last,
            last_time=moment(stream.last_at_s),
            missing_events=stream.received.missing,
            gaps=stream.received.gaps[-GAPS_SHOWN:],
        )
        for stream_id, stream in vehicle.streams.items()
    ]
    return views.VehicleDetail.of(
        row,
        **_describe(row, vehicle, now_s),
        health=vehicle.health.fields if vehicle.health else None,
        streams=sorted(streams, key=lambda stream: (stream.last_time, stream.stream_id), reverse=True),
    )


def positions(connection: Connection, now_s: float) -> Sequence[Any]:
    """The few columns that a feed needs, for every vehicle that is not imported."""
    columns = vehicles.c["fleet", "vehicle", "counted_s", "total", "seats", "places", "status", "lat", "lon"]
    query = _now(now_s, *columns, *vehicles.c["least", "most", "heard_s"])
    return connection.execute(query.where(~IS_IMPORTED).order_by(vehicles.c.id)).all()


def summarise(connection: Connection, now_s: float) -> views.Summary:
    def count(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
        return func.count().filter(*conditions)

    counting = _fresh(now_s) & vehicles.c.total.is_not(None)
    is_open = history.is_open(now_s)
    case_count = func.count(incidents.c.case_id.distinct())
    is_paused = exists().where(depot.c.calls_paused_until_s > now_s)
    failing = calls.c.due_s.is_not(None) & ((calls.c.attempts > 1) | is_paused)
    figures = {
        "vehicles": func.count(vehicles.c.id),
        "simulated": count(vehicles.c.fleet == views.SIMULATED),
        "online": count(_state(now_s) == "online"),
        "silent": count(_silent(now_s)),
        "troubled": count(TROUBLED),
        "counting": count(counting),
        "sitting": func.sum(vehicles.c.sitting).filter(counting),
        "standing": func.sum(vehicles.c.standing).filter(counting),
        "missing_events": func.coalesce(func.sum(vehicles.c.missing), 0),
        "open_incidents": select(func.count()).where(is_open).scalar_subquery(),
        "open_cases": select(case_count).where(is_open).scalar_subquery(),
        "waiting_alerts": select(case_count).where(is_open, history.WAITING).scalar_subquery(),
        "failing_calls": select(func.count()).where(failing).scalar_subquery(),
        "set_aside": select(func.count(set_aside.c.digest)).scalar_subquery(),
    }
    row = connection.execute(select(*figures.values())).one()
    return views.Summary.model_validate(dict(zip(figures, row, strict=True)))


def _state(now_s: float) -> ColumnElement[str]:
    by_silence = case((vehicles.c.heard_s > now_s - STALE_AFTER_S, "online"), else_="silent")
    return func.coalesce(vehicles.c.goodbye, by_silence)


def _silent(now_s: float) -> ColumnElement[bool]:
    return (_state(now_s) != "online") & IN_SERVICE


def _fresh(now_s: float) -> ColumnElement[bool]:
    recent = func.coalesce(vehicles.c.counted_s > now_s - STALE_AFTER_S, false())
    return (_state(now_s) == "online") & recent


def _select(now_s: float) -> Select[Any]:
    return _now(now_s, *vehicles.c["fleet", "vehicle", "state"], _state(now_s).label("link"))


def _now(now_s: float, *columns: ColumnElement[Any]) -> Select[Any]:
    """With what matching last found of each vehicle, for as long as that holds."""
    has_door_load = vehicles.c.doors_only & (matching.c.door_load_s > now_s - LAYOVER_S)
    trip = case((matching.c.trip_s > now_s - TRIP_HOLDS_S, matching.c.trip)).label("trip")
    door_load = case((has_door_load, matching.c.door_load)).label("door_load")
    query = select(*columns, _fresh(now_s).label("fresh"), matching.c.agency_id, trip, door_load)
    return query.select_from(vehicles.outerjoin(matching))


def _describe(row: Any, vehicle: Vehicle, now_s: float) -> dict[str, Any]:
    occupancy = vehicle.occupancy
    return {
        "state": row.link,
        "occupancy": occupancy.fields if occupancy else None,
        "age_s": round(max(0.0, now_s - occupancy.at_s), 1) if occupancy else None,
        "stale": not row.fresh,
        "problems": vehicle.problems,
        "missing_events": vehicle.missing,
        "trip": from_json(row.trip) if row.fresh and row.trip else None,
        "door_load": row.door_load if row.fresh else None,
    }
