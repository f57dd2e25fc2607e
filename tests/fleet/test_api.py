"""The JSON API, the CSV file, the GTFS-Realtime feed and the metrics."""

import csv
import io

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage, VehiclePosition
from prometheus_client.parser import text_string_to_metric_families

from fleet.web import gtfs, spreadsheet
from tests.support.depot import NOW_S, Computer, incident_id, on_both_databases

CAPACITY = {"seats": 32, "standing_places": 48}


def pages(depot, path):
    while path:
        response = depot.api.get(path).raise_for_status()
        yield response.json()
        path = response.links.get("next", {}).get("url")


def feed(depot):
    message = FeedMessage.FromString(depot.api.get("/gtfs-rt/vehicle-positions.pb").content)
    assert (message.header.gtfs_realtime_version, message.header.timestamp) == ("2.0", depot.now_s)
    return {entity.id: entity.vehicle for entity in message.entity}


@on_both_databases
def test_every_list_is_paged_by_link_header(depot):
    for number in range(5):
        bus = Computer(f"bus-{number}", NOW_S)
        depot.receive(bus.occupancy(), bus.door(), bus.incident(number), bus.occupancy(sitting=-1))
    for path in (
        "vehicles?search=bus&",
        "doors?",
        "incidents?",
        "incidents?open=true&",
        "cases?",
        "cases?open=true&",
        "outcomes?",
        "set-aside?",
    ):
        found = list(pages(depot, f"/api/{path}limit=2"))
        assert [len(page) for page in found] == [2, 2, 1]
        assert [item for page in found for item in page] == next(pages(depot, f"/api/{path}"))


def test_a_vehicle_that_joins_between_pages_repeats_none(depot):
    depot.receive(*[Computer(name, NOW_S).occupancy() for name in "bcd"])
    reader = pages(depot, "/api/vehicles?limit=2")
    next(reader)
    depot.receive(Computer("a", NOW_S).occupancy())
    assert [vehicle["vehicle"] for vehicle in next(reader)] == ["d"]


@on_both_databases
def test_search_takes_words_literally_and_in_any_case(depot):
    depot.receive(*[Computer(name, NOW_S).occupancy() for name in ("Bus-1", "bus-21", "tram_1", "100%")])
    expected = {
        "BUS 1": ["Bus-1", "bus-21"],
        "city/tram": ["tram_1"],
        "%": ["100%"],
        "_": ["tram_1"],
        "'": [],
    }
    assert {
        words: [item["vehicle"] for item in depot.get("/api/vehicles", search=words)] for words in expected
    } == expected


@on_both_databases
def test_a_bad_request_gets_a_reason(depot):
    expected = {
        "vehicles?limit=0": 422,
        "vehicles?limit=1001": 422,
        "vehicles?cursor=nonsense": 422,
        "vehicles?cursor=%C3%A5": 422,
        "incidents?cursor=WyJhIiwiYiJd": 422,
        "vehicles?search=%00": 422,
        "vehicles/city/%00": 422,
        "vehicles/city/nobody": 404,
        "vehicles/city/bus-1/load?since=2020-01-01": 422,
        "doors.csv?since=soon": 422,
    }
    answers = {path: depot.api.get(f"/api/{path}") for path in expected}
    assert {path: answer.status_code for path, answer in answers.items()} == expected
    assert all(answer.json()["detail"] for answer in answers.values())
    assert depot.api.post(f"/api/incidents/{incident_id(9)}/acknowledge").status_code == 404


@on_both_databases
def test_the_load_is_each_minutes_fullest_count_and_leaves_silence_out(depot, bus):
    counts = [(2, 600), (9, 590), (4, 580), (None, 300), (5, 50)]
    depot.receive(
        *[bus.occupancy(sitting, ago_s=ago_s) for sitting, ago_s in counts],
        Computer("other", NOW_S).occupancy(30, ago_s=50),
    )
    load = depot.get("/api/vehicles/city/bus-1/load")
    assert [(item["time"][11:16], item["sitting"]) for item in load] == [
        ("07:50", 9),
        ("07:55", None),
        ("07:59", 5),
    ]


