"""What `save_data` leaves out, and what the depot makes of the rest."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest

from fleet.vehicles.dating import STALE_AFTER_S
from fleet.vehicles.messages import read
from fleet.vehicles.state import REPORTING_S, Vehicle
from pipeline.events.cabin import Signals
from pipeline.events.caption import CaptionerHealth
from pipeline.events.delivery import OutboxHealth
from pipeline.outputs.messages import message_of
from pipeline.outputs.repeats import HEALTH_GAP_S, Repeats
from tests.support.events import delivering, door, health, incident, occupancy
from tests.support.parts import wait_for

START_S = 1_800_000_000


def changed(event, **fields):
    return event.model_copy(update=fields)


@pytest.mark.parametrize(
    ("first", "second", "needless"),
    [
        (occupancy(), occupancy(), True),
        (occupancy(), changed(occupancy(), signals=Signals(speed_mps=9)), True),
        (occupancy(), occupancy(4), False),
        (occupancy(), changed(occupancy(), quality="degraded"), False),
        (occupancy(), changed(occupancy(), signals=Signals(in_service=False)), False),
        (health(["Quiet for 9 s."]), changed(health(["Quiet for 14 s."]), uptime_s=77.5), True),
        (health(), changed(health(), captioner=CaptionerHealth(state="busy", latency_s=2.5)), True),
        (health(), changed(health(), captioner=CaptionerHealth(state="failed")), False),
        (health(), changed(health(), outbox=OutboxHealth(depth=0, dropped=1, error="Full.")), False),
        (health(), health(["A camera is turned."]), False),
        (door(), door(), False),
        (incident(), incident(), False),
    ],
)
def test_only_a_repeat_is_left_out(first, second, needless):
    repeats = Repeats()
    assert not repeats.is_needless(first, 0)
    assert repeats.is_needless(second, 5) == needless
    assert not repeats.is_needless(second, 5 + HEALTH_GAP_S)


def depot_alerts(saving, blind_from_s):
    """When the depot would first find a vehicle blind, and its longest silence."""
    repeats, vehicle, stream_id, seq = Repeats(), Vehicle(), uuid4(), 0
    count, status = occupancy(), health()
    blind_at_s, longest_s = None, 0
    for second in range(600):
        now_s = START_S + second
        is_blind = second >= blind_from_s
        events = [status] * (second % 5 == 0)
        if (second - blind_from_s * is_blind) % 10 == 0:
            events.append(changed(count, total=None, quality="none") if is_blind else count)
        for event in events:
            if not (saving and repeats.is_needless(event, second)):
                seq += event.type == "occupancy"
                number = {"stream_id": stream_id, "seq": seq} if event.type == "occupancy" else {}
                moment = datetime.fromtimestamp(now_s, UTC)
                message = message_of(changed(event, id=uuid4(), time=moment, clock_synced=True, **number))
                vehicle.take(read(message.topic, message.payload, now_s))
        longest_s = max(longest_s, now_s - vehicle.heard_s)
        is_reporting = now_s - vehicle.heard_s < REPORTING_S
        if vehicle.blind_s and now_s - vehicle.blind_s >= STALE_AFTER_S and is_reporting:
            blind_at_s = blind_at_s or second
    return blind_at_s, longest_s


@pytest.mark.parametrize("blind_from_s", [0, 200, 209, 217, 228, 1000])
def test_the_depot_finds_no_silence_and_blindness_no_later(blind_from_s):
    blind_at_s, longest_s = depot_alerts(True, blind_from_s)
    assert blind_at_s == depot_alerts(False, blind_from_s)[0]
    assert (blind_at_s is None) == (blind_from_s == 1000)
    assert longest_s <= STALE_AFTER_S / 2


def test_what_is_left_out_leaves_no_gap_in_seq(tmp_path, broker, subscriber):
    with delivering(tmp_path, broker.url, save_data=True) as delivery:
        for sitting in (1, 1, 1, 2):
            delivery.publish(occupancy(sitting))
        wait_for(lambda: subscriber.events("occupancy", sitting=2))
    assert {(event["seq"], event["sitting"]) for event in subscriber.events("occupancy")} == {(1, 1), (2, 2)}
