"""Turns a vehicle's history into journeys. It does no I/O and reads no clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fleet.ridership.allocation import allocate
from fleet.ridership.counts import count
from fleet.ridership.loads import Carried, estimate_loads
from fleet.ridership.matching import choose_trips, core_s
from fleet.ridership.options import Duty, Option
from fleet.ridership.reports import Cycle, History, Part
from fleet.ridership.visits import Journey, journey_of


@dataclass(frozen=True)
class Settled:
    """What is stored of the time before, which matching does not change."""

    until_s: float = 0.0
    duty: Duty | None = None
    trip_ended_s: float = 0.0
    core_ended_s: float = 0.0
    carried: Carried | None = None
    cycles: Mapping[str, Part] = field(default_factory=dict)
    """The parts that its visits have."""


def find_journeys(history: History, options: Sequence[Option], settled: Settled) -> list[Journey]:
    trips: list[Journey] = []
    cores = ((option, *core_s(option)) for option in options)
    unsettled = [
        option
        for option, start_s, end_s in cores
        if start_s >= settled.core_ended_s and end_s >= settled.until_s
    ]
    for option in choose_trips(unsettled, settled.duty):
        # Never in the same second, since a trip is stored under its start.
        after_s = max(trips[-1].ended_s, trips[-1].started_s + 1) if trips else settled.trip_ended_s
        trips.append(journey_of(option, after_s))
    cycles = filter(None, (_remainder(cycle, settled.cycles.get(cycle.id)) for cycle in history.cycles))
    journeys = allocate(cycles, trips, history)
    for journey in journeys:
        count(journey, history)
    estimate_loads(journeys, history, settled.carried)
    return journeys


def _remainder(cycle: Cycle, taken: Part | None) -> Cycle | None:
    if taken is None:
        return cycle
    return cycle.only("boardings") if taken == "alightings" else None
