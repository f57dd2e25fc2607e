"""Reading what vehicles send.

Vehicles may run a newer release than the depot. These models therefore name only the fields that the depot
uses, and take any value where the vehicle's own models list the known ones.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field, FiniteFloat, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import from_json

from pipeline.events.base import TOPIC_ROOT, Envelope, Location, Model, Timestamp
from pipeline.events.cabin import Signals

MAX_MESSAGE_BYTES = 65_536  # The largest real event, the health of many cameras, is a few kilobytes.
MAX_DEPTH = 32  # Of nested arrays and objects. Real events have 5, and pydantic can't read back 200.
IGNORED = "/departure"  # It is for the vehicle's driving system, twice a second, and is never stored.
COUNTS = ("sitting", "standing", "total", "least", "most")
HOLDING_REASONS = ("dark", "blank", "glare")  # Reasons for which a camera repeats its last count.

# Whatever reaches a column of its own must fit it in either database. PostgreSQL takes no NUL.
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
People = Annotated[int, Field(ge=0, le=100_000)]
Seq = Annotated[int, Field(ge=1, le=2**53)]


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


OR_NONE = WrapValidator(_or_none)
"""For a field that is not worth refusing its event for."""


class Event(Envelope):
    """An event of any type, also of one that this release does not know."""

    type: Name
    fleet: Name
    vehicle: Name
    location: Location | None = None
    seq: Seq | None = None


class Numbered(Event):
    stream_id: UUID
    seq: Seq


class Capacity(Model):
    seats: People | None = None
    standing_places: People | None = None


class Occupancy(Numbered):
    sitting: People | None
    standing: People | None
    total: People | None
    status: Name
    quality: str
    reasons: list[str] = Field(default_factory=list)
    ranges: Annotated[dict[str, tuple[People, People]] | None, OR_NONE] = None
    cameras: Annotated[dict[str, Any] | None, OR_NONE] = None
    doors: dict[str, Any] | None = None
    capacity: Capacity | None = None
    signals: Signals | None = None

    @property
    def counts(self) -> dict[str, int | None]:
        """A doubtful count without ranges is a lower bound, and a lower bound of zero says nothing."""
        if self.total == 0 and self.quality != "good" and not self.ranges:
            return dict.fromkeys(COUNTS)
        least, most = (self.ranges or {}).get("total", (None, None))
        return dict(zip(COUNTS, (self.sitting, self.standing, self.total, least, most), strict=True))

    @property
    def is_blind(self) -> bool:
        """Whether it has no count, or only one that its cabin cameras hold from when they could see."""
        if self.total is None:
            return not self.is_doors_only
        held = {
            reason.partition(":")[2] for reason in self.reasons if reason.partition(":")[0] in HOLDING_REASONS
        }
        cameras = (self.cameras or {}).items()
        counting = {name for name, own in cameras if isinstance(own, dict) and own.get("total") is not None}
        return bool(held) and ("" in held or counting <= held)

    @property
    def is_doors_only(self) -> bool:
        """The vehicle has door cameras and no cabin camera."""
        return "no_cabin_camera" in self.reasons

    @property
    def worst_door(self) -> str | None:
        """How well it is seen: `absent` without door counters, and None from a vehicle too old to say."""
        if not self.doors:
            return None if self.doors is None else "absent"
        qualities = list(self.doors.values())
        if "none" in qualities:
            return "none"
        return "good" if all(quality == "good" for quality in qualities) else "degraded"

    @property
    def places(self) -> int | None:
        """Seats and standing places together, if the vehicle has been told both."""
        if not self.capacity or self.capacity.seats is None or self.capacity.standing_places is None:
            return None
        return self.capacity.seats + self.capacity.standing_places


class Door(Numbered):
    door: str
    boardings: People
    alightings: People
    total_boardings: int = Field(ge=0)
    total_alightings: int = Field(ge=0)
    quality: str | None = None
    reasons: list[str] = Field(default_factory=list)
    opened: Timestamp | None = None
    closed: Timestamp | None = None
    stop_location: Location | None = None


class Incident(Numbered):
    incident_id: UUID
    kind: Name
    phase: str
    severity: Name
    summary: str | None = None
    end_reason: str | None = None
    camera: str | None = None
    box: Annotated[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None, OR_NONE] = None
    counts: dict[str, Any] | None = None
    signals: dict[str, Any] | None = None
    recent_speeds: list[tuple[FiniteFloat, FiniteFloat]] | None = None


class Caption(Numbered):
    incident_id: UUID | None = None
    camera: str | None = None
    trigger: Annotated[str | None, OR_NONE] = None
    checked: Annotated[bool | None, OR_NONE] = None
    text: str | None = None
    error: str | None = None
    model: str | None = None


class Surroundings(Event):
    incident_id: UUID | None = None
    camera: str | None = None
    people: People | None = None
    cyclists: People | None = None
    vehicles: People | None = None


class Status(Event):
    state: Name


MODELS: dict[str, type[Event]] = {
    "occupancy": Occupancy,
    "door": Door,
    "incident": Incident,
    "caption": Caption,
    "surroundings": Surroundings,
    "status": Status,
}


@dataclass(frozen=True, slots=True)
class Arrival:
    event: Event
    fields: dict[str, Any]
    """The event as it was sent, unknown fields included."""
    received_s: float
    retained: bool
    """The broker replayed it, so it does not show that the vehicle is online."""
    waited: bool = False
    """It may have been queued at the broker while the depot was down, so its arrival does not date it."""


Reason = Literal["oversized", "malformed", "wrong_topic"]


@dataclass(frozen=True, slots=True)
class Refusal:
    topic: str
    payload: bytes
    received_s: float
    reason: Reason
    detail: str


def read(
    topic: str, payload: bytes, received_s: float, retained: bool = False, waited: bool = False
) -> Arrival | Refusal | None:
    """None for the empty message that clears a retained topic, and for `departure`."""
    if not payload or topic.endswith(IGNORED):
        return None

    def refuse(reason: Reason, detail: str) -> Refusal:
        return Refusal(topic, payload, received_s, reason, detail)

    if len(payload) > MAX_MESSAGE_BYTES:
        return refuse("oversized", f"{len(payload)} bytes; the limit is {MAX_MESSAGE_BYTES}")
    try:
        fields = from_json(payload, allow_inf_nan=False)
        if payload.count(b"[") + payload.count(b"{") > MAX_DEPTH and _is_deeper(fields, MAX_DEPTH):
            return refuse("malformed", f"arrays and objects are nested more than {MAX_DEPTH} deep")
        event = MODELS.get(topic.rpartition("/")[2], Event).model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        return refuse("malformed", f"{'.'.join(map(str, first['loc'])) or 'message'}: {first['msg']}")
    except ValueError as error:
        return refuse("malformed", f"not JSON: {error}")
    if topic.split("/") != [*TOPIC_ROOT.split("/"), event.fleet, event.vehicle, event.type]:
        return refuse("wrong_topic", f"it says it is {event.type} from {event.fleet}/{event.vehicle}")
    return Arrival(event, fields, received_s, retained, waited)


def _is_deeper(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_is_deeper(item, depth - 1) for item in items)
