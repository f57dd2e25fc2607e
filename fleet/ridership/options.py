"""The trips of the timetable that a traversal may have been, each with a score in nats."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleet.ridership.reports import History, Source
from fleet.ridership.traversals import Traversal
from fleet.timetable.model import Floats, Run, Timetable, Trip

EARLIEST_S, LATEST_S = 900.0, 2_700.0  # Further from its time, nothing says that it is this trip.
CLAIMED_WITHIN_S = 7_200.0
CLAIM_NATS = 20.0  # Outweighs being an hour and a half late, but not driving another route.
LEAST_STOPS = 3  # Two stops may be passed by chance.
WHOLE_NATS = 2.0  # From end to end is evidence in itself, however short the route.
OPEN_END_NATS = 1.5  # A part of a trip is more easily a coincidence.
HEADWAY_NATS = 1.0  # A service without times fits as well as a trip that is a little late.
DRIFT_S_PER_NAT = 60.0  # Delay changes slowly along the right trip, and steadily along a wrong express.
USUAL_DELAY_S = 60.0


class Spread(NamedTuple):
    """How far from the usual delay costs one nat. Buses are late more often than early."""

    early_s: float
    late_s: float

    def cost(self, delay_s: float) -> float:
        excess_s = delay_s - USUAL_DELAY_S
        # A long tail for the late: once a bus is ten minutes behind, twenty is little more surprising.
        return -excess_s / self.early_s if excess_s < 0 else 6 * math.log1p(excess_s / self.late_s / 6)


AT_THE_START, ON_THE_WAY = Spread(110.0, 170.0), Spread(190.0, 280.0)


class Duty(NamedTuple):
    """A scheduled run, as needed to score the vehicle's next one."""

    trip_id: str
    service_date: date
    block_id: str
    due_s: float
    due_end_s: float


@dataclass(frozen=True)
class Option:
    timetable: Timetable
    traversal: Traversal
    run: Run
    due_s: float
    """When it should have left. For a service without times, when it did."""
    source: Source
    score: float

    @property
    def trip(self) -> Trip:
        return self.run.trip

    @property
    def keeps_times(self) -> bool:
        return self.run.first_s == self.run.last_s

    @cached_property
    def duty(self) -> Duty:
        due_end_s = self.due_s + int(self.trip.times_s[0, -1])
        return Duty(self.trip.id, self.run.service_date, self.trip.block_id, self.due_s, due_end_s)


def find_options(timetable: Timetable, traversal: Traversal, history: History) -> Iterator[Option]:
    pattern, passages = traversal.pattern, traversal.passages
    reports = history.between(traversal.start_s, traversal.end_s)
    if sum(report.in_service is False for report in reports) > len(reports) / 2:
        return
    claims = Counter(claim and claim[1:3] for claim in (history.claim_at(p.departure_s) for p in passages))
    claimed_id, claimant = claims.most_common(1)[0][0] or (None, "positions")
    is_whole = len(passages) == len(pattern.stops)
    if not (is_whole or claimed_id or len(passages) >= LEAST_STOPS):
        return
    evidence = traversal.score + WHOLE_NATS * is_whole
    evidence -= OPEN_END_NATS * (traversal.open_start + traversal.open_end)
    times_s = np.array([passage.departure_s for passage in passages])
    if traversal.places[-1] == len(pattern.stops) - 1:
        times_s[-1] = passages[-1].arrival_s
    since_s = traversal.start_s - (CLAIMED_WITHIN_S if claimed_id else LATEST_S)
    since_s -= pattern.longest_s if traversal.places[0] else 0
    until_s = traversal.start_s + (CLAIMED_WITHIN_S if claimed_id else EARLIEST_S)
    for run in timetable.runs(pattern, since_s, until_s):
        trip = run.trip
        starts_s = times_s - trip.times_s[1, traversal.places]
        start_s = _median(starts_s[:3])  # Of three stops, since a layover blurs the first.
        first_s, last_s = run.day_start_s + run.first_s, run.day_start_s + run.last_s
        due_s = min(max(60 * round(start_s / 60), first_s), last_s)
        is_timely = -EARLIEST_S <= start_s - due_s <= LATEST_S and (is_whole or len(passages) >= LEAST_STOPS)
        if trip.id != claimed_id and not is_timely:
            continue
        cost = HEADWAY_NATS + ON_THE_WAY.cost(start_s - due_s + USUAL_DELAY_S)
        if first_s == last_s:
            cost = _timing_cost(starts_s - due_s, start_s - due_s, traversal)
        if trip.id == claimed_id:
            yield Option(timetable, traversal, run, due_s, claimant, evidence - cost + CLAIM_NATS)
        else:
            yield Option(timetable, traversal, run, due_s, "positions", evidence - cost)


def _timing_cost(delays_s: Floats, first_delay_s: float, traversal: Traversal) -> float:
    usual_s = _median(delays_s)
    first = (ON_THE_WAY if traversal.open_start else AT_THE_START).cost(first_delay_s)
    drift = float(np.abs(delays_s - usual_s).mean()) / DRIFT_S_PER_NAT
    return first + ON_THE_WAY.cost(usual_s) / 2 + drift  # Half, as the two delays are mostly one fact.


def _median(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])
