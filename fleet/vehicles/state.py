"""What the depot knows of one vehicle: a fold over its events that no order or repeat can change.

These models are stored as JSON. A new field needs a default, and any other change needs a migration.
"""

import logging
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field, ValidationError

from fleet.vehicles import problems
from fleet.vehicles.dating import CLOCK_AHEAD_S, STALE_AFTER_S, Date, clock_trusted, date_alone, is_last_will
from fleet.vehicles.messages import Arrival, Occupancy, Status
from fleet.vehicles.sequence import Sequence

log = logging.getLogger(__name__)

REPORTING_S = 20.0  # Two missed counts. A vehicle that has been quiet for longer is out of reach.
UNCOUNTED_AFTER_S = 30.0  # `health` that is this far ahead of the last count has come without three of them.
IN_FLIGHT_S = 1.0  # Events this soon after `stopped` or `offline` were already on their way.
MAX_STREAMS = 8  # One for each computer that the vehicle has had. The least recent one is dropped.


class Report(BaseModel):
    """The latest event of one type."""

    at_s: float
    time_uncertain: bool = False
    fields: dict[str, Any]
    problems: list[str] = Field(default_factory=list)


class Stream(BaseModel):
    """The events that one outbox, and so one computer, has numbered."""

    received: Sequence = Field(default_factory=Sequence)
    last_at_s: float = 0.0
    restored: bool = False
    """Two events have had one number, as happens when the outbox is restored from a copy."""
    occupancy: Report | None = None
    occupancy_seq: int = 0

    def is_superseded_by(self, event: Occupancy, date: Date) -> bool:
        """Numbers order the counts of one run. Between runs, the outbox may have been restored."""
        held = self.occupancy
        if held is None:
            return True
        held_run = held.fields.get("run")
        if event.run and held_run:
            is_dated = not (date.uncertain or held.time_uncertain)
            by_time = str(event.run.id) != held_run["id"] and (is_dated or self.restored)
        else:
            by_time = self.restored
        return date.at_s >= held.at_s if by_time else event.seq > self.occupancy_seq


