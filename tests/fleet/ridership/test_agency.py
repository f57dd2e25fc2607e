"""The agency's own feed, and its names for vehicles."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from fleet.ridership.agency import AgencyFeed
from fleet.ridership.vehicle_ids import AgencyIds, UnusedIds
from pipeline.errors import InputError
from tests.support.depot import NOW_S, Computer, on_both_databases
from tests.support.transit import OUT, Driver, adopt, agency_ids, degrees, visits, write_feed


class Agency(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["api_key"] == "s3cret" else 401)
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def poll(depot):
    """Serves `content`, has the depot fetch it, and returns what it complains of."""

    def once(content, key="s3cret"):
        server.content, url = content, httpx.URL(f"http://127.0.0.1:{server.server_port}/?key={key}")
        feed = AgencyFeed(url, {"api_key": key}, depot.app.state.agency_ids, depot.database)
        feed.poll()
        return feed.problem

    with HTTPServer(("127.0.0.1", 0), Agency) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield once
        server.shutdown()


def says(time_s, east_m=0, label="bus-1"):
    place = degrees(east_m, 0)
    vehicle = {
        "vehicle": {"id": "4711", "label": label},
        "trip": {"trip_id": "late"},
        "timestamp": int(time_s),
        "position": {"latitude": place["lat"], "longitude": place["lon"]},
    }
    entity = {"id": "1", "vehicle": vehicle}
    return FeedMessage(header={"gtfs_realtime_version": "2.0"}, entity=[entity]).SerializeToString()


@on_both_databases
@pytest.mark.parametrize("fields", [{}, {"location": None}], ids=["own positions", "no receiver"])
def test_the_agencys_feed_names_the_trip_and_the_vehicle(depot, poll, tmp_path, fields):
    adopt(depot, write_feed(tmp_path / "feed", {"late": (OUT, "8:20"), "punctual": (OUT, "8:54")}))
    depot.receive(*Driver(**fields).drive("ABCD", NOW_S - 380).take())
    for place in range(4):
        assert poll(says(NOW_S - 390 + 120 * place, 400 * place)) is None
    assert visits(depot, "trip_id", "match") == [("late", "agency")] * 4
    [entity] = FeedMessage.FromString(depot.api.get("/gtfs-rt/vehicle-positions.pb").content).entity
    assert (entity.vehicle.vehicle.id, entity.vehicle.trip.trip_id) == ("4711", "late")


@pytest.mark.parametrize(
    ("content", "key", "complaint"),
    [
        (says(NOW_S), "wr0ng", "it answers 401"),
        (b"<html>Sign in</html>", "s3cret", "not a GTFS-Realtime protocol buffer"),
        (says(NOW_S, label="other"), "s3cret", "give --vehicle-ids"),
        (says(NOW_S - 3_600), "s3cret", "no recent position"),
    ],
    ids=["refused", "web page", "other names", "stale"],
)
def test_a_feed_of_no_use_says_why_without_its_key(depot, bus, poll, content, key, complaint):
    depot.receive(bus.occupancy())
    problem = poll(content, key)
    assert complaint in problem
    assert key not in problem


def test_an_id_that_lost_its_zeros_finds_the_vehicle_and_the_feed_spells_it(depot, bus, poll):
    depot.receive(bus.occupancy(), bus.door())
    agency_ids(depot, **{"BUS-1": "4711.0"})
    assert poll(says(NOW_S, label="other")) is None
    [entity] = FeedMessage.FromString(depot.api.get("/gtfs-rt/vehicle-positions.pb").content).entity
    assert entity.vehicle.vehicle.id == "4711"


def read_ids(tmp_path, text):
    (file := tmp_path / "ids.csv").write_text(text)
    return AgencyIds.read(file)


@pytest.mark.parametrize(
    "text",
    [
        "vehicle,agency_id\nbus-42,A1\n007,002\n",
        "\ufeffFleet list;\r\nVehicle;Agency ID\r\nBUS-42;A1\r\n7;'002\r\nTotal;2",
        'Vehicle ID,Agency ID\ncity/bus-42 ,A1\n7.0,="002"\n',
        "Fleet,Bus No.,ID\nCITY,Bus\u201342,A1\n,007,002\n,007,002\n,spare,\n",
    ],
)
def test_vehicle_ids_match_as_a_spreadsheet_leaves_them(tmp_path, text):
    known = [("city", "bus-42"), ("city", "007")]
    assert read_ids(tmp_path, text).among(known) == (dict(zip(known, ["A1", "002"], strict=True)), [])


def test_vehicle_ids_are_by_fleet_or_for_any_and_an_exact_name_goes_first(tmp_path):
    ids = read_ids(tmp_path, "fleet,vehicle,agency_id\ncity,bus-1,11\n,bus-1,12\n,7,13\n")
    known = [("city", "bus-1"), ("coast", "bus-1"), ("city", "7"), ("city", "007")]
    assert ids.among(known) == (dict(zip(known, ["11", "12", "13"], strict=False)), [])


def test_rows_of_vehicle_ids_that_are_unclear_or_match_nothing_are_listed(depot, tmp_path):
    depot.receive(*(Computer(name, NOW_S).occupancy() for name in ("07", "007", *"abcde")))
    ids = read_ids(tmp_path, "vehicle,agency_id\nz,0\n7,1\na,2\na,3\nb,4\nc,4\nd,1.2E+11\ne,5\n")
    (unused := UnusedIds(ids, depot.database)).check()
    assert unused.problem.partition(": ")[2].split("; ") == [
        "line 3 (7) may be 007 or 07",
        "line 4 (a) names a vehicle that has two ids",
        "line 5 (a) names a vehicle that has two ids",
        "line 6 (b) has the id of another vehicle",
        "line 7 (c) has the id of another vehicle",
        "line 8 (d) has the id 1.2E+11, which a spreadsheet has rounded: format the column as text",
        "line 2 (z) matches no vehicle that has reported.",
    ]
    with depot.database.reading() as connection:
        assert ids.now(connection).ids == {("city", "e"): "5"}


@pytest.mark.parametrize("header", ["vehicle,code", "id,code"])
def test_a_file_without_both_columns_is_refused(tmp_path, header):
    with pytest.raises(InputError, match="It needs the columns vehicle and agency_id"):
        read_ids(tmp_path, f"{header}\nbus-1,11\n")
