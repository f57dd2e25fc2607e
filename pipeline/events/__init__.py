"""The events: each is an envelope and a body, flat in one JSON object."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from pipeline.events.base import Envelope
from pipeline.events.cabin import Departure, Door, Incident, Occupancy, People
from pipeline.events.caption import Caption
from pipeline.events.delivery import Status
from pipeline.events.health import Health
from pipeline.events.surroundings import Surroundings


class OccupancyEvent(Occupancy, Envelope):
    """How many people are on board, and how far that can be trusted."""


class DepartureEvent(Departure, Envelope):
    """Whether the vehicle may move off."""


class DoorEvent(Door, Envelope):
    """Boardings and alightings of one door cycle."""


class IncidentEvent(Incident, Envelope):
    """The start or end of something that needs attention."""


class CaptionEvent(Caption, Envelope):
    """A model's description of a few seconds, or why there is none."""


class HealthEvent(Health, Envelope):
    """How each part of the daemon is doing."""


class StatusEvent(Status, Envelope):
    """Whether the daemon is connected."""


class SurroundingsEvent(Surroundings, Envelope):
    """The people, cyclists and vehicles near a road camera."""


class PeopleEvent(People, Envelope):
    """Everyone found in one analysed frame."""


Body = Occupancy | Departure | Door | Incident | Caption | Health | Status | Surroundings | People
StoredEvent = OccupancyEvent | DoorEvent | IncidentEvent | CaptionEvent
Event = StoredEvent | DepartureEvent | HealthEvent | StatusEvent | SurroundingsEvent | PeopleEvent

EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def seal(body: Body, envelope: Envelope) -> Event:
    fields: dict[str, Any] = dict(envelope) | dict(body)
    return EVENT.validate_python(fields)
