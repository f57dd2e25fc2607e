"""What the page and the metrics remember of the events that have passed."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID

from pipeline.events import CaptionEvent, DoorEvent, Event, HealthEvent, IncidentEvent, OccupancyEvent

ENDED_INCIDENTS_KEPT = 20
"""A few screens' worth; the depot has the history. Open incidents are always kept."""
CAPTIONS_KEPT = 3
"""Of those that belong to no incident and no question."""


@dataclass
class Story:
    """One incident. `start` is missing if it began before the daemon did."""

    start: IncidentEvent | None = None
    end: IncidentEvent | None = None
    caption: CaptionEvent | None = None


@dataclass
class State:
    occupancy: OccupancyEvent | None = None
    health: HealthEvent | None = None
    door_totals: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Boardings and alightings."""
    stories: dict[UUID, Story] = field(default_factory=dict)
    """Oldest first."""
    captions: deque[CaptionEvent] = field(default_factory=lambda: deque(maxlen=CAPTIONS_KEPT))
    incidents_started: Counter[str] = field(default_factory=Counter)
    captions_made: Counter[str] = field(default_factory=Counter)

    def update(self, event: Event) -> None:
        match event:
            case OccupancyEvent():
                self.occupancy = event
            case HealthEvent():
                self.health = event
            case DoorEvent():
                totals = event.total_boardings, event.total_alightings
                self.door_totals = {**self.door_totals, event.door: totals}
            case IncidentEvent():
                self._note_incident(event)
            case CaptionEvent():
                self._note_caption(event)

    @property
    def open_incidents(self) -> list[IncidentEvent]:
        return [story.start for story in self.stories.values() if story.start and not story.end]

    def _note_incident(self, incident: IncidentEvent) -> None:
        story = self.stories.setdefault(incident.incident_id, Story())
        if incident.phase == "start":
            story.start = incident
            self.incidents_started[incident.kind] += 1
        else:
            story.end = incident
        ended = [incident_id for incident_id, story in self.stories.items() if story.end]
        for incident_id in ended[:-ENDED_INCIDENTS_KEPT]:
            del self.stories[incident_id]

    def _note_caption(self, caption: CaptionEvent) -> None:
        self.captions_made["error" if caption.error else "text"] += 1
        if caption.incident_id in self.stories:
            self.stories[caption.incident_id].caption = caption
        elif caption.trigger != "ask":
            self.captions.append(caption)
