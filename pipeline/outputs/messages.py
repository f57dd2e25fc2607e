"""An MQTT message on its way to a broker."""

import json
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from pipeline.events import CaptionEvent, Event, SurroundingsEvent
from pipeline.events.base import topic


class Destination(StrEnum):
    """The values are stored in the outbox."""

    DEPOT = "depot"
    LOCAL = "local"
    WALTTI = "waltti"


class Rank(IntEnum):
    """The lowest is sent first and dropped last. The values are stored in the outbox."""

    STATUS = 0
    DEPARTURE = 5
    INCIDENT = 10
    INCIDENT_CAPTION = 20
    INCIDENT_SURROUNDINGS = 25
    DOOR = 30
    RUNNING_TOTAL = 35
    CAPTION = 40
    SURROUNDINGS = 45
    OCCUPANCY = 50
    HEALTH = 60
    PICTURE = 70


@dataclass(frozen=True, slots=True)
class Message:
    destination: Destination
    rank: Rank
    topic: str
    payload: bytes
    position: int | None = None
    """Its key in the outbox, if it is there."""

    @property
    def is_state(self) -> bool:
        """Whether the newest message of its topic is retained."""
        return self.rank in (Rank.STATUS, Rank.OCCUPANCY, Rank.HEALTH)


def message_of(event: Event) -> Message:
    explains_incident = isinstance(event, CaptionEvent | SurroundingsEvent) and event.incident_id is not None
    rank = Rank[("INCIDENT_" if explains_incident else "") + event.type.upper()]
    return Message(Destination.DEPOT, rank, topic(event.fleet, event.vehicle, event.type), _encode(event))


def _encode(event: Event) -> bytes:
    try:
        return event.model_dump_json().encode()
    except ValueError:  # Half a surrogate pair, from a question or from a file name that isn't UTF-8.
        return json.dumps(event.model_dump(mode="json"), ensure_ascii=False).encode(errors="replace")
