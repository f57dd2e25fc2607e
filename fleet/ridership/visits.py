"""A matched trip as the stops that it visited."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fleet.ridership.matching import SHARED_STOPS
from fleet.ridership.options import Option
from fleet.ridership.reports import CabinCount, Cycle
from fleet.timetable.model import Stop

LAYOVER_S = 1_800.0  # Passengers wait no longer in a standing bus, and a longer pause leaves it empty.


@dataclass(frozen=True)
class Call:
    """A stop as the timetable has it for one trip."""

    stop: Stop
    stop_sequence: int
    due_arrival_s: float
    due_departure_s: float


@dataclass
class Visit:
    arrival_s: float
    departure_s: float
    call: Call | None = None
    """None off any trip."""
    interpolated: bool = False
    """No position was near the stop, so its times come from the stops on either side."""
    cycles: list[Cycle] = field(default_factory=list)
    boardings: int | None = None
    alightings: int | None = None
    quality: Literal["good", "degraded", "none"] = "none"
    reasons: list[str] = field(default_factory=list)
    cabin: CabinCount | None = None
    """On the way to the next stop."""
    balanced_boardings: int | None = None
    balanced_alightings: int | None = None
    load: int | None = None
    cabin_count: int | None = None
    """The cabin's total, if it weighs more in `load` than the doors do."""


@dataclass(frozen=True)
class Journey:
    """A trip as one vehicle ran it; or, with no `option`, one halt off any trip."""

    visits: list[Visit]
    option: Option | None = None
    from_origin: bool = False
    to_terminus: bool = False
    heading_for: Call | None = None
    """The next stop, if the positions end before the trip does."""

    @property
    def started_s(self) -> float:
        return self.visits[0].departure_s if self.option else self.visits[0].arrival_s

    @property
    def ended_s(self) -> float:
        return max(self.visits[-1].arrival_s, self.started_s)


def journey_of(option: Option, after_s: float) -> Journey:
    """`after_s` is when the trip before it ended."""
    traversal, timetable = option.traversal, option.timetable
    departures_s = option.trip.times_s[1].tolist()
    due_s = (option.due_s + option.trip.times_s).T.tolist()
    calls = [
        Call(timetable.stops[stop], option.trip.sequences[place], *due_s[place])
        for place, stop in enumerate(traversal.pattern.stops)
    ]
    passed = dict(zip(traversal.places, traversal.passages, strict=True))
    first, last, end = traversal.places[0], traversal.places[-1], len(calls) - 1
    # Buses often lay over a little short of the timetable's terminus, or round the corner from it.
    first = 0 if first <= SHARED_STOPS and not traversal.open_start else first
    last = end if end - last <= SHARED_STOPS and not traversal.open_end else last
    delays_s = [passage.time_s - departures_s[place] for place, passage in passed.items()]
    delays_s[0] = traversal.start_s - departures_s[traversal.places[0]]
    guessed_s = np.interp(range(len(calls)), traversal.places, delays_s) + departures_s

    visits: list[Visit] = []
    for place in range(first, last + 1):
        arrival_s = departure_s = guessed_s[place]
        if passage := passed.get(place):
            arrival_s, departure_s = passage.arrival_s, passage.departure_s
        elif place < traversal.places[-1]:
            following = next(later for number, later in passed.items() if number > place)
            arrival_s = departure_s = min(arrival_s, following.arrival_s)
        earliest_s = visits[-1].departure_s if visits else max(after_s, departure_s - LAYOVER_S)
        arrival_s = round(max(arrival_s, earliest_s))
        departure_s = arrival_s if place == end else max(arrival_s, round(departure_s))
        visits.append(Visit(arrival_s, departure_s, calls[place], interpolated=passage is None))
    return Journey(visits, option, first == 0, last == end, calls[last + 1] if traversal.open_end else None)
