"""Each kind's rule and lifecycle, through scripted rides."""

import pytest

from pipeline.cabin.incidents import lifecycle
from pipeline.cabin.incidents.kinds import KINDS
from pipeline.cabin.signals import Reading
from tests.support.stage import (
    LIES,
    SITS,
    STANDS,
    Passenger,
    Ride,
    View,
    between,
    covered,
    dead,
    falls_at,
    ride,
    stays,
)

SHUTTLE = {"vehicle": {"seats": 1, "standing_places": 0}, "incidents": {"standing_while_moving": True}}
DOOR = {"name": "rear", "sill": [[0.3, 0.85], [0.7, 0.85]], "inside": [0.5, 0.95]}
GETS_UP = {
    0: (STANDS, 0.5),
    1: (STANDS, 0.5),
    1.8: (LIES, 0.5),
    6: (LIES, 0.5),
    8: (STANDS, 0.5),
    99: (STANDS, 0.5),
}


def until(to_s, pose, x):
    return Passenger({0: (pose, x), to_s: (pose, x)})


def speeds(*mps, from_s=1):
    return {from_s + step: lambda trip, speed=speed: trip.say(speed=speed) for step, speed in enumerate(mps)}


# By kind: how long it takes to come and go, and what makes it happen.
HAPPENINGS = {
    "fall": (16, {"passengers": [Passenger(GETS_UP)]}),
    "person_down": (21, {"passengers": [Passenger(GETS_UP)]}),
    "camera_blocked": (18, {"lens": between(1, 12, covered)}),
    "harsh_braking": (12, {"actions": speeds(12, 8, 4, 0)}),
    "door_obstructed": (20, {"passengers": [until(11, STANDS, 0.5)], "doors": [DOOR]}),
    "standing_while_moving": (20, {"passengers": [until(7, STANDS, 0.5)], "actions": speeds(5)}),
    "overcrowding": (45, {"passengers": [until(12, STANDS, 0.3), until(12, STANDS, 0.7)]}),
    "left_on_board": (
        58,
        {"passengers": [Passenger({0: (STANDS, 0.5), 22: (STANDS, 0.5), 25: (STANDS, 0.95)})]},
    ),
}
ALWAYS = {"fall", "person_down", "camera_blocked", "harsh_braking"}
WITH_PASSENGERS = ALWAYS | {"door_obstructed", "standing_while_moving", "overcrowding"}
RAISED = {True: WITH_PASSENGERS, None: WITH_PASSENGERS, False: ALWAYS | {"left_on_board"}}


def happen(duration_s, in_service, passengers=(), lens=View.lens, actions=None, **camera):
    actions = {0: lambda trip: trip.say(in_service=in_service), **(actions or {})}
    return Ride(duration_s, [{"name": "cabin", **camera}], [View(list(passengers), lens)], actions, **SHUTTLE)


@pytest.mark.parametrize("in_service", RAISED)
@pytest.mark.parametrize("kind", HAPPENINGS)
def test_each_kind_starts_and_clears_once_in_the_service_states_that_allow_it(kind, in_service):
    duration_s, happening = HAPPENINGS[kind]
    trip = happen(duration_s, in_service, **happening)

    assert trip.story(kind) == ([(kind, "start"), (kind, "cleared")] if kind in RAISED[in_service] else [])
    assert len({event.incident_id for event in trip.events("incident") if event.kind == kind}) <= 1


def test_every_kind_names_its_captions_from_the_known_cameras():
    assert HAPPENINGS.keys() <= KINDS.keys()
    assert (KINDS["harsh_braking"].captions, KINDS["camera_blocked"].captions) == (("road", "cabin"), ())


@pytest.mark.parametrize(("pause", "incidents"), [(2, 1), (8, 2)])
def test_a_return_is_the_same_incident_within_the_hold_off_and_a_new_one_after_it(pause, incidents):
    trip = ride(14, actions=speeds(20, 16, *[16] * pause, 12, 12))

    assert [phase for _, phase in trip.story()].count("start") == incidents


def test_a_fall_says_who_where_and_how_fast_the_vehicle_went():
    trip = ride(6, falls_at(4), stays(SITS, 0.15), actions=speeds(13, 8.6, 8.6, 8.6, 8.6))
    braking, fall = trip.events("incident")

    assert braking.summary == "The vehicle braked by 4.4 m/s² with 1 passenger standing, at 31 km/h."
    assert (
        fall.summary
        == "A standing passenger fell in view of camera cabin, at 31 km/h, 1 s after harsh braking."
    )
    assert (fall.severity, fall.camera, fall.counts.sitting) == ("critical", "cabin", 1)
    assert fall.box[0] < 0.5 < fall.box[2]
    assert [speed for _, speed in fall.recent_speeds] == [13, 8.6, 8.6, 8.6]


