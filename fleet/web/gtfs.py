"""The GTFS-Realtime feed of vehicle positions."""

from collections.abc import Sequence
from typing import Any

from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage, VehiclePosition

from fleet.views import SIMULATED

PERCENTAGE_STEP = 10
PEOPLE_PER_STEP = 3  # At least. The feed is public, and must not show one person getting on or off.
_STATUSES = dict(VehiclePosition.OccupancyStatus.items())


def encode(vehicles: Sequence[Any], now_s: float) -> bytes:
    """Takes the rows of `roster.positions`."""
    feed = FeedMessage()
    feed.header.gtfs_realtime_version = "2.0"
    feed.header.incrementality = FeedHeader.FULL_DATASET
    feed.header.timestamp = int(now_s)
    # A journey planner would not read the mark, so simulated buses never share a feed with real ones.
    for row in [row for row in vehicles if row.fleet != SIMULATED] or vehicles:
        entity = feed.entity.add(id=f"{row.fleet}/{row.vehicle}")
        position = entity.vehicle
        position.vehicle.id = entity.id
        position.vehicle.label = f"SIMULATED {row.vehicle}" if row.fleet == SIMULATED else row.vehicle
        if row.counted_s is not None:
            position.timestamp = int(min(row.counted_s, now_s))
        if row.lat is not None:
            position.position.latitude, position.position.longitude = row.lat, row.lon
        # Always set: readers take a missing status for the first one, which is EMPTY.
        position.occupancy_status = VehiclePosition.NO_DATA_AVAILABLE
        if row.fresh and row.total is not None:
            position.occupancy_status = _STATUSES.get(row.status, VehiclePosition.NO_DATA_AVAILABLE)
            if row.places:
                position.occupancy_percentage = percentage(row.total, row.places)
    encoded: bytes = feed.SerializeToString()
    return encoded


def percentage(total: int, places: int) -> int:
    """Of seats and standing places together. Small vehicles get wider steps."""
    step = next(
        (step for step in (PERCENTAGE_STEP, 20, 25, 50) if step * places >= 100 * PEOPLE_PER_STEP), 100
    )
    return int(100 * total / places / step + 0.5) * step
