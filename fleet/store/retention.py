"""Deleting what is old, a vehicle at a time, so that storing never waits long."""

from collections.abc import Iterator

from sqlalchemy import Connection, delete, exists, select

from fleet.store.database import Database
from fleet.store.tables import calls, events, incidents, loads, set_aside, vehicles


def expire(database: Database, before_s: float) -> Iterator[None]:
    """Yields after each vehicle, where the caller may pause or stop."""
    with database.writing() as connection:
        connection.execute(delete(set_aside).where(set_aside.c.received_s < before_s))
        connection.execute(delete(calls).where(calls.c.raised_s < before_s))
        vehicle_ids = connection.execute(select(vehicles.c.id)).scalars().all()
    for vehicle_id in vehicle_ids:
        with database.writing() as connection:
            _expire_vehicle(connection, vehicle_id, before_s)
        yield


def forget_fleet(connection: Connection, fleet: str) -> None:
    members = select(vehicles.c.id).where(vehicles.c.fleet == fleet)
    for table in (loads, events, calls, incidents):
        connection.execute(delete(table).where(table.c.vehicle_id.in_(members)))
    connection.execute(delete(vehicles).where(vehicles.c.fleet == fleet))


def _expire_vehicle(connection: Connection, vehicle_id: int, before_s: float) -> None:
    # An incident's time runs from its arrival: a very late one must still be seen.
    old = {
        loads: loads.c.at_ms < round(before_s * 1000),
        events: (events.c.at_s < before_s) & (events.c.received_s < before_s),
        incidents: incidents.c.received_s < before_s,
    }
    for table, is_old in old.items():
        connection.execute(delete(table).where(table.c.vehicle_id == vehicle_id, is_old))
    unused = [~exists().where(table.c.vehicle_id == vehicle_id) for table in (*old, calls)]
    connection.execute(
        delete(vehicles).where(vehicles.c.id == vehicle_id, vehicles.c.heard_s < before_s, *unused)
    )
