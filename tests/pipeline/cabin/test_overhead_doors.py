"""Textured discs cross a drawn floor under a camera that looks straight down."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.types import Detections
from pipeline.analysis.steps import dating_from
from pipeline.cabin.camera.motion import Motion
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.cabin.detection.tiles import DOOR_SCALE
from pipeline.cabin.doors.counting_line import CountingLine
from pipeline.cabin.doors.flux import LANES, Flux
from pipeline.cabin.signals import Reading
from pipeline.cabin.vehicle import Vehicle
from pipeline.config.cameras import DoorZone
from pipeline.config.root import Config
from pipeline.daemon.memory import read_memories, write_memories
from tests.support.stage import START

SIZE = 128
DOOR = {"name": "rear", "sill": [[0.2, 0.5], [0.8, 0.5]], "inside": [0.5, 0.9]}
LEFT, RIGHT = 0.35, 0.65
RADIUS = 0.13
NOISE = np.random.default_rng(0).integers(0, 2, (50, SIZE, SIZE), np.uint8)
TEXTURES = [
    cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    for coarse in np.random.default_rng(1).integers(20, 235, (8, SIZE // 4, SIZE // 4), np.uint8)
]


def boards(start_s, x=0.5):
    return x, {start_s: 0.1, start_s + 2: 0.9}


def alights(start_s, x=0.5):
    return x, {start_s: 0.9, start_s + 2: 0.1}


def scene(people, time_s, radius):
    picture, boxes = TEXTURES[0].copy(), []
    for number, (x, route) in enumerate(people):
        if min(route) <= time_s <= max(route):
            y = np.interp(time_s, list(route), list(route.values()))
            place = np.array([[1, 0, (x - 0.5) * SIZE], [0, 1, (y - 0.5) * SIZE]])
            body = cv2.warpAffine(TEXTURES[1 + number % 7], place, (SIZE, SIZE))
            disc = cv2.circle(
                np.zeros_like(body), (round(x * SIZE), round(y * SIZE)), round(radius * SIZE), 1, -1
            )
            np.copyto(picture, body, where=disc > 0)
            boxes.append([x - radius, y - radius, x + radius, y + radius])
    return picture, np.array(boxes, np.float32).reshape(-1, 4)


def glimpses(time_s):
    """A detector that finds people too seldom to track them."""
    return time_s % 10 == 1


def vehicle(door=DOOR, **earlier):
    config = Config(cameras=[{"role": "door", "view": "overhead", "doors": [door]}])
    return Vehicle(config, 0.0, dating_from(START), **earlier)


def watch(people, sees=glimpses, bus=None, radius=RADIUS, light=1.0, busy=(0, 0)):
    """Boardings, alightings and reasons. While `busy`, the detector gives no answer."""
    bus, reports = bus or vehicle(), []
    for step in range(round(10 * max(max(route) for _, route in people)) + 20):
        time_s = step / 10
        picture, boxes = scene(people, time_s, radius)
        bus.add_thumbnail("camera", time_s, (picture * light).astype(np.uint8) + NOISE[step % len(NOISE)])
        if not busy[0] <= time_s < busy[1]:
            boxes = boxes if sees(time_s) else boxes[:0]
            found = Detections(boxes, np.full(len(boxes), 0.6), np.zeros((len(boxes), 17, 3), np.float32), 1)
            reports += bus.add_detections("camera", DetectionResult(time_s, {Tile(scale=DOOR_SCALE): found}))
    cycles = [report for report in reports + bus.finish(time_s) if report.type == "door"]
    assert all((cycle.quality == "good") == (not cycle.reasons) for cycle in cycles)
    reasons = {reason.removesuffix(":camera") for cycle in cycles for reason in cycle.reasons}
    return sum(cycle.boardings for cycle in cycles), sum(cycle.alightings for cycle in cycles), reasons


def always(_):
    return True


CROWD = [boards(row * 0.7, x) for row in range(6) for x in (LEFT, RIGHT)]
CASES = {
    "boards": ([boards(0)], (1, 0)),
    "alights": ([alights(0)], (0, 1)),
    "two pass each other": ([boards(0, LEFT), alights(0, RIGHT)], (1, 1)),
    "stops halfway to pay": ([(0.5, {0: 0.1, 1: 0.5, 4: 0.5, 5: 0.9})], (1, 0)),
    "leans in and out": ([(0.5, {0: 0.36, **{1 + n / 2: 0.36 + 0.05 * (n % 2) for n in range(12)}})], (0, 0)),
    "passes beside the door": ([boards(0, 0.02)], (0, 0)),
}


@pytest.mark.parametrize("sees", [always, glimpses])
@pytest.mark.parametrize(("people", "expected"), CASES.values(), ids=CASES)
def test_counts_with_tracks_or_without(people, expected, sees):
    assert watch(people, sees)[:2] == expected


def test_people_who_are_tracked_need_no_calibration():
    assert watch([boards(0), boards(1), boards(2)], always) == (3, 0, set())


@pytest.mark.parametrize("conditions", [{}, {"light": 0.15}, {"busy": (1.1, 5)}], ids=["day", "dark", "busy"])
def test_a_crowd_is_estimated_and_says_so(conditions):
    boardings, alightings, reasons = watch(CROWD, **conditions)

    assert abs(boardings - len(CROWD)) <= 2
    assert alightings == 0
    assert {"dense_flow", "uncalibrated"} <= reasons


def test_a_shadow_is_nobody_but_the_zero_is_doubted():
    bus = vehicle()
    bus.signal(Reading(0.0, "any_door", True))

    *counts, reasons = watch([boards(0)], lambda _: False, bus)

    assert counts == [0, 0]
    assert "unexplained_movement" in reasons


def test_what_lone_people_taught_outlasts_a_restart(tmp_path):
    """They are smaller than the sill suggests, so that a crowd is counted short without it."""
    crowd = [boards(row * 0.8, x) for row in range(5) for x in (0.3, 0.7)]
    bus = vehicle()
    watch([boards(2.5 * turn) for turn in range(6)], always, bus, radius=0.09)
    write_memories(tmp_path, bus.memories())

    learnt, _, reasons = watch(crowd, bus=vehicle(memories=read_memories(tmp_path, ["camera"])), radius=0.09)
    guessed, *_ = watch(crowd, radius=0.09)

    assert guessed < 0.7 * len(crowd)
    assert learnt == pytest.approx(len(crowd), rel=0.2)
    assert reasons == {"dense_flow"}


def test_a_new_sill_is_learnt_anew():
    bus = vehicle()
    watch([boards(0)], always, bus)
    assert len(bus.memories()["camera"].door_areas["rear"]) == 1

    moved = {**DOOR, "sill": [[0.2, 0.4], [0.8, 0.4]]}
    bus.rezone(Config(cameras=[{"role": "door", "view": "overhead", "doors": [moved]}]).cameras)

    assert bus.memories()["camera"].door_areas == {}


@pytest.mark.parametrize("is_shut", [True, False])
def test_a_shut_or_still_door_takes_no_optical_flow(is_shut, monkeypatch):
    monkeypatch.setattr(Motion, "_work_out_flow", lambda *_: pytest.fail("optical flow was computed"))
    bus = vehicle()
    bus.signal(Reading(0.0, "any_door", not is_shut))

    assert watch([boards(0, 0.5 if is_shut else 0.02)], lambda _: False, bus)[:2] == (0, 0)


@given(st.lists(st.floats(-0.1, 0.1), max_size=40))
def test_a_lane_gives_all_its_net_movement_to_within_the_sway(steps):
    line = CountingLine(DoorZone(**DOOR), aspect=1, overhead=True)
    flux, sway = Flux(line), 0.05

    area = sum(flux.areas(np.full(LANES, step), sway).sum() for step in steps)

    assert abs(area / line.length - sum(steps)) <= sway + 1e-9
