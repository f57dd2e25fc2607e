"""Reading a GTFS feed. A bad row is set aside in `Feed.faults`, with the trips that depend on it."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import date
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json, to_json

from fleet.timetable import stop_times, values
from fleet.timetable.compact import DiskLists
from fleet.timetable.files import Feed, FeedError
from fleet.timetable.model import Departures, Route, Service, Stop, Timetable, Trip

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MAX_IDS = 1_000_000  # Of stops, routes or services, which are in memory. A large country has half as many.

Item = TypeVar("Item")


class Reading(NamedTuple):
    timetable: Timetable
    trips: int
    first_day: date
    last_day: date
    """On which a trip may run."""


def read_timetable(feed: Feed) -> Reading:
    """Raises FeedError, also if half of the trips are faulty. Trips without stop times are left out."""
    zone, stops, routes = _zone(feed), _stops(feed), _routes(feed)
    timetable = Timetable(zone, list(stops.values()), routes.values())
    stop_numbers, route_numbers = _numbered(stops), _numbered(routes)
    del stops, routes
    service_numbers = _read_services(feed, timetable)
    with ExitStack() as files:
        trips = _Trips(feed, *(files.enter_context(closing(DiskLists())) for _ in range(5)))
        trips.read(stop_numbers, route_numbers, service_numbers)
        timetable.add_trips(trips.assembled(timetable))
    if (count := trips.of_service.total()) <= trips.faulty_count:
        share = f". {trips.faulty_count:,} of {trips.faulty_count + count:,} trips are faulty" * (count > 0)
        raise FeedError(
            feed.faults[0] + share if feed.faults else "stop_times.txt has no trip with two stops"
        )
    days: list[int] = []
    for number, service in enumerate(timetable.services):
        own = [*service.added, *((service.first, service.last) if service.weekdays else ())]
        if own and number in trips.of_service:
            days = [min(days + own), max(days + own)]
    if not days:
        raise FeedError("calendar.txt and calendar_dates.txt have no day on which a trip runs")
    return Reading(timetable, count, *map(date.fromordinal, days))


class _Trips:
    def __init__(self, feed: Feed, *lists: DiskLists) -> None:
        self._feed = feed
        self._by_id, self._by_route, self._stop_times, self._frequencies, self._faulty = lists
        self.of_service: Counter[int] = Counter()
        self.faulty_count = 0

    def read(self, stops: dict[str, int], routes: dict[str, int], services: dict[str, int]) -> None:
        def parse(text: str, route: str, service: str, direction: str, *names: str) -> list[Any]:
            return [
                values.name(text, "trip_id"),
                values.reference(route, "route_id", routes, "routes.txt"),
                values.reference(service, "service_id", services, "calendar.txt or calendar_dates.txt"),
                values.choice(direction, "direction_id", 0, 1) if direction.strip() else None,
                *map(str.strip, names),
            ]

        def set_aside(trip_id: str) -> None:
            self.faulty_count += 1
            self._faulty.append(trip_id)

        columns = ["trip_id", "route_id", "service_id"]
        optional = ["direction_id", "trip_headsign", "block_id", "shape_id"]
        for line, fields in self._feed.read("trips.txt", columns, optional, parse, set_aside):
            trip_id, text = fields[0], to_json(fields)
            if (earlier := next(self._by_id[trip_id], None)) is None:
                self._by_id.append(trip_id, text)
                self._by_route.append(fields[1], text)
            elif earlier != text:
                self._feed.set_aside("trips.txt", line, f"trip_id {trip_id[:60]!r} is there twice")
                self._faulty.append(trip_id)
        stop_times.read_stop_times(self._feed, stops, self._by_id, self._stop_times, self._faulty)
        if "frequencies.txt" in self._feed:
            columns = ["trip_id", "start_time", "end_time", "headway_secs"]
            read = partial(self._feed.read, on_fault=self._faulty.append)
            for _, (trip_id, departures) in read("frequencies.txt", columns, ["exact_times"], self._repeat):
                self._frequencies.append(trip_id, to_json(departures))

    def assembled(self, timetable: Timetable) -> Iterator[tuple[tuple[int, ...], Trip]]:
        """Each sound trip with its stops, route by route."""
        texts = (text for route in range(len(timetable.routes)) for text in self._by_route[route])
        for fields in (from_json(text, cache_strings=False) for text in texts):
            if (trip_id := fields[0]) in self._faulty:
                self.faulty_count += 1
                continue
            try:
                calls = stop_times.calls_of(trip_id, self._stop_times, timetable.degrees)
            except stop_times.TripError as error:
                self._feed.set_aside(stop_times.FILE, *error.args)
                self.faulty_count += 1
                continue
            if calls:
                repeats = [Departures(*from_json(text)) for text in self._frequencies[trip_id]]
                departures = repeats or [Departures(calls.start_s, calls.start_s)]
                trip = Trip._make([*fields, bool(repeats), departures, calls.sequences, calls.steps_s])
                self.of_service[trip.service] += 1
                yield calls.stops, trip

    def _repeat(self, text: str, start: str, end: str, headway: str, exact: str) -> tuple[str, Departures]:
        first_s, last_s = values.seconds(start, "start_time"), values.seconds(end, "end_time")
        if not 0 <= first_s <= last_s or not (headway_s := values.whole(headway, "headway_secs")):
            raise ValueError("it needs a start_time, an end_time after it, and a headway_secs above 0")
        if (trip_id := text.strip()) not in self._by_id:
            raise ValueError(f"trip_id {trip_id[:60]!r} is not in trips.txt")
        return trip_id, Departures(first_s, last_s, headway_s if exact.strip() in ("1", "1.0") else 0)


def _numbered(ids: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(ids)}


def _by_id(
    feed: Feed, file: str, column: str, rows: Iterable[tuple[int, tuple[str, Item] | None]]
) -> dict[str, Item]:
    """An id that has two different rows keeps the first."""
    found: dict[str, Item] = {}
    for line, row in rows:
        if row and found.setdefault(*row) != row[1]:
            feed.set_aside(file, line, f"{column} {row[0][:60]!r} is there twice")
        _check_size(file, column, len(found))
    return found


def _check_size(file: str, column: str, count: int) -> None:
    if count > MAX_IDS:
        raise FeedError(f"{file} has over {MAX_IDS:,} values of {column}. Cut it down to your own routes")


def _zone(feed: Feed) -> str:
    zones = sorted({zone for _, zone in feed.read("agency.txt", ["agency_timezone"], [], values.zone)})
    if len(zones) > 1:
        raise FeedError(f"agency.txt: all agencies must have one time zone, not {zones[0]} and {zones[1]}")
    if not zones:
        raise FeedError(feed.faults[0] if feed.faults else "agency.txt names no agency")
    return zones[0]


def _stops(feed: Feed) -> dict[str, Stop]:
    def parse(text: str, lat: str, lon: str, name: str, location_type: str) -> tuple[str, Stop] | None:
        if location_type.strip() not in ("", "0") and not lat.strip():
            return None  # A station's inner nodes need no place.
        stop_id = values.name(text, "stop_id")
        place = values.degrees(lat, "stop_lat"), values.degrees(lon, "stop_lon")
        return stop_id, Stop(stop_id, name.strip() or stop_id, *place)

    rows = feed.read("stops.txt", ["stop_id", "stop_lat", "stop_lon"], ["stop_name", "location_type"], parse)
    return _by_id(feed, "stops.txt", "stop_id", rows)


def _routes(feed: Feed) -> dict[str, Route]:
    def parse(*cells: str) -> tuple[str, Route]:
        route_id, short_name, long_name, colour = map(str.strip, cells)
        colour = colour if re.fullmatch("[0-9A-Fa-f]{6}", colour) else ""
        route = Route(route_id, short_name or long_name or route_id, long_name, colour)
        return values.name(route_id, "route_id"), route

    rows = feed.read(
        "routes.txt", ["route_id"], ["route_short_name", "route_long_name", "route_color"], parse
    )
    return _by_id(feed, "routes.txt", "route_id", rows)


def _read_services(feed: Feed, timetable: Timetable) -> dict[str, int]:
    """Add them to the timetable, and return their numbers."""
    day_of = lru_cache(stop_times.CACHED_TEXTS)(lambda text, column: values.day(text, column).toordinal())

    def parse_week(text: str, first: str, last: str, *flags: str) -> tuple[str, tuple[list[int], int, int]]:
        weekdays = [day for day, flag in enumerate(flags) if values.choice(flag, WEEKDAYS[day], 0, 1)]
        service_id = values.name(text, "service_id")
        return service_id, (weekdays, day_of(first, "start_date"), day_of(last, "end_date"))

    def parse_day(text: str, day: str, exception: str) -> tuple[str, int]:
        sign = 1 if values.choice(exception, "exception_type", 1, 2) == 1 else -1
        return values.name(text, "service_id"), sign * day_of(day, "date")

    weeks = {}
    if "calendar.txt" in feed or "calendar_dates.txt" not in feed:
        rows = feed.read("calendar.txt", ["service_id", "start_date", "end_date", *WEEKDAYS], [], parse_week)
        weeks = _by_id(feed, "calendar.txt", "service_id", rows)
    exceptions: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))  # Removed days are negative.
    if "calendar_dates.txt" in feed:
        columns = ["service_id", "date", "exception_type"]
        for _, (service_id, day) in feed.read("calendar_dates.txt", columns, [], parse_day):
            exceptions[service_id].append(day)
            _check_size("calendar_dates.txt", "service_id", len(exceptions))
    numbers = _numbered(weeks | exceptions)
    for service_id in numbers:
        days = exceptions.pop(service_id, ())
        added, removed = {day for day in days if day > 0}, {-day for day in days if day < 0}
        timetable.services.append(Service(*weeks.get(service_id, ([], 0, 0)), added, removed))
    return numbers
