"""Deleting what is old, a vehicle at a time, so that storing never waits long."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, select

from fleet.alerts.cases import LONGEST_S
from fleet.clock import DAY_S
from fleet.store import tables
from fleet.store.case_queries import SPEED_MARGIN_S
from fleet.store.database import Database
from fleet.store.fleet_state import IS_IMPORTED
from fleet.store.ridership import timetables
from fleet.store.ridership.tables import agency_reports, door_days, imports, matching, stop_visits, trips
from fleet.store.tables import (
    audit,
    cases,
    events,
    incidents,
    loads,
    media,
    media_parts,
    notes,
    runs,
    vehicles,
)

AUDIT_KEPT_S = 365 * DAY_S  # At least. The record of who saw a picture must outlast the picture.
_WITH_VEHICLE = [table for table in tables.metadata.sorted_tables if "vehicle_id" in table.c]
OF_A_VEHICLE = sorted(_WITH_VEHICLE, key=lambda table: table is not matching)
"""A vehicle stays for as long as one of these names it. `matching` comes first, since its row is the lock."""


def expire(database: Database, now_s: float, keep_s: float) -> Iterator[None]:
    """Yields after each vehicle, where the caller may pause or stop."""
    before_s = now_s - keep_s
    with database.writing() as connection:
        connection.execute(delete(tables.set_aside).where(tables.set_aside.c.received_s < before_s))
        connection.execute(delete(tables.calls).where(tables.calls.c.raised_s < before_s))
        for table in (tables.sign_ins, tables.token_sign_ins):
            connection.execute(delete(table).where(table.c.expires_s < now_s))
        is_old = audit.c.at_s < min(before_s, now_s - AUDIT_KEPT_S)
        connection.execute(delete(audit).where(is_old, ~exists().where(cases.c.id == audit.c.case_id)))
        timetables.expire(connection, now_s, before_s)
        # An old recording is kept from its import on.
        is_kept = IS_IMPORTED & (vehicles.c.arrived_s >= before_s)
        vehicle_ids = connection.execute(select(vehicles.c.id).where(~is_kept)).scalars().all()
    for vehicle_id in vehicle_ids:
        with database.writing() as connection:
            _expire_cases(connection, vehicle_id, before_s)
            _expire_visits(connection, vehicle_id, before_s)
            _expire_history(connection, vehicle_id, before_s)
        yield


def forget_fleet(connection: Connection, fleet: str, vehicle: str | None = None) -> None:
    """All of its vehicles, or only the one that is named."""
    names = {"fleet": fleet} | ({} if vehicle is None else {"vehicle": vehicle})
    members = select(vehicles.c.id).filter_by(**names)
    for key, parent in ((notes.c.case_id, cases), (media_parts.c.media_id, media)):
        theirs = select(parent.c.id).where(parent.c.vehicle_id.in_(members))
        connection.execute(delete(key.table).where(key.in_(theirs)))
    for table in OF_A_VEHICLE:
        connection.execute(delete(table).where(table.c.vehicle_id.in_(members)))
    connection.execute(delete(vehicles).filter_by(**names))


def delete_cases(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    """They are locked, so that a hold placed at this moment either keeps a whole case or finds it gone."""
    if case_ids := connection.scalars(select(cases.c.id).where(*conditions).with_for_update(of=cases)).all():
        for key in (incidents.c.case_id, notes.c.case_id, cases.c.id):
            connection.execute(delete(key.table).where(key.in_(case_ids)))


def _expire_cases(connection: Connection, vehicle_id: int, before_s: float) -> None:
    """A case's age runs from its last arrival, so that a very late incident is still seen."""
    is_recent = exists().where(incidents.c.case_id == cases.c.id, incidents.c.received_s >= before_s)
    is_old = (cases.c.at_s < before_s) & ~is_recent
    delete_cases(connection, cases.c.vehicle_id == vehicle_id, is_old, ~cases.c.held)


def _expire_visits(connection: Connection, vehicle_id: int, before_s: float) -> None:
    """A whole service day at a time. Its age runs from when it was last stored, as that of events does."""
    day = stop_visits.c.service_date
    query = select(day).filter_by(vehicle_id=vehicle_id).where(stop_visits.c.arrival_s < before_s + 2 * DAY_S)
    is_old = (func.max(column) < before_s for column in stop_visits.c["stored_s", "departure_s"])
    if days := connection.scalars(query.group_by(day).having(*is_old)).all():
        for table in (stop_visits, trips, door_days):
            own = delete(table).filter_by(vehicle_id=vehicle_id)
            connection.execute(own.where(table.c.service_date.in_(days)))


def _expire_history(connection: Connection, vehicle_id: int, before_s: float) -> None:
    """Whatever belongs to a case that is still there stays with it."""

    def has_no_case(table: Table) -> ColumnElement[bool]:
        return ~exists().where(tables.of_incident(table))

    at_s = loads.c.at_ms / 1000
    is_near = cases.c.at_s.between(at_s - LONGEST_S - SPEED_MARGIN_S, at_s + SPEED_MARGIN_S)
    near_a_case = exists().where(cases.c.vehicle_id == vehicle_id, is_near)
    dates_a_load = exists().where(loads.c.vehicle_id == vehicle_id, loads.c.run_id == runs.c.id)
    old = {
        agency_reports: agency_reports.c.at_s < before_s,
        imports: imports.c.last_s < before_s,
        matching: exists().where(vehicles.c.id == vehicle_id, vehicles.c.arrived_s < before_s),
        loads: (loads.c.at_ms < round(before_s * 1000)) & ~near_a_case,
        events: (events.c.at_s < before_s) & (events.c.received_s < before_s) & has_no_case(events),
        media: (media.c.offered_s < before_s) & has_no_case(media),
        tables.media_requests: has_no_case(tables.media_requests),
        runs: (runs.c.started_s < before_s) & ~dates_a_load,
    }
    old_media = select(media.c.id).where(media.c.vehicle_id == vehicle_id, old[media])
    connection.execute(delete(media_parts).where(media_parts.c.media_id.in_(old_media)))
    for table, is_old in old.items():
        connection.execute(delete(table).where(table.c.vehicle_id == vehicle_id, is_old))
    unused = [~exists().where(table.c.vehicle_id == vehicle_id) for table in OF_A_VEHICLE]
    connection.execute(
        delete(vehicles).filter_by(id=vehicle_id).where(vehicles.c.heard_s < before_s, *unused)
    )
