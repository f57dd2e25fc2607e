"""Ruter's and Waltti's formats, as their subscribers get them."""

import json
import re
from datetime import timedelta

import pytest
from jsonschema import validate

from pipeline.events.base import rfc3339
from pipeline.outputs.transit import transit_messages
from tests.support.broker import Mosquitto, Subscriber
from tests.support.events import configured, delivering, door, occupancy, retained
from tests.support.parts import free_port, shared, wait_for
from tests.support.uplink import Uplink

WALTTI_TOPIC = "apc-from-vehicle/v1/fi/waltti/acme/acme-42"


def waltti(url):
    return {"waltti": {"mqtt": {"url": url}, "vendor_id": "acme", "counting_system_id": "acme-42"}}


def cycle(delivery, name, boardings, alightings):
    """The first door event after a start: it adds to the restored totals."""
    before = delivery.totals.get(name, (0, 0))
    event = door(name, (boardings, alightings), (before[0] + boardings, before[1] + alightings))
    delivery.publish(event)
    return event


def test_ruter_counts_are_cumulative_in_order_and_survive_a_restart(tmp_path, broker, subscriber):
    schema = json.loads(shared("standards/ruter-adt-v3/sensors/apc/apc.json").read_text())
    depot, down = (f"mqtt://127.0.0.1:{free_port()}" for _ in range(2))
    with delivering(tmp_path, depot, local_mqtt={"url": down}, transit={"ruter": {}}) as delivery:
        first = cycle(delivery, "01", 3, 1)
        cycle(delivery, "02", 0, 4)
    with delivering(tmp_path, depot, local_mqtt={"url": broker.url}, transit={"ruter": {}}) as delivery:
        cycle(delivery, "01", 2, 5)
        sent = wait_for(lambda: len(apc := [m for m in subscriber.messages if "apc" in m.topic]) == 3 and apc)

    payloads = [json.loads(message.payload) for message in sent]
    for payload in payloads:
        validate(payload, schema)
    assert [(message.topic, message.qos) for message in sent] == [(f"sensors/apc/0{n}", 1) for n in (1, 2, 1)]
    assert payloads[0] == {
        "traceId": str(first.id),
        "eventTimestamp": rfc3339(first.time),
        "messageNumber": 1,
        "doorRef": "01",
        "boardingCount": 3,
        "alightingCount": 1,
        "categoryActivities": [{"categoryRef": "UNKNOWN", "boardingCount": 3, "alightingCount": 1}],
    }
    counts = [(p["doorRef"], p["messageNumber"], p["boardingCount"], p["alightingCount"]) for p in payloads]
    assert counts == [("01", 1, 3, 1), ("02", 1, 0, 4), ("01", 2, 5, 6)]
    assert set(retained(broker.port)) == {"status"}


def test_without_a_local_broker_ruter_counts_go_to_the_depot_and_take_no_seq(tmp_path, broker, subscriber):
    topic = "ruter/operator/42/adt/v3/sensors/apc"
    with delivering(tmp_path, broker.url, transit={"ruter": {"topic": topic}}) as delivery:
        wait_for(lambda: subscriber.events("status"))
        cycle(delivery, "01", 1, 0)
        delivery.publish(occupancy())
        wait_for(lambda: subscriber.events("occupancy", seq=2))
        wait_for(lambda: any(message.topic == f"{topic}/01" for message in subscriber.messages))


