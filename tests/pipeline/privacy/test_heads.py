"""Someone whom the detector has lost stays blurred until the picture shows that they have gone."""

import av
import numpy as np
import pytest

from detectors.types import Person
from pipeline.privacy.heads import GONE_AFTER_S, HeadTracker, covered
from pipeline.privacy.video import VideoBlur
from pipeline.sources.frame import Frame

FACE = (np.indices((240, 320)).sum(axis=0) // 2 % 2 * 100 + 150).astype(np.uint8)
UPRIGHT, FALLEN, ROLLED = (0.4, 0.1, 0.55, 0.8), (0.5, 0.7, 0.95, 0.9), (0.45, 0.5, 0.9, 0.68)


def pixels(box):
    left, top, right, bottom = np.rint(np.multiply(box, (320, 240, 320, 240))).astype(int)
    return np.s_[top:bottom, left:right]


def frame(time_s, box=None, light=1.0):
    """A plain floor, with sensor noise, and a finely patterned body."""
    grey = np.full((240, 320), 90, np.uint8)
    if box:
        grey[pixels(box)] = FACE[pixels(box)]
    grey = (grey * light + np.random.default_rng(round(time_s * 10)).integers(0, 5, grey.shape)).astype(
        np.uint8
    )
    return Frame(av.VideoFrame.from_ndarray(np.dstack([grey] * 3), format="bgr24"), time_s)


def person(box, posture="standing"):
    return Person(1, box, np.zeros((17, 3), np.float32), 0.9, posture)


def shows_detail(image, box):
    return (np.abs(np.diff(image[pixels(box)][..., 0].astype(int))) > 25).mean() > 0.05


@pytest.mark.parametrize("is_still_counted", [False, True])
@pytest.mark.parametrize(
    ("last", "ends", "light"),
    [
        pytest.param(person(FALLEN, "lying"), FALLEN, 1, id="lying still"),
        pytest.param(person(FALLEN, "lying"), FALLEN, 0.6, id="lying in failing light"),
        pytest.param(person(FALLEN, "lying"), ROLLED, 1, id="rolled over"),
        pytest.param(person(UPRIGHT), FALLEN, 1, id="lost in mid-fall"),
        pytest.param(person(UPRIGHT, "sitting"), FALLEN, 1, id="slid off a seat"),
    ],
)
def test_someone_on_the_floor_stays_blurred_though_never_detected_again(last, ends, light, is_still_counted):
    heads = HeadTracker()
    heads.update(frame(0), [])
    heads.update(frame(1, last.box), [last])
    for time_s in (1.5, 2, 6, *range(20, 1800, 200)):
        later = frame(time_s, ends, light)
        assert shows_detail(later.image(), ends)
        cover = heads.update(later, [last] * is_still_counted)
        assert not shows_detail(covered(later.image(), [cover]), ends)


@pytest.mark.parametrize("posture", ["standing", "sitting", "lying"])
def test_the_place_of_someone_who_has_gone_is_shown_again(posture):
    heads = HeadTracker()
    heads.update(frame(0), [])
    heads.update(frame(1, UPRIGHT), [person(UPRIGHT, posture)])
    assert heads.update(frame(2), []).people
    cover = heads.update(frame(2 + GONE_AFTER_S), [])
    assert not cover.people
    assert not cover.cells.any()


@pytest.mark.parametrize("every", [1, 4, 12, 99])
def test_every_frame_of_a_recording_is_blurred_however_few_are_analysed(every):
    blur, written = VideoBlur(320), []
    boxes = [(0.03 * step, 0.1, 0.03 * step + 0.15, 0.8) for step in range(26)]
    for step, box in enumerate(boxes):
        people = [person(box)] if step % every == 0 else None
        blur.add(frame(step / 10, box), people, lambda image, box=box: written.append((box, image)))
    blur.flush()
    assert [box for box, _ in written] == boxes
    assert not any(shows_detail(image, (left, 0.1, right, 0.35)) for (left, _, right, _), image in written)
