"""A busy computer makes a fall late, never lost, and says what it did not see."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.cabin.detection import following, schedule
from pipeline.cabin.detection.requests import Tile
from pipeline.cabin.detection.tiles import TilePlan
from tests.support.stage import KNEELS, SITS, STANDS, Passenger, Ride, View, falls_at, ride, stays

CABIN = [{"name": "cabin"}]
DOOR = {"name": "rear", "sill": [[0.3, 0.85], [0.7, 0.85]], "inside": [0.5, 0.95]}


@pytest.mark.parametrize("at_s", [4.1, 4.5, 4.9])
def test_a_fall_behind_a_seat_between_two_detections_is_raised_late(at_s):
    view = View([falls_at(at_s, unfound=(at_s + 0.75, 99))])
    trip = Ride(at_s + 28, CABIN, [view], detects=lambda time_s: time_s % 2 == 0)

    assert trip.story("fall") == [("fall", "start")]


def test_a_fall_while_the_detector_gives_no_answer_is_raised_when_it_does():
    trip = Ride(22, CABIN, [View([falls_at(4)])], detects=lambda time_s: not 2 <= time_s < 16)

    assert [kind for kind, time_s in trip.incidents() if time_s >= 16] == ["fall", "person_down"]
    assert trip.occupancy(12).quality == "none"


def test_losing_frames_of_a_look_back_is_a_critical_incident(monkeypatch):
    monkeypatch.setattr(schedule, "MOST_WAITING", 5)
    trip = Ride(9, CABIN, [View([falls_at(4)])], detects=lambda time_s: time_s < 2)

    assert [(each.kind, each.severity) for each in trip.events("incident")] == [
        ("fall_check_overflow", "critical")
    ]


@pytest.mark.parametrize(("role", "is_raised"), [("cabin", True), ("door", False), ("road", False)])
def test_frames_that_a_cabin_camera_dropped_under_load_are_a_critical_incident(role, is_raised):
    camera = {"name": "one", "role": role, "doors": [DOOR] * (role == "door")}
    trip = Ride(36, [camera], [View([])], {3: lambda trip: trip.lose_frames("one")})

    assert [phase for _, phase in trip.story("fall_check_overflow")] == ["start", "cleared"] * is_raised


def test_a_frame_that_waits_for_over_a_second_is_overloaded():
    trip = Ride(8, CABIN, [View([stays(SITS, 0.5)])], detects=lambda time_s: time_s < 3)

    assert (trip.occupancy(3).reasons, trip.occupancy(6).reasons) == ([], ["overloaded"])


def test_a_stop_that_an_overloaded_detector_missed_is_no_good_zero():
    boards = Passenger({3: (STANDS, 0.3), 3.9: (STANDS, 0.7)})
    actions = {2: lambda trip: trip.say(any_door=True), 6: lambda trip: trip.say(any_door=False)}
    camera = {"name": "door", "role": "door", "doors": [DOOR]}
    [door] = Ride(9, [camera], [View([boards])], actions, lambda time_s: not 2.9 <= time_s < 4.2).events(
        "door"
    )

    assert (door.quality, door.reasons) == ("degraded", ["overloaded:door"])


@pytest.mark.parametrize(("speed", "detections"), [(0, 12), (None, 4), (9, 4)])
def test_a_seated_cabin_is_analysed_more_often_at_a_stop_than_on_the_way(speed, detections):
    trip = ride(18, stays(SITS, 0.5), actions={0: lambda trip: trip.say(speed=speed)})

    assert sum(time_s >= 6 for time_s in trip.detections_s) == detections


@given(
    st.lists(
        st.tuples(st.floats(0.05, 1), st.booleans(), st.sampled_from([False] * 5 + [True])), max_size=300
    )
)
def test_frames_are_asked_for_in_order_only_while_kept_and_few_are_kept(arrivals):
    frames, plan, time_s, taken_s = schedule.Schedule(), TilePlan((Tile(),), (Tile("person"),)), 0.0, []
    for step_s, is_cue, takes in arrivals:
        frames.add_frame(time_s := time_s + step_s, schedule.WALKING, is_cue)
        assert len(frames.kept) <= schedule.MOST_WAITING + 5
        if takes and (request := frames.request(plan, (), follow_s=-math.inf if is_cue else math.inf)):
            assert request.time_s in frames.kept
            taken_s.append(request.time_s)
            frames.add_result(request.time_s, was_full_pass=True, was_search=True, is_cue=False)
    assert all(earlier < later for earlier, later in pairwise(taken_s))


def close_ups_s(trip):
    return [each.time_s for each in trip.requests if any(tile.is_close_up for tile in each.tiles)]


def test_someone_who_is_known_to_be_down_gets_a_close_up_only_with_each_search():
    trip = ride(40, falls_at(2))

    assert trip.occupancy(39).lying == 1
    assert 1 <= sum(time_s > 6 for time_s in close_ups_s(trip)) <= 3


@pytest.mark.parametrize(("unlikely", "step_s"), [(0, 0.2), (1, 0.6)])
def test_an_unlikely_fall_is_followed_less_closely(monkeypatch, unlikely, step_s):
    monkeypatch.setattr(following, "UNLIKELY", unlikely)
    kneels = Passenger({0: (STANDS, 0.5), 2: (STANDS, 0.5), 4: (KNEELS, 0.5), 9: (KNEELS, 0.5)})
    steps_s = np.diff(close_ups_s(ride(6, kneels)))

    assert np.median(steps_s) == pytest.approx(step_s)
