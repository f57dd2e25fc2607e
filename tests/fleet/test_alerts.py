"""Incidents, silences, and telling someone."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import permutations

import pytest

from fleet import clock, service
from fleet.store import calls
from fleet.webhook import Webhook
from tests.support import depot as running
from tests.support.depot import NOW_S, Computer, incident_id, on_both_databases, publish
from tests.support.parts import free_port, wait_for


class Receiver(BaseHTTPRequestHandler):
    """Answers with the server's `statuses`, then with 200."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(body | {"key": self.headers["Idempotency-Key"]})
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.statuses, server.url = [], [], f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def call_all(depot, url):
    with closing(Webhook(url)) as webhook:
        while webhook.call_next(depot.database):
            pass


def open_kinds(depot):
    return [incident["kind"] for incident in depot.get("/api/incidents", open=True)]


def test_start_caption_and_end_make_one_incident_in_any_order(depot):
    for number, order in enumerate(permutations(range(3))):
        bus, place = Computer(f"bus-{number}", NOW_S), {"lat": 59.9, "lon": 10.7}
        events = [
            bus.incident(number, ago_s=9, location=place),
            bus.caption(number),
            bus.incident(number, "end"),
        ]
        for index in order:
            depot.receive(events[index])
        [incident] = depot.get("/api/incidents", vehicle=f"bus-{number}")
        assert (incident["time"], incident["ended"]) == (events[0]["time"], events[2]["time"])
        assert (incident["caption"]["text"], incident["location"]) == ("Someone is on the floor.", place)


def test_a_caption_alone_raises_nothing(depot, bus):
    depot.receive(bus.caption())
    assert depot.get("/api/incidents") == []


@on_both_databases
def test_a_critical_incident_stays_open_until_it_is_both_over_and_seen(depot, bus):
    braking = {"kind": "harsh_braking", "severity": "warning"}
    depot.receive(bus.incident(1, ago_s=5), bus.incident(2, **braking))
    assert open_kinds(depot) == ["fall", "harsh_braking"]
    depot.receive(bus.incident(1, "end"), bus.incident(2, "end", **braking))
    assert open_kinds(depot) == ["fall"]
    first = depot.api.post(f"/api/incidents/{incident_id(1)}/acknowledge").json()
    depot.wait(5)
    depot.receive(bus.caption(1))
    assert (
        depot.api.post(f"/api/incidents/{incident_id(1)}/acknowledge").json()["acknowledged"]
        == first["acknowledged"]
    )
    assert open_kinds(depot) == []


def test_an_acknowledged_incident_whose_end_never_comes_leaves_after_an_hour(depot, bus):
    depot.receive(bus.incident(), bus.status("stopped"))
    depot.api.post(f"/api/incidents/{incident_id(1)}/acknowledge")
    assert open_kinds(depot) == ["fall"]
    depot.wait(3601)
    assert open_kinds(depot) == []


def test_lateness_is_told_even_by_a_wrong_clock(depot):
    bus = Computer(now_s=5000.0)
    backlog, newest = bus.incident(ago_s=600, clock_synced=False), bus.occupancy(clock_synced=False)
    depot.receive(newest, backlog)
    [incident] = depot.get("/api/incidents")
    assert (incident["late"], incident["time"]) == (True, "2027-01-15T07:50:00.000Z")


def test_an_incident_sent_first_after_an_outage_is_late_by_a_wrong_clock_too(depot):
    bus = Computer(now_s=5000.0)
    depot.receive(bus.occupancy(clock_synced=False))
    depot.now_s += 600
    depot.receive(
        bus.incident(1, ago_s=-100, clock_synced=False), bus.incident(2, ago_s=-600, clock_synced=False)
    )
    assert [incident["late"] for incident in depot.get("/api/incidents")] == [False, True]


@pytest.mark.parametrize(
    ("in_service", "goodbye", "alerts"),
    [
        (True, None, True),
        (True, "offline", True),
        (True, "stopped", True),
        (None, None, True),
        (None, "offline", True),
        (None, "stopped", False),
        (False, None, False),
        (False, "offline", False),
    ],
)
def test_only_a_vehicle_in_service_is_missed(depot, bus, in_service, goodbye, alerts):
    depot.receive(
        bus.occupancy(signals={"in_service": in_service}), *([bus.status(goodbye)] if goodbye else [])
    )
    depot.wait(59)
    assert open_kinds(depot) == []
    depot.wait(2)
    assert open_kinds(depot) == ["silent"] * alerts
    assert len(depot.get("/api/vehicles", only="silent")) == alerts


