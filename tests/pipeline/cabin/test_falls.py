import numpy as np
import pytest

from detectors.posture.features import HIPS, LEGS
from tests.support.stage import KNEELS, LIES, SITS, STANDS, Passenger, falls_at, figure, ride, seat, stays

BAY = {"name": "bay", "kind": "bay", "polygon": [[0.3, 0.4], [0.75, 0.4], [0.75, 0.9], [0.3, 0.9]]}


def drops(pose=STANDS, at_s=4.0, takes_s=0.8, **options):
    return Passenger(
        {0: (pose, 0.5), at_s: (pose, 0.5), at_s + takes_s: (LIES, 0.5), 60: (LIES, 0.5)}, **options
    )


def kinds(trip, phase="start"):
    return [kind for kind, _ in trip.incidents(phase)]


@pytest.mark.parametrize(
    ("passenger", "camera"),
    [
        pytest.param(drops(), {}, id="from standing"),
        pytest.param(drops(SITS), {"seats": [seat("1A", 0.5)]}, id="off a seat"),
        pytest.param(drops(at_s=0.2), {}, id="in the first half second"),
        pytest.param(drops(height=0.28), {}, id="a child"),
        pytest.param(drops(SITS), {"seats": [BAY]}, id="in the bay"),
        pytest.param(drops(), {"jointed": False}, id="boxes only"),
    ],
)
def test_a_fall_is_raised_at_once_and_staying_down_follows(passenger, camera):
    trip = ride(12, passenger, **camera)
    starts_s = list(passenger.script)[1]
    assert kinds(trip) == ["fall", "person_down"]
    assert starts_s < trip.incidents()[0][1] <= starts_s + 1.5
    assert passenger.unfound[1] or (trip.occupancy(11).lying, trip.occupancy(11).total) == (1, 1)


@pytest.mark.parametrize("at_s", [5 + step / 5 for step in range(5)])
def test_a_fall_is_seen_whenever_it_comes_between_the_rare_detections_in_a_still_cabin(at_s):
    assert kinds(ride(at_s + 1.5, drops(SITS, at_s), seats=[seat("1A", 0.5)])) == ["fall"]


@pytest.mark.parametrize("at_s", [2 + step / 10 for step in range(6)])
def test_vanishing_behind_a_seat_in_mid_fall_is_raised_whenever_it_comes(at_s):
    trip = ride(at_s + 4, drops(at_s=at_s, takes_s=0.6, unfound=(at_s + 0.45, 60)))

    assert kinds(trip) == ["fall", "person_down"]


def test_two_who_fall_side_by_side_are_two_incidents():
    assert kinds(ride(4, falls_at(2, x=0.2), falls_at(2.2, x=0.6))) == ["fall", "fall"]


def test_lying_down_by_way_of_the_knees_is_no_fall_but_staying_down():
    poses = {0: STANDS, 1: STANDS, 2.5: KNEELS, 4.5: KNEELS, 7: LIES, 60: LIES}
    passenger = Passenger({time_s: (pose, 0.5) for time_s, pose in poses.items()})

    assert kinds(ride(12, passenger)) == ["person_down"]


def test_a_box_that_jumps_in_mid_fall_does_not_hide_the_fall():
    class Jumping(Passenger):
        def score(self, time_s):
            return 0.25 if time_s == 4.5 else 0.8

        def at(self, time_s):
            box, keypoints = super().at(time_s)
            return (np.array([0.2, 0.3, 0.9, 0.97]) if time_s == 4.5 else box), keypoints

    assert kinds(ride(6, Jumping(drops().script))) == ["fall"]


def test_sliding_down_a_pole_is_a_fall():
    assert kinds(ride(6, drops(at_s=1, takes_s=4))) == ["fall"]


def test_someone_found_on_the_floor_is_down():
    assert kinds(ride(6, stays(LIES, 0.5))) == ["person_down"]


def test_getting_up_ends_both_incidents():
    script = {0: (STANDS, 0.5), 2: (STANDS, 0.5), 2.8: (LIES, 0.5), 8: (LIES, 0.5), 10: (STANDS, 0.5)}
    trip = ride(24, Passenger(script | {24: (STANDS, 0.5)}))
    assert kinds(trip) == kinds(trip, "end") == ["fall", "person_down"]


@pytest.mark.parametrize(
    ("passenger", "camera"),
    [
        pytest.param(
            Passenger({0: (STANDS, 0.5), 3: (STANDS, 0.5), 3.4: (SITS, 0.5), 9: (SITS, 0.5)}),
            {},
            id="dropping into a seat",
        ),
        pytest.param(Passenger({0: (STANDS, 0.2), 4: (STANDS, 0.6)}), {}, id="walking out of sight"),
        pytest.param(stays(STANDS, 0.5, height=0.25), {}, id="a short child"),
        pytest.param(drops(), {"area": [[0, 0], [0.2, 0], [0.2, 1], [0, 1]]}, id="in the street"),
    ],
)
def test_raises_nothing(passenger, camera):
    assert ride(9, passenger, **camera).incidents() == []


class Approaching(Passenger):
    def at(self, time_s):
        box, keypoints = figure(STANDS, 0.5, height=0.4, floor=0.5 + min(time_s, 4) / 10)
        if time_s >= 3.8:
            keypoints[LEGS, 2], box[3] = 0, keypoints[HIPS, 1].max() - 0.02
        return box, keypoints


def test_walking_up_to_the_camera_and_behind_a_seat_is_not_going_down():
    assert ride(8, Approaching({})).incidents() == []


def test_a_reclining_infant_in_the_bay_sits():
    trip = ride(9, stays(LIES, 0.5, height=0.25, floor=0.65), seats=[BAY])
    assert (trip.incidents(), trip.occupancy(8).sitting, trip.occupancy(8).seats_taken) == ([], 1, ["bay"])


@pytest.mark.parametrize(("pose", "detections"), [(STANDS, range(15, 17)), (SITS, range(5))])
def test_after_harsh_braking_standees_are_looked_back_on_for_a_while(pose, detections):
    speeds = {0: 12, 1: 12, 2: 8, 3: 8, 4: 8}
    actions = {time_s: lambda trip, mps=mps: trip.say(speed=mps) for time_s, mps in speeds.items()}
    trip = ride(12, stays(pose, 0.5), actions=actions)

    assert sum(3 <= time_s < 6 for time_s in trip.detections_s) in detections
    assert sum(time_s >= 8 for time_s in trip.detections_s) <= 5


def test_a_second_fall_is_raised_where_someone_got_up_unseen():
    script = {0: (STANDS, 0.5), 3: (STANDS, 0.5), 3.8: (LIES, 0.5), 8: (LIES, 0.5), 9: (STANDS, 0.5)}
    script |= {45: (STANDS, 0.5), 45.8: (LIES, 0.5), 99: (LIES, 0.5)}
    trip = ride(50, Passenger(script, unfound=(7.5, 9.5)))

    falls_s = [time_s for kind, time_s in trip.incidents() if kind == "fall"]
    assert [int(time_s // 10) for time_s in falls_s] == [0, 4]
    assert trip.occupancy(50).lying == 1
