"""The made-up town of `--simulate`: its timetable, and where a bus of it is at any time."""

import math
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from fleet.clock import DAY_S
from fleet.timetable.values import gtfs_time

CENTRE = 59.93, 10.76
BLOCK_M = 380.0
STOP_EVERY_S, DWELL_S = 90, 20
TRIP_EVERY_S = 1_800  # For one bus: the trip, and its layover.
HEADWAY_S = 360
BUSES_OF_A_ROUTE = 2 * TRIP_EVERY_S // HEADWAY_S
STEPS = {"E": 1, "W": -1, "N": 1j, "S": -1j, "e": 1 + 1j, "s": 1 - 1j, "w": -1 - 1j, "n": -1 + 1j}
TREES = (
    "Alder Ash Aspen Beech Birch Cedar Elm Fir Hazel Holly Larch Lime Maple Oak Pine Rowan Spruce Willow Yew"
)
PLACES = "Harbour Quay Mill Market Bridge Square Park School Church Hill Field Wood Ridge"


class Route(NamedTuple):
    name: str
    colour: str
    start: complex
    steps: str

    def stops(self, direction: int) -> list[complex]:
        """In blocks east and north of the centre."""
        outward = list(accumulate((STEPS[step] for step in self.steps), initial=self.start))
        return outward[::-1] if direction else outward


# The first two share the main street.
ROUTES = [
    Route("1", "D7263D", -8 + 2j, "EssEEEEEEEeeEeE"),
    Route("2", "1B78D0", -6 - 4j, "NeeeEEEEEEssESs"),
    Route("3", "1E9E6A", -1 - 6j, "eNNnNNNeNNnWnWW"),
    Route("4", "E08A00", 7 + 6j, "WWwWwSSSSwwWWwW"),
    Route("5", "8E54C9", -8 + 4j, "EEsEEEEEsEsSssE"),
]


class Duty(NamedTuple):
    """One bus's day. In a fleet larger than the timetable, several have the same."""

    route: Route
    offset_s: float

    @classmethod
    def of_bus(cls, number: int, delay_s: float) -> "Duty":
        block, route = divmod(number - 1, len(ROUTES))
        return cls(ROUTES[route], (3 * block + route) % BUSES_OF_A_ROUTE * HEADWAY_S + delay_s)

    def position(self, time_s: float) -> dict[str, float]:
        trip, into_s = divmod(time_s - self.offset_s, TRIP_EVERY_S)
        stops = self.route.stops(int(trip % 2))
        left, since_s = divmod(into_s, STOP_EVERY_S)
        here, there = (stops[min(int(left) + step, len(stops) - 1)] for step in (0, 1))
        return _degrees(here + (there - here) * min(1, since_s / (STOP_EVERY_S - DWELL_S)))

    def departures(self, since_s: float, until_s: float) -> Iterator[tuple[float, int]]:
        """When it leaves each stop, and how many stops are then left of its trip."""
        first, last = (math.floor((time_s - self.offset_s) / STOP_EVERY_S) for time_s in (since_s, until_s))
        for count in range(first + 1, last + 1):
            if (left := len(self.route.steps) - count % (TRIP_EVERY_S // STOP_EVERY_S)) >= 0:
                yield self.offset_s + count * STOP_EVERY_S, left


def write_feed(folder: Path) -> None:
    """As GTFS. It runs round the clock, by UTC."""
    stops = {_stop_id(stop): stop for route in ROUTES for stop in route.stops(0)}
    files = {
        "agency": ["agency_name,agency_url,agency_timezone", "Simulated,https://example.com,UTC"],
        "calendar": [
            "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date",
            "daily,1,1,1,1,1,1,1,20200101,20991231",
        ],
        "routes": ["route_id,route_short_name,route_long_name,route_type,route_color"],
        "stops": ["stop_id,stop_name,stop_lat,stop_lon"],
        "shapes": ["shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence"],
        "trips": ["trip_id,route_id,service_id,direction_id,trip_headsign,block_id,shape_id"],
        "stop_times": ["trip_id,arrival_time,departure_time,stop_id,stop_sequence"],
    }
    files["stops"] += [
        "{},{},{lat},{lon}".format(name, _name(stop), **_degrees(stop)) for name, stop in stops.items()
    ]
    for route in ROUTES:
        ends = " to ".join(_name(route.stops(direction)[0]) for direction in (0, 1))
        files["routes"].append(f"{route.name},{route.name},{ends},3,{route.colour}")
        for direction in (0, 1):
            shape_id = f"{route.name}{'AB'[direction]}"
            calls = list(enumerate(route.stops(direction), start=1))
            files["shapes"] += [
                "{},{lat},{lon},{}".format(shape_id, place, **_degrees(stop)) for place, stop in calls
            ]
            for start_s in range(0, DAY_S, HEADWAY_S):
                trip_id = f"{shape_id}-{gtfs_time(start_s)[:5].replace(':', '')}"
                block = (start_s - direction * TRIP_EVERY_S) // HEADWAY_S % BUSES_OF_A_ROUTE
                headsign = _name(calls[-1][1])
                files["trips"].append(
                    f"{trip_id},{route.name},daily,{direction},{headsign},{route.name}-{block},{shape_id}"
                )
                for place, stop in calls:
                    due = gtfs_time(start_s + (place - 1) * STOP_EVERY_S)
                    files["stop_times"].append(f"{trip_id},{due},{due},{_stop_id(stop)},{place}")
    for name, lines in files.items():
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n")


def _stop_id(stop: complex) -> str:
    return f"{stop.real + 20:.0f}{stop.imag + 20:.0f}"


def _name(stop: complex) -> str:
    return f"{TREES.split()[int(stop.real) + 9]} {PLACES.split()[int(stop.imag) + 6]}"


def _degrees(place: complex) -> dict[str, float]:
    north, east = (blocks * BLOCK_M / 111_195 for blocks in (place.imag, place.real))
    return {
        "lat": round(CENTRE[0] + north, 6),
        "lon": round(CENTRE[1] + east / math.cos(math.radians(CENTRE[0])), 6),
    }
