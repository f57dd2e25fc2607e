"""A timetable in memory."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import shapely
from numpy.typing import NDArray

from fleet.clock import DAY_S
from fleet.timetable.compact import Packed

EARTH_RADIUS_M = 6_371_000.0
MAX_PATTERN_ROWS = 200_000  # Stop times that are sorted into patterns at once. A route with more is split.

Floats = NDArray[np.float64]


class Stop(NamedTuple):
    id: str
    name: str
    lat: float
    lon: float


class Route(NamedTuple):
    id: str
    name: str
    long_name: str
    colour: str


class Departures(NamedTuple):
    """When a trip leaves its first stop, in seconds of its service day."""

    first_s: int
    last_s: int
    every_s: int = 0
    """Without this, it leaves once at any time from `first_s` to `last_s`."""

    def between(self, since_s: float, until_s: float) -> list[tuple[int, int]]:
        """The earliest and the latest second of each, in a time that overlaps this one."""
        if not self.every_s:
            return [(self.first_s, self.last_s)]
        starts_s = range(self.first_s, max(self.last_s, self.first_s + 1), self.every_s)
        return [(start_s, start_s) for start_s in starts_s if since_s <= start_s <= until_s]


class Trip(NamedTuple):
    id: str
    route: int
    service: int
    direction_id: int | None
    headsign: str
    block_id: str
    shape_id: str
    repeated: bool
    """It is in `frequencies.txt`."""
    departures: list[Departures]
    sequences: list[int]
    steps_s: list[int]
    """From each arrival or departure to the next. These compress far better than times do."""

    @property
    def times_s(self) -> NDArray[np.int64]:
        """A row of arrivals and a row of departures, in seconds after leaving the first stop."""
        return np.cumsum([-self.steps_s[0], *self.steps_s]).reshape(-1, 2).T


class Pattern(NamedTuple):
    """Trips of one route that call at the same stops."""

    stops: list[int]
    trips: list[Trip]
    longest_s: int


@dataclass(slots=True)
class Service:
    """Days are ordinals, as `date.toordinal` gives them."""

    weekdays: list[int]
    first: int
    last: int
    added: set[int]
    removed: set[int]

    def runs_on(self, day: date) -> bool:
        number = day.toordinal()
        is_usual = self.first <= number <= self.last and day.weekday() in self.weekdays
        return number in self.added or (is_usual and number not in self.removed)


class Run(NamedTuple):
    """One departure on one day. `last_s` is later than `first_s` for a service that keeps no times."""

    trip: Trip
    first_s: int
    last_s: int
    service_date: date
    day_start_s: float


class Timetable:
    def __init__(self, zone: str, stops: Sequence[Stop], routes: Iterable[Route]) -> None:
        self.zone = ZoneInfo(zone)
        self.stops, self.routes = Packed(Stop, stops), Packed(Route, routes)
        self.services, self.patterns = Packed(Service), Packed(Pattern)
        self.patterns_at = Packed(list[int])
        """For each stop, the numbers of the patterns that call there."""
        self.degrees: Floats = np.array([(stop.lat, stop.lon) for stop in stops])
        """Of each stop."""

    def add_trips(self, trips: Iterable[tuple[tuple[int, ...], Trip]]) -> None:
        """Call once, with each trip and its stops, route by route."""
        calls = [array("i") for _ in range(len(self.stops))]
        for pattern in _patterns(trips):
            for stop in set(pattern.stops):
                calls[stop].append(len(self.patterns))
            self.patterns.append(pattern)
        calls.reverse()
        while calls:
            self.patterns_at.append(calls.pop().tolist())

    def runs(self, pattern: Pattern, since_s: float, until_s: float) -> Iterator[Run]:
        """Those that leave their first stop in this time."""
        departures = [(trip, times) for trip in pattern.trips for times in trip.departures]
        latest_s = max(times.last_s for _, times in departures)
        day = self.local_date(since_s - latest_s) - timedelta(days=1)
        while (start_s := day_start_s(day, self.zone)) <= until_s:
            first_s, last_s = since_s - start_s, until_s - start_s
            for trip, times in departures if first_s <= latest_s else ():
                is_due = times.first_s <= last_s and times.last_s >= first_s
                if is_due and self.services[trip.service].runs_on(day):
                    yield from (Run(trip, *span, day, start_s) for span in times.between(first_s, last_s))
            day += timedelta(days=1)

    def local_date(self, time_s: float) -> date:
        return datetime.fromtimestamp(max(time_s, 2 * DAY_S), self.zone).date()

    @cached_property
    def stop_tree(self) -> shapely.STRtree:
        return shapely.STRtree(np.asarray(shapely.points(self.stop_places)))

    @cached_property
    def stop_places(self) -> Floats:
        return self.project(*self.degrees.T)

    def distances_m(self, pattern: Pattern) -> Floats:
        """From the first stop to each, in straight lines from stop to stop."""
        steps = np.hypot(*np.diff(self.stop_places[pattern.stops], axis=0).T)
        return np.concatenate([[0.0], np.cumsum(steps)])

    def project(self, lat: Floats, lon: Floats) -> Floats:
        """To metres on a sinusoidal map through the feed's first stop, which is true enough for a country."""
        east = np.radians((lon - self.degrees[0, 1] + 180) % 360 - 180) * np.cos(np.radians(lat))
        return np.column_stack([east * EARTH_RADIUS_M, np.radians(lat) * EARTH_RADIUS_M])


def day_start_s(day: date, zone: ZoneInfo) -> float:
    """GTFS counts from twelve hours before noon, which is not midnight when the clocks change."""
    return datetime.combine(day, time(12), zone).timestamp() - DAY_S / 2


def _patterns(trips: Iterable[tuple[tuple[int, ...], Trip]]) -> Iterator[Pattern]:
    for _, of_route in groupby(trips, key=lambda item: item[1].route):
        while True:
            grouped, rows = defaultdict(list), 0
            for stops, trip in of_route:  # It goes on where it last stopped.
                grouped[stops].append(trip)
                if (rows := rows + len(stops)) > MAX_PATTERN_ROWS:
                    break
            if not grouped:
                break
            for stops, found in grouped.items():
                yield Pattern(list(stops), found, max(sum(trip.steps_s[1:-1]) for trip in found))