@on_both_databases
def test_each_silence_is_told_once_and_ends_when_the_vehicle_is_back(depot, bus, receiver):
    for _ in range(2):
        depot.receive(bus.occupancy(7, ago_s=NOW_S - depot.now_s))
        depot.wait(1)
        assert open_kinds(depot) == []
        depot.wait(60)
        depot.wait(1)
        call_all(depot, receiver.url)
    assert [(call["kind"], call["counts"]["sitting"], call["late"]) for call in receiver.calls] == [
        ("silent", 7, False)
    ] * 2


def test_a_bus_parked_long_before_the_first_start_is_no_alert(depot, bus):
    depot.receive(bus.occupancy(ago_s=86_400), retained=True)
    depot.wait(100)
    assert open_kinds(depot) == []


def test_the_webhook_gets_each_critical_incident_once_and_before_silences(depot, bus, receiver):
    depot.receive(Computer("bus-2", NOW_S).occupancy())
    depot.wait(61)
    start = bus.incident(1, ago_s=-61)
    depot.receive(start, bus.incident(2, severity="warning"), bus.incident(3, ago_s=3600))
    call_all(depot, receiver.url)
    depot.receive(start, bus.caption(1), bus.incident(1, "end"))
    call_all(depot, receiver.url)
    assert [call["kind"] for call in receiver.calls] == ["fall", "fall", "silent"]
    assert {call["key"]: call["text"] for call in receiver.calls[:2]} == {
        incident_id(1): "city/bus-1: Fall at 2027-01-15 08:01:01 UTC",
        incident_id(3): "[LATE] city/bus-1: Fall at 2027-01-15 07:00:00 UTC",
    }


def test_a_failing_webhook_is_retried_ever_more_slowly_and_its_address_stays_secret(
    depot, bus, receiver, caplog
):
    receiver.statuses += [500, 302, 404]
    depot.receive(bus.incident(), bus.status("stopped"))
    called_at_s = []
    with closing(Webhook(receiver.url)) as webhook:
        for second in range(10):
            called_at_s += [second] * webhook.call_next(depot.database)
            assert depot.get("/page/summary")["failing_calls"] == (1 <= second < 7)
            depot.wait(1)
    assert called_at_s == [0, 1, 3, 7]
    assert "HTTP 500" in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(("down_s", "delivered"), [(3600, [True]), (90_000, [])])
def test_an_unreachable_webhook_is_tried_for_a_day(depot, bus, receiver, down_s, delivered):
    depot.receive(bus.incident(), bus.status("stopped"))
    depot.wait(down_s)
    call_all(depot, f"http://127.0.0.1:{free_port()}/")
    depot.wait(60)
    call_all(depot, receiver.url)
    assert [call["late"] for call in receiver.calls] == delivered


@on_both_databases
def test_a_call_whose_collector_died_is_made_by_another(depot, bus, receiver):
    depot.receive(bus.incident())
    with depot.database.writing() as connection:
        calls.claim(connection, depot.now_s)
    call_all(depot, receiver.url)
    assert receiver.calls == []
    depot.wait(calls.CLAIM_S)
    call_all(depot, receiver.url)
    assert len(receiver.calls) == 1


def test_the_service_tells_of_a_fall_and_of_silence_only_once_it_has_listened(
    address, broker, subscriber, receiver, monkeypatch
):
    monkeypatch.setattr(service, "TICK_S", 0.05)
    with running.service(address, broker, webhook=receiver.url) as api:
        publish(subscriber, Computer().incident())
        wait_for(lambda: receiver.calls)
        later_s = clock.now_s() + 100
        monkeypatch.setattr(clock, "now_s", lambda: later_s)
        publish(subscriber, Computer("bus-2").incident(2))
        wait_for(lambda: len(receiver.calls) > 1)
        assert [incident["kind"] for incident in api.get("/api/incidents").json()] == ["fall", "fall"]
        monkeypatch.setattr(service, "STALE_AFTER_S", 0)
        wait_for(lambda: len(receiver.calls) > 2)
    assert (receiver.calls[2]["kind"], receiver.calls[2]["vehicle"]) == ("silent", "bus-1")
