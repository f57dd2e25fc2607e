import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.captioner import clip_of, jpeg
from vlm.sampling import crop_round, evenly, sample, squared
from vlm.types import Clip, Shot

FRACTIONS = st.floats(-0.1, 1.1)


@pytest.mark.parametrize(
    ("times_s", "count", "indices"),
    [
        ([0, 1, 2, 3, 4, 5, 6], 4, [0, 2, 4, 6]),
        ([0, 0.1, 0.2, 0.3, 2, 4.1, 6], 4, [0, 4, 5, 6]),
        ([0, 1], 4, [0, 0, 1, 1]),
        ([0, 1, 2], 1, [2]),
        ([5, 5], 2, [0, 1]),
    ],
)
def test_frames_are_spread_by_time_and_end_on_the_outcome(times_s, count, indices):
    assert evenly(times_s, count) == indices


@given(
    st.tuples(FRACTIONS, FRACTIONS).map(sorted),
    st.tuples(FRACTIONS, FRACTIONS).map(sorted),
    st.integers(1, 800),
    st.integers(1, 800),
)
def test_a_crop_lies_in_the_picture_and_holds_all_of_the_person_that_does(xs, ys, width, height):
    left, top, right, bottom = crop_round((xs[0], ys[0], xs[1], ys[1]), (width, height))
    for low, high, edges, limit in ((left, right, xs, width), (top, bottom, ys, height)):
        assert 0 <= low < high <= limit
        assert all(low - 1 <= min(max(edge, 0), 1) * limit <= high + 1 for edge in edges)


def test_a_small_person_is_shown_with_context():
    assert crop_round((0.9, 0.5, 0.95, 0.6), (768, 432)) == (499, 103, 768, 372)


def test_frames_are_capped_and_of_one_size_even_if_the_camera_changes():
    pictures = sample(Clip([Shot(0, jpeg("red", (90, 160))), Shot(2, jpeg("blue", (3840, 2160)))]), 8, 512)
    assert ([image.size for image in pictures.images], pictures.duration_s) == ([(512, 288)] * 8, 2)


def test_a_still_stays_one_picture_and_is_padded_not_cut():
    (image,) = sample(clip_of("white"), 8, 512).images
    assert squared(image).getbbox() == (0, 35, 160, 125)
