"""What a broker refuses stays in the outbox, and holds up nothing else."""

import signal

import pytest

from pipeline.config.mqtt import MqttSettings
from pipeline.errors import InputError
from pipeline.outputs.brokers import link, refusals
from pipeline.outputs.brokers.probe import probe
from pipeline.outputs.outbox.outbox import Outbox
from tests.support.broker import Mosquitto, Subscriber
from tests.support.events import TOPIC, caption, configured, delivering, door, health, incident, occupancy
from tests.support.parts import wait_for


@pytest.fixture(autouse=True)
def _quick_reconnects(monkeypatch):
    monkeypatch.setattr(link, "LAST_RECONNECT_S", 0.1)


def store(state_dir, events):
    outbox = Outbox(configured(state_dir), 0)
    outbox.store(events, 0)
    outbox.close()


def test_an_event_that_the_acl_refuses_waits_until_the_acl_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(refusals, "FIRST_RETRY_S", 0.3)
    acl = tmp_path / "acl"
    acl.write_text(f"topic readwrite #\ntopic deny {TOPIC}/door\n")
    store(tmp_path, [*(door() for _ in range(300)), occupancy()])
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {acl}") as broker,
        Subscriber(broker.port) as subscriber,
        delivering(tmp_path, broker.url) as delivery,
    ):
        delivery.publish(incident())
        wait_for(lambda: subscriber.events("occupancy") and subscriber.events("incident"))
        wait_for(lambda: delivery.outbox_health().depth == 300)
        assert f"{TOPIC}/door (Not authorized)" in delivery.broker_health().error

        acl.write_text("topic readwrite #\n")
        broker.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(subscriber.events("door")) == 300)
        wait_for(lambda: delivery.outbox_health().depth == 0 and delivery.broker_health().error is None)


@pytest.mark.parametrize(
    ("protocol", "limit"),
    [
        pytest.param("5", "max_packet_size", id="MQTT 5 announces its limit"),
        pytest.param("5", "message_size_limit", id="MQTT 5 keeps its limit to itself"),
        pytest.param("3.1.1", "max_packet_size", id="MQTT 3.1.1 hangs up"),
    ],
)
def test_oversized_messages_hold_up_no_others(tmp_path, protocol, limit):
    large = "x" * 3000
    store(
        tmp_path,
        [incident(camera=large), incident(), *(caption(large) for _ in range(50)), caption(), door()],
    )
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\n{limit} 2000") as broker,
        Subscriber(broker.port) as subscriber,
        delivering(tmp_path, broker.url, {"protocol": protocol}) as delivery,
    ):
        delivery.publish(health([large]))
        delivery.publish(occupancy())
        wait_for(lambda: all(map(subscriber.events, ["incident", "caption", "door", "occupancy"])))
        wait_for(lambda: delivery.outbox_health().depth == 51)
        wait_for(lambda: "size limit" in (delivery.broker_health().error or ""))

    with Mosquitto(tmp_path) as roomy, Subscriber(roomy.port) as subscriber, delivering(tmp_path, roomy.url):
        wait_for(lambda: len(subscriber.events("caption", text=large)) == 50)
        assert subscriber.events("incident", camera=large, seq=1)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
@pytest.mark.parametrize(
    ("limit", "named"),
    [("max_qos 0", "QoS 0"), ("message_size_limit 99", "size"), ("max_packet_size 200", "size")],
)
def test_a_limit_that_keeps_the_vehicle_out_is_named(tmp_path, protocol, limit, named):
    store(tmp_path, [door()])
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\n{limit}") as broker,
        delivering(tmp_path, broker.url, {"protocol": protocol}) as delivery,
    ):
        assert named in wait_for(lambda: delivery.broker_health().error)
        assert delivery.outbox_health().depth == 1
        if named == "QoS 0":
            with pytest.raises(InputError, match=named):
                probe(MqttSettings(url=broker.url, protocol=protocol))


def test_a_broker_that_takes_one_message_at_a_time_gets_them_all(tmp_path):
    store(tmp_path, [door() for _ in range(30)])
    with (
        Mosquitto(tmp_path, "allow_anonymous true\nmax_inflight_messages 1") as broker,
        delivering(tmp_path, broker.url) as delivery,
    ):
        wait_for(lambda: delivery.outbox_health().depth == 0)
        assert delivery.broker_health().error is None
