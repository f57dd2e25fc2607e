"""Timetables, trips, stop visits and ride checks. Earlier door cycles are queued, to become visits."""

from alembic import op
from sqlalchemy import Boolean, Double, Integer, LargeBinary, Text, Uuid

from fleet.store.columns import add_columns, key, optional, required, vehicle_id

revision = "3"
down_revision = "2"


def upgrade() -> None:
    add_columns("loads", *optional(lat=Double, lon=Double, good=Boolean, doors_open=Boolean, doors=Text))
    add_columns("loads", *optional(in_service=Boolean, trip_id=Text))
    add_columns("vehicles", *optional(seats=Integer, doors_only=Boolean))
    _create_tables()
    op.create_index("trips_of_day", "trips", ["service_date", "route_id"])
    op.create_index("trips_by_time", "trips", ["started_s"])
    op.create_index("stop_visits_by_time", "stop_visits", ["arrival_s"])
    op.create_index("stop_visits_of_vehicle", "stop_visits", ["vehicle_id", "arrival_s"])
    op.create_index(
        "stop_visits_of_day", "stop_visits", ["service_date", "vehicle_id", "started_s", "position"]
    )
    op.create_index("door_days_of_day", "door_days", ["service_date"])
    op.execute(
        "INSERT INTO matching (vehicle_id, since_s, due_s) "
        "SELECT vehicle_id, min(at_s), 0 FROM events WHERE type = 'door' GROUP BY vehicle_id"
    )


def _create_tables() -> None:
    op.create_table(
        "timetables",
        *key(digest=Text),
        *required(simulated=Boolean, adopted_s=Double, zone=Text, first_day=Text, last_day=Text),
        *required(routes=Integer, trips=Integer, stops=Integer, map=Text, content=LargeBinary),
    )
    op.create_table(
        "matching",
        vehicle_id(),
        *required(due_s=Double),
        *optional(since_s=Double, taken_s=Double, lease=Uuid, agency_id=Text, trip=Text, trip_s=Double),
        *optional(door_load=Integer, door_load_s=Double),
    )
    op.create_table(
        "agency_reports",
        vehicle_id(),
        *key(at_s=Double),
        *optional(trip_id=Text, lat=Double, lon=Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "trips",
        vehicle_id(),
        *key(started_s=Double),
        *required(ended_s=Double, core_ended_s=Double, timetable=Text, service_date=Text, trip_id=Text),
        *required(route_id=Text, route=Text, headsign=Text, block_id=Text, shape_id=Text, match=Text),
        *required(due_s=Double, due_end_s=Double, day_start_s=Double, hour=Integer, uncounted_stops=Integer),
        *optional(direction_id=Integer, first_stop_id=Text, last_stop_id=Text),
        *optional(boardings=Integer, alightings=Integer, peak_load=Integer),
    )
    op.create_table(
        "stop_visits",
        vehicle_id(),
        *key(started_s=Double, position=Integer),
        *required(service_date=Text, arrival_s=Double, departure_s=Double, stored_s=Double),
        *required(interpolated=Boolean, at_terminus=Boolean, quality=Text, reasons=Text, cycles=Text),
        *optional(stop_id=Text, stop_name=Text, stop_sequence=Integer, lat=Double, lon=Double),
        *optional(due_arrival_s=Double, due_departure_s=Double, boardings=Integer, alightings=Integer),
        *optional(balanced_boardings=Integer, balanced_alightings=Integer, cabin_count=Integer, load=Integer),
    )
    op.create_table(
        "door_days",
        vehicle_id(),
        *key(service_date=Text, door=Text),
        *required(cycles=Integer, boardings=Integer, alightings=Integer, doubtful=Integer),
        *required(longest_zeros=Integer),
    )
    op.create_table(
        "checked_stops",
        *key(fleet=Text, vehicle=Text, arrival_s=Double, position=Integer, door=Text),
        *required(check_id=Text, true_boardings=Integer, true_alightings=Integer),
        *required(boardings=Integer, alightings=Integer),
    )
