"""Which trip a vehicle was on."""

import io
from itertools import groupby

import numpy as np
import pytest
from sqlalchemy import delete, update

from fleet.ridership.matcher import Matcher
from fleet.store.ridership.tables import timetables
from fleet.store.tables import loads
from tests.support.depot import on_both_databases
from tests.support.transit import BACK, BRANCH, LOOP, OUT, Driver, adopt, at, degrees, visits, write_feed


@pytest.fixture
def ran(depot, tmp_path):
    def trips_of(driver, trips, **files):
        adopt(depot, write_feed(tmp_path / "feed", trips, **files))
        depot.receive(*driver.take())
        return [key for key, _ in groupby(visits(depot, "trip_id", "trip_start"))]

    return lambda *arguments, **files: [trip_id for trip_id, _ in trips_of(*arguments, **files)]


EVERY_TEN = {f"t{minute}": (OUT, f"7:{minute:02}") for minute in range(0, 60, 10)}


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("07:20:00", ["t20"]),
        ("07:24:00", ["t20"]),
        ("07:29:00", ["t30"]),
        ("07:27:20", []),
        ("08:10", ["t50"]),
        ("08:45", []),
    ],
)
def test_a_late_bus_keeps_its_trip_and_one_between_two_is_unmatched(ran, start, expected):
    assert ran(Driver().drive(OUT, at(start)), EVERY_TEN) == expected


@pytest.mark.parametrize("first", ["before", "after"])
def test_the_block_settles_what_times_leave_open(ran, first):
    other = {"before": "07:00", "after": "07:45"}[first]
    trips = EVERY_TEN | {"t20": (OUT, "7:20", 120, "b"), "back": (BACK, other, 120, "b")}
    driver = Driver()
    for start, stops in sorted([(other, BACK), ("07:27:20", OUT)]):
        driver.drive(stops, at(start))
    assert sorted(ran(driver, trips)) == ["back", "t20"]


@pytest.mark.parametrize(
    ("stops", "step_s", "expected"),
    [(OUT, 120, "local"), (OUT, 60, "express"), (BRANCH, 120, "branch"), ("ABCD", 120, "short")],
)
def test_routes_on_one_street_that_leave_together_are_told_apart(ran, stops, step_s, expected):
    trips = {
        "local": (OUT, "7:00"),
        "express": ("ACF", "7:00", 150),
        "branch": (BRANCH, "7:00"),
        "short": ("ABCD", "7:00"),
    }
    driver = Driver().drive(stops, at("07:00"), step_s=step_s).wander(at("07:12"), at("07:20"))
    assert ran(driver, trips) == [expected]


@pytest.mark.parametrize("every_s", [5, 80])
def test_laps_of_a_loop_are_trips_of_their_own_however_often_positions_come(ran, every_s):
    driver = (
        Driver(every_s=every_s).drive(LOOP, at("07:00")).drive(LOOP, at("07:12")).drive(LOOP, at("07:24"))
    )
    assert ran(driver, {f"lap{lap}": (LOOP, f"7:{12 * lap:02}") for lap in range(4)}) == [
        "lap0",
        "lap1",
        "lap2",
    ]


def test_sharing_a_few_stops_or_driving_out_of_service_is_no_trip(ran):
    driver = (
        Driver().wander(at("06:50"), at("07:01")).drive("BCD", at("07:02")).wander(at("07:07"), at("07:15"))
    )
    driver.drive(OUT, at("07:30"), signals={"in_service": False})
    assert ran(driver, EVERY_TEN) == []


def test_a_detour_a_tunnel_and_a_stray_position_lose_no_stop(town):
    driver = Driver().drive("ABCGEF", at("07:00")).drive(BACK, at("07:15"))
    events = driver.take()
    events[3]["location"] = degrees(90_000, 90_000)
    for event in events[-20:-7]:
        event["location"] = None
    town.receive(*events)
    rows = visits(town, "stop_id", "interpolated")
    assert (
        "".join(stop.lower() if interpolated else stop for stop, interpolated in rows) == "ABCdEF" + "FEdcBA"
    )


def test_a_trip_past_midnight_belongs_to_its_service_day(ran, depot):
    assert ran(Driver().drive(OUT, at("00:31")), {"night": (OUT, "24:30")}) == ["night"]
    assert set(visits(depot, "service_date")) == {"2027-01-14"}


@pytest.mark.parametrize(("exact", "due"), [(0, "06:23"), (1, "06:20")])
def test_a_repeated_trip_is_matched_with_or_without_exact_times(ran, depot, exact, due):
    frequencies = [
        "trip_id,start_time,end_time,headway_secs,exact_times",
        f"t,06:00:00,09:00:00,1200,{exact}",
    ]
    assert ran(Driver().drive(OUT, at("07:23")), {"t": (OUT, "0:00")}, frequencies=frequencies) == ["t"]
    assert depot.get("/api/trips")[0]["scheduled_start"][11:16] == due


