import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.posture.features import HIPS, LEGS
from pipeline.cabin.camera.motion import part
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.cabin.detection.tiles import PERSON_SCALE, QUICK_SCALE
from pipeline.cabin.memory import CameraMemory
from pipeline.cabin.monitor import CameraMonitor
from pipeline.config.cameras import Camera
from tests.support.stage import LIES, SITS, STANDS, View, detections, figure, seat, texture

FACING_SITTER = 0.6 * STANDS + 0.4 * SITS
"""Thighs that point at the camera make the legs look nearly straight."""


class Watcher:
    """One camera, shown the given figures. Unless it `draws` them, its picture never changes."""

    def __init__(self, draws=False, **camera):
        self._draws = draws
        self.monitor, self._view = CameraMonitor(Camera(**camera), CameraMemory()), View([])

    def see(self, time_s, *figures, confidence=0.8):
        picture = self._view.picture(time_s)
        for box, _ in figures if self._draws else ():
            part(picture, box)[:] = part(texture(1), box)
        self.monitor.add_thumbnail(time_s, picture, doors_shut=False)
        found = dict.fromkeys(
            [Tile(scale=QUICK_SCALE), Tile("person", PERSON_SCALE)],
            detections(*figures, confidence=confidence),
        )
        self.monitor.add_detections(DetectionResult(time_s, found))
        self.monitor.assess(time_s, is_all_dark=False, is_moving=False)
        return sorted(
            (person for person in self.monitor.people if person.is_found), key=lambda person: person.box
        )

    def tracks(self, time_s, *xs, confidence=0.8):
        return [
            person.track
            for person in self.see(time_s, *(figure(STANDS, x) for x in xs), confidence=confidence)
        ]

    def posture(self, time_s, pose, x=0.5, legs_seen=True):
        box, keypoints = figure(pose, x)
        if not legs_seen:
            keypoints[LEGS, 2], box[3] = 0, keypoints[HIPS, 1].max()
        [person] = self.see(time_s, (box, keypoints))
        return person.posture


@pytest.mark.parametrize("interval_s", [0.04, 0.1, 0.4])
def test_someone_walking_keeps_their_track_at_any_rate(interval_s):
    camera = Watcher()
    assert {
        tuple(camera.tracks(time_s, 0.1, 0.3 + time_s / 8)) for time_s in np.arange(0, 4, interval_s)
    } == {(1, 2)}


@pytest.mark.parametrize(("hidden_s", "track"), [(2, 1), (9, 2)])
def test_someone_hidden_is_known_again_for_a_while(hidden_s, track):
    camera = Watcher(draws=True)
    for time_s in np.arange(-2, hidden_s, 0.5):
        camera.tracks(time_s, *[0.5] * int(time_s <= 0))
    assert camera.tracks(hidden_s, 0.5) == [track]


def test_a_faint_detection_keeps_a_passenger_but_adds_none():
    camera = Watcher()
    camera.tracks(0, 0.2)
    assert camera.tracks(0.1, 0.2, 0.8, confidence=0.15) == [1]


CORNER = st.floats(-1, 2, width=32) | st.sampled_from([np.nan, 0, 1])


@given(st.lists(st.tuples(st.floats(0, 6), st.lists(st.tuples(*[CORNER] * 4), max_size=5)), max_size=12))
def test_whatever_the_boxes_no_track_is_given_twice(frames):
    camera, time_s = Watcher(), 0.0
    for gap_s, boxes in frames:
        time_s += gap_s
        people = camera.see(time_s, *((box, np.zeros((17, 3))) for box in boxes))
        assert len({person.track for person in people}) == len(people) <= len(boxes)
        assert all(person.box[0] < person.box[2] and person.box[1] < person.box[3] for person in people)


def test_thousands_of_short_tracks_leave_no_more_state_than_hundreds():
    camera, sizes = Watcher(draws=True), []
    for step in range(300):
        floor = 0.1 + step % 8 / 9
        camera.see(step * 3, *(figure(STANDS, x, 0.1, floor) for x in np.linspace(0.02, 0.98, 10)))
        if step in (29, 299):
            sizes.append(len(pickle.dumps(camera.monitor.tracks)))
    assert camera.monitor.tracks[-1].id > 2000
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize(("pose", "posture"), [(STANDS, "standing"), (SITS, "sitting"), (LIES, "lying")])
def test_one_detection_gives_a_posture(pose, posture):
    assert Watcher().posture(0, pose) == posture


def test_one_odd_skeleton_is_outvoted_and_a_real_change_is_not():
    camera = Watcher()
    poses = [SITS] * 10 + [STANDS] + [SITS] * 10 + [STANDS] * 12
    verdicts = [camera.posture(step / 10, pose) for step, pose in enumerate(poses)]
    assert (set(verdicts[:21]), verdicts[-1]) == ({"sitting"}, "standing")


def test_with_the_legs_hidden_the_seat_map_decides():
    assert Watcher(seats=[seat("1A", 0.5)]).posture(0, SITS, legs_seen=False) == "sitting"


@pytest.mark.parametrize(("walked_in", "posture"), [(False, "sitting"), (True, "standing")])
def test_with_no_map_someone_at_rest_behind_a_seat_sits_unless_they_walked_there(walked_in, posture):
    camera = Watcher()
    for step in range(20):
        x = min(0.2 + step / 20, 0.5) if walked_in else 0.5
        verdict = camera.posture(step / 3, (STANDS + SITS) / 2, x, legs_seen=False)
    assert verdict == posture


def test_a_sitter_who_is_hidden_for_a_while_still_sits():
    camera = Watcher()
    for step in range(20):
        camera.posture(step / 3, FACING_SITTER)
    assert {camera.posture(9 + step / 3, FACING_SITTER) for step in range(4)} == {"sitting"}


@pytest.mark.parametrize(("floor", "posture"), [(0.85, "sitting"), (0.7, "standing")])
def test_someone_who_gets_shorter_has_sat_down_unless_their_feet_went_further_off(floor, posture):
    camera = Watcher()
    for step in range(30):
        share = min(step / 15, 1)
        shrinking = figure(0.7 * STANDS + 0.3 * SITS, 0.5, 0.5 - 0.1 * share, 0.85 + (floor - 0.85) * share)
        [person] = camera.see(step / 3, shrinking)
    assert person.posture == posture


def test_a_sleeper_who_is_found_only_now_and_then_stays_counted():
    camera = Watcher(seats=[seat("1A", 0.5)])
    for time_s in range(30):
        camera.see(time_s, *[figure(SITS, 0.5)] * (time_s % 5 == 0), confidence=0.7)
        assert sum(track.is_present for track in camera.monitor.tracks) == 1


def test_straight_legs_stand_however_still():
    camera = Watcher()
    assert {camera.posture(step / 3, STANDS) for step in range(20)} == {"standing"}
