"""Choosing moments from drawn clips, in which a textured block stands for a person."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.captions import moments
from pipeline.captions.buffer import at_rate
from pipeline.captions.motion import is_moving
from pipeline.sources.frame import Frame
from vlm.types import Shot

NOISE = np.random.default_rng(0)
ROOM = cv2.resize(NOISE.integers(150, 220, (12, 16), np.uint8), (320, 240))
CLOTHES = NOISE.integers(0, 110, (12, 5), np.uint8)
UPRIGHT, FALL = [120] * 10, [105, 85, 60, 40, 30]
DOWN_AND_UP = UPRIGHT + FALL + [30] * 10 + FALL[::-1] + UPRIGHT
"""Heights in pixels, five a second. The block is down from 2.8 s to 5 s."""


def shot(index, *blocks):
    picture = ROOM.copy()
    for left, height in blocks:
        picture[200 - height : 200, left : left + 40] = cv2.resize(CLOTHES, (40, height))
    return Shot(index / 5, cv2.imencode(".jpg", picture)[1].tobytes())


def clip(heights):
    return [shot(index, (60, height)) for index, height in enumerate(heights)]


@pytest.mark.parametrize("waits", [0, 136, 400], ids=["short", "across two stretches", "long"])
def test_a_file_is_shown_where_its_fall_came_to_rest(waits):
    shots = clip([120] * waits + DOWN_AND_UP + [120] * waits)
    worst, overview = moments.worst(iter(shots)), moments.overview(iter(shots))
    assert 2.7 < worst.shots[-1].time_s - waits / 5 < 5.1
    assert worst.box == pytest.approx((60 / 320, 80 / 240, 100 / 320, 200 / 240), abs=0.1)
    assert (overview.shots[0], overview.shots[-1]) == (shots[0], shots[-1])
    assert len(overview.shots) <= 48


def test_a_file_in_which_someone_only_walks_is_seen_whole_at_its_end():
    chosen = moments.worst(shot(index, (10 + 6 * index, 120)) for index in range(40))
    assert (chosen.box, chosen.shots[-1].time_s) == (None, 7.8)


def lit(shot, gain):
    picture = cv2.imdecode(np.frombuffer(shot.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    return Shot(shot.time_s, cv2.imencode(".jpg", cv2.convertScaleAbs(picture, alpha=gain))[1].tobytes())


LYING = (60 / 320, 150 / 240, 100 / 320, 200 / 240)


@pytest.mark.parametrize(
    ("shots", "others", "moving"),
    [
        (clip([30] * 8), [], False),
        (clip([30, 40] * 4), [], True),
        ([shot(index, (60, 30), (150 + 6 * index, 120)) for index in range(8)], [], False),
        (clip([30, 40] * 4), [(0.15, 0.3, 0.3, 0.9)], None),
        ([lit(each, 0.6 + index % 2 * 0.4) for index, each in enumerate(clip([30] * 8))], [], None),
        (clip([30] * 2), [], None),
    ],
    ids=["still", "stirring", "a passer-by", "hidden by a helper", "flickering sunlight", "too short"],
)
def test_only_a_persons_own_movement_counts(shots, others, moving):
    assert is_moving(shots, LYING, others) is moving


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 200), st.integers(1, 200)), min_size=1, max_size=4))
def test_any_pictures_of_any_sizes_give_a_clip(sizes):
    noise = np.random.default_rng(0)
    pictures = [noise.integers(0, 255, (*size, 3), np.uint8) for size in sizes]
    shots = [Shot(index / 5, cv2.imencode(".jpg", each)[1].tobytes()) for index, each in enumerate(pictures)]
    assert moments.worst(shots).shots
    assert is_moving(shots, (0.5, 0.5, 0.5, 2), []) is None


def test_frames_are_taken_at_the_rate_and_the_last_is_never_left_out():
    pixels = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
    frames = at_rate((Frame(pixels, index / 25) for index in range(13)), 5)
    assert [frame.time_s for frame in frames] == [0, 0.2, 0.4, 0.48]
