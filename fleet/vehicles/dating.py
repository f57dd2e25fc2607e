"""When an event happened by the depot's clock, whatever the vehicle's clock said.

A vehicle names the run of its daemon in each event, and how long that run has lasted. So whatever dates one
event of a run dates them all, also those that came before it.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from uuid import UUID

from fleet.clock import DAY_S
from fleet.vehicles.messages import Arrival, Status
from pipeline.events.base import Run

STALE_AFTER_S = 60.0  # Six missed occupancy events: longer than most tunnels and mobile handovers.
CLOCK_AHEAD_S = 30.0  # A clock further ahead of the depot's is wrong, whatever it claims.
EARLIEST_TIME_S = 1_262_304_000.0  # 2010. Reset clocks say 1970 or 2000, and rolled-over GPS about 2006.
LONGEST_BACKLOG_S = 7 * DAY_S  # What a vehicle keeps by default. A clock that says more has been reset.
TOLERANCE_S = 2.0  # The network's own jitter. History is not moved for less.
DRIFT = 1e-4  # How much a free-running clock may lose: twice what a cheap crystal does.


class Basis(IntEnum):
    """What a date rests on, weakest first. The values are stored."""

    GUESS = 0
    ARRIVAL = 1
    """Of an event that the vehicle sends at once or never."""
    CLOCK = 2


@dataclass(frozen=True)
class RunStart:
    started_s: float
    basis: Basis
    elapsed_s: float
    """How far into the run the evidence is from."""


@dataclass(frozen=True, slots=True)
class Date:
    at_s: float
    uncertain: bool
    run_id: UUID | None = None
    """Set if the date rests on that run's start."""


def date_alone(arrival: Arrival) -> Date:
    """By the event's own clock if that can be trusted, and otherwise by its arrival."""
    if is_last_will(arrival) and not arrival.retained:
        return Date(arrival.received_s, uncertain=False)  # Its `time` is from when the connection began.
    if clock_trusted(arrival):
        return Date(arrival.event.time.timestamp(), uncertain=False)
    # A retained message is of unknown age, so it must not look fresh.
    return Date(arrival.received_s - STALE_AFTER_S * arrival.retained, uncertain=True)


def clock_trusted(arrival: Arrival) -> bool:
    time_s = arrival.event.time.timestamp()
    return arrival.event.clock_synced and EARLIEST_TIME_S <= time_s <= arrival.received_s + CLOCK_AHEAD_S


def is_last_will(arrival: Arrival) -> bool:
    return isinstance(arrival.event, Status) and arrival.event.state == "offline"


def evidence(arrival: Arrival, run: Run) -> RunStart:
    """What this event alone says of its run."""
    if clock_trusted(arrival):
        at_s, basis = arrival.event.time.timestamp(), Basis.CLOCK
    elif arrival.event.type in ("health", "status") and not (arrival.retained or arrival.waited):
        at_s, basis = arrival.received_s, Basis.ARRIVAL
    else:
        own_s = arrival.event.time.timestamp()
        is_possible = 0 <= arrival.received_s - own_s <= LONGEST_BACKLOG_S
        at_s, basis = own_s if is_possible else arrival.received_s, Basis.GUESS
    return RunStart(at_s - run.elapsed_s, basis, run.elapsed_s)


def better(held: RunStart | None, new: RunStart) -> RunStart:
    if held is None or new.basis > held.basis:
        return new
    later_s = new.started_s - held.started_s
    if new.basis == held.basis != Basis.CLOCK and later_s < -TOLERANCE_S:
        return new  # The event with the shortest delay gives the best estimate.
    if new.basis == Basis.ARRIVAL and TOLERANCE_S < later_s <= DRIFT * (new.elapsed_s - held.elapsed_s):
        return replace(new, basis=held.basis)
    return held
