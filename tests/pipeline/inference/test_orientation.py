from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from pipeline.config.cameras import Camera
from pipeline.config.detector import DetectorSettings
from pipeline.inference.opening import open_detector
from pipeline.inference.orientation import OrientationCheck
from pipeline.sources.frame import Frame
from tests.support.media import STREET

STREET_PICTURE = cv2.resize(cv2.imread(str(STREET)), (405, 540))
ONE_PERSON = STREET_PICTURE[190:460, 20:115]


@pytest.fixture(scope="module")
def detector(weights):
    return open_detector(DetectorSettings())


def alone_at(left):
    picture = np.full((360, 640, 3), 150, np.uint8)
    picture[50:320, left : left + 95] = ONE_PERSON
    return picture


def turned(picture, clockwise_deg, time_s=0.0):
    return Frame(av.VideoFrame.from_ndarray(picture, "bgr24"), time_s, rotate=clockwise_deg)


def watch(detector, frames, **camera):
    check = OrientationCheck(Camera(**camera), detector)
    for number, frame in enumerate(frames):
        check.update(replace(frame, time_s=number * 60.0))
    return check.warning(final=True)


@pytest.mark.parametrize(
    ("seen_deg", "configured", "advice"),
    [(90, 0, "`rotate: 270`"), (180, 0, "upside down"), (270, 0, "`rotate: 90`"), (180, 180, "`rotate: 0`")],
)
def test_the_rotate_that_makes_people_upright_is_named(detector, seen_deg, configured, advice):
    assert advice in watch(detector, [turned(STREET_PICTURE, seen_deg)], rotate=configured)


def test_one_person_who_lies_in_one_place_is_no_turned_camera_but_one_who_walks_is(detector):
    assert watch(detector, [turned(alone_at(left), 90) for left in (100, 110, 130, 120)]) is None
    assert "on its side" in watch(detector, [turned(alone_at(left), 90) for left in (100, 300, 500)])


def test_once_people_were_upright_no_number_of_fallen_ones_is_a_turned_camera(detector):
    assert watch(detector, [turned(STREET_PICTURE, angle) for angle in (0, 90, 90, 90)]) is None


@pytest.mark.parametrize("camera", [{"view": "overhead"}, {"lens": "fisheye"}])
def test_a_camera_with_no_one_way_up_is_not_examined(camera):
    assert watch(None, [turned(STREET_PICTURE, 180)], **camera) is None


def test_an_empty_bus_costs_few_detections(detector, monkeypatch):
    empty, calls = turned(np.zeros((48, 64, 3), np.uint8), 0), []
    nobody = detector.detect(np.zeros((64, 64, 3), np.uint8))
    monkeypatch.setattr(detector, "detect", lambda *_: calls.append(1) or nobody)
    check = OrientationCheck(Camera(), detector)
    for tenth in range(6000):
        before = len(calls)
        check.update(replace(empty, time_s=tenth / 10), most_detections=1)
        assert len(calls) - before <= 1
    assert 40 < len(calls) < 130
