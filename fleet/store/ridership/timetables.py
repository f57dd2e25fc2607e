"""The timetables that have been in force. They are in the database so that all collectors use the same."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, delete, exists, func, select, update

from fleet.clock import moment
from fleet.store.database import insert
from fleet.store.ridership import queue
from fleet.store.ridership.tables import timetables, trips
from fleet.store.tables import loads, vehicles
from fleet.timetable.model import day_start_s

_DESCRIPTION = [column for column in timetables.c if column.name not in ("map", "content")]


def newest_first(connection: Connection, simulated: bool = False) -> Sequence[Any]:
    query = select(*_DESCRIPTION).where(timetables.c.simulated == simulated)
    return connection.execute(query.order_by(timetables.c.adopted_s.desc(), timetables.c.digest)).all()


def zone(connection: Connection) -> ZoneInfo:
    """The agency's, or UTC without a timetable."""
    query = select(timetables.c.zone).order_by(timetables.c.simulated, timetables.c.adopted_s.desc()).limit(1)
    return ZoneInfo(connection.scalar(query) or "UTC")


def today(connection: Connection, now_s: float) -> date:
    return moment(now_s).astimezone(zone(connection)).date()


def in_force(versions: Sequence[Any], day: str) -> Any | None:
    """The newest that covers the day. So one published ahead of its time waits until it begins."""
    return next((version for version in versions if version.first_day <= day <= version.last_day), None)


def adopt(connection: Connection, row: Mapping[str, Any], now_s: float) -> None:
    """It is also applied to the stored positions of its days that no trip was matched with."""
    is_first = not newest_first(connection)
    connection.execute(insert(connection, timetables).values(**row, adopted_s=now_s).on_conflict_do_nothing())
    connection.execute(update(timetables).where(timetables.c.digest == row["digest"]).values(adopted_s=now_s))
    if row["simulated"]:
        return
    begins_s = 0 if is_first else day_start_s(date.fromisoformat(row["first_day"]), ZoneInfo(row["zone"]))
    later = loads.c.vehicle_id == vehicles.c.id, loads.c.at_ms >= round(begins_s * 1000)
    first_ms = select(func.min(loads.c.at_ms)).where(*later).scalar_subquery()
    found = connection.execute(select(vehicles.c.id, first_ms))
    since_s = {number: at_ms / 1000 for number, at_ms in found if at_ms is not None}
    # The first one also brings the time zone, which changes the service day of visits off any trip.
    (queue.add if is_first else queue.review)(connection, since_s)


def forget_simulated(connection: Connection) -> None:
    connection.execute(delete(timetables).where(timetables.c.simulated))


def expire(connection: Connection, now_s: float, before_s: float) -> None:
    """One goes when it has long been replaced, is not in force, and no stored trip was matched with it."""
    versions, day = newest_first(connection), moment(now_s).date().isoformat()
    for newer, older in pairwise(versions):
        if newer.adopted_s < before_s and older is not in_force(versions, day):
            is_used = exists().where(trips.c.timetable == older.digest)
            connection.execute(delete(timetables).where(timetables.c.digest == older.digest, ~is_used))
