"""The cabin logic on the monotonic clock, shared by the daemon's threads."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from detectors.types import Person
from pipeline.cabin.camera.visibility import Visibility
from pipeline.cabin.departure import REPEAT_S
from pipeline.cabin.detection.requests import (
    THUMBNAIL_SIZE_PX,
    DetectionRequest,
    DetectionResult,
)
from pipeline.cabin.doors.trial import TrialState
from pipeline.cabin.occupancy.fusion import Place
from pipeline.cabin.signals import Reading
from pipeline.cabin.vehicle import Report, Vehicle
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.daemon.memory import read_memories, write_memories
from pipeline.events.cabin import Incident
from pipeline.outputs.stamps import Stamper
from pipeline.sources.frame import Frame

FIRST_SAVE_S = 5.0
"""After a start or a new view, so that a knock in the next power cut is noticed."""
SAVE_INTERVAL_S = 300.0
FAR_BEHIND_S, BEHIND_INTERVAL_S = 0.5, 0.19
"""A camera that is this late gives only the five frames a second that a look-back needs, to catch up."""


class LiveCabin:
    """`on_reports` is called under the lock, so that events are numbered in the order they were decided.

    It is also given, by camera, the time of the frame that decided them, which under load is long past.
    """

    def __init__(
        self,
        config: Config,
        totals: Mapping[str, tuple[int, int]],
        open_incidents: Sequence[Incident],
        on_reports: Callable[[list[Report], Vehicle, Mapping[str, float]], None],
    ) -> None:
        self._vehicle = Vehicle(
            config,
            time.monotonic(),
            Stamper(config.vehicle).utc,
            totals=totals,
            open_incidents=open_incidents,
            memories=read_memories(config.state_dir, [camera.name for camera in config.cameras]),
        )
        self._state_dir = config.state_dir
        self._on_reports = on_reports
        self._thumbnail_s: dict[str, float] = {}
        self._moved: set[str] = set()
        self._save_s, self._departure_s = math.inf, -math.inf
        self._finished = False
        self.lock = threading.RLock()

    def add_frame(self, camera: str, frame: Frame, offer: Callable[[str, Frame, set[float]], None]) -> bool:
        """False if it came too soon. `offer` is told, under the lock, which frames the logic needs kept."""
        since_s = frame.time_s - self._thumbnail_s.get(camera, -math.inf)
        least_s = BEHIND_INTERVAL_S * (time.monotonic() - frame.time_s > FAR_BEHIND_S)
        if since_s < max(self._vehicle.thumbnail_interval_s(camera), least_s) and not frame.follows_skip:
            return False
        thumbnail = frame.grey(THUMBNAIL_SIZE_PX)
        with self.lock:
            if camera not in self._thumbnail_s:
                self._save_soon()
            self._thumbnail_s[camera] = frame.time_s
            self._vehicle.add_thumbnail(camera, frame.time_s, thumbnail)
            offer(camera, frame, self._vehicle.kept_frames(camera))
            if frame.follows_skip:
                self._report(self._vehicle.note_lost_frames(camera))
        return True

    def next_request(self, camera: str) -> DetectionRequest | None:
        with self.lock:
            return self._vehicle.next_request(camera)

    def add_detections(self, camera: str, result: DetectionResult) -> tuple[Person, ...]:
        with self.lock:
            self._report(self._vehicle.add_detections(camera, result), {camera: result.time_s})
            return self._vehicle.people(camera)

    def signal(self, readings: Iterable[Reading]) -> None:
        with self.lock:
            for reading in readings:
                self._report(self._vehicle.signal(reading))

    def tick(self, is_overloaded: bool = False) -> None:
        now_s = time.monotonic()
        with self.lock:
            self._vehicle.is_overloaded = is_overloaded
            self._report(self._vehicle.tick(now_s))
            if now_s - self._departure_s >= REPEAT_S and (departure := self._vehicle.departure):
                self._report([departure])
            moved = {name for name in self._thumbnail_s if self._vehicle.visibility(name) is Visibility.MOVED}
            is_due, self._moved = now_s >= self._save_s or moved != self._moved, moved
        if is_due:
            self._save()

    def finish(self) -> None:
        with self.lock:
            self._report(self._vehicle.finish(time.monotonic()))
            self._finished = True  # A detection that is still running must not open a new incident.
        self._save()

    def visibility(self, camera: str) -> Visibility:
        with self.lock:
            return self._vehicle.visibility(camera)

    def warnings(self) -> list[str]:
        with self.lock:
            return self._vehicle.warnings()

    def places(self) -> list[Place]:
        with self.lock:
            return self._vehicle.places()

    def rezone(self, cameras: Sequence[Camera]) -> None:
        with self.lock:
            self._vehicle.rezone(cameras)
            self._save_soon()

    def accept_view(self, camera: str) -> None:
        with self.lock:
            self._vehicle.accept_view(camera)
            self._save_soon()

    def start_trial(self) -> None:
        with self.lock:
            self._vehicle.start_trial()

    def end_trial(self) -> None:
        with self.lock:
            self._vehicle.end_trial()

    def trial(self) -> TrialState | None:
        with self.lock:
            return self._vehicle.trial()

    def _report(self, reports: list[Report], seen_s: Mapping[str, float] | None = None) -> None:
        if any(report.type == "departure" for report in reports):
            self._departure_s = time.monotonic()
        if not self._finished:
            self._on_reports(reports, self._vehicle, seen_s or {})

    def _save_soon(self) -> None:
        self._save_s = min(self._save_s, time.monotonic() + FIRST_SAVE_S)

    def _save(self) -> None:
        with self.lock:
            memories = self._vehicle.memories()
            if self._save_s <= time.monotonic():
                self._save_s = time.monotonic() + SAVE_INTERVAL_S
        write_memories(self._state_dir, memories)
