"""Deleting what is old, a vehicle at a time, so that storing never waits long."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, select

from fleet.alerts.cases import LONGEST_S
from fleet.clock import DAY_S
from fleet.store.casebook import SPEED_MARGIN_S
from fleet.store.database import Database
from fleet.store.ridership import retention as ridership
from fleet.store.ridership import timetables
from fleet.store.roster import IS_IMPORTED
from fleet.store.tables import (
    audit,
    calls,
    cases,
    events,
    incidents,
    loads,
    media,
    media_parts,
    media_requests,
    notes,
    runs,
    set_aside,
    sign_ins,
    token_sign_ins,
    vehicles,
)

AUDIT_KEPT_S = 365 * DAY_S  # At least. Who saw a picture is asked long after the picture is gone.
OF_A_VEHICLE = (*ridership.OF_A_VEHICLE, loads, events, calls, incidents, media, media_requests, cases, runs)
"""Every table with a `vehicle_id`. A vehicle stays for as long as one of them names it."""


def expire(database: Database, now_s: float, keep_s: float) -> Iterator[None]:
    """Yields after each vehicle, where the caller may pause or stop."""
    before_s = now_s - keep_s
    with database.writing() as connection:
        connection.execute(delete(set_aside).where(set_aside.c.received_s < before_s))
        connection.execute(delete(calls).where(calls.c.raised_s < before_s))
        for table in (sign_ins, token_sign_ins):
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
            ridership.expire_vehicle(connection, vehicle_id, before_s)
            _expire_history(connection, vehicle_id, before_s)
        yield


def forget_fleet(connection: Connection, fleet: str, vehicle: str | None = None) -> None:
    """All of its vehicles, or only the one that is named."""
    names = {"fleet": fleet} | ({} if vehicle is None else {"vehicle": vehicle})
    members = select(vehicles.c.id).filter_by(**names)
    for table, parent, key in ((notes, cases, notes.c.case_id), (media_parts, media, media_parts.c.media_id)):
        connection.execute(
            delete(table).where(key.in_(select(parent.c.id).where(parent.c.vehicle_id.in_(members))))
        )
    for table in OF_A_VEHICLE:
        connection.execute(delete(table).where(table.c.vehicle_id.in_(members)))
    connection.execute(delete(vehicles).filter_by(**names))


def _expire_cases(connection: Connection, vehicle_id: int, before_s: float) -> None:
    """A case goes whole. Its time runs from its last arrival: a very late incident must still be seen."""
    is_recent = exists().where(incidents.c.case_id == cases.c.id, incidents.c.received_s >= before_s)
    old = select(cases.c.id).where(cases.c.vehicle_id == vehicle_id, cases.c.at_s < before_s, ~cases.c.held)
    # Locked, so that a hold placed at this moment either keeps all of the case or finds it gone.
    if case_ids := connection.scalars(old.where(~is_recent).with_for_update(of=cases)).all():
        for key in (incidents.c.case_id, notes.c.case_id, cases.c.id):
            connection.execute(delete(key.table).where(key.in_(case_ids)))


def _expire_history(connection: Connection, vehicle_id: int, before_s: float) -> None:
    """Whatever belongs to a case that is still there stays with it."""

    def has_no_case(table: Table) -> ColumnElement[bool]:
        return ~exists().where(
            incidents.c.incident_id == table.c.incident_id, incidents.c.vehicle_id == vehicle_id
        )

    near_a_case = exists().where(
        cases.c.vehicle_id == vehicle_id,
        cases.c.at_s.between(
            loads.c.at_ms / 1000 - LONGEST_S - SPEED_MARGIN_S, loads.c.at_ms / 1000 + SPEED_MARGIN_S
        ),
    )
    dates_a_load = exists().where(loads.c.vehicle_id == vehicle_id, loads.c.run_id == runs.c.id)
    old = {
        loads: (loads.c.at_ms < round(before_s * 1000)) & ~near_a_case,
        events: (events.c.at_s < before_s) & (events.c.received_s < before_s) & has_no_case(events),
        media: (media.c.offered_s < before_s) & has_no_case(media),
        media_requests: has_no_case(media_requests),
        runs: (runs.c.started_s < before_s) & ~dates_a_load,
    }
    old_media = select(media.c.id).where(media.c.vehicle_id == vehicle_id, old[media])
    connection.execute(delete(media_parts).where(media_parts.c.media_id.in_(old_media)))
    for table, is_old in old.items():
        connection.execute(delete(table).where(table.c.vehicle_id == vehicle_id, is_old))
    unused = [~exists().where(table.c.vehicle_id == vehicle_id) for table in OF_A_VEHICLE]
    connection.execute(
        delete(vehicles).where(vehicles.c.id == vehicle_id, vehicles.c.heard_s < before_s, *unused)
    )
