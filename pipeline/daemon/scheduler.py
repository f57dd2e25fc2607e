"""Sharing the detector among the cameras."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field

from detectors.types import Detector
from pipeline.cabin.detection.requests import DetectionRequest, DetectionResult, Tile
from pipeline.daemon.frames import RecentFrames
from pipeline.daemon.load import Load
from pipeline.daemon.meters import Recent
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.frame import Frame

log = logging.getLogger(__name__)

URGENT_WEIGHT, LOOK_BACK_WEIGHT = 4, 256
"""The waits of these count this many times over. They go first, yet no camera starves."""
SURE_FALL_WEIGHT = 64
"""Times as much again. A wait is counted from the camera's last turn, so its backlog holds up no other."""
HEAD_START_S = 0.1
"""Added to every wait, so that urgency also decides between detections that have only just come due."""
LATE_FRAME_S, GIVING_WAY_S = 0.25, 3.0
"""While a camera's frames come this late, a count waits this long, so that no frame has to be skipped."""
MAX_FAILURES = 5
"""Failures in a row after which the device is taken as lost. Only a new process gets it back."""
HANG_S = 45.0
"""Longer than a GPU takes to compile a new input shape."""


@dataclass
class Slot:
    """A camera's place in the queue."""

    frames: RecentFrames = field(default_factory=RecentFrames)
    free_since_s: float = 0.0
    busy_since_s: float | None = None
    behind_s: float = -math.inf
    """When one of its frames last came late."""
    dropped: int = 0
    ages_s: Recent = field(default_factory=Recent)


class Scheduler:
    def __init__(
        self,
        detector: Detector,
        cameras: Iterable[str],
        next_request: Callable[[str], DetectionRequest | None],
        on_result: Callable[[str, Frame, DetectionResult], None],
        lock: "threading.RLock",
    ) -> None:
        """`lock` is the logic's own. On a starved computer, each wait for another one costs a frame."""
        self.slots = {camera: Slot() for camera in cameras}
        self.latencies_s = Recent()
        self.load = Load()
        self.error: str | None = None
        self._detector = detector
        self._next_request = next_request
        self._on_result = on_result
        self._failures = 0
        self._changed = threading.Condition(lock)

    def offer(self, camera: str, frame: Frame, kept: Set[float]) -> None:
        """Call with each frame that the logic took a thumbnail of, and the times of those that it needs."""
        slot = self.slots[camera]
        with self._changed:
            slot.frames.add(frame, kept)
            if (now_s := time.monotonic()) - frame.time_s > LATE_FRAME_S:
                slot.behind_s = now_s
            if request := self._next_request(camera):
                is_waiting = slot.busy_since_s is None and request.due_s < frame.time_s
                slot.dropped += is_waiting and not request.looks_back
                self._changed.notify()

    def work(self, stop: threading.Event) -> None:
        """Run on as many threads as the detector can use."""
        while not stop.is_set():
            with self._changed:
                job = self._changed.wait_for(self._take, timeout=0.5)
            if job:
                self._run(*job)

    def fault(self, now_s: float) -> str | None:
        """Why the detector is past recovery, if it is."""
        if self._failures >= MAX_FAILURES:
            return f"the detector failed {MAX_FAILURES} times in a row: {self.error}"
        if any(now_s - (slot.busy_since_s or now_s) > HANG_S for slot in self.slots.values()):
            return f"the detector has not answered for {HANG_S:.0f} s"
        return None

    def _take(self) -> tuple[str, Frame, tuple[Tile, ...]] | None:
        now_s, claims = time.monotonic(), []
        is_behind = any(now_s - slot.behind_s < 1 for slot in self.slots.values())
        for camera, slot in self.slots.items():
            request = self._next_request(camera) if slot.busy_since_s is None else None
            is_count = request and not (request.looks_back or request.urgent)
            if is_count and is_behind and now_s - slot.free_since_s < GIVING_WAY_S:
                continue
            if request and (frame := slot.frames.get(request.time_s)):
                turn_s = max(request.due_s, slot.free_since_s)
                claim = (now_s - turn_s + HEAD_START_S) * _weight(request)
                claims.append(
                    (claim, request.due_s if request.looks_back else turn_s, camera, frame, request.tiles)
                )
        if not claims:
            return None
        _, due_s, camera, frame, tiles = max(claims, key=lambda claim: claim[0])
        self.load.waits_s.add(now_s, now_s - due_s)
        self.slots[camera].busy_since_s = now_s
        return camera, frame, tiles

    def _run(self, camera: str, frame: Frame, tiles: tuple[Tile, ...]) -> None:
        slot = self.slots[camera]
        started_s = time.monotonic()
        try:
            result = detect_tiles(self._detector, frame, tiles)
        except Exception as error:  # Each runtime and driver has its own errors.
            self._failures += 1
            self.error = str(error).strip().rpartition("\n")[2] or type(error).__name__
            log.error("The detector failed: %s", self.error)
        else:
            self._failures, self.error = 0, None
            now_s = time.monotonic()
            self.latencies_s.add(now_s, now_s - started_s)
            slot.ages_s.add(now_s, now_s - frame.time_s)
            self._on_result(camera, frame, result)
        with self._changed:
            slot.busy_since_s, slot.free_since_s = None, time.monotonic()
            self._changed.notify()


def _weight(request: DetectionRequest) -> float:
    """Among look-backs, the likelier and the cheaper go first."""
    if request.looks_back:
        return LOOK_BACK_WEIGHT * (1 + SURE_FALL_WEIGHT * request.fall_chance) / len(request.tiles)
    return URGENT_WEIGHT if request.urgent else 1
