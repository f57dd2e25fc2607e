"""What the depot knows of one vehicle: a fold over its events that no order or repeat can change.

A change to these models is a change to the store's format, and needs a migration.
"""

from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field

from fleet import problems
from fleet.clock import DAY_S
from fleet.messages import Arrival, Occupancy, Status
from fleet.sequence import Sequence

STALE_AFTER_S = 60.0  # Six missed occupancy events: longer than most tunnels and mobile handovers.
CLOCK_AHEAD_S = 30.0  # A clock further ahead of the depot's is wrong, whatever it claims.
EARLIEST_TIME_S = 1_262_304_000.0  # 2010. Reset clocks say 1970 or 2000, and rolled-over GPS about 2006.
LONGEST_BACKLOG_S = 7 * DAY_S  # A larger difference between two readings of a wrong clock is a jump.
LAST_WORDS_S = 1.0  # Events this close to a goodbye were already on their way.
MAX_STREAMS = 8  # One for each computer that the vehicle has had. The longest quiet is forgotten.


class Report(BaseModel):
    """The latest event of one type."""

    at_s: float
    fields: dict[str, Any]
    problems: list[str] = Field(default_factory=list)


class Stream(BaseModel):
    """The events that one outbox, and so one computer, has numbered."""

    received: Sequence = Field(default_factory=Sequence)
    last_at_s: float = 0.0
    clock_error_s: float | None = None
    """How far behind the depot's clock its highest-numbered event was, if its own could not be trusted."""
    occupancy: Report | None = None
    occupancy_seq: int = 0


class Vehicle(BaseModel):
    streams: dict[UUID, Stream] = Field(default_factory=dict)
    health: Report | None = None
    status: Report | None = None
    heard_s: float = 0.0
    """When the last sign of life arrived."""

    def take(self, arrival: Arrival) -> tuple[float, bool]:
        """Fold an event in. Return when it happened by the depot's clock, and whether it is new."""
        event = arrival.event
        at_s = self._date(arrival)
        is_new = False
        if event.stream_id and event.seq:
            is_new = self._take_numbered(arrival, at_s, event.stream_id, event.seq)
        if event.type == "health" and _supersedes(arrival, at_s, self.health):
            found = problems.of_health(arrival.fields)
            self.health, is_new = Report(at_s=at_s, fields=arrival.fields, problems=found), True
        if isinstance(event, Status) and _supersedes_status(arrival, at_s, self.status):
            self.status, is_new = Report(at_s=at_s, fields=arrival.fields), True
        if is_new and not _is_last_will(arrival):
            self.heard_s = max(self.heard_s, at_s if arrival.retained else arrival.received_s)
        return at_s, is_new

    @property
    def occupancy(self) -> Report | None:
        """The highest-numbered of each stream; among streams, whose numbers don't compare, the newest."""
        latest = [stream.occupancy for stream in self.streams.values() if stream.occupancy]
        return max(latest, key=lambda report: (report.at_s, report.fields["id"]), default=None)

    @property
    def goodbye(self) -> str | None:
        """`stopped` or `offline`, unless the vehicle has reported since."""
        if not self.status or self.status.fields["state"] not in ("stopped", "offline"):
            return None
        reported_s = max((report.at_s for report in (self.occupancy, self.health) if report), default=0.0)
        return None if reported_s > self.status.at_s + LAST_WORDS_S else str(self.status.fields["state"])

    @property
    def missing(self) -> int:
        return sum(stream.received.missing for stream in self.streams.values())

    @property
    def problems(self) -> list[str]:
        return [problem for report in (self.health, self.occupancy) if report for problem in report.problems]

    def _take_numbered(self, arrival: Arrival, at_s: float, stream_id: UUID, seq: int) -> bool:
        if stream_id not in self.streams:
            if len(self.streams) == MAX_STREAMS:
                del self.streams[min(self.streams, key=lambda known: self.streams[known].last_at_s)]
            self.streams[stream_id] = Stream()
        stream, event = self.streams[stream_id], arrival.event
        if not stream.received.add(seq):
            return False
        trusted = clock_trusted(arrival)
        if seq == stream.received.last:
            stream.last_at_s = at_s
            stream.clock_error_s = None if trusted else at_s - event.time.timestamp()
        if isinstance(event, Occupancy) and seq > stream.occupancy_seq:
            found = problems.of_occupancy(event, trusted)
            stream.occupancy = Report(at_s=at_s, fields=arrival.fields, problems=found)
            stream.occupancy_seq = seq
        return True

    def _date(self, arrival: Arrival) -> float:
        event, time_s = arrival.event, arrival.event.time.timestamp()
        if _is_last_will(arrival) and not arrival.retained:
            return arrival.received_s  # Its `time` is from when the connection began.
        if clock_trusted(arrival):
            return time_s
        if arrival.retained:
            return arrival.received_s - STALE_AFTER_S  # Of unknown age, so it must not look fresh.
        stream = self.streams.get(event.stream_id) if event.stream_id else None
        return (stream and _date_by_wrong_clock(arrival, stream)) or arrival.received_s


def _date_by_wrong_clock(arrival: Arrival, stream: Stream) -> float | None:
    """A wrong clock still measures the time between two events, unless it has jumped meanwhile."""
    event = arrival.event
    if stream.clock_error_s is None or event.seq is None:
        return None
    corrected_s = event.time.timestamp() + stream.clock_error_s
    if event.seq < stream.received.last:
        return corrected_s if 0 <= stream.last_at_s - corrected_s <= LONGEST_BACKLOG_S else None
    # After an outage, incidents are sent ahead of the present occupancy, which then measures the error anew.
    return (
        corrected_s
        if event.type == "incident" and stream.last_at_s <= corrected_s <= arrival.received_s
        else None
    )


def clock_trusted(arrival: Arrival) -> bool:
    time_s = arrival.event.time.timestamp()
    return arrival.event.clock_synced and EARLIEST_TIME_S <= time_s <= arrival.received_s + CLOCK_AHEAD_S


def _is_last_will(arrival: Arrival) -> bool:
    return isinstance(arrival.event, Status) and arrival.event.state == "offline"


def _supersedes(arrival: Arrival, at_s: float, held: Report | None) -> bool:
    if held is None:
        return True
    return arrival.fields != held.fields and (at_s, arrival.fields["id"]) >= (held.at_s, held.fields["id"])


def _supersedes_status(arrival: Arrival, at_s: float, held: Report | None) -> bool:
    """A will has the `time` of the `online` that it ends, and may have waited long at the broker."""
    if held is None or arrival.fields == held.fields:
        return held is None
    if _is_last_will(arrival):
        return at_s >= held.at_s - CLOCK_AHEAD_S
    if held.fields["state"] == "offline" and clock_trusted(arrival):
        return arrival.event.time > Status.model_validate(held.fields).time
    return _supersedes(arrival, at_s, held)
