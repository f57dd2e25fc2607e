"""Brokers, uplinks, kills and clocks, against a real Mosquitto."""

import json
import re
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from pipeline.errors import InputError
from pipeline.events.surroundings import Surroundings
from pipeline.outputs import delivery as delivery_module
from pipeline.outputs import stamps
from pipeline.outputs.brokers import endpoint, link, route
from pipeline.outputs.delivery import Delivery
from tests.support.broker import Mosquitto, Subscriber
from tests.support.events import (
    TOPIC,
    caption,
    configured,
    delivering,
    door,
    drained,
    health,
    incident,
    occupancy,
    retained,
    stamp,
)
from tests.support.parts import ROOT, free_port, program, wait_for
from tests.support.uplink import Uplink

DAEMON = """
import sys
from tests.support.events import *
with delivering(*sys.argv[1:]) as delivery:
    events = [occupancy(), door(totals=(7, 5)), incident(), caption()]
    for event in events:
        delivery.publish(event)
    wait_for(lambda: delivery.outbox_health().depth == 4 or delivery.broker_health().connected)
    print(*(event.id for event in events), flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def _quick_reconnects(monkeypatch):
    monkeypatch.setattr(link, "LAST_RECONNECT_S", 0.1)


@pytest.fixture
def nowhere():
    return f"mqtt://127.0.0.1:{free_port()}"


def daemon(state_dir, url, under=()):
    command = [*under, sys.executable, "-c", DAEMON, state_dir, url]
    return subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def stored(subscriber):
    events = [json.loads(message.payload) for message in subscriber.messages if message.payload]
    return [event for event in events if "seq" in event]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_events_are_numbered_and_the_present_state_is_retained(tmp_path, broker, subscriber, protocol):
    events = [occupancy(1), door(), incident(), caption(), occupancy(2)]
    with delivering(tmp_path, broker.url, {"protocol": protocol}) as delivery:
        wait_for(lambda: subscriber.events("status", state="online"))
        for event in [*events, health()]:
            delivery.publish(event)
    wait_for(lambda: subscriber.events("status", state="stopped"))

    assert {event["id"]: event["seq"] for event in stored(subscriber)} == {
        str(event.id): seq for seq, event in enumerate(events, 1)
    }
    assert len({event["stream_id"] for event in stored(subscriber)}) == 1
    assert {message.qos for message in subscriber.messages} == {1}
    assert [event["state"] for event in subscriber.events("status")] == ["online", "stopped"]
    state = retained(broker.port)
    assert set(state) == {"occupancy", "health", "status"}
    assert json.loads(state["occupancy"])["sitting"] == 2


def test_a_kill_while_the_broker_is_down_loses_nothing(tmp_path, nowhere, broker, subscriber):
    with daemon(tmp_path, nowhere) as process:
        first_ids = process.stdout.readline().split()
        with pytest.raises(InputError, match="Another cabinsight is already using"):
            Delivery(configured(tmp_path), stamp)
        process.kill()

    with delivering(tmp_path, broker.url) as delivery:
        assert delivery.totals == {"rear": (7, 5)}
        assert [opened.kind for opened in delivery.open_incidents] == ["fall"]
        wait_for(lambda: len(stored(subscriber)) == 4)
        assert "occupancy" not in retained(broker.port), "counts from before the cut are not the present"
        drained(delivery, subscriber)
    by_seq = {event["seq"]: event["id"] for event in stored(subscriber)}
    assert sorted(by_seq) == [1, 2, 3, 4, 5]
    assert [by_seq[seq] for seq in (1, 2, 3, 4)] == first_ids


def test_a_kill_leaves_the_last_will(tmp_path, broker, subscriber):
    with daemon(tmp_path, broker.url) as process:
        [online] = wait_for(lambda: subscriber.events("status", state="online"))
        process.kill()
    [offline] = wait_for(lambda: subscriber.events("status", state="offline"))
    assert json.loads(retained(broker.port)["status"]) == offline
    assert offline["time"] == online["time"]
    assert offline["id"] != online["id"]


def test_an_event_is_synced_before_it_is_sent(tmp_path, broker, subscriber):
    trace = tmp_path / "trace"
    calls = "trace=fsync,fdatasync,pwrite64,sendto"
    strace = [program("strace"), "-f", "--seccomp-bpf", "-y", "-s", "5000", "-e", calls, "-o", trace]
    with daemon(tmp_path, broker.url, under=strace):
        [event] = wait_for(lambda: subscriber.events("incident"))
    before_sending, _ = re.split(f"sendto.*{event['id']}", trace.read_text(), maxsplit=1)
    _, after_writing = re.split(f"pwrite64.*{event['id']}", before_sending, maxsplit=1)
    assert re.search(r"sync\(\d+<.*outbox.sqlite-wal>", after_writing)


def test_after_an_outage_alerts_and_the_present_go_first(tmp_path, broker, subscriber):
    with Uplink(broker.port) as uplink, delivering(tmp_path, uplink.url) as delivery:
        wait_for(lambda: subscriber.events("status"))
        uplink.accepting = False
        uplink.cut()
        wait_for(lambda: not delivery.broker_health().connected)
        backlog = [
            *(occupancy(1) for _ in range(500)),
            door(),
            *(incident() for _ in range(30)),
            occupancy(9),
        ]
        for event in backlog:
            delivery.publish(event)
        wait_for(lambda: delivery.outbox_health().depth == len(backlog))
        uplink.accepting = True
        wait_for(lambda: len(stored(subscriber)) == len(backlog))

    newest_incidents, present, older_incidents = range(522, 532), 532, range(502, 522)
    order = [*newest_incidents, present, *older_incidents, 501, *range(1, 501)]
    assert [event["seq"] for event in stored(subscriber)] == order
    assert json.loads(retained(broker.port)["occupancy"])["sitting"] == 9


@pytest.mark.parametrize(
    ("lost", "keepalive_s", "answer_timeout_s"),
    [
        pytest.param(["up", "down"], 1, 600, id="both ways, noticed by keep-alive"),
        pytest.param(["down"], 600, 1, id="acknowledgements only, noticed by their absence"),
    ],
)
def test_an_uplink_that_goes_silent_is_noticed_and_nothing_counts_as_sent(
    tmp_path, broker, subscriber, monkeypatch, lost, keepalive_s, answer_timeout_s
):
    monkeypatch.setattr(endpoint, "KEEPALIVE_S", keepalive_s)
    monkeypatch.setattr(route, "ANSWER_TIMEOUT_S", answer_timeout_s)
    with Uplink(broker.port) as uplink, delivering(tmp_path, uplink.url) as delivery:
        drained(delivery, subscriber)
        uplink.accepting = False
        for direction in lost:
            setattr(uplink, direction, False)
        alert = incident()
        delivery.publish(alert)
        wait_for(lambda: not delivery.broker_health().connected)
        wait_for(lambda: delivery.outbox_health().depth == 1)

        uplink.up = uplink.down = uplink.accepting = True
        drained(delivery, subscriber)
    assert {(event["id"], event["seq"]) for event in subscriber.events("incident")} == {(str(alert.id), 2)}


def test_a_broker_restart_brings_back_subscriptions_and_retained_state(tmp_path, broker):
    heard = []
    with delivering(tmp_path, broker.url) as delivery:
        delivery.subscribe("sensors/+", lambda *message: heard.append(message), local=True)
        delivery.publish(occupancy(4))
        delivery.publish(health())
        before = wait_for(lambda: len(state := retained(broker.port)) == 3 and state)
        broker.stop()
        broker.start()

        after = wait_for(lambda: len(state := retained(broker.port)) == 3 and state)
        assert (after["occupancy"], after["health"]) == (before["occupancy"], before["health"])
        assert json.loads(after["status"])["state"] == "online"
        with Subscriber(broker.port) as gateway:
            gateway.client.publish("sensors/door", b"open", qos=1)
            assert wait_for(lambda: heard) == [("sensors/door", b"open", False)]


def test_order_and_age_hold_when_the_clock_starts_in_1970_and_jumps(
    tmp_path, nowhere, broker, subscriber, monkeypatch
):
    ahead = datetime(2040, 1, 1, tzinfo=UTC)
    moments = [datetime(1970, 1, 1, tzinfo=UTC), ahead, ahead - timedelta(hours=1)]
    monkeypatch.setattr(stamps, "kernel_clock_is_synced", lambda: True)
    for moment in moments:
        with monkeypatch.context() as patch:
            patch.setattr("time.time", moment.timestamp)
            patch.setattr(stamps, "datetime", type("Clock", (), {"now": lambda _zone, moment=moment: moment}))
            with delivering(tmp_path, nowhere) as delivery:
                delivery.publish(door())

    with delivering(tmp_path, broker.url) as delivery:
        drained(delivery, subscriber)
        assert delivery.outbox_health().dropped == 0
    assert [
        (event["seq"], event["time"][:13], event["clock_synced"]) for event in subscriber.events("door")
    ] == [
        (1, "1970-01-01T00", False),
        (2, "2040-01-01T00", True),
        (3, "2039-12-31T23", True),
    ]


def test_the_local_broker_serves_the_vehicle_but_only_the_depot_empties_the_outbox(
    tmp_path, broker, subscriber
):
    depot, signals, questions = Mosquitto(tmp_path), [], []
    with delivering(tmp_path, depot.url, local_mqtt={"url": broker.url}) as delivery:
        delivery.subscribe("sensors/door", lambda *message: signals.append(message), local=True)
        delivery.subscribe(f"{TOPIC}/cmd/ask", lambda *message: questions.append(message), local=False)
        wait_for(lambda: subscriber.events("status", state="online"))
        subscriber.client.publish(f"{TOPIC}/cmd/ask", b"on board", qos=1)
        subscriber.client.publish("sensors/door", b"open", qos=1, retain=True)
        delivery.publish(incident())
        delivery.publish(occupancy())
        wait_for(lambda: signals and "occupancy" in retained(broker.port))
        wait_for(lambda: delivery.outbox_health().depth == 2)
        assert [event["seq"] for event in subscriber.events("incident")] == [1]
        assert "can't be reached" in wait_for(lambda: delivery.broker_health().error)

        with depot:
            wait_for(lambda: delivery.outbox_health().depth == 0)
    assert questions == []


def test_a_disk_that_hangs_holds_up_no_caller_and_costs_routine_events_first(
    tmp_path, broker, subscriber, monkeypatch
):
    monkeypatch.setattr(delivery_module, "MAX_QUEUED", 10)
    hung, freed = threading.Event(), threading.Event()
    with delivering(tmp_path, broker.url) as delivery:
        drained(delivery, subscriber)
        delivery._tasks.put(lambda: (hung.set(), freed.wait()))
        hung.wait()
        for event in [*(occupancy() for _ in range(15)), incident()]:
            delivery.publish(event)
        assert not delivery.stalled
        with monkeypatch.context() as patch:
            patch.setattr(delivery_module, "STALLED_S", 0)
            assert delivery.stalled
        freed.set()
        wait_for(lambda: subscriber.events("incident"))
        assert wait_for(lambda: delivery.outbox_health().dropped) == 5


def test_stopping_on_a_silent_uplink_keeps_the_last_events(tmp_path, broker, subscriber):
    with Uplink(broker.port) as uplink, delivering(tmp_path, uplink.url) as delivery:
        drained(delivery, subscriber)
        uplink.up = False
        delivery.publish(incident("end"))
    wait_for(lambda: subscriber.events("status", state="offline"))
    with delivering(tmp_path, broker.url):
        wait_for(lambda: subscriber.events("incident", phase="end", seq=2))


def test_stopping_without_starting_stores_what_was_published_and_frees_the_folder(tmp_path):
    delivery = Delivery(configured(tmp_path), stamp)
    delivery.publish(door())
    delivery.stop()
    again = Delivery(configured(tmp_path), stamp)
    assert (again.totals, again.outbox_health().depth) == ({"rear": (2, 1)}, 1)
    again.stop()


def test_the_road_at_an_incident_outlasts_an_outage_and_other_surroundings_do_not(tmp_path):
    def surroundings(people, incident_id=None):
        return stamp(
            Surroundings(camera="road", people=people, cyclists=0, vehicles=0, incident_id=incident_id)
        )

    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as subscriber, Uplink(broker.port) as uplink:
        uplink.accepting = False
        with delivering(tmp_path, uplink.url) as delivery:
            for event in (surroundings(1), surroundings(2, incident().incident_id), door()):
                delivery.publish(event)
            wait_for(lambda: delivery.outbox_health().depth == 1)
            uplink.accepting = True
            drained(delivery, subscriber)
            delivery.publish(surroundings(3))
            wait_for(lambda: subscriber.events("surroundings", people=3))
    assert [event["people"] for event in subscriber.events("surroundings")] == [2, 3]
