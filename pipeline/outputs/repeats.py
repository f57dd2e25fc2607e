"""Leaving out the `occupancy` and `health` events that say nothing new, to save mobile data."""

import math
import re

from pipeline.events import Event, HealthEvent, OccupancyEvent
from pipeline.events.cabin import Occupancy
from pipeline.events.health import Health

OCCUPANCY_GAP_S = 25
"""They come every 10 s, so one goes every 30 s. Every depot calls a vehicle silent after 60 s."""
BLIND_NEWS_S = 90
"""A depot raises `blind` after 60 s without a count, but only just after a report. Until then all go."""
HEALTH_GAP_S = 600
_MEASUREMENT = re.compile(r"\d+([.,]\d+)*|null")


class Repeats:
    def __init__(self) -> None:
        self._sent: dict[str, tuple[object, float]] = {}
        self._counted_s = -math.inf

    def is_needless(self, event: Event, now_s: float) -> bool:
        """Ask once for each event. One that is not needless is taken as sent."""
        summary: object
        if isinstance(event, OccupancyEvent):
            if event.total is not None or event.signals.in_service is False or self._counted_s == -math.inf:
                self._counted_s = now_s
            is_newly_blind = 0 < now_s - self._counted_s < BLIND_NEWS_S
            summary, gap_s = _occupancy_summary(event), 0 if is_newly_blind else OCCUPANCY_GAP_S
        elif isinstance(event, HealthEvent):
            summary, gap_s = _health_summary(event), HEALTH_GAP_S
        else:
            return False
        sent_summary, sent_s = self._sent.get(event.type, (None, -math.inf))
        if summary == sent_summary and now_s - sent_s < gap_s:
            return True
        self._sent[event.type] = summary, now_s
        return False


def _occupancy_summary(event: OccupancyEvent) -> object:
    """A vehicle that leaves service says so at once, or its silence would be an alert."""
    return event.model_dump(include=Occupancy.model_fields.keys() - {"signals"}), event.signals.in_service


def _health_summary(event: HealthEvent) -> object:
    """The event without its numbers. A camera's visibility is in `occupancy` already."""
    words = event.model_dump_json(
        include=set(Health.model_fields),
        exclude={"cameras": {"__all__": {"visibility"}}, "captioner": {"state"}},
    )
    return _MEASUREMENT.sub("", words), event.versions, event.captioner.state == "failed"
