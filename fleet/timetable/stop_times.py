"""`stop_times.txt`. It is nearly all of a feed, so its rows are kept on disk until each trip is built."""

from array import array
from functools import lru_cache, partial
from itertools import chain, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from fleet.clock import DAY_S
from fleet.timetable import values
from fleet.timetable.compact import DiskLists
from fleet.timetable.files import Feed
from fleet.timetable.model import Floats
from fleet.timetable.values import NO_TIME

FILE = "stop_times.txt"
COLUMNS = ("trip_id", "stop_id", "stop_sequence", "arrival_time", "departure_time")
MAX_STOPS_OF_A_TRIP = 5_000  # The longest bus routes have a few hundred.
CACHED_TEXTS = 200_000  # Two days of seconds.
BACKWARDS_S = 300  # Rounded times step back by a minute or so in many feeds. More is a mistake.
ON_DEMAND = -1  # In place of a stop: the trip serves an area, and has no stops to match.
CELLS = 5  # Of a stored row: `stop_sequence`, stop, arrival, departure and line.


class TripError(Exception):
    """Its arguments are a line of the file, and why the trip is set aside."""


class Calls(NamedTuple):
    stops: tuple[int, ...]
    sequences: list[int]
    start_s: int
    steps_s: list[int]


def read_stop_times(
    feed: Feed, stops: dict[str, int], trips: DiskLists, found: DiskLists, faulty: DiskLists
) -> None:
    """Add each trip's rows to `found`, and the id of a trip that has a bad row to `faulty`."""
    cached = lru_cache(CACHED_TEXTS)  # Millions of rows repeat these few texts.
    stop_of = cached(partial(values.reference, column="stop_id", known=stops, file="stops.txt"))
    sequence_of = cached(partial(values.whole, column="stop_sequence"))
    arrival_of = cached(partial(values.seconds, column="arrival_time"))
    departure_of = cached(partial(values.seconds, column="departure_time"))

    def parse(
        trip_id: str, stop_id: str, sequence: str, arrival: str, departure: str, area: str, group: str
    ) -> tuple[str, tuple[int, ...]]:
        if area or group:
            return trip_id, (0, ON_DEMAND, 0, 0)
        arrival_s, departure_s = arrival_of(arrival or departure), departure_of(departure or arrival)
        return trip_id, (sequence_of(sequence), stop_of(stop_id), arrival_s, departure_s)

    rows = feed.read(FILE, COLUMNS, ["location_id", "location_group_id"], parse, faulty.append)
    for text, of_trip in groupby(rows, key=lambda row: row[1][0]):
        cells = array("i")
        for line, (_, numbers) in islice(of_trip, MAX_STOPS_OF_A_TRIP + 1):
            cells.extend(numbers)
            cells.append(line)
        if (trip_id := text.strip()) in trips:
            found.append(trip_id, cells.tobytes())
        elif trip_id not in faulty:
            feed.set_aside(FILE, cells[CELLS - 1], f"trip_id {trip_id[:60]!r} is not in trips.txt")
            faulty.append(trip_id)


def calls_of(trip_id: str, found: DiskLists, degrees: Floats) -> Calls | None:
    """None for a trip with fewer than two stops. Raises TripError."""
    cells = array("i")
    for part in found[trip_id]:
        cells.frombytes(part)
        if len(cells) > CELLS * MAX_STOPS_OF_A_TRIP:
            raise TripError(cells[-1], f"the trip has more than {MAX_STOPS_OF_A_TRIP:,} stops")
    *columns, lines = (cells[column::CELLS] for column in range(CELLS))
    line_of = dict(zip(zip(*columns, strict=True), lines, strict=True))  # Some agencies repeat a row.
    if len(line_of) < 2 or ON_DEMAND in columns[1]:
        return None
    rows = sorted(line_of)
    sequences, stops, arrivals_s, departures_s = zip(*rows, strict=True)
    if len(set(sequences)) < len(rows):
        twice = next(pair for pair in pairwise(rows) if pair[0][0] == pair[1][0])
        raise TripError(max(line_of[row] for row in twice), "the trip has this stop_sequence twice")
    times_s = list(chain.from_iterable(zip(arrivals_s, departures_s, strict=True)))
    if NO_TIME in arrivals_s or NO_TIME in departures_s or times_s != sorted(times_s):
        times_s = _interpolated(times_s, degrees[list(stops)], [line_of[row] for row in rows])
    return Calls(stops, list(sequences), times_s[1], [later - at_s for at_s, later in pairwise(times_s)])


def _interpolated(written_s: list[int], places: Floats, lines: list[int]) -> list[int]:
    """Each stop's arrival and departure in turn: none empty, and none before the one before it."""
    for end in (0, -1):
        if written_s[end] == NO_TIME:
            raise TripError(lines[end], "a trip's first and last stops need a time")
    times_s = np.array(written_s)
    given = np.flatnonzero(times_s != NO_TIME)
    past_midnight = np.cumsum(np.diff(times_s[given], prepend=times_s[0]) < -DAY_S / 2)  # 00:02 for 24:02.
    known_s = times_s[given] + DAY_S * past_midnight
    if len(back := np.flatnonzero(np.diff(known_s) < -BACKWARDS_S)):
        raise TripError(lines[given[back[0] + 1] // 2], "the time is earlier than the one before it")
    steps = np.hypot(*(np.diff(places, axis=0) * (1, np.cos(np.radians(places[0, 0])))).T)
    along = np.repeat(np.cumsum([0, *steps + 1e-9]), 2) + np.arange(len(times_s)) * 1e-12
    return [round(at_s) for at_s in np.interp(along, along[given], np.maximum.accumulate(known_s)).tolist()]
