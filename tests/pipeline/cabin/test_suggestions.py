from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.analysis.seat_map import SeatMap
from pipeline.cabin.passengers import suggestions
from pipeline.cabin.passengers.suggestions import SeatFinder
from pipeline.config.cameras import Camera
from pipeline.config.loader import load_config
from pipeline.errors import InputError
from tests.support.page import SEAT, passenger, street_frame


def watched(people_at, seconds=10):
    finder = SeatFinder()
    for time_s in range(seconds):
        finder.update(people_at(time_s), time_s, aspect=1.5)
    return finder


@pytest.mark.parametrize(
    ("people_at", "seats"),
    [
        pytest.param(lambda t: [passenger(0.5, 0.5)], 1, id="sits"),
        pytest.param(lambda t: [passenger(0.5, 0.5)] * (t % 3 == 0), 1, id="flickers behind a pole"),
        pytest.param(lambda t: [passenger(0.5, 0.5), passenger(0.6, 0.5)], 2, id="side by side"),
        pytest.param(lambda t: [passenger(0.5, 0.5), passenger(0.5, 0.5, trunk=0.04)], 2, id="near and far"),
        pytest.param(lambda t: [passenger(0.5, 0.5, "standing")], 1, id="misread, but short and still"),
        pytest.param(lambda t: [passenger(0.5, 0.3, "standing", trunks_tall=3.4)], 0, id="stands still"),
        pytest.param(lambda t: [passenger(0.5 + t % 2 / 50, 0.5, "standing")], 0, id="sways behind a seat"),
        pytest.param(lambda t: [passenger(0.1 + t / 12, 0.5)], 0, id="passes by"),
        pytest.param(lambda t: [passenger(0.5, 0.5)] * (t < 4), 0, id="perches for a moment"),
        pytest.param(lambda t: [passenger(0.5, 0.5, "lying")], 0, id="lies"),
    ],
)
def test_a_seat_is_where_someone_sat_still(people_at, seats):
    assert len(watched(people_at).seats(Camera())) == seats


def test_a_far_passenger_who_shows_in_every_other_look_gets_a_seat():
    finder, near, far = SeatFinder(), passenger(0.2, 0.5), replace(passenger(0.7, 0.2), track=2)
    for look in range(20):
        finder.update([near, far] if look % 2 else [near], look / 2, aspect=1.5)
    assert len(finder.seats(Camera())) == 2


def test_a_suggestion_outlines_head_and_torso_and_is_not_made_twice():
    finder = watched(lambda t: [passenger(0.5, 0.5)])
    (seat,) = finder.seats(Camera(seats=[SEAT | {"name": "camera-1"}]))
    assert (seat.name, seat.polygon[0], seat.polygon[2]) == ("camera-2", (0.452, 0.41), (0.548, 0.65))
    assert finder.seats(Camera(seats=[seat])) == []


def test_someone_seen_through_a_window_gets_no_seat():
    left_half = Camera(area=[[0, 0], [0.5, 0], [0.5, 1], [0, 1]])
    assert watched(lambda t: [passenger(0.8, 0.5)]).seats(left_half) == []


def test_passers_by_push_out_neither_an_old_seat_nor_a_new_one(monkeypatch):
    def people_at(time_s):
        passing = passenger(0.05 + time_s / 50, 0.2, trunk=0.02)
        return [passing] + [passenger(0.2, 0.6)] * (time_s < 10) + [passenger(0.7, 0.6)] * (time_s > 30)

    monkeypatch.setattr(suggestions, "MAX_PLACES", 8)
    finder = watched(people_at, seconds=40)
    assert len(finder.seats(Camera())) == 2
    assert len(finder._places) == 8


@given(st.lists(st.tuples(st.floats(-0.3, 1.3), st.floats(-0.3, 1.3), st.floats(0, 0.8)), max_size=5))
def test_suggestions_always_make_a_valid_seat_map(places):
    seats = watched(lambda t: [passenger(x, y, trunk=trunk) for x, y, trunk in places], 7).seats(Camera())
    assert len(Camera(seats=seats).seats) <= len(places)


def test_recordings_add_up_to_a_configuration_that_keeps_the_drawn_seats(tmp_path):
    seat_map, frame = SeatMap(tmp_path / "seats.yaml", Camera(name="cabin", seats=[SEAT])), street_frame()
    for x in (0.5, 0.8):
        for time_s in range(8):
            seat_map.add(replace(frame, time_s=time_s), [passenger(x, 0.4)])
    seat_map.write()
    (camera,) = load_config([tmp_path / "seats.yaml"]).cameras
    assert (camera.name, [seat.name for seat in camera.seats]) == ("cabin", ["1A", "cabin-1", "cabin-2"])


@pytest.mark.parametrize(
    ("name", "role", "message"),
    [
        ("drawn.yaml", "cabin", "exists"),
        ("no/new.yaml", "cabin", "not a folder"),
        ("new.yaml", "door", "role"),
    ],
)
def test_suggesting_that_would_lose_work_is_refused_before_it_starts(tmp_path, name, role, message):
    (tmp_path / "drawn.yaml").touch()
    with pytest.raises(InputError, match=message):
        SeatMap(tmp_path / name, Camera(role=role))