class Vehicle(BaseModel):
    streams: dict[UUID, Stream] = Field(default_factory=dict)
    health: Report | None = None
    status: Report | None = None
    heard_s: float = 0.0
    """When it sent its latest event, however long that then waited at the broker."""
    arrived_s: float = 0.0
    """When anything new of it last reached the depot."""
    blind_s: float | None = None
    """Since when it has reported, in service, without a count. This alone depends on the events' order."""
    synced_run: UUID | None = None
    """The latest run that is known to be dated by a set clock, so that its events need no look-up."""

    @staticmethod
    def load(state: str | None) -> "Vehicle":
        """A state that can't be read starts again, so that it holds up no event and no other vehicle."""
        try:
            return Vehicle.model_validate_json(state or "{}")
        except ValidationError:
            log.warning("A vehicle's stored state is unreadable. It starts again with its next event")
            return Vehicle()

    def take(self, arrival: Arrival, date: Date | None = None) -> bool:
        """Fold an event in, and return whether it is new. A numbered event must be no repeat."""
        event, date = arrival.event, date or date_alone(arrival)
        at_s, reported_s = date.at_s, self._reported_s
        is_new = False
        if event.stream_id and event.seq:
            self._take_numbered(arrival, date, event.stream_id, event.seq)
            is_new = True
        if event.type == "health" and _supersedes(arrival, at_s, self.health):
            found = problems.of_health(arrival.fields) + problems.of_delay(arrival, at_s)
            self.health, is_new = Report(at_s=at_s, fields=arrival.fields, problems=found), True
        if isinstance(event, Status) and _supersedes_status(arrival, at_s, self.status):
            self.status, is_new = Report(at_s=at_s, fields=arrival.fields), True
        if is_new and not is_last_will(arrival):
            self.heard_s = max(self.heard_s, min(at_s, arrival.received_s))
            self.arrived_s = max(self.arrived_s, self.heard_s if arrival.retained else arrival.received_s)
        if is_new and event.type in ("occupancy", "health"):
            self._update_blindness(reported_s)
        return is_new

    @property
    def occupancy(self) -> Report | None:
        """The latest of each stream; among streams, whose numbers don't compare, the newest by time."""
        latest = [stream.occupancy for stream in self.streams.values() if stream.occupancy]
        if len(latest) == 1:
            return latest[0]
        return max(latest, key=lambda report: (report.at_s, report.fields["id"]), default=None)

    @property
    def goodbye(self) -> str | None:
        """`stopped` or `offline`, unless the vehicle has reported since."""
        if not self.status or self.status.fields["state"] not in ("stopped", "offline"):
            return None
        is_back = self._reported_s > self.status.at_s + IN_FLIGHT_S
        return None if is_back else str(self.status.fields["state"])

    @property
    def missing(self) -> int:
        return sum(stream.received.missing for stream in self.streams.values())

    @property
    def problems(self) -> list[str]:
        return [problem for report in (self.health, self.occupancy) if report for problem in report.problems]

    @property
    def _reported_s(self) -> float:
        occupancy, health = self.occupancy, self.health
        return max(occupancy.at_s if occupancy else 0.0, health.at_s if health else 0.0)

    def _update_blindness(self, reported_before_s: float) -> None:
        """A vehicle is not blind while it is out of reach, so a long quiet restarts the wait for an alert."""
        report, now_s = self.occupancy, self._reported_s
        quiet_s = now_s - reported_before_s
        if report and not _lacks_count(report, now_s):
            self.blind_s = None
        elif self.blind_s is None or quiet_s > STALE_AFTER_S:
            self.blind_s = report.at_s if report and quiet_s <= REPORTING_S else now_s

    def _take_numbered(self, arrival: Arrival, date: Date, stream_id: UUID, seq: int) -> None:
        if stream_id not in self.streams:
            if len(self.streams) == MAX_STREAMS:
                del self.streams[min(self.streams, key=lambda known: self.streams[known].last_at_s)]
            self.streams[stream_id] = Stream()
        stream, event = self.streams[stream_id], arrival.event
        stream.restored |= not stream.received.add(seq)
        if seq == stream.received.last or (stream.restored and date.at_s > stream.last_at_s):
            stream.last_at_s = date.at_s
        if isinstance(event, Occupancy) and stream.is_superseded_by(event, date):
            found = problems.of_occupancy(event, clock_trusted(arrival))
            stream.occupancy_seq = seq
            stream.occupancy = Report(
                at_s=date.at_s, time_uncertain=date.uncertain, fields=arrival.fields, problems=found
            )


def _lacks_count(report: Report, now_s: float) -> bool:
    """Whether a vehicle with this latest `occupancy` needs a count and has none."""
    is_old = now_s - report.at_s > UNCOUNTED_AFTER_S
    if report.fields["total"] is not None and report.fields["quality"] == "good" and not is_old:
        return False  # As nearly always, so the event need not be read.
    count = Occupancy.model_validate(report.fields)
    is_parked = count.signals is not None and count.signals.in_service is False
    return (count.is_blind or is_old) and not is_parked


def _supersedes(arrival: Arrival, at_s: float, held: Report | None) -> bool:
    if held is None:
        return True
    return arrival.fields != held.fields and (at_s, arrival.fields["id"]) >= (held.at_s, held.fields["id"])


def _supersedes_status(arrival: Arrival, at_s: float, held: Report | None) -> bool:
    """A last will has the `time` of the `online` that it ends, and may have waited long at the broker."""
    if held is None or arrival.fields == held.fields:
        return held is None
    if is_last_will(arrival):
        return at_s >= held.at_s - CLOCK_AHEAD_S
    if held.fields["state"] == "offline" and clock_trusted(arrival):
        return arrival.event.time > Status.model_validate(held.fields).time
    return _supersedes(arrival, at_s, held)
