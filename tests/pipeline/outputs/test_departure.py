"""`departure` arrives now or never, against a real Mosquitto."""

import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import Mock

import pytest

from pipeline.config.mqtt import MqttSettings
from pipeline.events.cabin import Departure
from pipeline.outputs.brokers.connection import Connection
from pipeline.outputs.brokers.endpoint import Endpoint
from pipeline.outputs.messages import message_of
from pipeline.outputs.outbox.outbox import Outbox
from tests.support.broker import Mosquitto, Subscriber
from tests.support.events import TOPIC, delivering, drained, occupancy, retained, stamp
from tests.support.parts import ROOT, program, wait_for


def departure(state="ready", valid_for_s=1.0):
    return stamp(
        Departure(state=state, reasons=[], open_incidents=[], frame_age_s=0.1, valid_for_s=valid_for_s)
    )


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_it_has_no_seq_and_the_broker_keeps_it_for_nobody(tmp_path, broker, subscriber, protocol):
    absent = [program("mosquitto_sub"), "-p", str(broker.port), "-c", "-i", "driver", "-q", "1", "-v"]
    absent += ["-t", f"{TOPIC}/departure", "-t", f"{TOPIC}/occupancy"]
    subprocess.run([*absent, "-E"], check=True)
    with delivering(tmp_path, broker.url, {"protocol": protocol}) as delivery:
        wait_for(lambda: subscriber.events("status"))
        delivery.publish(departure())
        [event] = wait_for(lambda: subscriber.events("departure"))
        drained(delivery, subscriber)
        assert "seq" not in event
        assert subscriber.events("occupancy", seq=1)
        assert "departure" not in retained(broker.port)
    queued = subprocess.run([*absent, "-C", "1"], capture_output=True, text=True, check=True).stdout
    assert queued.startswith(f"{TOPIC}/occupancy ")


@pytest.mark.parametrize(
    ("on_board", "save_data", "expected"),
    [(True, False, [0, 1]), (True, True, [0, 1]), (False, False, [1, 0]), (False, True, [0, 0])],
)
def test_it_goes_to_one_broker_and_never_to_an_authority(
    tmp_path, broker, subscriber, on_board, save_data, expected
):
    with Mosquitto(tmp_path) as other, Subscriber(other.port) as local:
        waltti = {"mqtt": {"url": other.url}, "vendor_id": "acme", "counting_system_id": "acme-42"}
        sections = {"save_data": save_data, "transit": {"ruter": {}, "waltti": waltti}}
        sections |= {"local_mqtt": {"url": other.url}} if on_board else {}
        with delivering(tmp_path, broker.url, **sections) as delivery:
            wait_for(lambda: subscriber.events("status") and len(local.messages) == 1 + on_board)
            delivery.publish(departure())
        wait_for(lambda: subscriber.events("status", state="stopped"))
        wait_for(lambda: not on_board or local.events("status", state="stopped"))
    assert [sum(b'"ready"' in m.payload for m in each.messages) for each in (subscriber, local)] == expected


def test_none_is_left_over_from_an_outage(tmp_path):
    broker = Mosquitto(tmp_path, "allow_anonymous true\nlog_type all")
    with delivering(tmp_path, broker.url) as delivery:
        delivery.publish(departure(valid_for_s=600))
        with broker, Subscriber(broker.port) as subscriber:
            drained(delivery, subscriber)
    assert "/departure" not in broker.log.read_text()


def test_a_disk_that_hangs_does_not_hold_it_up(tmp_path, broker, subscriber, monkeypatch):
    hanging, released, store = threading.Event(), threading.Event(), Outbox.store

    def slow_store(outbox, events, now_s):
        if events:
            hanging.set()
            released.wait()
        return store(outbox, events, now_s)

    monkeypatch.setattr(Outbox, "store", slow_store)
    with delivering(tmp_path, broker.url) as delivery:
        wait_for(lambda: subscriber.events("status"))
        delivery.publish(occupancy())
        hanging.wait()
        delivery.publish(departure("ready"))
        delivery.publish(departure("wait"))
        wait_for(lambda: subscriber.events("departure", state="wait"))
        released.set()


@pytest.mark.parametrize(("valid_for_s", "sent"), [(60, 1), (0, 0)])
def test_behind_a_busy_socket_only_the_newest_waits_until_it_expires(valid_for_s, sent):
    client = Mock(protocol=5)
    connection = Connection(Endpoint(MqttSettings()), client, Mock(), will=None)
    messages = [message_of(departure(state)) for state in ("ready", "ready", "wait")]
    for message in messages:
        connection.send_expiring(message, valid_for_s)
    client.want_write.return_value = False
    connection._flush_expiring()

    calls = client.publish.call_args_list
    assert [call.args[1] for call in calls] == [messages[-1].payload] * sent
    assert [call.kwargs["properties"].MessageExpiryInterval for call in calls] == [60] * sent


@contextmanager
def driving_system(port):
    """The manual's subscriber. It gives the list of what that has printed."""
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/driving.md").read_text(), re.DOTALL)
    command, said = [sys.executable, "-c", code.replace("1883", str(port))], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        reader = threading.Thread(target=lambda: [said.append(line.strip()) for line in script.stdout])
        reader.start()
        try:
            yield said
        finally:
            script.kill()
            reader.join()


def test_the_manuals_subscriber_goes_only_on_a_fresh_ready(tmp_path, broker, subscriber):
    def comes_to(answer, publish=lambda: None):
        wait_for(lambda: publish() or said[-1:] == [answer])

    def go(valid_for_s):
        comes_to("go", lambda: delivery.publish(departure(valid_for_s=valid_for_s)))

    def holds_for_a_while():
        start = len(said)
        wait_for(lambda: len(said) > start + 10)
        assert set(said[start:]) == {"hold"}

    with driving_system(broker.port) as said, delivering(tmp_path, broker.url) as delivery:
        holds_for_a_while()
        for state in ("wait", "unknown"):
            go(600)
            delivery.publish(departure(state, 600))
            comes_to("hold")

        go(600)
        comes_to("hold", lambda: subscriber.client.publish(f"{TOPIC}/departure", "{") and None)
        late = departure()
        delivery.publish(late.model_copy(update={"time": late.time - timedelta(seconds=2)}))
        holds_for_a_while()

        go(1)
        broker.process.send_signal(signal.SIGSTOP)
        try:
            delivery.publish(departure())
            time.sleep(1)
            comes_to("hold")
        finally:
            broker.process.send_signal(signal.SIGCONT)
        holds_for_a_while()

        go(1)
        delivery.stop(faulted=True)
        comes_to("hold")
