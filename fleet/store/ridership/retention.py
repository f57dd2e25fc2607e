"""Deleting old stop visits, a whole service day at a time."""

from sqlalchemy import Connection, delete, exists, func, select

from fleet.clock import DAY_S
from fleet.store.ridership.tables import agency_reports, door_days, imports, matching, stop_visits, trips
from fleet.store.tables import vehicles

OF_A_VEHICLE = (
    matching,
    stop_visits,
    trips,
    door_days,
    agency_reports,
    imports,
)  # The queue first, whose row is the lock.


def expire_vehicle(connection: Connection, vehicle_id: int, before_s: float) -> None:
    """As for events, the time runs from when they were stored: a late backlog is kept as long as the rest."""
    newest_s = func.max(stop_visits.c.stored_s), func.max(stop_visits.c.departure_s)
    query = (
        select(stop_visits.c.service_date)
        .filter_by(vehicle_id=vehicle_id)
        .group_by(stop_visits.c.service_date)
    )
    query = query.where(stop_visits.c.arrival_s < before_s + 2 * DAY_S)
    if days := connection.scalars(query.having(*(time_s < before_s for time_s in newest_s))).all():
        for table in (stop_visits, trips, door_days):
            connection.execute(
                delete(table).where(table.c.vehicle_id == vehicle_id, table.c.service_date.in_(days))
            )
    connection.execute(
        delete(agency_reports).filter_by(vehicle_id=vehicle_id).where(agency_reports.c.at_s < before_s)
    )
    connection.execute(delete(imports).filter_by(vehicle_id=vehicle_id).where(imports.c.last_s < before_s))
    is_retired = exists().where(vehicles.c.id == vehicle_id, vehicles.c.arrived_s < before_s)
    connection.execute(delete(matching).filter_by(vehicle_id=vehicle_id).where(is_retired))
