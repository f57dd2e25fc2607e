"""The bodies of events about passengers."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, NonNegativeInt

from pipeline.events.base import Location, Model, Timestamp

Quality = Literal["good", "degraded", "none"]
Severity = Literal["info", "warning", "critical"]
IncidentKind = Literal[
    "fall",
    "person_down",
    "standing_while_moving",
    "harsh_braking",
    "door_obstructed",
    "overcrowding",
    "left_on_board",
    "camera_blocked",
    "slumped",
    "fall_check_overflow",
]
OccupancyStatus = Literal[
    "EMPTY",
    "MANY_SEATS_AVAILABLE",
    "FEW_SEATS_AVAILABLE",
    "STANDING_ROOM_ONLY",
    "CRUSHED_STANDING_ROOM_ONLY",
    "FULL",
    "NO_DATA_AVAILABLE",
]


Position = Annotated[float, AfterValidator(lambda fraction: round(fraction, 4))]
Box = tuple[Position, Position, Position, Position]


class Counts(Model):
    """People by posture. Every field is null when nothing can be seen."""

    sitting: NonNegativeInt | None = None
    standing: NonNegativeInt | None = None
    lying: NonNegativeInt | None = None
    unknown: NonNegativeInt | None = None
    total: NonNegativeInt | None = None


class Signals(Model):
    """What the vehicle reports about itself. A missing, stale or malformed signal is null."""

    doors_open: bool | None = None
    """Whether any door is open."""
    speed_mps: float | None = None
    in_service: bool | None = None


class Capacity(Model):
    seats: NonNegativeInt | None = None
    standing_places: NonNegativeInt | None = None


Range = tuple[NonNegativeInt, NonNegativeInt]


class Ranges(Model):
    """`[least, most]` for each count. A range holds the true count nine times in ten."""

    total: Range
    sitting: Range
    standing: Range


class Bay(Model):
    """A space for wheelchairs and prams."""

    state: Literal["free", "taken", "unknown"]
    by: Literal["person", "wheelchair", "pram", "bicycle", "luggage"] | None = None
    """What is in it. Null unless it is `taken`."""


class Occupancy(Counts):
    type: Literal["occupancy"] = "occupancy"
    quality: Quality
    """`good` counts are within one person, or a tenth. `degraded` ones may be further off: see `ranges`.
    With `none` they are null."""
    ranges: Ranges | None = None
    """Null when the counts are."""
    reasons: list[str]
    """Why `quality` is not `good`: a word, followed by `:` and the camera's name if it concerns one."""
    status: OccupancyStatus
    """The GTFS-Realtime occupancy status."""
    cameras: dict[str, Counts]
    """By cabin camera. Someone whom two cameras see is in both, so these can add up to more."""
    seats_taken: list[str]
    """Names from the seat maps, bays included."""
    bays: dict[str, Bay] = Field(default_factory=dict)
    """By name, each `bay` of the seat maps."""
    doors: dict[str, Quality] = Field(default_factory=dict)
    """How well each counted door can be seen now."""
    capacity: Capacity = Field(default_factory=Capacity)
    """As configured under `vehicle`."""
    signals: Signals = Field(default_factory=Signals)


class Departure(Model):
    type: Literal["departure"] = "departure"
    state: Literal["ready", "wait", "unknown"]
    """Move off only on `ready`, and only until it expires."""
    reasons: list[str]
    """Why `state` is not `ready`: a word, followed by `:` and the camera's name if it concerns one."""
    standees: bool = False
    """Someone may be standing. With `ready`, drive gently."""
    open_incidents: list[UUID]
    """The `incident_id` of each critical incident that has started and not ended."""
    frame_age_s: float | None
    """The age of the oldest frame that this rests on. Null while a cabin camera has given none."""
    valid_for_s: float
    """This long after it was sent, take the state to be `unknown`."""


class Door(Model):
    type: Literal["door"] = "door"
    door: str
    boardings: NonNegativeInt
    """In this door cycle."""
    alightings: NonNegativeInt
    total_boardings: NonNegativeInt
    """Through this door, since the outbox was made."""
    total_alightings: NonNegativeInt
    quality: Quality = "good"
    """`degraded` counts may be wrong. With `none` the camera saw nothing, and the zeros are no count."""
    reasons: list[str] = Field(default_factory=list)
    """Why `quality` is not `good`, as in `occupancy`."""
    opened: Timestamp | None = None
    """When the door opened or, without a door signal, when the first person crossed."""
    closed: Timestamp | None = None
    """When it shut, or the last person crossed."""
    stop_location: Location | None = None
    """Where the vehicle was at `opened`."""


class Incident(Model):
    type: Literal["incident"] = "incident"
    incident_id: UUID
    """The same for the start, the end and the caption."""
    kind: IncidentKind
    phase: Literal["start", "end"]
    end_reason: Literal["cleared", "interrupted"] | None = None
    """Ends only. `cleared`: seen to be over. `interrupted`: watching stopped, so it may still hold."""
    severity: Severity
    summary: str | None = None
    """One sentence from measured facts, with no model's words."""
    camera: str | None
    """Null for an incident of the whole vehicle."""
    box: Box | None = None
    """Where the person concerned is in that camera's picture: `[x1, y1, x2, y2]` fractions."""
    counts: Counts
    signals: Signals
    recent_speeds: list[tuple[float, float]] = Field(default_factory=list)
    """Starts only: the last 10 s of the speed signal, as `[seconds before this event, m/s]`, oldest first."""


class PersonSeen(Model):
    track: int
    box: Box
    posture: Literal["sitting", "standing", "lying", "unknown"]
    confidence: float


class People(Model):
    type: Literal["people"] = "people"
    camera: str | None = None
    """The camera whose frame this is."""
    people: list[PersonSeen]
