"""The alerts that the depot raises itself: a vehicle in service that is silent, or blind."""

from collections.abc import Iterator
from uuid import UUID, uuid5

from sqlalchemy import ColumnElement, Connection, exists, select, update

from fleet.alerts.incidents import BLIND, SILENT, blindness, silence
from fleet.store import alerts
from fleet.store.fleet_state import IN_SERVICE
from fleet.store.tables import incidents, vehicles
from fleet.vehicles.dating import STALE_AFTER_S
from fleet.vehicles.state import REPORTING_S, Vehicle

OLDEST_SILENCE_S = 3_600  # Older ones raise no alert: a first start learns of every parked bus at once.
AT_ONCE = 50  # When a whole network fails, raising alerts must not hold up storing.
NAMESPACE = UUID("0b9d6f0e-52c7-4a55-9d0b-6a1f0c3e8f21")


def raise_silences(connection: Connection, now_s: float, webhook: bool) -> int:
    """By arrival: a vehicle whose old events still come in may have newer ones behind them."""
    quiet = vehicles.c.arrived_s.between(now_s - OLDEST_SILENCE_S, now_s - STALE_AFTER_S)
    raised = (incidents.c.kind == SILENT) & (incidents.c.at_s == vehicles.c.heard_s)
    found = list(_not_yet_raised(connection, quiet, raised))
    for vehicle_id, name, vehicle in found:
        # Every collector that notices this silence gives it the same id.
        incident_id = uuid5(NAMESPACE, f"{name}/{vehicle.heard_s}")
        alerts.record(connection, vehicle_id, incident_id, silence(vehicle, now_s), webhook)
    return len(found)


def raise_blindness(connection: Connection, now_s: float, webhook: bool) -> int:
    reporting = (vehicles.c.arrived_s > now_s - REPORTING_S) & vehicles.c.goodbye.is_(None)
    # Each difference is taken on one clock, so it does not matter how far the vehicle's is behind.
    lasted_s = (vehicles.c.heard_s - vehicles.c.blind_s) + (now_s - vehicles.c.arrived_s)
    raised = (incidents.c.kind == BLIND) & (
        incidents.c.ended_s.is_(None) | (incidents.c.at_s == vehicles.c.blind_s)
    )
    found = list(_not_yet_raised(connection, reporting & (lasted_s >= STALE_AFTER_S), raised))
    for vehicle_id, name, vehicle in found:
        incident_id = uuid5(NAMESPACE, f"{name}/{BLIND}/{vehicle.blind_s}")
        alerts.record(connection, vehicle_id, incident_id, blindness(vehicle, now_s), webhook)
    return len(found)


def end_those_over(connection: Connection) -> None:
    heard_s, blind_s = (
        select(column).where(vehicles.c.id == incidents.c.vehicle_id).scalar_subquery()
        for column in vehicles.c["heard_s", "blind_s"]
    )
    is_back = (incidents.c.kind == SILENT) & (heard_s > incidents.c.at_s)
    sees = (incidents.c.kind == BLIND) & blind_s.is_(None)
    connection.execute(
        update(incidents).where(incidents.c.ended_s.is_(None), is_back | sees).values(ended_s=heard_s)
    )


def _not_yet_raised(
    connection: Connection, is_due: ColumnElement[bool], is_its_alert: ColumnElement[bool]
) -> Iterator[tuple[int, str, Vehicle]]:
    raised = exists().where(incidents.c.vehicle_id == vehicles.c.id, is_its_alert)
    query = select(vehicles).where(is_due, IN_SERVICE, ~raised)
    for row in connection.execute(query.order_by(vehicles.c.id).limit(AT_ONCE)):
        vehicle = Vehicle.load(row.state)
        vehicle.heard_s, vehicle.blind_s = row.heard_s, row.blind_s  # Also if the state was unreadable.
        yield row.id, f"{row.fleet}/{row.vehicle}", vehicle
