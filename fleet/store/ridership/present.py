"""What matching last found of each vehicle, for as long as it holds."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, select

from fleet.ridership.visits import LAYOVER_S
from fleet.store.ridership.queue import IS_BEHIND
from fleet.store.ridership.tables import matching
from fleet.store.tables import vehicles

TRIP_HOLDS_S = 180.0  # From the last position that was matched. Matching may be a minute behind.


def columns(now_s: float) -> list[ColumnElement[Any]]:
    """For a query of `vehicles` that is outer-joined to `matching`."""
    has_door_load = vehicles.c.doors_only & (matching.c.door_load_s > now_s - LAYOVER_S)
    return [
        matching.c.agency_id,
        case((matching.c.trip_s > now_s - TRIP_HOLDS_S, matching.c.trip)).label("trip"),
        case((has_door_load, matching.c.door_load)).label("door_load"),
    ]


def on_board(connection: Connection, now_s: float) -> dict[int, int]:
    """By vehicle, for those that are under way."""
    load = func.coalesce(vehicles.c.total, matching.c.door_load, 0)
    query = select(vehicles.c.id, load).join(matching).where(matching.c.door_load_s > now_s - LAYOVER_S)
    return dict(connection.execute(query).all())


def waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(IS_BEHIND)).scalar_one()
