import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.posture import Postures
from detectors.posture.classifier import classify
from detectors.posture.features import HIPS, LEGS, mirrored
from detectors.types import Person
from tests.support.stage import ASPECT, LIES, SITS, STANDS, figure
from training.fit_posture import make_examples


def judge(postures, time_s, pose, x=0.5, seat=None, legs_seen=True):
    box, keypoints = figure(pose, x)
    if not legs_seen:
        keypoints[LEGS, 2], box[3] = 0, keypoints[HIPS, 1].max()
    [person] = postures.update([Person(1, tuple(box), keypoints, 0.8, seat=seat)], time_s, ASPECT)
    return person.posture


@pytest.mark.parametrize(("pose", "posture"), [(STANDS, "standing"), (SITS, "sitting"), (LIES, "lying")])
def test_one_look_gives_a_posture(pose, posture):
    assert judge(Postures(), 0, pose) == posture


def test_one_odd_skeleton_is_outvoted_and_a_real_change_is_not():
    postures = Postures()
    poses = [SITS] * 10 + [STANDS] + [SITS] * 10 + [STANDS] * 10
    verdicts = [judge(postures, look / 10, pose) for look, pose in enumerate(poses)]
    assert (set(verdicts[:21]), verdicts[-1]) == ({"sitting"}, "standing")


def test_with_the_legs_hidden_the_seat_map_decides():
    assert judge(Postures(seat_map=True), 0, SITS, seat="1A", legs_seen=False) == "sitting"


@pytest.mark.parametrize(("walked_in", "posture"), [(False, "sitting"), (True, "standing")])
def test_with_no_map_someone_at_rest_behind_a_seat_sits_unless_they_walked_there(walked_in, posture):
    postures = Postures()
    for look in range(20):
        x = min(0.2 + look / 20, 0.5) if walked_in else 0.5
        verdict = judge(postures, look / 3, (STANDS + SITS) / 2, x, legs_seen=False)
    assert verdict == posture


def test_straight_legs_stand_however_still():
    postures = Postures()
    assert {judge(postures, look / 3, STANDS) for look in range(20)} == {"standing"}


@pytest.fixture(scope="module")
def examples():
    return make_examples(300, seed=7)


def test_the_committed_classifier_reads_fresh_generated_skeletons(examples):
    boxes, keypoints, labels = examples
    assert (classify(boxes, keypoints).argmax(axis=1) == labels).mean() > 0.8


@given(scale=st.floats(0.2, 5), shift=st.floats(-2, 2))
def test_place_size_and_mirroring_change_nothing(examples, scale, shift):
    boxes, keypoints, _ = (column[::20] for column in examples)
    moved = keypoints.copy()
    moved[..., :2] = moved[..., :2] * scale + shift
    other = classify(*mirrored(boxes * np.float32(scale) + np.float32(shift), moved))
    assert other == pytest.approx(classify(boxes, keypoints), abs=0.01)
