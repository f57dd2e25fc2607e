"""The ridership tables as they are now. Names are copied into the rows, so history outlives its timetable."""

from typing import Any

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, Table, Text, Uuid

from fleet.store.tables import metadata


def _vehicle() -> Column[Any]:
    return Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True, autoincrement=False)


# `content` is a `Timetable`, and `map` its routes as GeoJSON. Dates here are ISO 8601 text.
timetables = Table(
    "timetables",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("simulated", Boolean, nullable=False),
    Column("adopted_s", Double, nullable=False),
    Column("zone", Text, nullable=False),
    Column("first_day", Text, nullable=False),
    Column("last_day", Text, nullable=False),
    Column("routes", Integer, nullable=False),
    Column("trips", Integer, nullable=False),
    Column("stops", Integer, nullable=False),
    Column("map", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("set_aside", Text),  # A JSON list of sentences.
)

# The queue of vehicles to match, and where each was last found to be. `since_s` is the earliest news that
# nobody has taken. A collector that takes it moves it to `taken_s`, and has until `due_s` under its `lease`.
matching = Table(
    "matching",
    metadata,
    _vehicle(),
    Column("since_s", Double),
    Column("taken_s", Double),
    Column("due_s", Double, nullable=False),
    Column("lease", Uuid),
    Column("agency_id", Text),
    Column("trip", Text),  # A `fleet.ridership.current.CurrentTrip`.
    Column("trip_s", Double),
    Column("door_load", Integer),
    Column("door_load_s", Double),
    Column("review_s", Double),  # How far the search for trips that only a newer timetable matches has got.
)

# What the agency's own GTFS-Realtime feed said of a vehicle.
agency_reports = Table(
    "agency_reports",
    metadata,
    _vehicle(),
    Column("at_s", Double, primary_key=True),
    Column("trip_id", Text),
    Column("lat", Double),
    Column("lon", Double),
    sqlite_with_rowid=False,
)

trips = Table(
    "trips",
    metadata,
    _vehicle(),
    Column("started_s", Double, primary_key=True),
    Column("ended_s", Double, nullable=False),
    Column("core_ended_s", Double, nullable=False),
    Column("timetable", Text, nullable=False),
    Column("service_date", Text, nullable=False),
    Column("trip_id", Text, nullable=False),
    Column("route_id", Text, nullable=False),
    Column("route", Text, nullable=False),
    Column("headsign", Text, nullable=False),
    Column("direction_id", Integer),
    Column("block_id", Text, nullable=False),
    Column("shape_id", Text, nullable=False),
    Column("due_s", Double, nullable=False),
    Column("due_end_s", Double, nullable=False),
    Column("day_start_s", Double, nullable=False),
    Column("hour", Integer, nullable=False),
    Column("match", Text, nullable=False),
    Column("first_stop_id", Text),  # Null unless it was seen there, and so for the last.
    Column("last_stop_id", Text),
    Column("boardings", Integer),
    Column("alightings", Integer),
    Column("uncounted_stops", Integer, nullable=False),
    Column("peak_load", Integer),
    Index("trips_of_day", "service_date", "route_id"),
    Index("trips_by_time", "started_s"),
)

# A visit belongs to the trip with its `started_s`. Off any trip, it has the `position` 0.
stop_visits = Table(
    "stop_visits",
    metadata,
    _vehicle(),
    Column("started_s", Double, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("service_date", Text, nullable=False),
    Column("arrival_s", Double, nullable=False),
    Column("departure_s", Double, nullable=False),
    Column("interpolated", Boolean, nullable=False),
    Column("at_terminus", Boolean, nullable=False),
    Column("stop_id", Text),
    Column("stop_name", Text),
    Column("stop_sequence", Integer),
    Column("due_arrival_s", Double),
    Column("due_departure_s", Double),
    Column("lat", Double),
    Column("lon", Double),
    Column("boardings", Integer),
    Column("alightings", Integer),
    Column("balanced_boardings", Integer),
    Column("balanced_alightings", Integer),
    Column("cabin_count", Integer),  # Null unless it weighs more in `load` than the doors do.
    Column("load", Integer),
    Column("quality", Text, nullable=False),
    Column("reasons", Text, nullable=False),  # A JSON list.
    Column("cycles", Text, nullable=False),  # A JSON list of `fleet.ridership.reports.Cycle`.
    Column("stored_s", Double, nullable=False),
    Column("cabin_least", Integer),
    Column("cabin_most", Integer),
    Index("stop_visits_by_time", "arrival_s"),
    Index("stop_visits_of_vehicle", "vehicle_id", "arrival_s"),
    Index("stop_visits_of_day", "service_date", "vehicle_id", "started_s", "position"),
)

door_days = Table(
    "door_days",
    metadata,
    _vehicle(),
    Column("service_date", Text, primary_key=True),
    Column("door", Text, primary_key=True),
    Column("cycles", Integer, nullable=False),
    Column("boardings", Integer, nullable=False),
    Column("alightings", Integer, nullable=False),
    Column("doubtful", Integer, nullable=False),
    Column("longest_zeros", Integer, nullable=False),
    Index("door_days_of_day", "service_date"),
)

# A ride that `analyze` printed. Its `id` is the `stream_id` that its events were given.
imports = Table(
    "imports",
    metadata,
    _vehicle(),
    Column("id", Uuid, primary_key=True),
    Column("events", Integer, nullable=False),
    Column("first_s", Double, nullable=False),
    Column("last_s", Double, nullable=False),
)

# Ride checks are kept until they are deleted. A later one has a higher `number`.
ride_checks = Table(
    "ride_checks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("name", Text),
    Column("added_s", Double),
    Column("added_by", Text),
)

# The rows of ride checks, each with what the vehicle had counted.
checked_stops = Table(
    "checked_stops",
    metadata,
    Column("check_id", Text, primary_key=True),
    Column("fleet", Text, primary_key=True),
    Column("vehicle", Text, primary_key=True),
    Column("arrival_s", Double, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("door", Text, primary_key=True),  # Empty for all doors together.
    Column("true_boardings", Integer, nullable=False),
    Column("true_alightings", Integer, nullable=False),
    Column("boardings", Integer, nullable=False),
    Column("alightings", Integer, nullable=False),
)
