import pytest

from pipeline.outputs.brokers.inbound import BURST, MAX_MESSAGE_BYTES, MAX_MESSAGES_PER_S, Inbound
from tests.support.events import delivering
from tests.support.parts import wait_for


def test_a_flood_is_cut_to_the_rate_and_spares_other_subscriptions():
    inbound, speeds, doors = Inbound(), [], []
    inbound.add("speed", lambda *message: speeds.append(message))
    inbound.add("doors/#", lambda *message: doors.append(message))
    for millisecond in range(10_001):
        inbound.deliver("speed", b"1", False, millisecond / 1000)
    inbound.deliver("doors/rear", b"open", True, 10)

    assert len(speeds) == pytest.approx(BURST + 10 * MAX_MESSAGES_PER_S, abs=1)
    assert doors == [("doors/rear", b"open", True)]
    assert inbound.complaints(10) == ["Messages on speed were ignored: more than 100 came in a second."]
    assert inbound.complaints(100) == []


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_oversized_and_harmful_messages_are_ignored(tmp_path, broker, subscriber, protocol):
    heard = []
    with delivering(tmp_path, broker.url, {"protocol": protocol}) as delivery:
        delivery.subscribe("speed", lambda _topic, payload, _retained: heard.append(int(payload)), local=True)
        subscriber.client.publish("speed", b"1", qos=1, retain=True)
        wait_for(lambda: heard)
        for payload in (b"2" * (MAX_MESSAGE_BYTES + 1), b"3" * 1_000_000, b"fast", b"4"):
            subscriber.client.publish("speed", payload, qos=1)
        wait_for(lambda: 4 in heard)

        assert set(heard) == {1, 4}
        assert delivery.warnings() == [
            "Messages on speed were ignored: they are over 16384 bytes.",
            "Messages on speed were ignored: they caused a ValueError.",
        ]
        assert len(subscriber.events("status")) == 1, "the connection held"
