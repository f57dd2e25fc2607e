import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.cabin.doors.balance import DoorBalance
from pipeline.events.cabin import Door
from tests.support.stage import (
    LIES,
    SITS,
    STANDS,
    Passenger,
    Ride,
    View,
    between,
    dead,
    detections,
    ride,
    seat,
    stays,
)

SEATS = [seat("1A", 0.2), seat("2A", 0.5)]
LEFT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
RIGHT = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def counts(occupancy):
    return occupancy.sitting, occupancy.standing


@pytest.mark.parametrize("seats", [[], SEATS], ids=["no map", "map"])
def test_someone_walks_in_sits_rises_and_leaves(seats):
    script = {3: (STANDS, 0.9), 6: (STANDS, 0.5), 7: (SITS, 0.5), 14: (SITS, 0.5), 15: (STANDS, 0.5)}
    trip = ride(24, Passenger(script | {19: (STANDS, 0.95)}), seats=seats)
    assert [counts(trip.occupancy(time_s)) for time_s in (1, 5.5, 10, 18, 23)] == [
        (0, 0),
        (0, 1),
        (1, 0),
        (0, 1),
        (0, 0),
    ]
    assert {occupancy.total for occupancy in trip.occupancies()} == {0, 1}
    assert trip.occupancy(10).seats_taken == (["2A"] if seats else [])
    assert trip.incidents() == []


def test_boxes_without_keypoints_are_counted():
    trip = ride(3, stays(SITS, 0.2), stays(STANDS, 0.8), seats=SEATS, jointed=False)
    assert counts(trip.occupancy(2)) == (1, 1)


def test_a_seat_stays_taken_while_a_standee_hides_it():
    standee = Passenger({2: (STANDS, 0.9), 5: (STANDS, 0.5), 60: (STANDS, 0.5)}, height=0.8, floor=0.98)
    trip = ride(60, stays(SITS, 0.5, unfound=(4.5, 60)), standee, seats=SEATS)
    assert {(counts(occupancy), *occupancy.seats_taken) for occupancy in trip.occupancies(4)} == {
        ((1, 1), "2A")
    }


def test_a_seat_stays_taken_while_it_looks_the_same():
    trip = ride(20, stays(SITS, 0.5, unfound=(6, 18)), seats=SEATS)
    assert {occupancy.sitting for occupancy in trip.occupancies()} == {1}


def test_a_plainly_empty_seat_is_freed():
    trip = ride(12, Passenger({0: (SITS, 0.5), 6: (SITS, 0.5)}), seats=SEATS)
    assert (trip.occupancy(6).seats_taken, trip.occupancy(11.5).seats_taken) == (["2A"], [])


def test_a_faint_box_in_the_seat_of_someone_who_left_does_not_bring_them_back():
    leaver = Passenger({0: (SITS, 0.5), 6: (SITS, 0.5)})
    glimmer = Passenger({12: (SITS, 0.5), 16: (SITS, 0.5)}, confidence=0.12)
    trip = ride(16, leaver, glimmer, seats=SEATS)
    assert (trip.occupancy(6).total, {each.total for each in trip.occupancies(11)}) == (1, {0})


def test_a_sleeper_who_is_lost_and_then_only_faintly_found_stays_counted():
    sleeper = stays(SITS, 0.5, confidence=lambda time_s: 0.8 if time_s < 1.5 else 0.12, unfound=(1.5, 24))
    assert {each.total for each in ride(40, sleeper, seats=SEATS).occupancies()} == {1}


@pytest.mark.parametrize(("height", "confidence", "total"), [(0.5, 0.2, (0, 1)), (1.0, 0.5, (1, 1))])
def test_a_faint_box_in_a_seat_may_be_someone_and_a_clear_one_is(height, confidence, total):
    sitter = stays(SITS, 0.5, height=height, confidence=confidence)
    assert ride(15, sitter, seats=[seat("1A", 0.5, height)]).occupancy(15).ranges.total == total


def test_a_sitter_behind_someone_who_leans_across_stays_counted():
    far = stays(SITS, 0.42, height=0.2, floor=0.6, unfound=(4.6, 7.4))
    near = Passenger(
        {0: (SITS, 0.6), 4: (SITS, 0.6), 5: (SITS, 0.4), 7: (SITS, 0.4), 8: (SITS, 0.6), 99: (SITS, 0.6)}, 0.7
    )
    assert {each.total for each in ride(12, far, near).occupancies(2)} == {2}


def test_what_one_model_finds_and_never_changes_is_not_counted_but_is_not_ruled_out():
    class Chair(View):
        def found(self, time_s, tile):
            return detections() if tile.stage == "pose" else super().found(time_s, tile)

    occupancy = Ride(30, [{"name": "cabin"}], [Chair([stays(SITS, 0.5, confidence=0.55)])]).occupancy(30)
    assert (occupancy.total, occupancy.status) == (0, "NO_DATA_AVAILABLE")
    assert occupancy.ranges.total[1] >= 1


