"""What one vehicle reported over some hours."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple

CLAIM_HOLDS_S = 300.0  # An agency's feed repeats itself far more often.
OWN_POSITION_S = 60.0  # The agency's position is used where the vehicle gave none so close in time.

Source = Literal["signal", "agency", "positions"]
Part = Literal["both", "boardings", "alightings"]


class CabinCount(NamedTuple):
    """A count that is `good`, or has a range. A `good` one from a vehicle that sends no range is exact."""

    total: int
    least: int
    most: int
    good: bool


class Report(NamedTuple):
    """An `occupancy` event."""

    time_s: float
    seq: int
    lat: float | None = None
    lon: float | None = None
    cabin: CabinCount | None = None
    doors_open: bool | None = None
    doors: str | None = None
    """How well the worst door is seen: `absent` without counters, and None from a vehicle too old to say."""
    in_service: bool | None = None
    trip_id: str | None = None


class Cycle(NamedTuple):
    """A `door` event. At a terminus, its two parts belong to two trips."""

    id: str
    door: str
    opened_s: float
    closed_s: float
    boardings: int
    alightings: int
    quality: str = "good"
    reasons: tuple[str, ...] = ()
    lat: float | None = None
    lon: float | None = None
    time_uncertain: bool = False
    part: Part = "both"

    @property
    def is_counted(self) -> bool:
        return self.quality != "none" or self.boardings + self.alightings > 0

    def only(self, part: Part) -> "Cycle":
        if part == "boardings":
            return self._replace(alightings=0, part=part)
        return self._replace(boardings=0, part=part)


class Claim(NamedTuple):
    """The vehicle, or its agency, says which trip it is on."""

    time_s: float
    trip_id: str | None
    source: Source
    lat: float | None = None
    lon: float | None = None


@dataclass(frozen=True)
class History:
    """Each list is in order of time."""

    reports: Sequence[Report]
    cycles: Sequence[Cycle] = ()
    agency_claims: Sequence[Claim] = ()
    other_seqs: Sequence[int] = ()
    """Of every numbered event but the reports."""

    def between(self, since_s: float, until_s: float) -> Sequence[Report]:
        return self.reports[bisect_left(self._times_s, since_s) : bisect_right(self._times_s, until_s)]

    def spanning(self, since_s: float, until_s: float) -> Sequence[Report]:
        """The same, with one more at either end where there is one."""
        first = max(0, bisect_right(self._times_s, since_s) - 1)
        return self.reports[first : bisect_left(self._times_s, until_s) + 1]

    def has_all_between(self, first: Report, last: Report) -> bool:
        held = bisect_right(self._seqs, last.seq) - bisect_left(self._seqs, first.seq)
        return last.seq >= first.seq and held == last.seq - first.seq + 1

    def claim_at(self, time_s: float) -> Claim | None:
        if (reports := self.spanning(time_s, time_s)) and reports[0].trip_id:
            return Claim(time_s, reports[0].trip_id, "signal")
        made = bisect_right(self.agency_claims, time_s, key=attrgetter("time_s"))
        if made and time_s - self.agency_claims[made - 1].time_s <= CLAIM_HOLDS_S:
            return self.agency_claims[made - 1] if self.agency_claims[made - 1].trip_id else None
        return None

    @cached_property
    def positions(self) -> list[tuple[float, float, float]]:
        """Time, latitude and longitude. A door cycle says where the vehicle stood."""
        found = [(report.time_s, report.lat, report.lon) for report in self.reports]
        dated = [cycle for cycle in self.cycles if not cycle.time_uncertain]
        found += [(cycle.opened_s, cycle.lat, cycle.lon) for cycle in dated]
        for claim in self.agency_claims:
            own = self.between(claim.time_s - OWN_POSITION_S, claim.time_s + OWN_POSITION_S)
            if all(report.lat is None for report in own):
                found.append((claim.time_s, claim.lat, claim.lon))
        return sorted(
            {(time_s, lat, lon) for time_s, lat, lon in found if lat is not None and lon is not None}
        )

    @cached_property
    def _times_s(self) -> list[float]:
        return [report.time_s for report in self.reports]

    @cached_property
    def _seqs(self) -> list[int]:
        return sorted({*self.other_seqs, *(report.seq for report in self.reports)})
