import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.tracking import FORGET_AFTER_S, Tracker
from tests.support.stage import STANDS, detections, figure


def tracks(tracker, time_s, *xs, confidence=0.8):
    """The track numbers of people who stand at these places, from left to right."""
    people = tracker.update(detections(*(figure(STANDS, x) for x in xs), confidence=confidence), time_s)
    return [person.track for person in sorted(people, key=lambda person: person.box)]


@pytest.mark.parametrize("interval_s", [0.04, 0.1, 0.4])
def test_a_walker_keeps_their_number_at_any_rate_of_looks(interval_s):
    tracker = Tracker()
    seen = {tuple(tracks(tracker, time_s, 0.1, 0.3 + time_s / 8)) for time_s in np.arange(0, 4, interval_s)}
    assert seen == {(1, 2)}


@pytest.mark.parametrize(("hidden_s", "track"), [(FORGET_AFTER_S - 1, 1), (FORGET_AFTER_S + 1, 2)])
def test_someone_hidden_is_known_again_for_a_while(hidden_s, track):
    tracker = Tracker()
    tracks(tracker, 0, 0.5)
    tracks(tracker, 1)
    assert tracks(tracker, hidden_s, 0.5) == [track]


def test_a_faint_detection_keeps_a_track_but_starts_none():
    tracker = Tracker()
    tracks(tracker, 0, 0.2)
    assert tracks(tracker, 0.1, 0.2, 0.8, confidence=0.15) == [1]


def test_each_camera_numbers_its_own_tracks():
    assert tracks(Tracker(), 0, 0.2, 0.8) == tracks(Tracker(), 0, 0.2, 0.8) == [1, 2]


CORNER = st.floats(-1, 2, width=32) | st.sampled_from([np.nan, 0, 1])


@given(st.lists(st.tuples(st.floats(0, 6), st.lists(st.tuples(*[CORNER] * 4), max_size=5)), max_size=12))
def test_whatever_the_boxes_no_number_is_given_twice_in_a_look(looks):
    tracker, time_s = Tracker(), 0.0
    for gap_s, boxes in looks:
        time_s += gap_s
        people = tracker.update(detections(*((box, np.zeros((17, 3))) for box in boxes)), time_s)
        assert len({person.track for person in people}) == len(people) <= len(boxes)
        assert all(person.box[0] < person.box[2] and person.box[1] < person.box[3] for person in people)


def test_a_hundred_thousand_short_tracks_leave_no_more_state_than_a_thousand():
    tracker, sizes = Tracker(), []
    crowd = detections(*(figure(STANDS, x, height=0.05) for x in np.linspace(0.02, 0.98, 50)))
    for look in range(2000):
        people = tracker.update(crowd, look * (FORGET_AFTER_S + 1))
        if look in (19, 1999):
            sizes.append(len(pickle.dumps(tracker)))
    assert people[-1].track == 100_000
    assert sizes[1] < 1.02 * sizes[0]
