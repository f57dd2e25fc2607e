"""Imported rides in the store."""

from uuid import UUID

from sqlalchemy import ColumnElement, Connection, delete, exists, select

from fleet.store import retention
from fleet.store.database import insert
from fleet.store.history import Scope
from fleet.store.ridership import queue
from fleet.store.ridership.tables import imports
from fleet.store.ridership.views import StoredImport
from fleet.store.tables import cases, events, incidents, loads, of_incident, vehicles

_RIDES = select(imports, *vehicles.c["fleet", "vehicle"]).join(vehicles)


def add(connection: Connection, ride: StoredImport) -> None:
    vehicle_id = select(vehicles.c.id).filter_by(fleet=ride.fleet, vehicle=ride.vehicle).scalar_subquery()
    row = {"vehicle_id": vehicle_id, "id": ride.import_id, "events": ride.events}
    row |= {"first_s": ride.first.timestamp(), "last_s": ride.last.timestamp()}
    connection.execute(insert(connection, imports).values(row).on_conflict_do_nothing())


def newest_first(connection: Connection, scope: Scope) -> list[StoredImport]:
    query = _RIDES.where(*scope.conditions(imports.c.first_s)).order_by(imports.c.first_s.desc())
    rows = connection.execute(query)
    return [StoredImport.of(row, import_id=row.id, first=row.first_s, last=row.last_s) for row in rows]


def forget(connection: Connection, import_id: UUID) -> str | None:
    """Return the name of its vehicle, if there was such a ride. The vehicle goes with its last one."""
    if not (ride := connection.execute(_RIDES.where(imports.c.id == import_id)).first()):
        return None
    number = ride.vehicle_id
    connection.execute(delete(imports).filter_by(id=import_id))
    if not connection.scalar(select(exists().where(imports.c.vehicle_id == number))):
        retention.forget_fleet(connection, ride.fleet, ride.vehicle)
        return f"{ride.fleet}/{ride.vehicle}"

    def is_its(at_s: ColumnElement[float]) -> ColumnElement[bool]:
        """Rides that follow each other may share a moment, which stays with the other."""
        of_another = exists().where(
            imports.c.vehicle_id == number, at_s.between(imports.c.first_s, imports.c.last_s)
        )
        return at_s.between(ride.first_s, ride.last_s) & ~of_another

    connection.execute(delete(loads).filter_by(vehicle_id=number).where(is_its(loads.c.at_ms / 1000)))
    own = is_its(events.c.at_s) | events.c.fields.contains(str(import_id))
    connection.execute(delete(events).filter_by(vehicle_id=number).where(own))
    has_events = exists().where(of_incident(events))
    connection.execute(delete(incidents).filter_by(vehicle_id=number).where(~has_events))
    is_empty = ~exists().where(incidents.c.case_id == cases.c.id)
    retention.delete_cases(connection, cases.c.vehicle_id == number, is_empty)
    queue.add(connection, {number: ride.first_s})  # Matching takes its trips and stop visits away.
    return f"{ride.fleet}/{ride.vehicle}"
