"""Textured figures walk over a drawn floor, so the optical flow is real and the boxes are known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.types import Detections
from pipeline.analysis.steps import dating_from
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.cabin.detection.tiles import DOOR_SCALE
from pipeline.cabin.vehicle import Vehicle
from pipeline.config.root import Config
from tests.support.stage import START

ROWS, COLUMNS = 72, 96
NOISE = np.random.default_rng(0).integers(0, 2, (200, ROWS, COLUMNS), np.uint8)
WIDTH, HEIGHT = 0.2, 0.45
DOOR = {"name": "rear", "sill": [[0.3, 0.6], [0.7, 0.6]], "inside": [0.5, 0.9]}
STREET, STEP, CABIN = (0.5, 0.35), (0.5, 0.6), (0.5, 0.95)


def texture(seed):
    coarse = np.random.default_rng(seed).integers(20, 235, (ROWS // 4, COLUMNS // 4), np.uint8)
    return cv2.resize(coarse, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)


def walk(route, legs_hidden=(0, 0), missed=(0, 0)):
    """A figure whose feet follow `{time_s: (x, y)}`. It gives its true box and its detected one."""

    def at(time_s):
        if not min(route) <= time_s <= max(route):
            return None, None
        x, y = (np.interp(time_s, list(route), axis) for axis in zip(*route.values(), strict=True))
        box = np.array([x - WIDTH / 2, y - HEIGHT, x + WIDTH / 2, y])
        found = np.clip(box - [0, 0, 0, 0.2 * (legs_hidden[0] <= time_s < legs_hidden[1])], 0, 1)
        visible = np.prod(found[2:] - found[:2]) >= WIDTH * HEIGHT / 3
        return box, found if visible and not missed[0] <= time_s < missed[1] else None

    return at


def detections(boxes, confidence=0.6):
    count = len(boxes)
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(
        boxes, np.full(count, confidence, np.float32), np.zeros((count, 17, 3), np.float32), 4 / 3
    )


def scene(figures, time_s, confidence):
    picture, boxes = texture(0), []
    for seed, figure in enumerate(figures, start=1):
        box, found = figure(time_s)
        if box is not None:
            body = texture(seed)[: round(HEIGHT * ROWS), : round(WIDTH * COLUMNS)]
            place = np.array([[1, 0, box[0] * COLUMNS], [0, 1, box[1] * ROWS]])
            cv2.warpAffine(body, place, (COLUMNS, ROWS), picture, borderMode=cv2.BORDER_TRANSPARENT)
        boxes += [] if found is None else [found]
    return picture, detections(boxes, confidence)


def watch(*figures, duration_s=6, every=1, lag=0, door=DOOR, view="angled", confidence=lambda _: 0.6):
    """Boardings, alightings, the times of obstruction and the reasons for doubt.

    Detections come `lag` thumbnails after their frame.
    """
    config = Config(cameras=[{"role": "door", "view": view, "doors": [door]}])
    vehicle, reports = Vehicle(config, 0.0, dating_from(START)), []
    scenes = [scene(figures, step / 10, confidence(step / 10)) for step in range(duration_s * 10)]
    for step, (picture, _) in enumerate(scenes):
        vehicle.add_thumbnail("camera", step / 10, picture + NOISE[step % len(NOISE)])
        if (late := step - lag) >= 0 and late % every == 0:
            found = {Tile(scale=DOOR_SCALE): scenes[late][1]}
            reports += [
                (late / 10, one)
                for one in vehicle.add_detections("camera", DetectionResult(late / 10, found))
            ]
    reports += [(duration_s, one) for one in vehicle.finish(duration_s)]
    cycles = [report for _, report in reports if report.type == "door"]
    obstructed_s = [
        time_s for time_s, report in reports if report.type == "incident" and report.phase == "start"
    ]
    reasons = [reason for cycle in cycles for reason in cycle.reasons]
    return sum(c.boardings for c in cycles), sum(c.alightings for c in cycles), obstructed_s, reasons


SWAYING = {2 + n / 2: (0.5, 0.6 + 0.06 * (-1) ** n) for n in range(5)}
CASES = {
    "boards": ([walk({0: STREET, 2: CABIN})], (1, 0)),
    "alights": ([walk({0: CABIN, 2: STREET})], (0, 1)),
    "a queue": ([walk({start_s: STREET, start_s + 2: CABIN}) for start_s in (2, 1, 0)], (3, 0)),
    "two abreast, passing each other": (
        [walk({0: (0.38, 0.35), 2: (0.38, 0.95)}), walk({0: (0.62, 0.95), 2: (0.62, 0.35)})],
        (1, 1),
    ),
    "sways on the step, then boards": ([walk({0: STREET, **SWAYING, 5.5: CABIN})], (1, 0)),
    "sways on the step, then leaves": ([walk({0: STREET, **SWAYING, 5.5: STREET})], (0, 0)),
    "boards, asks the driver and alights": ([walk({0: STREET, 2: CABIN, 3: CABIN, 5: STREET})], (1, 1)),
    "stands inside while the legs are hidden": ([walk({0: (0.5, 0.72), 6: (0.5, 0.72)}, (2, 4))], (0, 0)),
    "passes on the pavement": ([walk({0: (0.1, 0.45), 3: (0.9, 0.45)})], (0, 0)),
    "walks beside the door": ([walk({0: (0.9, 0.35), 2: (0.9, 0.95)})], (0, 0)),
    "is missed on the sill": ([walk({0: STREET, 2: CABIN}, missed=(0.5, 1.1))], (1, 0)),
    "comes out of the backlight on the sill": ([walk({0: STREET, 2: CABIN}, missed=(0, 0.8))], (1, 0)),
    "vanishes into the backlight on the sill": ([walk({0: CABIN, 2: STREET}, missed=(1.1, 9))], (0, 1)),
}


@pytest.mark.parametrize(("figures", "expected"), CASES.values(), ids=CASES)
def test_counts(figures, expected):
    assert watch(*figures)[:2] == expected


@pytest.mark.parametrize(("every", "lag"), [(1, 3), (3, 0), (4, 2)])
def test_late_and_rare_detections_count_the_same(every, lag):
    assert watch(walk({0: STREET, 2: CABIN, 3: CABIN, 5: STREET}), every=every, lag=lag)[:2] == (1, 1)


@pytest.mark.parametrize("view", ["angled", "overhead"])
@pytest.mark.parametrize(
    ("sill", "outside", "inside"),
    [
        pytest.param([[0.3, 1], [0.7, 1]], (0.5, 1.5), (0.5, 0.6), id="bottom"),
        pytest.param([[0.3, 0], [0.7, 0]], (0.5, 0), (0.5, 0.8), id="top"),
        pytest.param([[0, 0.3], [0, 0.9]], (-0.1, 0.7), (0.5, 0.7), id="left"),
        pytest.param([[0.98, 0.3], [0.98, 0.9]], (1.1, 0.7), (0.5, 0.7), id="right"),
    ],
)
def test_a_sill_at_the_very_edge_of_the_picture(sill, outside, inside, view):
    door = {"name": "rear", "sill": sill, "inside": [0.5, 0.5]}
    there_and_back = walk({0: outside, 2: inside, 2.5: inside, 4.5: outside})

    assert watch(there_and_back, door=door, view=view)[:2] == (1, 1)


def test_from_overhead_the_centre_decides():
    stops_short = walk({0: STREET, 2: (0.5, 0.72), 6: (0.5, 0.72)})

    assert [watch(stops_short, view=view)[0] for view in ("angled", "overhead")] == [1, 0]


@pytest.mark.parametrize("every", [1, 19])
def test_one_person_who_stays_on_the_sill_obstructs_it(every):
    *_, obstructed_s, _ = watch(walk({0: STEP, 11: STEP}), duration_s=11, every=every)

    assert 8 <= obstructed_s[0] < 10


def test_a_long_queue_obstructs_nothing():
    queue = [walk({start_s: STREET, start_s + 2: CABIN}) for start_s in range(9, -1, -1)]

    assert watch(*queue, duration_s=12) == (10, 0, [], [])


def test_someone_lost_just_short_of_the_sill_makes_the_count_doubtful():
    hidden = walk({2: CABIN, 3: (0.5, 0.68), 6: (0.5, 0.68)}, missed=(3, 9))

    assert watch(walk({0: CABIN, 2: STREET}), hidden) == (0, 1, [], ["lost_on_sill:camera"])


def test_a_faint_box_that_jumps_over_the_sill_is_not_believed():
    def approaches(time_s):
        box, found = walk({0: (0.5, 0.3), 1: (0.5, 0.45), 6: (0.5, 0.45)})(time_s)
        return box, found + np.array(
            [0, 0.08, 0, 0.25]
        ) if 1 <= time_s < 1.5 else found if time_s < 1 else None

    assert [watch(approaches, confidence=lambda t, c=c: 0.6 if t < 1 else c)[0] for c in (0.6, 0.15)] == [
        1,
        0,
    ]


CORNER = st.floats(-0.5, 1.5, width=32) | st.just(float("nan"))


@given(st.lists(st.lists(st.tuples(CORNER, CORNER, CORNER, CORNER), max_size=3), max_size=10))
def test_no_boxes_can_cross_a_picture_in_which_nothing_moves(frames):
    vehicle, reports = Vehicle(Config(cameras=[{"doors": [DOOR]}]), 0.0, dating_from(START)), []
    for step, boxes in enumerate(frames):
        vehicle.add_thumbnail("camera", step / 10, texture(0))
        reports += vehicle.add_detections("camera", DetectionResult(step / 10, {Tile(): detections(boxes)}))
    assert "door" not in {report.type for report in reports + vehicle.finish(1)}
