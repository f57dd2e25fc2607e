"""The GTFS-Realtime feed of vehicle positions."""

from collections.abc import Sequence
from typing import Any

from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage, TripDescriptor, VehiclePosition

from fleet.ridership.vehicle_ids import AgencyIds
from fleet.store.views import SIMULATED, CurrentTrip
from pipeline.events.crowding import occupancy_status

LISTED_S = 300.0  # After its last count. A journey planner would show a silent bus where it last was.
PERCENTAGE_STEP = 10
PEOPLE_PER_STEP = 3  # At least. The feed is public, and must not show one person getting on or off.
_STATUSES = dict(VehiclePosition.OccupancyStatus.items())


def encode(vehicles: Sequence[Any], ids: AgencyIds, now_s: float) -> bytes:
    """Takes the rows of `fleet_state.positions`."""
    feed = FeedMessage()
    feed.header.gtfs_realtime_version = "2.0"
    feed.header.incrementality = FeedHeader.FULL_DATASET
    feed.header.timestamp = int(now_s)
    named: set[str] = set()
    real = [row for row in vehicles if row.fleet != SIMULATED]
    matched = ids.among({(row.fleet, row.vehicle) for row in real})
    # A journey planner would not read the mark, so simulated buses never share a feed with real ones.
    for row in real or vehicles:
        if (row.counted_s or row.heard_s or 0) < now_s - LISTED_S:
            continue
        entity = feed.entity.add(id=f"{row.fleet}/{row.vehicle}")
        position = entity.vehicle
        agency_id = matched.of(row.fleet, row.vehicle, row.agency_id)
        # The specification wants each id once, and two fleets may both have a bus-1.
        position.vehicle.id = agency_id if agency_id and agency_id not in named else entity.id
        named.add(position.vehicle.id)
        position.vehicle.label = f"SIMULATED {row.vehicle}" if row.fleet == SIMULATED else row.vehicle
        if row.counted_s is not None:
            position.timestamp = int(min(row.counted_s, now_s))
        if row.lat is not None:
            position.position.latitude, position.position.longitude = row.lat, row.lon
        # Always set: readers take a missing status for the first one, which is EMPTY.
        position.occupancy_status = VehiclePosition.NO_DATA_AVAILABLE
        if row.fresh:
            _add_occupancy(position, row)
            if row.trip:
                _add_trip(position, CurrentTrip.model_validate_json(row.trip))
    encoded: bytes = feed.SerializeToString()
    return encoded


def _add_occupancy(position: Any, row: Any) -> None:
    total, status = row.total, row.status
    is_estimate = total is None or (row.most is not None and status == "NO_DATA_AVAILABLE")
    if (total := row.door_load if total is None else total) is None:
        return
    if is_estimate:
        standing_places = None if row.places is None else row.places - row.seats
        # Neither door counts nor a doubtful count are evidence of an empty vehicle.
        status = occupancy_status(max(total, 1), row.seats, standing_places)
    position.occupancy_status = _STATUSES.get(status, VehiclePosition.NO_DATA_AVAILABLE)
    if row.places and position.occupancy_status != VehiclePosition.NO_DATA_AVAILABLE:
        position.occupancy_percentage = percentage(total, row.places)


def _add_trip(position: Any, trip: CurrentTrip) -> None:
    descriptor = TripDescriptor(
        trip_id=trip.trip_id,
        route_id=trip.route_id,
        direction_id=trip.direction_id,
        start_date=f"{trip.service_date:%Y%m%d}",
        start_time=trip.start_time,
        schedule_relationship="SCHEDULED" if trip.keeps_times else "UNSCHEDULED",
    )
    position.trip.CopyFrom(descriptor)
    position.current_stop_sequence = trip.stop_sequence
    position.current_status = VehiclePosition.STOPPED_AT if trip.at_stop else VehiclePosition.IN_TRANSIT_TO
    # OpenTripPlanner prefers the id to the sequence, and drops the stop if the trip calls there twice.
    if trip.stop_id:
        position.stop_id = trip.stop_id


def percentage(total: int, places: int) -> int:
    """Of seats and standing places together. Small vehicles get wider steps."""
    steps = (step for step in (PERCENTAGE_STEP, 20, 25, 50) if step * places >= 100 * PEOPLE_PER_STEP)
    step = next(steps, 100)
    return int(100 * total / places / step + 0.5) * step
