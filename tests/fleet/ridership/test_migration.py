"""Ridership that release 0.2.0 stored."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.transit import Driver, at, visits


@pytest.fixture
def address(tmp_path):
    with closing(sqlite3.connect(tmp_path / "fleet.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_3.sql").read_text())
    return f"sqlite:///{tmp_path}/fleet.db"


def test_an_unknown_peak_and_a_night_hour_are_corrected_and_the_timetable_still_matches(depot):
    assert [(trip["trip_id"], trip["peak_load"]) for trip in depot.get("/api/trips")] == [
        ("day", None),
        ("night", 2),
    ]
    assert [row["hour"] for row in depot.get("/api/route-hours")] == [7, 24]
    depot.receive(*Driver().drive("ABC", at("07:00")).take())
    assert visits(depot, "trip_id", fleet="city") == ["day"] * 3


def test_earlier_ride_checks_and_imports_are_listed_and_can_be_removed(depot):
    accuracy = depot.get("/api/ride-checks")
    [sheet] = accuracy["checks"]
    assert (sheet["stops"], accuracy["boardings"]["bias"]["true"]) == (2, 3)
    depot.api.delete(f"/api/ride-checks/{sheet['check_id']}").raise_for_status()
    assert depot.get("/api/ride-checks")["stops"] == 0
    day, night = depot.get("/api/imports")
    assert [(ride["first"][11:16], ride["events"]) for ride in (day, night)] == [("05:59", 8), ("23:29", 8)]
    depot.api.delete(f"/api/imports/{night['import_id']}").raise_for_status()
    depot.wait(60)
    assert visits(depot, "trip_id") == ["day"] * 3