def test_a_very_faint_box_in_a_first_frame_adds_nobody():
    glimmers = [stays(SITS, x, height=0.2, confidence=0.07) for x in (0.7, 0.9)]
    assert ride(1, stays(SITS, 0.2), stays(SITS, 0.5), *glimmers).occupancy(0).total == 2


def test_passengers_in_deep_shadow_stand_for_others_who_are_missed():
    def shaded(_time_s, picture):
        picture[30:, :100] //= 8
        return picture

    people = [stays(SITS, x) for x in (0.1, 0.3, 0.5)]
    seats = [seat(f"{row}A", x) for row, x in enumerate((0.1, 0.3, 0.5))]
    lit, dark = (ride(4, *people, lens=lens, seats=seats).occupancy(4) for lens in (View.lens, shaded))
    assert (lit.reasons, dark.reasons, dark.total) == ([], ["shadow:cabin"], 3)


def test_a_seat_named_in_two_cameras_is_one_seat_and_areas_divide_the_floor():
    people = [stays(SITS, 0.2), stays(STANDS, 0.4), stays(STANDS, 0.8)]
    cameras = [
        {"name": "front", "area": LEFT, "seats": SEATS[:1]},
        {"name": "rear", "area": RIGHT, "seats": SEATS[:1]},
    ]
    occupancy = Ride(3, cameras, [View(people), View(people)]).occupancy(2)
    assert (counts(occupancy), occupancy.seats_taken) == ((1, 2), ["1A"])
    assert {name: counts(seen) for name, seen in occupancy.cameras.items()} == {
        "front": (1, 1),
        "rear": (1, 1),
    }


def test_one_cameras_restart_changes_nothing_in_another():
    restarting = View([stays(STANDS, 0.5)], lambda time_s, picture: None if 3 < time_s < 9 else picture)
    trip = Ride(12, [{"name": "front"}, {"name": "rear"}], [View([stays(SITS, 0.5)]), restarting])
    assert {counts(occupancy.cameras["front"]) for occupancy in trip.occupancies()} == {(1, 0)}
    assert (trip.occupancy(8).quality, trip.occupancy(8).reasons) == ("degraded", ["offline:rear"])
    assert (trip.occupancy(11).quality, trip.occupancy(11).total) == ("good", 2)


def test_the_driver_is_left_out():
    trip = ride(3, stays(SITS, 0.2), stays(SITS, 0.5), seats=[seat("cab", 0.2, kind="driver"), SEATS[1]])
    assert (trip.occupancy(2).total, trip.occupancy(2).seats_taken) == (1, ["2A"])


def test_from_overhead_people_are_counted_and_nobody_lies():
    trip = ride(8, stays(LIES, 0.5), view="overhead")
    assert (trip.occupancy(7).unknown, trip.occupancy(7).total, trip.incidents()) == (1, 1, [])


def test_counts_come_at_once_and_then_every_ten_seconds():
    times_s = [time_s for time_s, report in ride(22, stays(SITS, 0.5)).reports if report.type == "occupancy"]
    assert times_s == pytest.approx([0, 10, 20], abs=0.3)


def test_a_seated_cabin_is_analysed_rarely():
    detections_s = ride(30, stays(SITS, 0.5)).detections_s
    assert 4 <= sum(time_s >= 10 for time_s in detections_s) <= 21


def test_doors_and_cabin_that_disagree_say_so_until_the_cabin_is_trusted_again():
    balance, verdicts = DoorBalance(0), {}
    stop = Door(door="rear", boardings=8, alightings=0, total_boardings=8, total_alightings=0)
    for now_s in range(400):
        balance.update(now_s, [stop] if now_s == 30 else [], busy=now_s == 30, total=3)
        verdicts[now_s] = balance.disagrees
    assert [verdicts[now_s] for now_s in (29, 40, 70, 399)] == [False, False, True, False]


VIEWS = st.none() | st.lists(st.sampled_from([0.2, 0.5, 0.8]), unique=True)


@settings(max_examples=20)
@given(st.lists(VIEWS, min_size=1, max_size=3))
def test_unknown_is_never_zero_and_counts_add_up(views):
    cameras = [{"name": str(name), "seats": SEATS} for name in range(len(views))]
    scenes = [
        View([], between(0, 9, dead)) if xs is None else View([stays(SITS, x) for x in xs]) for xs in views
    ]
    occupancy = Ride(3.5, cameras, scenes).occupancy(3.4)
    parts = occupancy.sitting, occupancy.standing, occupancy.lying, occupancy.unknown
    if all(view is None for view in views):
        assert (*parts, occupancy.total, occupancy.quality) == (None,) * 5 + ("none",)
    else:
        assert occupancy.total == sum(parts) >= len(occupancy.seats_taken)
    assert occupancy.status != "EMPTY" or None not in views