def test_door_counts_come_as_csv_for_a_period(depot, bus, monkeypatch):
    monkeypatch.setattr(spreadsheet, "MAX_PAGE_SIZE", 2)
    place = {"lat": -33.9, "lon": 18.4}
    depot.receive(*[bus.door(hours, ago_s=hours * 3600, location=place) for hours in (1, 2, 3, 4, 9)])
    text = depot.api.get("/api/doors.csv?since=2027-01-15&until=2027-01-15T08:00%2B01:00").text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["boardings"] for row in rows] == ["4", "3", "2"]
    assert (
        ",".join(rows[0].values())
        == "2027-01-15T04:00:00.000Z,city,bus-1,rear,4,1,20,10,-33.9,18.4,true,false,,,,,,"
    )


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (" =1", "' =1"),
        ("\t1", "'\t1"),
        ('a,"b"\n=c', 'a,"b"\n=c'),
        ("dør", "dør"),
    ],
)
def test_text_stays_text_in_a_spreadsheet(depot, name, cell):
    depot.receive(Computer(name, NOW_S).door(door=name))
    [row] = csv.DictReader(io.StringIO(depot.api.get("/api/doors.csv").text))
    assert (row["vehicle"], row["door"]) == (cell, cell)


@on_both_databases
def test_the_feed_has_occupancy_only_where_it_is_known(depot):
    buses = {
        name: Computer(name, NOW_S) for name in ("full", "empty", "blind", "old", "lost", "newer", "new")
    }
    depot.receive(
        buses["full"].occupancy(
            32, 57, status="FULL", capacity=CAPACITY, location={"lat": 59.5, "lon": 10.25}
        ),
        buses["empty"].occupancy(0, 0, status="EMPTY"),
        buses["blind"].occupancy(None, None, status="NO_DATA_AVAILABLE", capacity=CAPACITY),
        buses["old"].occupancy(ago_s=61, capacity=CAPACITY),
        buses["lost"].occupancy(capacity=CAPACITY),
        buses["lost"].status("offline"),
        buses["newer"].occupancy(status="COSY"),
        buses["new"].status("online"),
    )
    vehicles = feed(depot)
    full, empty = vehicles.pop("city/full"), vehicles.pop("city/empty")
    assert (full.occupancy_status, full.occupancy_percentage) == (VehiclePosition.FULL, 110)
    assert (full.position.latitude, full.position.longitude, full.timestamp) == (59.5, 10.25, NOW_S)
    assert (empty.HasField("occupancy_status"), empty.occupancy_status, empty.HasField("position")) == (
        True,
        VehiclePosition.EMPTY,
        False,
    )
    assert [
        (other.occupancy_status, other.HasField("occupancy_percentage")) for other in vehicles.values()
    ] == [(VehiclePosition.NO_DATA_AVAILABLE, False)] * 5


@pytest.mark.parametrize("places", [6, 12, 15, 29, 30, 80, 150])
def test_no_percentage_between_empty_and_full_stands_for_one_head_count(places):
    shown = [gtfs.percentage(total, places) for total in range(places + 1)]
    assert all(shown.count(value) > 1 for value in shown)
    assert (shown[0], shown[-1]) == (0, 100)


def test_simulated_buses_are_marked_and_never_share_the_feed_with_real_ones(depot, bus):
    depot.receive(Computer(now_s=NOW_S, fleet="simulated").occupancy())
    assert [vehicle.vehicle.label for vehicle in feed(depot).values()] == ["SIMULATED bus-1"]
    depot.receive(bus.occupancy())
    assert list(feed(depot)) == ["city/bus-1"]
    assert [vehicle["simulated"] for vehicle in depot.get("/api/vehicles")] == [False, True]


@on_both_databases
def test_totals_and_metrics_leave_out_what_is_not_known(depot, bus):
    depot.receive(Computer("bus-2", NOW_S).occupancy(50))
    depot.wait(61)
    assert depot.get("/page/summary")["sitting"] is None
    depot.receive(bus.occupancy(3, ago_s=-61), bus.incident(seq=4))
    assert depot.get("/page/summary")["sitting"] == 3
    families = text_string_to_metric_families(depot.api.get("/metrics").text)
    values = {family.name.removeprefix("cabinsight_fleet_"): family.samples[0].value for family in families}
    expected = {
        "vehicles": 2,
        "vehicles_online": 1,
        "vehicles_silent": 1,
        "missing_events": 2,
        "waiting_alerts": 2,
    }
    assert values.items() >= expected.items()