def test_waltti_gets_increments_and_the_same_client_after_a_restart(tmp_path, broker, monkeypatch):
    monkeypatch.setattr("pipeline.outputs.transit.WALTTI_MAX_AGE_S", 600)
    schema = json.loads(shared("standards/waltti-apc/apc-from-vehicle.schema.json").read_text())
    with delivering(tmp_path, broker.url, transit=waltti(f"mqtt://127.0.0.1:{free_port()}")) as delivery:
        first = cycle(delivery, "1", 3, 1)
        cycle(delivery, "2", 0, 0)
        assert "can't be reached" in wait_for(delivery.warnings)[0]
    with Mosquitto(tmp_path) as authority, Subscriber(authority.port, WALTTI_TOPIC) as subscriber:
        for received in (2, 3):
            with delivering(tmp_path, broker.url, transit=waltti(authority.url)) as delivery:
                cycle(delivery, "1", received, 0)
                wait_for(lambda received=received: len(subscriber.messages) == received)
        assert retained(authority.port) == {"connection-status": b"disconnected"}

    payloads = [json.loads(message.payload) for message in subscriber.messages]
    payloads.sort(key=lambda payload: payload["APC"]["tst"])  # New counts may overtake the backlog.
    for payload in payloads:
        validate(payload, schema)
    assert payloads[0]["APC"] == {
        "schemaVersion": "1-3-0",
        "countingSystemId": "acme-42",
        "messageId": str(first.id),
        "tst": rfc3339(first.time),
        "vehiclecounts": {
            "countquality": "regular",
            "doorcounts": [{"door": "1", "count": [{"class": "other", "in": 3, "out": 1}]}],
        },
    }
    boardings = [payload["APC"]["vehiclecounts"]["doorcounts"][0]["count"][0]["in"] for payload in payloads]
    assert boardings == [3, 2, 3]
    # In Mosquitto's log, p2 is MQTT 3.1.1 and c0 a persistent session.
    first_id, second_id = re.findall(r"as (acme-[0-9A-Za-z]{10}) \(p2, c0", authority.log.read_text())
    assert first_id == second_id


def test_waltti_gets_no_count_older_than_15_s_but_the_depot_does(tmp_path, broker, subscriber):
    old, new = door(), door()
    old = old.model_copy(update={"time": old.time - timedelta(seconds=16)})
    with delivering(tmp_path, broker.url, transit=waltti(f"mqtt://127.0.0.1:{free_port()}")) as delivery:
        delivery.publish(old)
    with delivering(tmp_path, broker.url, transit=waltti(broker.url)) as delivery:
        wait_for(lambda: "1 counts were too old" in " ".join(delivery.warnings()))
        delivery.publish(new)
        sent = wait_for(lambda: [m for m in subscriber.messages if m.topic == WALTTI_TOPIC])
        wait_for(lambda: subscriber.events("door", id=str(old.id)) and delivery.outbox_health().depth == 0)
    assert [json.loads(message.payload)["APC"]["messageId"] for message in sent] == [str(new.id)]


@pytest.mark.parametrize("ending", ["stop", "lost connection"])
def test_waltti_is_told_of_the_connection(tmp_path, broker, subscriber, ending):
    topic = f"{WALTTI_TOPIC}/connection-status"
    subscriber.client.subscribe(topic, qos=2)
    retained(broker.port)

    def statuses():
        return [
            (message.payload.decode(), message.qos)
            for message in subscriber.messages
            if message.topic == topic
        ]

    with Uplink(broker.port) as uplink, delivering(tmp_path, broker.url, transit=waltti(uplink.url)):
        text, _ = wait_for(statuses)[0]
        assert re.fullmatch(r"connected at \d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", text)
        assert retained(broker.port)["connection-status"] == text.encode()
        if ending == "lost connection":
            uplink.accepting = False
            uplink.cut()
    wait_for(lambda: ("disconnected", 1) in statuses())
    assert retained(broker.port)["connection-status"] == b"disconnected"


@pytest.mark.parametrize(
    ("quality", "to_ruter", "to_waltti"), [("degraded", 1, "other"), ("none", 0, "defect")]
)
def test_a_door_that_was_badly_seen_is_no_regular_count(tmp_path, quality, to_ruter, to_waltti):
    config = configured(tmp_path, transit={"ruter": {}} | waltti("mqtt://127.0.0.1"))
    *ruter, last = transit_messages(door(cycle=(0, 0)).model_copy(update={"quality": quality}), 1, config)
    payload = json.loads(last.payload)
    validate(payload, json.loads(shared("standards/waltti-apc/apc-from-vehicle.schema.json").read_text()))
    assert (len(ruter), payload["APC"]["vehiclecounts"]["countquality"]) == (to_ruter, to_waltti)
