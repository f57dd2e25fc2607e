"""GTFS-Realtime, TIDES, GTFS-ride, and the figures of routes."""

import csv
import io
import json
import zipfile

import frictionless
import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage, TripDescriptor, VehiclePosition

from tests.support.depot import NOW_S, on_both_databases
from tests.support.parts import shared
from tests.support.transit import BACK, DAY, LOOP, OUT, Driver, adopt, agency_ids, at, match, write_feed

RIDE = [(5, 0), None, (3, 2), None, (0, 1), (0, 7)]
UNSEEN = {"boardings": 0, "alightings": 0, "quality": "none"}


def positions(depot):
    match(depot)
    feed = FeedMessage.FromString(depot.api.get("/gtfs-rt/vehicle-positions.pb").content)
    assert feed.IsInitialized()
    return [entity.vehicle for entity in feed.entity]


def test_the_realtime_feed_names_the_trip_its_next_stop_and_the_agencys_vehicle(depot, tmp_path):
    adopt(depot, write_feed(tmp_path / "feed", {"t": (OUT, "8:54")}))
    agency_ids(depot, **{"bus-1": "4711"})
    events = Driver().drive(OUT, NOW_S - 290, [(9, 0)]).take()
    depot.receive(*events[:15], *Driver("bus-2").wander(NOW_S - 100, NOW_S).take())
    running, unmatched = positions(depot)
    trip = TripDescriptor(
        trip_id="t", route_id="r1", direction_id=0, start_date="20270115", schedule_relationship="SCHEDULED"
    )
    assert (running.trip, running.vehicle.id, running.stop_id, running.current_stop_sequence) == (
        trip,
        "4711",
        "D",
        40,
    )
    assert running.current_status == VehiclePosition.IN_TRANSIT_TO
    assert (running.occupancy_status, running.occupancy_percentage) == (
        VehiclePosition.FEW_SEATS_AVAILABLE,
        30,
    )
    assert (unmatched.HasField("trip"), unmatched.vehicle.id) == (False, "city/bus-2")
    depot.wait(61)
    assert not positions(depot)[0].HasField("trip")
    depot.wait(300)
    assert positions(depot) == []


@pytest.mark.parametrize(
    ("cabin", "status", "percentage"),
    [
        (lambda _: (15, 11, 20), "STANDING_ROOM_ONLY", 50),
        (lambda _: (0, 0, 3), "MANY_SEATS_AVAILABLE", 0),
        (True, "NO_DATA_AVAILABLE", None),
    ],
)
def test_a_doubtful_count_is_published_if_it_has_a_range_but_never_as_empty(depot, cabin, status, percentage):
    driver = Driver(cabin=cabin, quality="degraded", status="NO_DATA_AVAILABLE")
    driver.on_board = 5
    driver.report(NOW_S, 0j)
    depot.receive(*driver.take())
    [position] = positions(depot)
    assert VehiclePosition.OccupancyStatus.Name(position.occupancy_status) == status
    assert (
        position.occupancy_percentage if position.HasField("occupancy_percentage") else None
    ) == percentage


def test_a_trip_without_times_has_its_start_and_a_stop_called_at_twice_has_no_id(depot, tmp_path):
    frequencies = ["trip_id,start_time,end_time,headway_secs", "t,06:00:00,12:00:00,600"]
    adopt(depot, write_feed(tmp_path / "feed", {"t": (LOOP, "0:00")}, frequencies=frequencies))
    depot.receive(*Driver().drive(LOOP[:-1], NOW_S - 485).take()[:-1])
    depot.receive(Driver().computer.status("online"))
    [position] = positions(depot)
    assert (position.trip.start_time, position.trip.schedule_relationship) == (
        "08:52:00",
        TripDescriptor.UNSCHEDULED,
    )
    assert (position.stop_id, position.current_status) == ("G", VehiclePosition.STOPPED_AT)
    driver = Driver("bus-2").drive(LOOP, NOW_S - 510)
    depot.receive(*driver.events[:24])
    assert (positions(depot)[1].HasField("stop_id"), positions(depot)[1].current_stop_sequence) == (False, 60)


def test_a_trip_that_is_over_leaves_the_realtime_feed(depot, tmp_path):
    adopt(depot, write_feed(tmp_path / "feed", {"t": (OUT, "8:49")}))
    depot.receive(*Driver().drive(OUT, NOW_S - 620).take())
    assert not positions(depot)[0].HasField("trip")
    assert len(depot.get("/api/trips")) == 1


@pytest.fixture
def morning(town):
    driver = Driver("=bus").drive(OUT, at("07:00"), RIDE).drive(BACK, at("07:15"), [(2, 0), UNSEEN])
    driver.wander(at("07:40"), at("07:50")).door(at("07:50"), complex(3_000, -2_000), (1, 2))
    town.receive(*driver.take(), *Driver("bus-2").drive(OUT, at("07:00"), RIDE).take())
    agency_ids(town, **{"=bus": "=1+1"})
    match(town)
    return town


def table(depot, path, **parameters):
    return list(csv.DictReader(depot.api.get(f"/api/{path}", params=parameters).text.splitlines()))


