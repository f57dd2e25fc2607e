import pytest

from pipeline.cabin.signals import MOST_DOORS, Reading, SignalState
from pipeline.events.base import Location
from pipeline.events.cabin import Signals


def state(*readings):
    signals = SignalState()
    for reading in readings:
        signals.update(reading)
    return signals


def rear(time_s, is_open, door="rear"):
    return Reading(time_s, "each_door", is_open, door=door)


def test_stale_signals_are_unknown():
    oslo = Location(lat=59.9, lon=10.7)
    signals = state(Reading(0, "speed", 8.0, 5), Reading(0, "position", oslo, 30))

    assert [signals.reported(now_s).speed_mps for now_s in (5, 6)] == [8.0, None]
    assert [signals.location(now_s) for now_s in (30, 31)] == [oslo, None]


def test_a_malformed_message_replaces_the_last_good_value():
    assert state(Reading(0, "any_door", False), Reading(1, "any_door", None)).reported(1) == Signals()


def test_a_retained_value_is_reported_but_not_acted_on():
    signals = state(Reading(0, "in_service", False, retained=True))

    assert (signals.reported(0).in_service, signals.live(0).in_service) == (False, None)


def test_a_reconnection_that_replays_a_live_value_keeps_it_live():
    signals = state(Reading(0, "any_door", True), Reading(9, "any_door", True, retained=True))

    assert signals.door_open("rear", 9) is True


@pytest.mark.parametrize(
    ("readings", "rear_open", "any_open"),
    [
        ([], None, None),
        ([Reading(0, "any_door", True)], True, True),
        ([Reading(0, "any_door", True), rear(1, False)], False, True),
        ([Reading(0, "any_door", False), rear(1, True)], True, True),
        ([rear(0, True), Reading(1, "any_door", False)], False, False),
        ([rear(0, True, door="front")], None, True),
        ([rear(0, False), rear(0, False, door="front")], False, False),
        ([rear(0, False), rear(0, None, door="front")], False, None),
        ([rear(0, False), rear(1, None, door=None)], None, None),
        ([rear(0, True), *(rear(1, False, door=str(n)) for n in range(MOST_DOORS))], None, False),
    ],
)
def test_doors_by_their_own_signal_or_the_common_one(readings, rear_open, any_open):
    signals = state(*readings)

    assert (signals.door_open("rear", 2), signals.reported(2).doors_open) == (rear_open, any_open)


@pytest.mark.parametrize("rate_hz", [0.5, 1, 10, 100])
def test_braking_is_the_same_at_any_rate(rate_hz):
    times_s = [step / rate_hz for step in range(int(4 * rate_hz) + 1)]
    signals = state(*(Reading(time_s, "speed", 20 - 4 * time_s) for time_s in times_s))

    assert signals.braking_mps2(4) == pytest.approx(4)
    assert signals.braking_mps2(10) is None


def test_braking_goes_by_the_time_of_measurement_when_messages_are_late():
    signals = state(
        Reading(1.2, "speed", 10.0, measured_s=500),
        *(Reading(t, "speed", 6.0, measured_s=500 + t) for t in (2, 3)),
    )

    assert signals.braking_mps2(3) == pytest.approx(2)


def test_a_receiver_that_resends_its_last_fix_goes_stale():
    signals = state(*(Reading(time_s, "speed", 10.0, 5, measured_s=500) for time_s in range(10)))

    assert signals.reported(9).speed_mps is None
