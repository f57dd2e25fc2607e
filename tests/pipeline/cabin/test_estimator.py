"""What must hold of the counts and their ranges, whatever the scene."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pipeline.analysis.steps import dating_from
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.cabin.memory import UNKNOWN_VIEW, CameraMemory
from pipeline.cabin.occupancy.distribution import Candidate, estimate
from pipeline.cabin.signals import Reading
from pipeline.cabin.vehicle import Vehicle
from tests.support.stage import (
    LIES,
    SITS,
    STANDS,
    START,
    Passenger,
    Ride,
    View,
    between,
    knocked,
    ride,
    seat,
    stays,
)

CABIN = [{"name": "cabin"}]
COUNTS = "total", "sitting", "standing"
SCENES = st.lists(
    st.tuples(st.sampled_from([0.1, 0.3, 0.5, 0.7, 0.9]), st.booleans(), st.floats(0.06, 0.9)),
    max_size=4,
    unique_by=lambda each: each[0],
).map(lambda people: [stays(SITS if sits else STANDS, x, confidence=score) for x, sits, score in people])
QUICK = settings(max_examples=12, phases=[Phase.generate])


def all_clears(trip, since_s=0):
    return [each for each in trip.occupancies(since_s) if each.status == "EMPTY"]


@given(
    st.lists(
        st.builds(
            Candidate,
            st.floats(0.1, 1),
            st.sampled_from(["sitting", "standing", "lying", "unknown"]),
            st.floats(0, 1),
        ),
        max_size=40,
    ),
    st.floats(0, 20),
)
def test_counts_add_up_and_lie_in_their_ranges(candidates, unseen):
    result = estimate(candidates, unseen, 0.15)
    counts = result.counts

    assert counts.total == counts.sitting + counts.standing + counts.lying + counts.unknown
    assert all(least <= getattr(counts, name) <= most for name, (least, most) in result.ranges)


@QUICK
@given(SCENES, st.sampled_from([2, 3, 5]))
def test_a_slower_camera_gives_the_same_counts_within_their_ranges(passengers, every):
    slow = View(passengers, lambda time_s, picture: None if round(time_s * 10) % every else picture)
    usual, slowly = (Ride(6, CABIN, [view]).occupancy(6) for view in (View(passengers), slow))

    assert all(least <= getattr(slowly, name) <= most for name, (least, most) in usual.ranges)


@QUICK
@given(SCENES, st.integers(10, 40))
def test_withholding_frames_from_the_detector_only_widens_a_range(passengers, tenths):
    trip = Ride(9, CABIN, [View(passengers)], detects=lambda time_s: time_s < tenths / 10)
    ranges = [each.ranges for each in trip.occupancies(tenths / 10 + 1) if each.ranges]

    for earlier, later in pairwise(ranges):
        for name in COUNTS:
            assert (
                getattr(later, name)[0]
                <= getattr(earlier, name)[0]
                <= getattr(earlier, name)[1]
                <= getattr(later, name)[1]
            )


@QUICK
@given(st.floats(0.3, 0.7), st.floats(0, 0.3), st.booleans(), st.sampled_from([None, knocked, np.zeros_like]))
def test_whoever_came_in_and_was_not_seen_to_leave_keeps_the_cabin_from_being_empty(
    x, faint, vanishes, fault
):
    script = {1: (STANDS, 0.95), 4: (STANDS, x), 5: (SITS, x), 10 if vanishes else 99: (SITS, x)}
    passenger = Passenger(script, confidence=lambda time_s: 0.8 if time_s < 10 else faint)
    trip = ride(30, passenger, lens=between(12, 20, fault) if fault else View.lens)

    assert not all_clears(trip, since_s=3)


def test_someone_who_walks_out_leaves_an_empty_cabin():
    trip = ride(14, Passenger({0: (SITS, 0.5), 3: (SITS, 0.5), 4: (STANDS, 0.5), 7: (STANDS, 0.95)}))

    assert (trip.occupancy(14).status, trip.occupancy(14).ranges.total) == ("EMPTY", (0, 0))


def test_someone_who_sits_still_for_over_half_an_hour_from_before_the_start_stays_left_on_board():
    view, vehicle = View([stays(SITS, 0.5, confidence=0.5)]), Ride(0, CABIN, [None]).vehicle
    reports = vehicle.signal(Reading(0, "in_service", False))
    for time_s in range(0, 2100, 2):
        vehicle.add_thumbnail("cabin", time_s, view.picture(time_s))
        if request := vehicle.next_request("cabin"):
            found = {tile: view.found(time_s, tile) for tile in request.tiles}
            reports += vehicle.add_detections("cabin", DetectionResult(time_s, found))

    assert {report.total for report in reports if report.type == "occupancy"} == {1}
    assert [(each.kind, each.phase) for each in reports if each.type == "incident"] == [
        ("left_on_board", "start")
    ]


def test_a_place_that_an_earlier_release_took_for_a_poster_is_counted():
    stored = CameraMemory.model_validate_json('{"fixtures": [[[0.4, 0.4, 0.6, 0.9], 0.8]], "moved": false}')

    def restart(trip):
        trip.vehicle = Vehicle(trip.config, 0, dating_from(START), memories={"cabin": stored})

    assert ride(3, stays(SITS, 0.5), actions={0: restart}).occupancy(3).total == 1


def test_someone_who_lies_on_the_floor_at_the_start_is_found_in_a_turned_picture():
    class Turned(View):
        def found(self, time_s, tile):
            return super().found(time_s, Tile() if tile.turns == 1 else Tile(turns=1))

    trip = Ride(8, CABIN, [Turned([stays(LIES, 0.5)])])

    assert ({each.lying for each in trip.occupancies()}, trip.story()) == ({1}, [("person_down", "start")])


def test_a_camera_without_zones_that_is_turned_away_gives_no_empty_cabin():
    trip = ride(40, Passenger({0: (STANDS, 0.3), 5: (STANDS, 0.7)}), lens=between(5, 99, knocked))

    assert (all_clears(trip), trip.occupancy(40).reasons[0]) == ([], "moved:cabin")


def test_a_camera_whose_memory_is_lost_is_moved_until_its_view_is_accepted():
    def restart(trip):
        trip.vehicle = Vehicle(trip.config, 0, dating_from(START), memories={"cabin": UNKNOWN_VIEW})

    trip = ride(14, actions={0: restart, 5: Ride.restart, 10: lambda trip: trip.vehicle.accept_view("cabin")})

    assert {tuple(each.reasons) for each in trip.occupancies()[:-1]} == {("moved:cabin",)}
    assert trip.occupancy(14).status == "EMPTY"


@pytest.mark.parametrize("height", [0.3, 0.5, 1.0])
def test_an_empty_mapped_seat_with_a_faint_score_is_no_good_sitter(height):
    trip = ride(20, stays(SITS, 0.5, height=height, confidence=0.15), seats=[seat("1A", 0.5, height)])

    assert (1, "good") not in {(each.total, each.quality) for each in trip.occupancies()}


def test_one_more_person_in_view_adds_about_one_to_the_count():
    faint = [stays(SITS, x, height=0.3, floor=0.4, confidence=0.2) for x in (0.2, 0.5, 0.8)]
    fourth = Passenger({6: (STANDS, 0.95), 8: (STANDS, 0.85), 99: (STANDS, 0.85)})
    others = [*(stays(STANDS, x) for x in (0.1, 0.35, 0.6)), *faint]

    assert ride(14, *others, fourth).occupancy(14).total - ride(14, *others).occupancy(14).total in (1, 2)
