"""A small made-up timetable, and a bus that drives it."""

import math
from datetime import datetime
from zoneinfo import ZoneInfo

from fleet import clock
from fleet.ridership.matcher import Matcher
from fleet.ridership.vehicle_ids import AgencyIds, IdRow
from fleet.store.ridership import queue, timetables
from fleet.timetable.files import Feed
from fleet.timetable.storage import timetable_row
from fleet.timetable.values import gtfs_time, seconds
from pipeline.events.base import rfc3339
from tests.support.depot import NOW_S, Computer

DAY = "2027-01-15"  # That of NOW_S, which is 09:00 in Oslo.
STEP_S = 120
# Metres east and north. A to F is one street, and G and H branch off it at D.
STOPS = {name: (400 * place, 0) for place, name in enumerate("ABCDEF")} | {"G": (1200, 400), "H": (1200, 800)}
OUT, BACK, BRANCH, LOOP = "ABCDEF", "FEDCBA", "ABCDGH", "ABCDGA"
TRIPS = {
    f"{name}-{hour:02}{minute:02}": (stops, f"{hour}:{minute:02}")
    for hour in (5, 6, 7, 8)
    for name, stops, minute in (("out", OUT, 0), ("back", BACK, 15), ("out", OUT, 30), ("back", BACK, 45))
}


def at(time, day=DAY):
    return datetime.fromisoformat(f"{day}T{time}").replace(tzinfo=ZoneInfo("Europe/Oslo")).timestamp()


def degrees(east_m, north_m):
    return {"lat": 60 + north_m / 111_195, "lon": 10 + east_m / 55_597}


def write_feed(folder, trips=TRIPS, days="20270101,20271231", **files):
    """Each trip is its stops and its start, and may add its seconds from stop to stop and its block."""
    trips = {name: (*trip, *(STEP_S, "")[len(trip) - 2 :]) for name, trip in trips.items()}
    usual = {
        "agency": ["agency_name,agency_timezone", "Town,Europe/Oslo"],
        "calendar": [
            "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date",
            f"daily,1,1,1,1,1,1,1,{days}",
        ],
        "routes": ["route_id,route_short_name", "r1,1"],
        "stops": ["stop_id,stop_name,stop_lat,stop_lon"]
        + ["{0},Stop {0},{lat},{lon}".format(name, **degrees(*place)) for name, place in STOPS.items()],
        "trips": ["trip_id,route_id,service_id,direction_id,block_id"]
        + [f"{name},r1,daily,{int(trip[0] == BACK)},{trip[3]}" for name, trip in trips.items()],
        "stop_times": ["trip_id,arrival_time,departure_time,stop_id,stop_sequence"]
        + [
            "{0},{1},{1},{2},{3}".format(
                name, gtfs_time(seconds(start, "") + place * step_s), stop, 10 * place + 10
            )
            for name, (stops, start, step_s, _) in trips.items()
            for place, stop in enumerate(stops)
        ],
    }
    folder.mkdir(exist_ok=True)
    for name, lines in (usual | files).items():
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n")
    return folder


def adopt(depot, folder):
    depot.now_s += 1
    with depot.database.writing() as connection:
        timetables.adopt(connection, timetable_row(Feed(folder)) | {"simulated": False}, depot.now_s)


def agency_ids(depot, **ids):
    depot.app.state.agency_ids = AgencyIds([IdRow(2, "", *row) for row in ids.items()])


def match(depot):
    """What the service does in its own time and another process."""
    depot.now_s += queue.REST_S
    matcher = Matcher(depot.database, call=_faultless)
    while matcher.step():
        pass


def _faultless(function, *arguments):
    results, faults = function(*arguments)
    assert not faults, faults[0]
    return results, faults


def visits(depot, *fields, **parameters):
    """Matches first. Gives whole rows, the values of one field, or tuples of several."""
    match(depot)
    rows = depot.get("/api/stop-visits", limit=1000, **parameters)
    if len(fields) == 1:
        return [row[fields[0]] for row in rows]
    return [tuple(row[field] for field in fields) for row in rows] if fields else rows


class Driver:
    """It has door cameras only, unless `cabin` is given. `fields` go into each `occupancy`.

    As a function, `cabin` turns the true load into a doubtful count and the two ends of its range.
    """

    def __init__(self, vehicle="bus-1", cabin=False, every_s=20, **fields):
        self.computer, self.fields, self.events = Computer(vehicle, NOW_S), fields, []
        self.cabin, self.every_s, self.on_board = cabin, every_s, 0

    def drive(self, stops, start_s, counts=(), step_s=STEP_S, **fields):
        """Stands 40 s before it leaves each stop. `counts` has on and off, or a door's fields, for each."""
        for place, stop in enumerate(stops):
            left_s, here = start_s + place * step_s, complex(*STOPS[stop])
            there = complex(*STOPS[stops[min(place + 1, len(stops) - 1)]])
            self.report(left_s - 40, here, **fields)
            if cycle := dict(enumerate(counts)).get(place):
                self.door(left_s - 10, here, cycle)
            for since_s in range(0, step_s - 40 if place < len(stops) - 1 else 30, self.every_s):
                self.report(left_s + since_s, here + (there - here) * since_s / (step_s - 40), **fields)
        return self

    def report(self, time_s, place, **fields):
        unseen = {
            "sitting": None,
            "quality": "none",
            "reasons": ["no_cabin_camera"],
            "status": "NO_DATA_AVAILABLE",
        }
        counts = {"sitting": self.on_board, "standing": 0} if self.cabin else unseen
        if callable(self.cabin):
            total, least, most = self.cabin(self.on_board)
            ranges = {"total": [least, most], "sitting": [least, most], "standing": [0, 0]}
            counts |= {
                "sitting": total,
                "ranges": ranges,
                "quality": "degraded",
                "status": "NO_DATA_AVAILABLE",
            }
        usual = {"location": degrees(place.real, place.imag), "doors": {"rear": "good"}} | counts
        usual["capacity"] = {"seats": 10, "standing_places": 20}
        self.events.append(self.computer.occupancy(ago_s=NOW_S - time_s, **usual | self.fields | fields))

    def door(self, time_s, place, cycle):
        fields = cycle if isinstance(cycle, dict) else {"boardings": cycle[0], "alightings": cycle[1]}
        self.on_board = max(
            0, self.on_board + fields.get("true_gain", fields["boardings"] - fields["alightings"])
        )
        location = degrees(place.real, place.imag)
        times = {"opened": rfc3339(clock.moment(time_s - 25)), "closed": rfc3339(clock.moment(time_s - 2))}
        usual = times | {"location": location, "stop_location": location, "quality": "good", "reasons": []}
        self.events.append(self.computer.door(ago_s=NOW_S - time_s, **usual | fields))

    def wander(self, since_s, until_s):
        """Along a street with no stops."""
        for time_s in range(math.ceil(since_s), int(until_s), self.every_s):
            self.report(time_s, complex(5 * (time_s - since_s), -2_000))
        return self

    def take(self):
        events, self.events = self.events, []
        return events
