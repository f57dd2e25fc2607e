import math
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pipeline.cabin.camera.floor import Floor
from pipeline.cabin.camera.lens import Fisheye, Pinhole, View
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.detection.merging import merge
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.config.cameras import Camera, FloorMark
from pipeline.config.root import Config
from tests.support.stage import ASPECT, STANDS, Ride, detections, figure, stays, texture
from tests.support.stage import View as Scene

FISHEYE = Fisheye(4 / 3, (0.5, 0.5), 0.5)
INNER = st.floats(0.1, 0.9)


def model(**camera):
    return CameraModel(Camera(**camera), texture(0))


@given(st.sampled_from([FISHEYE, Pinhole(ASPECT, 0.9)]), INNER, INNER)
def test_a_view_maps_to_the_picture_and_back(lens, x, y):
    view = View(lens, 40, 15, 35, 50)

    assert view.from_picture(view.to_picture(np.array([x, y]))) == pytest.approx([x, y], abs=1e-4)


def test_the_image_circle_is_found_in_spite_of_a_clock():
    picture = cv2.circle(np.zeros((120, 160), np.uint8), (88, 60), 54, 150, -1)
    picture[2:6, 2:40] = 255

    lens = Fisheye.found_in(picture)

    assert (*lens.centre, lens.radius) == pytest.approx((0.55, 0.5, 0.45), abs=0.015)


@pytest.mark.parametrize("point", [(0.8, 0.5), (0.5, 0.1), (0.3, 0.7)])
def test_under_a_ceiling_fisheye_up_is_outwards(point):
    outwards = np.subtract(point, 0.5) * (ASPECT, 1)

    up = model(lens="fisheye", view="overhead").up(np.array(point))

    assert up == pytest.approx(outwards / np.linalg.norm(outwards), abs=0.03)


@given(st.floats(0.6, 1.4), st.floats(20, 60), st.floats(-1, 1), st.floats(2, 5), st.floats(0, 1.7))
def test_four_marks_place_a_point_of_any_height(focal, tilt_deg, x_m, y_m, height_m):
    lens, tilt = Pinhole(ASPECT, focal), math.radians(tilt_deg)

    def seen(x, y, height):
        below = 2.3 - height
        ray = x, below * math.cos(tilt) - y * math.sin(tilt), below * math.sin(tilt) + y * math.cos(tilt)
        return lens.points(np.array(ray))

    corners = (-0.5, 2), (0.5, 2), (0.5, 3), (-0.5, 3)
    marks = [FloorMark.model_construct(at=seen(*corner, 0), metres=corner) for corner in corners]

    spot = Floor(marks, Pinhole(ASPECT, 0.9)).spot(seen(x_m, y_m, height_m), height_m, 0.15)

    assert np.linalg.norm(spot.metres - (x_m, y_m)) < spot.error_m


MARKS = [
    {"at": at, "metres": metres}
    for at, metres in [
        ((0.3, 0.6), (-2, 6)),
        ((0.7, 0.6), (2, 6)),
        ((0.8, 0.9), (2, 3)),
        ((0.2, 0.9), (-2, 3)),
    ]
]


@pytest.mark.parametrize(("floor", "total"), [(MARKS, 3), ([], 4)])
def test_two_cameras_with_marks_count_everyone_once_and_fill_each_others_blind_spots(floor, total):
    cameras = [{"name": name, "floor": floor} for name in ("front", "rear")]
    scenes = [Scene([stays(STANDS, x) for x in xs]) for xs in ((0.2, 0.5), (0.5, 0.8))]

    assert Ride(2, cameras, scenes).occupancy(2).total == total


def test_a_faint_figure_beside_a_passenger_does_not_take_their_place_in_the_other_camera():
    cameras = [{"name": name, "floor": MARKS} for name in ("front", "rear")]
    coat = stays(STANDS, 0.44, confidence=0.25)
    scenes = [Scene([stays(STANDS, 0.52), coat]), Scene([stays(STANDS, 0.44)])]
    assert Ride(2, cameras, scenes).occupancy(2).total == 1


def boxes(*corners, confidence=0.4):
    return detections(*((box, np.zeros((17, 3))) for box in corners), confidence=confidence)


def test_two_stages_that_agree_are_one_surer_person_with_a_skeleton():
    person = figure(STANDS, 0.5)
    found = {
        Tile(): detections(person, confidence=0.4),
        Tile("person"): boxes(person[0], (0.1, 0.1, 0.2, 0.2)),
    }

    figures = merge(DetectionResult(0, found), model())

    assert [each.confidence for each in figures] == pytest.approx([0.64, 0.4])
    assert [each.keypoints.any() for each in figures] == [True, False]


def test_one_model_that_serves_both_stages_is_no_surer_for_repeating_itself():
    found = dict.fromkeys([Tile(), Tile("person")], boxes((0.1, 0.1, 0.2, 0.2)))

    [repeated] = merge(DetectionResult(0, found, has_second_opinion=False), model())
    [once] = merge(DetectionResult(0, {Tile(): found[Tile()]}), model())

    assert repeated.scores == once.scores


@pytest.mark.parametrize(("view", "count"), [("angled", 2), ("overhead", 1)])
def test_a_box_inside_another_is_someone_behind_except_from_above(view, count):
    found = {Tile("person"): boxes((0.3, 0.2, 0.7, 0.9), (0.35, 0.4, 0.45, 0.6))}

    assert len(merge(DetectionResult(0, found), model(view=view))) == count


def test_what_a_view_cuts_off_is_not_another_person():
    left = View(model().lens, 30, -35, 20, 46)
    x, y = left.to_picture(np.array([1, 0.5])).tolist()
    whole = x - 0.05, y - 0.2, x + 0.1, y + 0.2
    found = {Tile("person"): boxes(whole), Tile("person", view=left): boxes((x - 0.07, y - 0.1, x, y + 0.2))}

    assert [each.box for each in merge(DetectionResult(0, found), model())] == [pytest.approx(whole)]


@pytest.mark.parametrize(("confidence", "count"), [(0.2, 0), (0.6, 1)])
def test_a_turned_picture_adds_only_fair_figures(confidence, count):
    found = {Tile(): detections(), Tile(turns=1): boxes((0.1, 0.6, 0.5, 0.8), confidence=confidence)}

    assert len(merge(DetectionResult(0, found), model())) == count


@pytest.mark.parametrize("pair", list(combinations(range(4), 2)))
def test_two_marks_whose_metres_are_swapped_are_refused(pair):
    swapped = [
        mark | {"metres": MARKS[sum(pair) - at]["metres"]} if at in pair else mark
        for at, mark in enumerate(MARKS)
    ]
    cameras = [
        {"name": "front", "floor": MARKS},
        {"name": "middle", "floor": MARKS},
        {"name": "rear", "floor": swapped},
    ]

    with pytest.raises(ValidationError, match="floor marks of camera rear"):
        Config(cameras=cameras)
