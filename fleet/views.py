"""What the API and the webhook say. Released fields stay; more may be added."""

from typing import Any, Literal
from uuid import UUID

from fleet.incidents import Scene
from fleet.messages import Reason
from pipeline.events.base import Location, Model, Timestamp

SIMULATED = "simulated"  # The fleet of `--simulate`. As part of each name, the mark reaches every output.


class Named(Model):
    fleet: str
    vehicle: str
    simulated: bool


class Vehicle(Named):
    state: Literal["online", "silent", "offline", "stopped"]
    """`silent`: nothing for a minute. `offline`: the broker lost it. `stopped`: it shut down cleanly."""
    occupancy: dict[str, Any] | None
    """The latest `occupancy` event as it was sent, however old. Check `stale`."""
    age_s: float | None
    """The age of `occupancy`."""
    stale: bool
    """True when `occupancy` no longer says who is on board."""
    problems: list[str]
    missing_events: int
    """Events that gaps in `seq` show not to have arrived. A backlog may still bring them."""


class Stream(Model):
    """The events numbered by one vehicle computer."""

    stream_id: UUID
    first_seq: int
    last_seq: int
    last_time: Timestamp
    missing_events: int
    gaps: list[tuple[int, int]]
    """First and last `seq` of the newest hundred gaps."""


class VehicleDetail(Vehicle):
    health: dict[str, Any] | None
    """The latest `health` event as it was sent."""
    streams: list[Stream]
    """Newest first."""


class Load(Model):
    """The fullest count of one minute. Null where the vehicle could not count."""

    time: Timestamp
    sitting: int | None
    standing: int | None
    total: int | None


class Incident(Scene, Named):
    incident_id: UUID
    kind: str
    """The vehicle's own, or `silent` for a vehicle in service that stopped reporting."""
    severity: str
    time: Timestamp
    """When it began. The depot's estimate, if the vehicle's clock could not be trusted."""
    received: Timestamp
    ended: Timestamp | None
    acknowledged: Timestamp | None
    late: bool
    """The news is more than a minute behind."""
    alert: bool
    """It sounds on the dashboard and goes to the webhook."""


class DoorCount(Named):
    id: UUID
    time: Timestamp
    clock_synced: bool
    door: str
    boardings: int
    alightings: int
    total_boardings: int
    total_alightings: int
    location: Location | None


class SetAside(Model):
    received: Timestamp
    topic: str
    reason: Reason
    detail: str
    excerpt: str


class Summary(Model):
    vehicles: int
    simulated: int
    online: int
    silent: int
    """Not reporting, and not known to be out of service."""
    troubled: int
    counting: int
    """Vehicles with fresh counts, which alone add to `sitting` and `standing`."""
    sitting: int | None
    standing: int | None
    missing_events: int
    open_incidents: int
    waiting_alerts: int
    failing_calls: int
    set_aside: int
