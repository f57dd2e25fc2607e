"""The ridership tables as they are now. Names are copied into the rows, so history outlives its timetable."""

from sqlalchemy import Index, Table
from sqlalchemy.types import Boolean, Double, Integer, LargeBinary, Text, Uuid

from fleet.store.columns import key, optional, required, vehicle_id
from fleet.store.tables import metadata

# Dates in these tables are ISO 8601 text.
timetables = Table(
    "timetables",
    metadata,
    *key(digest=Text),
    *required(simulated=Boolean, adopted_s=Double, zone=Text, first_day=Text, last_day=Text),
    *required(routes=Integer, trips=Integer, stops=Integer),
    *required(content=LargeBinary, map=Text),  # A `Timetable`, and its routes as GeoJSON.
    *optional(set_aside=Text),  # A JSON list of sentences.
)

# The queue of vehicles to match, and where each was last found to be. `since_s` is the time of the earliest
# unmatched event. A collector that takes it moves it to `taken_s`, and has until `due_s` under its `lease`.
matching = Table(
    "matching",
    metadata,
    vehicle_id(),
    *required(due_s=Double),
    *optional(since_s=Double, taken_s=Double, lease=Uuid),
    *optional(review_s=Double),  # How far the search for trips that only a newer timetable matches has got.
    *optional(trip=Text, trip_s=Double),  # A `fleet.store.views.CurrentTrip`.
    *optional(agency_id=Text, door_load=Integer, door_load_s=Double),
)

# What the agency's own GTFS-Realtime feed said of a vehicle.
agency_reports = Table(
    "agency_reports",
    metadata,
    vehicle_id(),
    *key(at_s=Double),
    *optional(trip_id=Text, lat=Double, lon=Double),
    sqlite_with_rowid=False,
)

trips = Table(
    "trips",
    metadata,
    vehicle_id(),
    *key(started_s=Double),
    *required(ended_s=Double, core_ended_s=Double, match=Text),
    *required(timetable=Text, service_date=Text, trip_id=Text),
    *required(route_id=Text, route=Text, headsign=Text, block_id=Text, shape_id=Text),
    *optional(direction_id=Integer),
    *required(due_s=Double, due_end_s=Double, day_start_s=Double, hour=Integer),
    *optional(first_stop_id=Text, last_stop_id=Text),  # Null unless the vehicle was seen there.
    *optional(boardings=Integer, alightings=Integer, peak_load=Integer),
    *required(uncounted_stops=Integer),
    Index("trips_of_day", "service_date", "route_id"),
    Index("trips_by_time", "started_s"),
)

# A visit belongs to the trip with its `started_s`. Off any trip, it has the `position` 0.
stop_visits = Table(
    "stop_visits",
    metadata,
    vehicle_id(),
    *key(started_s=Double, position=Integer),
    *required(service_date=Text, arrival_s=Double, departure_s=Double, stored_s=Double),
    *required(interpolated=Boolean, at_terminus=Boolean, quality=Text),
    *required(reasons=Text, cycles=Text),  # JSON lists of words, and of `fleet.ridership.reports.Cycle`.
    *optional(stop_id=Text, stop_name=Text, stop_sequence=Integer, lat=Double, lon=Double),
    *optional(due_arrival_s=Double, due_departure_s=Double),
    *optional(boardings=Integer, alightings=Integer, balanced_boardings=Integer, balanced_alightings=Integer),
    *optional(load=Integer, cabin_least=Integer, cabin_most=Integer),
    *optional(cabin_count=Integer),  # Null unless it weighs more in `load` than the doors do.
    Index("stop_visits_by_time", "arrival_s"),
    Index("stop_visits_of_vehicle", "vehicle_id", "arrival_s"),
    Index("stop_visits_of_day", "service_date", "vehicle_id", "started_s", "position"),
)

door_days = Table(
    "door_days",
    metadata,
    vehicle_id(),
    *key(service_date=Text, door=Text),
    *required(cycles=Integer, boardings=Integer, alightings=Integer, doubtful=Integer, longest_zeros=Integer),
    Index("door_days_of_day", "service_date"),
)

# A ride that `analyze` printed. Its `id` is the `stream_id` that its events were given.
imports = Table(
    "imports", metadata, vehicle_id(), *key(id=Uuid), *required(events=Integer, first_s=Double, last_s=Double)
)

# Ride checks are kept until they are deleted. A later one has a higher `number`.
ride_checks = Table(
    "ride_checks",
    metadata,
    *key(id=Text),
    *required(number=Integer),
    *optional(name=Text, added_s=Double, added_by=Text),
)

# The rows of ride checks, each with what the vehicle had counted. An empty `door` means all doors together.
checked_stops = Table(
    "checked_stops",
    metadata,
    *key(check_id=Text, fleet=Text, vehicle=Text, arrival_s=Double, position=Integer, door=Text),
    *required(true_boardings=Integer, true_alightings=Integer, boardings=Integer, alightings=Integer),
)
