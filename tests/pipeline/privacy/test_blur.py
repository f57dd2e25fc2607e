import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.types import Person
from pipeline.privacy.blur import blur_heads

NOISE = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)


def person(box, **places):
    keypoints = np.zeros((17, 3), np.float32)
    for name, place in places.items():
        keypoints[{"nose": 0, "left_ear": 3, "right_ear": 4, "shoulder": 5}[name]] = (*place, 0.9)
    return Person(1, box, keypoints, 0.9)


def has_detail(image, x, y):
    column, row = round(x * 200), round(y * 200)
    return image[row - 4 : row + 4, column - 4 : column + 4].std(axis=(0, 1)).max() > 20


@pytest.mark.parametrize(
    ("someone", "hidden", "kept"),
    [
        (person((0.4, 0.1, 0.6, 0.9), left_ear=(0.46, 0.2), right_ear=(0.54, 0.2)), (0.5, 0.14), (0.5, 0.6)),
        (person((0.1, 0.6, 0.9, 0.8), nose=(0.8, 0.7), shoulder=(0.68, 0.7)), (0.86, 0.7), (0.3, 0.7)),
        (person((0.4, 0.1, 0.6, 0.9)), (0.5, 0.2), (0.5, 0.7)),
        (person((0.1, 0.6, 0.9, 0.8)), (0.15, 0.7), (0.5, 0.3)),
    ],
    ids=["standing", "lying in profile", "a tall box alone", "a wide box alone"],
)
def test_the_head_is_hidden_and_the_rest_is_kept(someone, hidden, kept):
    blurred = blur_heads(NOISE, [someone])
    assert not has_detail(blurred, *hidden)
    assert has_detail(blurred, *kept)


@given(st.tuples(*[st.floats(-1, 2)] * 4), st.tuples(*[st.floats(-1, 2)] * 2), st.booleans())
def test_any_position_gives_a_copy_of_the_same_shape(box, nose, grey):
    image = (NOISE[..., 0] if grey else NOISE).copy()
    image.flags.writeable = False
    assert blur_heads(image, [person(box, nose=nose), person(box)]).shape == image.shape
