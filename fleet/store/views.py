"""What the API and the webhook say. Released fields stay; more may be added."""

from datetime import date
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import computed_field

from fleet.alerts.incidents import Caption, Scene
from fleet.ridership.reports import Source
from fleet.vehicles.messages import Reason
from pipeline.events.base import Location, Model, Timestamp
from pipeline.events.media import MediaKind

SIMULATED = "simulated"  # The fleet of `--simulate`. As part of each name, the mark reaches every output.
IMPORTED = " (imported)"  # Added to the fleet's name of an imported ride, for the same reason.


def is_imported(fleet: str) -> bool:
    return fleet.endswith(IMPORTED)


class View(Model):
    @classmethod
    def of(cls, row: Any, /, **derived: Any) -> Self:
        """From a row's columns and further fields. A time may be given in seconds since 1970."""
        return cls.model_validate(row._asdict() | derived)


class Named(View):
    fleet: str
    vehicle: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def simulated(self) -> bool:
        return self.fleet == SIMULATED

    @computed_field  # type: ignore[prop-decorator]
    @property
    def imported(self) -> bool:
        """From a ride that was analysed from files."""
        return is_imported(self.fleet)


class CurrentTrip(Model):
    """The trip that a vehicle is running. It is stored as JSON, so a new field needs a default."""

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
    match: Source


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
    trip: CurrentTrip | None
    """Null while it is stale, or on no matched trip."""
    door_load: int | None
    """For a vehicle with door cameras only, how many are on board by their counts."""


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


class Versions(Named):
    """What a vehicle runs, by its latest `health`."""

    time: Timestamp
    software: str | None
    detector: str | None
    taught: str | None
    """Each camera that has a taught model, with that model's name."""
    captioner: str | None
    configuration: str | None
    """A digest of its settings and zones, apart from its id, logins and certificates."""
    differs: list[str]
    """Which of those five are not the most common in its fleet."""


class Load(View):
    """The fullest count of one minute. Null where the vehicle could not count."""

    time: Timestamp
    sitting: int | None
    standing: int | None
    total: int | None


class Surroundings(Model):
    """What a road camera had near it."""

    camera: str | None = None
    people: int | None = None
    cyclists: int | None = None
    vehicles: int | None = None


State = Literal["going_on", "unknown", "over"]


class Incident(Scene, Named):
    incident_id: UUID
    case_id: UUID
    kind: str
    """The vehicle's own; or, for one in service, `silent` if it stopped reporting and `blind` if counting."""
    severity: str
    time: Timestamp
    """When it began. The depot's estimate, if the vehicle's clock could not be trusted."""
    time_uncertain: bool
    """Nothing dates it for sure. It happened no later than `received`."""
    received: Timestamp
    ended: Timestamp | None
    state: State
    """`unknown`: it was interrupted, or it has no end and its vehicle is out of reach."""
    acknowledged: Timestamp | None
    acknowledged_by: str | None
    late: bool
    """It reached the depot more than a minute after it happened."""
    alert: bool
    """Its case sounds on the dashboard and goes to the webhook."""
    captions: list[Caption]
    """The latest of each camera, the incident's own first."""
    surroundings: list[Surroundings]


Outcome = Literal["false_alarm", "no_action", "assisted", "emergency", "repair"]


class Media(View):
    media_id: UUID
    incident_id: UUID
    kind: MediaKind
    camera: str
    time: Timestamp
    """When a still was taken, unless `time_uncertain`."""
    time_uncertain: bool
    """For a clip, and under an unset clock, `time` is only when it began to arrive."""
    size_bytes: int
    received_bytes: int
    complete: bool
    """Whole, and with the `sha256` that the vehicle gave."""
    over_budget: bool
    """The vehicle has used up today's data, and will send the rest later."""
    sha256: str


class MediaRequest(View):
    incident_id: UUID
    kind: MediaKind
    time: Timestamp
    waiting: bool
    """The vehicle has not answered yet."""
    error: str | None


class Case(Named):
    """Incidents of one vehicle that belong together. The first alert leads, or else the first incident."""

    case_id: UUID
    summary: str | None
    kind: str
    severity: str
    time: Timestamp
    time_uncertain: bool
    state: State
    """The worst among its critical incidents or, if it has none, among all."""
    location: Location | None
    owner: str | None
    outcome: Outcome | None
    held: bool
    """It is kept past `--keep-days`."""
    incidents: list[Incident]
    """Oldest first."""
    media: list[Media]
    """Oldest first."""


class Note(View):
    time: Timestamp
    author: str
    text: str


class Speed(Model):
    time: Timestamp
    speed_mps: float


class AuditEntry(View):
    time: Timestamp
    actor: str
    action: str
    case_id: UUID | None
    detail: str


class CaseDetail(Case):
    notes: list[Note]
    speeds: list[Speed]
    """What the vehicle reported from a minute before the first incident to a minute after the last."""
    requests: list[MediaRequest]
    sends_pictures: list[MediaKind]
    """What can be asked for, by the vehicle's latest `health`."""


class Tally(Named):
    """The cases of one vehicle that one kind of incident led."""

    kind: str
    cases: int
    decided: int
    """Those with an outcome."""
    false_alarms: int


class DoorCount(Named):
    id: UUID
    time: Timestamp
    clock_synced: bool
    door: str
    boardings: int | None
    """Null where the door could not be seen and nobody was counted."""
    alightings: int | None
    total_boardings: int
    total_alightings: int
    location: Location | None = None
    time_uncertain: bool
    quality: str | None = None
    """Null from a vehicle too old to say. Unless it is `good`, people may have been missed."""
    reasons: list[str]
    opened: Timestamp | None = None
    closed: Timestamp | None = None
    stop_location: Location | None = None


class VehicleCaption(Named):
    """A model's words, which may be wrong."""

    id: UUID
    time: Timestamp
    time_uncertain: bool
    camera: str | None
    trigger: str | None
    model: str | None
    text: str
    checked: bool | None
    """True if it comes from closed questions that the model was sure of. Otherwise it is free text."""
    incident_id: UUID | None


class SetAside(View):
    received: Timestamp
    topic: str
    reason: Reason
    detail: str
    excerpt: str


class Summary(View):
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
    open_cases: int
    waiting_alerts: int
    failing_calls: int
    set_aside: int
