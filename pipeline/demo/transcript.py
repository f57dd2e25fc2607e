"""Events as lines for a person to read."""

from uuid import UUID

from rich.text import Text

from pipeline.cabin.incidents.kinds import KINDS
from pipeline.events import CaptionEvent, DoorEvent, Event, IncidentEvent, OccupancyEvent, StatusEvent
from pipeline.events.cabin import Counts

_STYLES = {"occupancy": "cyan", "incident": "bold red", "caption": "green"}


def counts_in_words(counts: Counts) -> str:
    if counts.total is None:
        return "counts unknown"
    words = f"{counts.sitting} sitting, {counts.standing} standing, {counts.lying} lying"
    return f"{words}, {counts.unknown} unknown" if counts.unknown else words


class Transcript:
    """Leaves out `health`, `surroundings` and unchanged counts, and knows which incidents lack a caption."""

    def __init__(self) -> None:
        self.captions = 0
        self.uncaptioned: set[UUID | None] = set()
        self._occupancy = ""

    def line(self, event: Event, elapsed_s: float) -> Text | None:
        if (words := self._words(event)) is None:
            return None
        kind = f"{event.type:<11}", _STYLES.get(event.type, "")
        return Text.assemble((f"{elapsed_s:6.1f} s  ", "dim"), kind, words)

    def _words(self, event: Event) -> str | None:
        match event:
            case OccupancyEvent():
                why = f": {', '.join(event.reasons)}" if event.reasons else ""
                before, self._occupancy = self._occupancy, f"{counts_in_words(event)} ({event.quality}{why})"
                return None if self._occupancy == before else self._occupancy
            case IncidentEvent():
                if event.phase == "start" and KINDS[event.kind].captions:
                    self.uncaptioned.add(event.incident_id)
                detail = event.end_reason or event.severity
                facts = (
                    f"{event.kind} {event.phase}s ({detail}), camera {event.camera}{_tag(event.incident_id)}"
                )
                return f"{event.summary} [{facts}]" if event.summary else facts
            case CaptionEvent():
                self.captions += 1
                self.uncaptioned.discard(event.incident_id)
                said = (
                    f'"{event.text}"{"" if event.checked else " (unchecked)"}'
                    if event.text
                    else f"none: {event.error}"
                )
                return f"{event.trigger}, camera {event.camera}{_tag(event.incident_id)}: {said}"
            case DoorEvent():
                return f"{event.door}: {event.boardings} in, {event.alightings} out"
            case StatusEvent():
                return event.state
        return None


def _tag(incident_id: UUID | None) -> str:
    return f", id {incident_id.hex[:8]}" if incident_id else ""