def test_the_vehicles_signal_outweighs_the_times_but_not_the_street(town):
    driver = Driver(trip={"id": "out-0630"})  # Nobody resets it.
    town.receive(*driver.drive(OUT, at("07:00")).drive(BACK, at("07:15")).drive(OUT, at("07:30")).take())
    visits(town)
    found = [(trip["trip_id"], trip["match"]) for trip in reversed(town.get("/api/trips"))]
    assert found == [("out-0630", "signal"), ("back-0715", "positions"), ("out-0730", "positions")]


def test_a_new_feed_takes_over_and_changes_no_history(town, tmp_path):
    driver = Driver().drive(OUT, at("07:00"), [(3, 0)]).drive(BACK, at("07:15"))
    late = driver.events.pop(1)
    town.receive(*driver.take())
    assert set(visits(town, "trip_id")) == {"out-0700", "back-0715"}
    renamed = {"new-0700": (OUT, "7:00"), "new-0715": (BACK, "7:15"), "new-0730": (OUT, "7:30")}
    adopt(town, write_feed(tmp_path / "new", renamed))
    town.receive(late, *driver.drive(OUT, at("07:30")).take())
    assert visits(town, "trip_id")[::6] == ["out-0700", "back-0715", "new-0730"]
    assert visits(town, "boardings")[0] == 3


def test_a_feed_published_ahead_waits_for_its_first_day(town, tmp_path):
    adopt(town, write_feed(tmp_path / "new", {"new": (OUT, "7:00")}, days="20270201,20271231"))
    town.receive(*Driver().drive(OUT, at("07:00")).take())
    assert set(visits(town, "trip_id")) == {"out-0700"}
    assert town.get("/api/timetable")["in_force"]["first_day"] == "2027-01-01"


def test_the_first_timetable_is_applied_to_what_came_before_it(depot, tmp_path):
    depot.receive(*Driver().drive(OUT, at("07:00"), [(3, 0)]).take())
    assert visits(depot, "match", "boardings") == [("unmatched", 3)]
    adopt(depot, write_feed(tmp_path / "feed"))
    assert visits(depot, "match", "boardings") == [("positions", 3)] + [("positions", 0)] * 5


@on_both_databases
@pytest.mark.parametrize("first", [{"days": "20260101,20261231"}, {"trips": {"t": (BACK, "7:15")}}])
def test_rides_that_an_expired_or_faulty_feed_left_unmatched_are_matched_by_the_next(depot, tmp_path, first):
    adopt(depot, write_feed(tmp_path / "first", **first))
    driver = Driver(every_s=80).drive(OUT, at("07:00", "2027-01-13"), [(3, 0)]).drive(BACK, at("07:15"))
    depot.receive(*driver.drive(OUT, at("07:30")).take(), *Driver("no-doors").drive(OUT, at("08:00")).take())
    assert "out-0700" not in visits(depot, "trip_id")
    adopt(depot, write_feed(tmp_path / "second"))
    assert depot.get("/api/timetable")["waiting_vehicles"] == 2
    rows = visits(depot, "trip_id", "boardings")
    between = "t" if "trips" in first else "back-0715"
    assert rows[::6] == [("out-0700", 3), (between, 0), ("out-0730", 0), ("out-0800", 0)]
    assert (len(rows), depot.get("/api/timetable")["waiting_vehicles"]) == (24, 0)


def test_a_new_feed_loses_no_trip_whose_positions_have_expired(depot, tmp_path):
    adopt(depot, write_feed(tmp_path / "first", {"t": (OUT, "7:00")}))
    depot.receive(*Driver().drive(OUT, at("07:00"), [(3, 0)]).drive(BACK, at("07:15")).take())
    before = visits(depot)
    with depot.database.writing() as connection:
        connection.execute(delete(loads).where(loads.c.at_ms < 1000 * at("07:12")))
    adopt(depot, write_feed(tmp_path / "second"))
    assert visits(depot) == before


def test_a_timetable_of_a_newer_release_stops_matching_and_says_so(town):
    np.savez(file := io.BytesIO(), format=99)
    with town.database.writing() as connection:
        connection.execute(update(timetables).values(content=file.getvalue()))
    town.receive(*Driver().drive(OUT, at("07:00")).take())
    (matcher := Matcher(town.database, lambda function, *arguments: function(*arguments))).step()
    assert "has format 99, of a newer cabinsight" in matcher.problem
    assert town.get("/api/timetable")["waiting_vehicles"] == 1
