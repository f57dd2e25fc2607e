"""`ready` is said only on seeing that everyone sits, and a bay is `free` only on seeing that it is."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pipeline.cabin.camera.aisle import Aisle
from pipeline.cabin.camera.motion import Motion
from pipeline.config.cameras import Camera
from tests.support.stage import (
    COLUMNS,
    ROWS,
    SITS,
    STANDS,
    Passenger,
    Ride,
    View,
    between,
    covered,
    dead,
    detections,
    falls_at,
    ride,
    seat,
    stays,
)

SEATS = [seat("1A", 0.15), seat("2A", 0.5)]
CABIN = [{"name": "cabin", "seats": SEATS}]
DOOR = {"name": "rear", "sill": [[0.7, 0.85], [0.95, 0.85]], "inside": [0.8, 0.95]}
BAY = {"name": "bay", "kind": "bay", "polygon": [[0.65, 0.35], [0.9, 0.35], [0.9, 0.9], [0.65, 0.9]]}
SITTER = stays(SITS, 0.15)


def verdict(trip, time_s):
    return trip.departure(time_s).state, *trip.departure(time_s).reasons


def ready_times_s(trip, from_s, to_s):
    return [time_s for time_s in np.arange(from_s, to_s, 0.1) if trip.departure(time_s).state == "ready"]


def test_it_is_ready_once_everyone_is_seen_to_sit_and_is_reported_only_when_it_changes():
    trip = ride(12, SITTER, seats=SEATS)

    assert [each.state for each in trip.events("departure")] == ["unknown", "ready"]
    assert (trip.departure(1).state, trip.departure(1).standees, trip.departure(1).frame_age_s) == (
        "ready",
        False,
        0,
    )


@pytest.mark.parametrize("at_s", [4.1, 4.6, 5.3])
def test_rising_from_a_seat_withholds_ready_within_half_a_second_with_no_detection(at_s):
    rises = Passenger({0: (SITS, 0.5), at_s: (SITS, 0.5), at_s + 1: (STANDS, 0.5), 99: (STANDS, 0.5)})
    trip = Ride(12, CABIN, [View([rises])], detects=lambda time_s: not at_s <= time_s < at_s + 0.7)

    assert verdict(trip, at_s) == ("ready",)
    assert (ready_times_s(trip, at_s + 0.5, 12), verdict(trip, 12)) == ([], ("wait", "standing"))


@pytest.mark.parametrize("fault", [dead, covered, np.zeros_like, lambda picture: picture // 8])
def test_losing_the_picture_withholds_ready_within_half_a_second(fault):
    trip = ride(12, SITTER, lens=between(4, 99, fault), seats=SEATS)

    assert (verdict(trip, 3.9), ready_times_s(trip, 4.5, 12)) == (("ready",), [])


def test_a_standee_whom_the_detector_never_finds_withholds_ready():
    unfound = Passenger({3: (STANDS, 0.95), 5: (STANDS, 0.75), 99: (STANDS, 0.75)}, unfound=(0, 99))
    trip = ride(25, SITTER, unfound, seats=SEATS)

    assert (verdict(trip, 4), verdict(trip, 25)) == (
        ("unknown", "aisle_movement:cabin"),
        ("unknown", "aisle_changed:cabin"),
    )
    assert not ready_times_s(trip, 3.1, 25)


def test_the_floor_that_a_standee_uncovers_after_the_detector_lost_them_is_no_change():
    standee = Passenger({3: (STANDS, 0.75), 8: (STANDS, 0.75)}, height=0.7)
    view, motion, aisle = View([standee]), Motion(), Aisle(Camera(seats=SEATS), (ROWS, COLUMNS))
    for time_s in np.arange(0, 10, 0.1):
        motion.update(time_s, view.picture(time_s))
        aisle.update(time_s, motion, [standee.at(5)[0]] * bool(3 <= time_s < 7), is_driving=False)

    assert (aisle.is_moving, aisle.has_changed) == (False, False)


def test_a_fall_holds_the_vehicle_and_names_its_incidents():
    trip = Ride(10, CABIN, [View([falls_at(3, x=0.75)])], vehicle={"standing_places": 20})

    assert verdict(trip, 10) == ("wait", "on_floor", "incident_open")
    assert trip.departure(10).open_incidents == [each.incident_id for each in trip.events("incident")]
    assert not ready_times_s(trip, 3.3, 10)


def test_with_standing_places_a_standee_holds_the_vehicle_only_until_they_stop():
    boards = Passenger({0: (STANDS, 0.95), 4: (STANDS, 0.7), 99: (STANDS, 0.7)})
    trip = Ride(8, CABIN, [View([SITTER, boards])], vehicle={"standing_places": 20})

    assert not ready_times_s(trip, 0, 4)
    assert (verdict(trip, 8), trip.departure(8).standees) == (("ready",), True)


def test_someone_in_a_doorway_holds_a_vehicle_with_standing_places():
    trip = Ride(
        4, [CABIN[0] | {"doors": [DOOR]}], [View([stays(STANDS, 0.82)])], vehicle={"standing_places": 20}
    )

    assert verdict(trip, 4) == ("wait", "doorway:cabin")


def test_without_a_seat_map_or_a_timely_detector_it_is_unknown():
    late = Ride(8, CABIN, [View([SITTER])], detects=lambda time_s: time_s < 3)

    assert verdict(ride(4, SITTER), 4) == ("unknown", "no_seat_map:cabin")
    assert verdict(late, 6) == ("unknown", "overloaded")


@settings(max_examples=15, phases=[Phase.generate])
@given(st.floats(0.3, 0.9), st.lists(st.floats(0, 0.9), min_size=1, max_size=5), st.floats(0.35, 0.7))
def test_it_is_never_ready_while_someone_who_walked_in_stands(x, scores, height):
    script = {2: (STANDS, 0.97), 5: (STANDS, x), 99: (STANDS, x)}
    standee = Passenger(script, height, 0.95, confidence=lambda time_s: scores[int(time_s) % len(scores)])

    assert not ready_times_s(ride(14, SITTER, standee, seats=SEATS[:1]), 2.1, 14)


class WithThing(View):
    label = "bicycle"

    def found(self, time_s, tile):
        if tile.stage != "things":
            return super().found(time_s, tile)
        thing = detections(((0.68, 0.5, 0.88, 0.88), np.zeros((17, 3))), confidence=0.6)
        return replace(thing, labels=np.array([self.label]))


@pytest.mark.parametrize(
    ("view", "bay", "counts"),
    [
        (View([]), ("free", None), (0, 0)),
        (View([stays(STANDS, 0.78)]), ("taken", "person"), (0, 1)),
        (View([stays(SITS, 0.75)]), ("taken", "person"), (1, 0)),
        (WithThing([]), ("taken", "bicycle"), (0, 0)),
        (View([], between(2, 99, dead)), ("unknown", None), (None, None)),
    ],
    ids=["empty", "standee", "sitter", "bicycle", "no picture"],
)
def test_a_bay_says_what_is_in_it(view, bay, counts):
    occupancy = Ride(8, [{"name": "cabin", "seats": [*SEATS, BAY]}], [view]).occupancy(8)

    assert (occupancy.bays["bay"].state, occupancy.bays["bay"].by) == bay
    assert (occupancy.sitting, occupancy.standing) == counts


def test_someone_who_walks_out_of_the_counted_area_holds_it_while_they_are_on_the_steps():
    area = [[0, 0], [0.6, 0], [0.6, 1], [0, 1]]
    leaves = Passenger({0: (STANDS, 0.4), 3: (STANDS, 0.4), 5: (STANDS, 0.8), 99: (STANDS, 0.8)})
    trip = ride(12, SITTER, leaves, seats=SEATS, area=area)

    assert (trip.occupancy(7).standing, verdict(trip, 7)) == (0, ("wait", "doorway:cabin"))
    assert (ready_times_s(trip, 0, 7), verdict(trip, 12)) == ([], ("ready",))


def test_a_sitter_who_moves_much_without_going_up_withholds_it_until_they_are_still():
    leans = Passenger({0: (SITS, 0.5), 5: (SITS, 0.5), 5.4: (SITS, 0.53), 99: (SITS, 0.53)})
    trip = Ride(9, CABIN, [View([leans])], detects=lambda time_s: not 5 <= time_s < 5.7)

    assert verdict(trip, 5) == verdict(trip, 9) == ("ready",)
    assert "seat_movement:cabin" in trip.departure(5.5).reasons
