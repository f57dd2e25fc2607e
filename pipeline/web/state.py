"""What the page and the metrics remember of the events that have passed."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from pipeline.events import (
    CaptionEvent,
    DoorEvent,
    Event,
    HealthEvent,
    IncidentEvent,
    OccupancyEvent,
    SurroundingsEvent,
)
from pipeline.outputs.stamps import EARLIEST_PLAUSIBLE
from pipeline.web.history import IncidentRecord, Quote

ENDED_INCIDENTS_KEPT = 20
"""A few screens' worth; the depot has the history. Open incidents are always kept."""
CAPTIONS_KEPT = 3
"""Of those that belong to no incident and no question."""


@dataclass
class State:
    occupancy: OccupancyEvent | None = None
    health: HealthEvent | None = None
    door_totals: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Boardings and alightings. A door that has never been seen has none."""
    door_cycles: Mapping[str, DoorEvent] = field(default_factory=dict)
    """The latest of each door."""
    surroundings: Mapping[str, SurroundingsEvent] = field(default_factory=dict)
    """The latest of each road camera."""
    incidents: dict[UUID, IncidentRecord] = field(default_factory=dict)
    """Oldest first."""
    captions: deque[CaptionEvent] = field(default_factory=lambda: deque(maxlen=CAPTIONS_KEPT))
    incidents_started: Counter[str] = field(default_factory=Counter)
    captions_made: Counter[str] = field(default_factory=Counter)
    _ended_s: dict[UUID, float] = field(default_factory=dict)

    def update(self, event: Event) -> None:
        match event:
            case OccupancyEvent():
                self.occupancy = event
            case HealthEvent():
                self.health = event
            case DoorEvent():
                self._note_door(event)
            case SurroundingsEvent():
                self.surroundings = {**self.surroundings, event.camera: event}
            case IncidentEvent():
                self._note_incident(event)
            case CaptionEvent():
                self._note_caption(event)

    def expire(self, now: datetime, now_s: float, retention_s: float) -> bool:
        """Forget incidents that ended too long ago, and return whether there were any.

        One dated by an unset clock expires by running time, or together with any that ended after it.
        """
        ended = [record for record in self.incidents.values() if record.ended]
        self._ended_s = {one.incident_id: self._ended_s.get(one.incident_id, now_s) for one in ended}
        oldest = now - timedelta(seconds=min(retention_s, now.timestamp()))
        expired = [
            place
            for place, one in enumerate(ended, start=1)
            if now_s - self._ended_s[one.incident_id] >= retention_s
            or (one.ended and EARLIEST_PLAUSIBLE <= one.ended <= oldest)
        ]
        for record in ended[: max(expired, default=0)]:
            del self.incidents[record.incident_id]
        return bool(expired)

    @property
    def open_incidents(self) -> list[IncidentRecord]:
        return [record for record in self.incidents.values() if not record.ended]

    def _note_door(self, cycle: DoorEvent) -> None:
        self.door_cycles = {**self.door_cycles, cycle.door: cycle}
        totals = cycle.total_boardings, cycle.total_alightings
        if cycle.quality != "none" or any(totals):
            self.door_totals = {**self.door_totals, cycle.door: totals}

    def _note_incident(self, incident: IncidentEvent) -> None:
        # It moves to the end, so that one which was open for long is not forgotten as soon as it is over.
        record = self.incidents.pop(incident.incident_id, None) or IncidentRecord.of(incident)
        if incident.phase == "start":
            self.incidents_started[incident.kind] += 1
            record = record.model_copy(update={"started": incident.time})
        else:
            record = record.model_copy(update={"ended": incident.time, "end_reason": incident.end_reason})
        self.incidents[incident.incident_id] = record
        ended = [record for record in self.incidents.values() if record.ended]
        for record in ended[:-ENDED_INCIDENTS_KEPT]:
            del self.incidents[record.incident_id]

    def _note_caption(self, caption: CaptionEvent) -> None:
        self.captions_made["error" if caption.error else "text"] += 1
        if caption.incident_id and (record := self.incidents.get(caption.incident_id)):
            quote = Quote.model_validate(caption, from_attributes=True)
            self.incidents[record.incident_id] = record.model_copy(update={"caption": quote})
        elif caption.trigger != "ask":
            self.captions.append(caption)
