"""Ride checks in the store. Each sheet keeps its own rows, so deleting one never changes another."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from fleet.store.audit import Act
from fleet.store.history import Scope
from fleet.store.ridership.changes import Row
from fleet.store.ridership.tables import checked_stops, ride_checks
from fleet.store.ridership.views import StoredCheck
from fleet.store.views import SIMULATED


def save(connection: Connection, act: Act, check_id: str, name: str | None, stops: Sequence[Row]) -> None:
    forget(connection, check_id)
    if stops:
        sheet = {"id": check_id, "name": name, "added_s": act.at_s, "added_by": act.actor}
        latest = select(func.coalesce(func.max(ride_checks.c.number), 0)).scalar_subquery()
        connection.execute(insert(ride_checks).values(**sheet, number=latest + 1))
        connection.execute(insert(checked_stops).values(check_id=check_id), list(stops))


def forget(connection: Connection, check_id: str) -> bool:
    connection.execute(delete(checked_stops).filter_by(check_id=check_id))
    return connection.execute(delete(ride_checks).filter_by(id=check_id)).rowcount > 0


def stops(connection: Connection, scope: Scope) -> Sequence[Any]:
    """A stop that is in several sheets counts once, as the newest has it. So a corrected sheet replaces."""
    query = _within(scope, checked_stops).order_by(ride_checks.c.number)
    newest = {
        (stop["fleet"], stop["vehicle"], stop["arrival_s"], stop["position"], stop["door"]): stop
        for stop in connection.execute(query).mappings()
    }
    return [stop for stop in newest.values() if stop["fleet"] != SIMULATED] or list(newest.values())


def sheets(connection: Connection, scope: Scope) -> list[StoredCheck]:
    """Newest first."""
    arrival_s = checked_stops.c.arrival_s
    span = func.min(arrival_s).label("first"), func.max(arrival_s).label("last")
    query = _within(scope, ride_checks, func.count().label("stops"), *span).group_by(*ride_checks.c)
    rows = connection.execute(query.order_by(ride_checks.c.number.desc()))
    return [StoredCheck.of(row, check_id=row.id, added=row.added_s) for row in rows]


def _within(scope: Scope, *columns: Any) -> Any:
    names = {checked_stops.c.fleet: scope.fleet, checked_stops.c.vehicle: scope.vehicle}
    return (
        select(*columns)
        .select_from(checked_stops.join(ride_checks, ride_checks.c.id == checked_stops.c.check_id))
        .where(*(column == value for column, value in names.items() if value is not None))
        .where(*Scope(since_s=scope.since_s, until_s=scope.until_s).conditions(checked_stops.c.arrival_s))
    )