@on_both_databases
def test_tides_is_valid_refers_to_itself_and_adds_up(morning):
    tables = {}
    for name in ("stop_visits", "trips_performed", "passenger_events"):
        schema = frictionless.Schema.from_descriptor(
            json.loads(shared(f"standards/tides/spec/{name}.schema.json").read_text())
        )
        content = morning.api.get(f"/api/tides/{name}.csv", params={"service_date": DAY}).content
        report = frictionless.Resource(content, format="csv", schema=schema).validate()
        assert report.valid, report.flatten(["message"])
        tables[name] = table(morning, f"tides/{name}.csv")
    stops, trips, events = tables.values()

    def keys(rows, *columns):
        return {
            tuple(row[column] for column in ("service_date", "trip_id_performed", *columns)) for row in rows
        }

    assert keys(stops) == keys(trips)
    assert keys(events, "trip_stop_sequence") <= keys(stops, "trip_stop_sequence")
    assert [row["trip_stop_sequence"] for row in stops] == [*"123456123456", "1", *"123456"]
    assert [trip["trip_id_scheduled"] for trip in trips] == ["out-0700", "back-0715", "", "out-0700"]
    assert {row["vehicle_id"] for row in stops} == {"'=1+1", "city/bus-2"}
    assert (stops[7]["boarding_2"], stops[1]["boarding_2"]) == ("", "0")
    assert stops[2]["schedule_departure_time"] == "2027-01-15T06:04:00Z"
    boarded = sum(int(event["event_count"]) for event in events if event["event_type"] == "Passenger boarded")
    counted = sum(door["boardings"] or 0 for door in morning.get("/api/doors"))
    assert boarded == sum(int(row["boarding_2"] or 0) for row in stops) == counted
    assert table(morning, "tides/stop_visits.csv", first_day="2027-01-16") == []


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Front door", "rear", "middle"], ["1", "6"]),
        (["02", "01", "11"], ["2", "5"]),
        (["main", "rear 1"], ["1", "2"]),
        (["door"], ["1", ""]),
        (["rear"], ["", "1"]),
    ],
)
def test_tides_has_the_front_door_as_1_and_the_others_as_2(town, names, expected):
    driver = Driver(doors=dict.fromkeys(names, "good"))
    for number, name in enumerate(names):
        driver.door(at("06:59") + number, 0j, {"door": name, "boardings": 2**number, "alightings": 0})
    town.receive(
        *driver.drive(
            OUT, at("07:00"), [None, None, {"door": names[0], "boardings": 0, "alightings": 1}]
        ).take()
    )
    match(town)
    first = table(town, "tides/stop_visits.csv")[0]
    assert [first["boarding_1"], first["boarding_2"]] == expected
    balanced = table(town, "tides/stop_visits.csv", balanced=True)[0]
    total = sum(int(balanced[f"boarding_{number}"] or 0) for number in (1, 2))
    assert total == town.get("/api/stop-visits")[0]["balanced_boardings"]


def test_a_download_follows_every_filter_of_the_lists(morning):
    assert len(table(morning, "tides/stop_visits.csv", trip_id="back-0715")) == 6
    assert morning.get("/api/audit")[0]["detail"] == "stop_visits.csv, trip_id back-0715"


@on_both_databases
def test_a_night_trip_and_its_way_to_the_garage_count_on_their_service_day(depot, tmp_path):
    adopt(depot, write_feed(tmp_path / "feed", {"night": (OUT, "24:30"), "day": (OUT, "7:00")}))
    driver = Driver().drive(OUT, at("00:30"), RIDE).wander(at("00:45"), at("00:55"))
    driver.door(at("00:55"), complex(3_000, -2_000), (0, 1))
    depot.receive(*driver.drive(OUT, at("07:00"), [(2, 0)]).take())
    match(depot)
    days = [(day["service_date"], day["route"], day["boardings"]) for day in depot.get("/api/route-days")]
    assert days == [("2027-01-14", "1", 8), (DAY, "1", 2)]
    assert [hour["hour"] for hour in depot.get("/api/route-hours")] == [7, 24]
    *_, last, garage = depot.get("/api/stop-visits", service_date="2027-01-14")
    assert (last["at_terminus"], last["scheduled_arrival"][11:16], garage["match"]) == (
        True,
        "23:40",
        "unmatched",
    )


def test_gtfs_ride_has_the_counted_stops_raw_or_balanced(morning):
    rows = table(morning, "gtfs-ride/board_alight.txt", vehicle="bus-2")
    expected = {
        "trip_id": "out-0700",
        "stop_id": "C",
        "stop_sequence": "30",
        "record_use": "0",
        "boardings": "3",
    }
    assert (
        rows[2].items()
        >= (expected | {"service_date": "20270115", "service_departure_time": "07:04:05"}).items()
    )
    balanced = table(morning, "gtfs-ride/board_alight.txt", vehicle="bus-2", balanced=True)
    assert [sum(int(row[column]) for row in balanced) for column in ("boardings", "alightings")] == [9, 9]
    assert len(table(morning, "gtfs-ride/board_alight.txt")) == 6 + 5 + 6


@on_both_databases
def test_a_route_by_hour_takes_means_of_counted_trips_only(morning):
    total = {
        "route_id": "r1",
        "route": "1",
        "trips": 3,
        "counted_trips": 2,
        "boardings": 18,
        "alightings": 20,
    }
    assert morning.get("/api/routes") == [total | {"peak_load": 7}]
    out, back = morning.get("/api/route-hours", route_id="r1", service_date=DAY)
    assert (out["hour"], out["trips"], out["boardings"], out["mean_boardings"]) == (7, 2, 16, 8)
    assert (back["counted_trips"], back["boardings"], back["mean_boardings"]) == (0, 2, None)


def test_a_cases_report_is_in_the_agencys_time_zone(town, bus):
    town.receive(bus.incident())
    content = town.api.get(f"/api/cases/{town.case()['case_id']}/export").content
    report = zipfile.ZipFile(io.BytesIO(content)).read("report.html").decode()
    assert "Began<td>2027-01-15 09:00:00+01:00" in report
    assert "Europe/Oslo" in report
