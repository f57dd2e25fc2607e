"""What must outlive a power cut besides the messages. It is written in the same transaction as they are."""

import secrets
import string
from typing import Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, Field

from pipeline.events import DoorEvent, IncidentEvent, StoredEvent
from pipeline.events.cabin import Incident

MAX_OPEN_INCIDENTS = 100  # Far more than a cabin has at once. The oldest is forgotten first.
WALTTI_SUFFIX_LENGTH = 10  # Set by Waltti's specification.


def _random_suffix() -> str:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(WALTTI_SUFFIX_LENGTH))


class Checkpoint(BaseModel):
    version: Literal[1] = 1
    owner: str
    """`fleet/vehicle`. A disk that is cloned or moved to another vehicle starts a new checkpoint."""
    stream_id: UUID = Field(default_factory=uuid4)
    origin: int | None = None
    """Changes when the folder is copied; see `files.origin`."""
    seq: int = 0
    clock_us: int = 0
    """How long the daemon has run, over all its starts."""
    dropped: int = 0
    depth: int | None = None
    """How many messages are stored with it, which tells how many a damaged file has lost."""
    totals: dict[str, tuple[int, int]] = {}
    """Boardings and alightings by door."""
    door_cycles: dict[str, int] = {}
    open_incidents: list[Incident] = []
    waltti_suffix: str = Field(default_factory=_random_suffix, repr=False)

    def enter(self, event: StoredEvent) -> StoredEvent:
        """Take note of an event, and return it numbered."""
        if isinstance(event, DoorEvent):
            self.totals[event.door] = (event.total_boardings, event.total_alightings)
            self.door_cycles[event.door] = self.door_cycles.get(event.door, 0) + 1
        elif isinstance(event, IncidentEvent):
            still_open = [other for other in self.open_incidents if other.incident_id != event.incident_id]
            if event.phase == "start":
                still_open.append(Incident.model_validate(dict(event)))
            self.open_incidents = still_open[-MAX_OPEN_INCIDENTS:]
        self.seq += 1
        return event.model_copy(update={"stream_id": self.stream_id, "seq": self.seq})

    def start_stream(self) -> None:
        """For when the last `seq` is in doubt or can't be stored: a new stream repeats no number."""
        self.stream_id, self.seq = uuid4(), 0
