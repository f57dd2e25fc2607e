"""The cabin logic on the monotonic clock, shared by the daemon's threads."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence

from detectors.types import Person
from pipeline.cabin.looks import GLANCE_INTERVAL_S, GLANCE_SIZE_PX, Look, Observation
from pipeline.cabin.signals import Reading
from pipeline.cabin.vehicle import Report, Vehicle
from pipeline.config.cameras import Camera
from pipeline.sources.frame import Frame


class LiveCabin:
    """`on_reports` is called under the lock, so that events are numbered in the order they were decided."""

    def __init__(self, vehicle: Vehicle, on_reports: Callable[[list[Report], Vehicle], None]) -> None:
        self._vehicle = vehicle
        self._on_reports = on_reports
        self._glanced_s: dict[str, float] = {}
        self._finished = False
        self._lock = threading.Lock()

    def glance(self, camera: str, frame: Frame) -> bool:
        """Whether it was time for one."""
        if frame.time_s - self._glanced_s.get(camera, -math.inf) < GLANCE_INTERVAL_S:
            return False
        self._glanced_s[camera] = frame.time_s
        thumbnail = frame.grey(GLANCE_SIZE_PX)
        with self._lock:
            self._vehicle.glance(camera, frame.time_s, thumbnail)
        return True

    def next_look(self, camera: str) -> Look:
        with self._lock:
            return self._vehicle.next_look(camera)

    def condition(self, camera: str) -> str:
        with self._lock:
            return self._vehicle.condition(camera)

    def observe(self, camera: str, observation: Observation) -> tuple[Person, ...]:
        with self._lock:
            self._report(self._vehicle.observe(camera, observation))
            return self._vehicle.people(camera)

    def signal(self, readings: Iterable[Reading]) -> None:
        with self._lock:
            for reading in readings:
                self._report(self._vehicle.signal(reading))

    def rezone(self, cameras: Sequence[Camera]) -> None:
        with self._lock:
            self._vehicle.rezone(cameras)

    def tick(self) -> None:
        with self._lock:
            self._report(self._vehicle.tick(time.monotonic()))

    def finish(self) -> None:
        with self._lock:
            self._report(self._vehicle.finish(time.monotonic()))
            self._finished = True  # A detection that is still running must not open a new incident.

    def _report(self, reports: list[Report]) -> None:
        if not self._finished:
            self._on_reports(reports, self._vehicle)