def test_openapi_describes_the_released_routes(depot):
    assert set(depot.get("/openapi.json")["paths"]) >= {
        "/api/vehicles",
        "/api/vehicles/{fleet}/{vehicle}",
        "/api/vehicles/{fleet}/{vehicle}/load",
        "/api/incidents",
        "/api/incidents/{incident_id}/acknowledge",
        "/api/doors",
        "/api/doors.csv",
        "/api/set-aside",
        "/gtfs-rt/vehicle-positions.pb",
        "/healthz",
        "/metrics",
    }


@on_both_databases
def test_vehicles_sort_as_people_count(depot):
    names = ["7", "bus-1", "Bus-2", "bus-2b", "bus-010", "bus-10", "bus-100", "tram"]
    depot.receive(*[Computer(name, NOW_S).occupancy() for name in reversed(names)])
    assert [item["vehicle"] for page in pages(depot, "/api/vehicles?limit=3") for item in page] == names


def test_a_doubtful_zero_is_no_data(depot, bus):
    depot.receive(bus.occupancy(0, 0, quality="degraded", status="EMPTY", capacity=CAPACITY))
    [vehicle] = feed(depot).values()
    assert vehicle.occupancy_status == VehiclePosition.NO_DATA_AVAILABLE
    assert not vehicle.HasField("occupancy_percentage")
    assert depot.get("/page/summary")["counting"] == 0
    assert depot.get("/api/vehicles/city/bus-1/load", until="2027-01-16")[0]["total"] is None


def test_a_doubtful_door_cycle_is_never_a_plain_zero(depot, bus):
    cycle = {"opened": "2027-01-15T07:59:30.000Z", "stop_location": {"lat": 1.5, "lon": 2.5}}
    depot.receive(
        bus.door(0, 0, ago_s=2, quality="none", reasons=["offline:rear"], **cycle),
        bus.door(0, 0, ago_s=1, quality="degraded", reasons=["dark:rear"]),
        bus.door(0, 0, quality="good", reasons=[]),
    )
    assert depot.get("/api/doors")[0].items() >= (cycle | {"boardings": None}).items()
    rows = csv.DictReader(io.StringIO(depot.api.get("/api/doors.csv").text))
    assert [(row["boardings"], row["quality"], row["reasons"], row["stop_lat"]) for row in rows] == [
        ("", "none", "offline:rear", "1.5"),
        ("0", "degraded", "dark:rear", ""),
        ("0", "good", "", ""),
    ]


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ({}, '="doors.csv"'),
        (
            {"vehicle": 'a"/b', "since": "2027-01-15T00:00+09:00", "until": "2027-01-16T00:00+09:00"},
            '="doors_a-b_2027-01-15.csv"',
        ),
        ({"fleet": "tromsø", "since": "2027-01-01"}, "*=UTF-8''doors_troms%C3%B8_from-2027-01-01.csv"),
    ],
)
def test_a_files_name_says_its_bus_and_day(depot, parameters, name):
    disposition = depot.api.get("/api/doors.csv", params=parameters).headers["Content-Disposition"]
    assert disposition == f"attachment; filename{name}"


@on_both_databases
def test_captions_are_listed_newest_first_and_searched_by_their_words(depot, bus):
    routine = {"incident_id": None, "trigger": "interval"}
    depot.receive(
        bus.caption(text="A pram\0 blocks the aisle.", ago_s=60, **routine),
        bus.caption(text=None, error="The model failed.", **routine),
        bus.caption(text="Someone lies in the Aisle."),
        Computer("bus-2", NOW_S).caption(text="A dog is in the aisle.", ago_s=30, **routine),
    )

    def found(**search):
        return [caption["text"].split()[1].strip("\0") for caption in depot.get("/api/captions", **search)]

    assert found() == found(search="AISLE") == ["lies", "dog", "pram"]
    assert (found(vehicle="bus-1"), found(search="aisle pram")) == (["lies", "pram"], ["pram"])
    assert found(search="camera") == []
