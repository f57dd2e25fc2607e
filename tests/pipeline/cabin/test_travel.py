"""One false point raises no braking and hides none."""

from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.cabin.signals import Reading, SignalState
from pipeline.cabin.travel import METRES_PER_DEGREE
from pipeline.events.base import Location

HARSH_MPS2 = 3
STEADY, HARD_STOP = [10.0] * 9, [14.0, 14.0, 14.0, 14.0, 9.0, 4.0, 0.0, 0.0, 0.0]
GENTLE_STOP = [10.0, 10.0, 9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0]


def north(metres):
    return Location(lat=10 + metres / METRES_PER_DEGREE, lon=20)


def driven(speeds, places_m=None, times_s=None):
    """The state after a fix each second, and the hardest braking on the way."""
    state, hardest = SignalState(), 0
    for second, speed in enumerate(speeds):
        if places_m:
            state.update(Reading(second, "position", north(places_m[second]), 30))
        state.update(Reading(second, "speed", speed, 5, measured_s=times_s and times_s[second]))
        hardest = max(hardest, state.braking_mps2(second) or 0)
    return state, hardest


def changed(values, index, value):
    return [*values[:index], value, *values[index + 1 :]]


@given(st.integers(1, 8), st.none() | st.floats(0, 70))
def test_one_false_speed_raises_no_braking(index, speed):
    assert driven(changed(STEADY, index, speed))[1] < HARSH_MPS2


@pytest.mark.parametrize("index", range(1, 9))
@pytest.mark.parametrize("speed", [None, 0.0, 40.0])
def test_one_false_speed_neither_hides_a_hard_stop_nor_hardens_a_gentle_one(index, speed):
    assert driven(changed(HARD_STOP, index, speed))[1] >= HARSH_MPS2
    assert driven(changed(GENTLE_STOP, index, speed))[1] < HARSH_MPS2


@pytest.mark.parametrize("index", range(9))
@pytest.mark.parametrize("error", [-(10**9), -3.0, -1.0, 1.0, 3600.0])
def test_nor_does_one_false_time_or_position(index, error):
    for speeds, is_harsh in ((HARD_STOP, True), (GENTLE_STOP, False)):
        times_s, places_m = list(range(100, 109)), list(accumulate(speeds))
        false_time = driven(speeds, places_m, changed(times_s, index, times_s[index] + error))
        false_place = driven(speeds, changed(places_m, index, places_m[index] + error % 9000))
        assert (false_time[1] >= HARSH_MPS2, false_place[1] >= HARSH_MPS2) == (is_harsh, is_harsh)


def test_speeds_of_zero_are_no_braking_while_the_positions_go_on():
    assert driven([10, 10, 10, 0, 0, 0, 10, 10, 10], list(accumulate(STEADY)))[1] == 0


def test_a_speed_in_another_unit_is_named_and_is_no_braking():
    speeds = [10.0] * 4 + GENTLE_STOP
    state, hardest = driven([3.6 * speed for speed in speeds], list(accumulate(speeds)))

    assert hardest < HARSH_MPS2
    assert "Check its `unit`" in state.warnings()[0]


def test_a_position_out_of_reach_is_believed_only_when_the_next_agrees():
    assert driven([10, 10], [0, 5000])[0].location(1) == north(0)
    assert driven([10, 10, 10], [0, 5000, 5010])[0].location(2) == north(5010)


def test_a_speed_that_holds_needs_no_next_sample():
    state = SignalState()
    for time_s, speed in enumerate([12.0, 4.0]):
        state.update(Reading(time_s, "speed", speed))

    assert [state.braking_mps2(now_s) for now_s in (1.5, 2.5, 4)] == [None, 8, None]


def test_another_sender_is_followed_once_the_first_is_silent():
    state = SignalState()
    state.update(Reading(0, "speed", 10.0, 5, sender="roof"))
    heard = []
    for time_s in (1, 4):
        state.update(Reading(time_s, "speed", 9.0, 5, sender="modem"))
        heard.append((state.reported(time_s).speed_mps, len(state.warnings())))

    assert heard == [(10, 1), (9, 0)]
