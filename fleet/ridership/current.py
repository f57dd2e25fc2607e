"""The trip that a vehicle is running. It is stored as JSON, so a new field needs a default."""

from datetime import date
from typing import Literal

from pipeline.events.base import Model

Match = Literal["signal", "agency", "positions"]


class CurrentTrip(Model):
    trip_id: str
    route_id: str
    route: str
    headsign: str
    direction_id: int | None
    service_date: date
    start_time: str | None
    """For a trip of `frequencies.txt`, which of its departures it is."""
    keeps_times: bool
    """False for a service that has a headway and no times."""
    stop_sequence: int
    """Of the stop that it is at, or else heading for."""
    stop_id: str | None
    """Null if the trip calls there twice."""
    at_stop: bool
    match: Match
