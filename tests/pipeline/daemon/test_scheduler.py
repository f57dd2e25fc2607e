import threading
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest

from detectors.types import Detections
from pipeline.cabin.detection.requests import DetectionRequest, Tile
from pipeline.daemon import meters, scheduler
from pipeline.sources.frame import Frame

FRAME = Frame(av.VideoFrame(32, 32), 0.0)
DETECTION_S = 0.1


class Overload:
    """Cameras that always want a request, before a detector that takes its time on a simulated clock."""

    def __init__(self, monkeypatch, urgent_by_camera, looks):
        self.now_s = 1.0
        self.served = []
        self._left = looks
        self._stop = threading.Event()
        for module in (scheduler, meters):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now_s))
        self.scheduler = scheduler.Scheduler(
            self,
            urgent_by_camera,
            lambda camera: DetectionRequest(self.now_s, 0, (Tile(),), urgent_by_camera[camera]),
            lambda camera, frame, _: self.served.append((camera, self.now_s - frame.time_s)),
            threading.RLock(),
        )
        self._offer()
        self.scheduler.work(self._stop)

    has_second_opinion = True

    def size_px(self, _stage):
        return 32

    def detect(self, _image, _stage):
        for _ in range(4):
            self.now_s += DETECTION_S / 4
            self._offer()
        self.scheduler.load.update(self.now_s)
        self._left -= 1
        if not self._left:
            self._stop.set()
        return Detections.from_pixels(np.zeros((0, 4)), np.zeros(0), None, 32, 32)

    def _offer(self):
        for camera in self.scheduler.slots:
            self.scheduler.offer(camera, replace(FRAME, time_s=self.now_s), {self.now_s})


def test_overload_slows_every_camera_alike_and_each_gets_its_newest_frame(monkeypatch):
    run = Overload(monkeypatch, dict.fromkeys("abcdefgh", False), looks=80)
    assert set(Counter(camera for camera, _ in run.served).values()) == {10}
    assert max(age_s for _, age_s in run.served) == pytest.approx(DETECTION_S)
    assert all(slot.dropped for slot in run.scheduler.slots.values())
    assert run.scheduler.load.is_overloaded


def test_an_urgent_camera_goes_first_but_starves_no_other(monkeypatch):
    run = Overload(monkeypatch, dict.fromkeys("abcdefg", False) | {"door": True}, looks=120)
    looks = Counter(camera for camera, _ in run.served)
    assert run.served[0][0] == "door"
    assert looks.pop("door") > 3 * max(looks.values())
    assert min(looks[camera] for camera in "abcdefg") >= 8


def test_one_camera_is_no_overload(monkeypatch):
    run = Overload(monkeypatch, {"a": False}, looks=50)
    assert not run.scheduler.load.is_overloaded


@pytest.mark.parametrize(("late_s", "served"), [(0, {"count", "fall"}), (1, {"fall"})])
def test_while_frames_come_late_a_count_waits_but_a_look_back_does_not(monkeypatch, late_s, served):
    clock = SimpleNamespace(monotonic=lambda: 100 + late_s)
    monkeypatch.setattr(scheduler, "time", clock)
    queue = scheduler.Scheduler(
        None,
        ["count", "fall"],
        lambda camera: DetectionRequest(100, 100, looks_back=camera == "fall"),
        None,
        threading.RLock(),
    )
    for camera, slot in queue.slots.items():
        slot.free_since_s = 99
        queue.offer(camera, replace(FRAME, time_s=100), {100})
    assert {camera for camera, _, _ in iter(queue._take, None)} == served

    late_s += scheduler.GIVING_WAY_S
    queue.offer("count", replace(FRAME, time_s=100), {100})
    queue._take()
    assert all(slot.busy_since_s for slot in queue.slots.values())