@pytest.mark.parametrize(
    "uneventful",
    [
        pytest.param(lambda: ride(9, actions=speeds(9, 7.5, 6, 4.5, 3, 1.5, 0)), id="an ordinary stop"),
        pytest.param(lambda: ride(6, actions=speeds(15, 15, 0, 15)), id="a lost fix"),
        pytest.param(lambda: ride(12, stays(STANDS, 0.5), actions=speeds(9)), id="not configured"),
        pytest.param(lambda: happen(12, True, [stays(STANDS, 0.5)]), id="just full, at an unknown speed"),
        pytest.param(lambda: happen(6, True, [stays(STANDS, 0.5)], actions=speeds(0.4)), id="parked"),
        pytest.param(
            lambda: happen(6, True, [until(1.5, STANDS, 0.5)], actions=speeds(9)), id="changing seats"
        ),
        pytest.param(
            lambda: ride(
                12, stays(STANDS, 0.5), doors=[DOOR], actions={0: lambda trip: trip.say(any_door=False)}
            ),
            id="leaning on a shut door",
        ),
        pytest.param(
            lambda: ride(12, stays(STANDS, 0.5), doors=[DOOR], actions=speeds(9)), id="by the door, moving"
        ),
        pytest.param(lambda: happen(25, False, lens=between(0, 99, dead)), id="nothing can be seen"),
    ],
)
def test_raises_nothing(uneventful):
    assert uneventful().story() == []


def test_of_retained_signals_only_out_of_service_raises_anything():
    def replay_retained(trip):
        trip.vehicle.signal(Reading(0, "in_service", False, retained=True))
        trip.vehicle.signal(Reading(0, "speed", 9.0, retained=True))

    trip = ride(23, stays(SITS, 0.5), actions={0: replay_retained, **speeds(0)})
    assert trip.story() == [("left_on_board", "start")]


def test_a_sleeper_seen_only_now_and_then_is_left_on_board():
    sleeper = stays(SITS, 0.5, confidence=lambda time_s: 0.8 if time_s % 8 < 1 else 0.0)

    assert happen(23, False, [sleeper]).story() == [("left_on_board", "start")]


@pytest.mark.parametrize(
    ("kind", "cut_s"), [("person_down", 5.5), ("camera_blocked", 10.5), ("left_on_board", 20.8)]
)
def test_a_state_that_outlasts_a_power_cut_keeps_its_incident(kind, cut_s):
    def power_cut(trip):
        trip.restart()
        trip.say(in_service=False)

    duration_s, happening = HAPPENINGS[kind]
    if kind == "person_down":
        happening = {
            "passengers": [Passenger({time_s + 5 * (time_s > 5): at for time_s, at in GETS_UP.items()})]
        }
    elif kind == "camera_blocked":
        happening = {"lens": between(1, 18, covered)}
    trip = happen(duration_s + 6, False, **happening, actions={cut_s: power_cut})
    start, end = (event for event in trip.events("incident") if event.kind == kind)

    assert (end.incident_id, end.end_reason) == (start.incident_id, "cleared")


def test_what_is_not_seen_again_after_a_power_cut_is_interrupted_once_the_camera_has_had_its_chance():
    gone = Passenger({0: (STANDS, 0.5), 1: (STANDS, 0.5), 1.8: (LIES, 0.5), 6: (LIES, 0.5)})
    trip = ride(58, gone, lens=between(6, 26, dead), actions={7: Ride.restart})

    assert trip.story()[2:] == [("fall", "interrupted"), ("person_down", "interrupted")]
    assert trip.incidents("end")[0][1] == pytest.approx(56, abs=0.5)


def test_a_fall_from_before_a_power_cut_does_not_swallow_a_new_one():
    twice = Passenger(
        {time_s: at for time_s, at in GETS_UP.items() if time_s < 99}
        | {10: (STANDS, 0.5), 10.8: (LIES, 0.5), 99: (LIES, 0.5)}
    )

    assert ride(12, twice, actions={8: Ride.restart}).story("fall") == [("fall", "start")] * 2


def test_two_people_who_fall_in_one_camera_are_two_incidents():
    assert ride(5, falls_at(2, 0.2), falls_at(2.5, 0.7)).story() == [("fall", "start")] * 2


def test_open_incidents_are_bounded(monkeypatch):
    monkeypatch.setattr(lifecycle, "MOST_OF_A_KIND", 2)

    assert len(ride(4, *(falls_at(2, x, height=0.3) for x in (0.1, 0.35, 0.6, 0.85))).story()) == 2
