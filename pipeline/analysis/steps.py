"""Driving the cabin logic through a recording by its timestamps, so that each run gives the same result."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from detectors.types import Detector, Person
from pipeline.cabin.looks import GLANCE_INTERVAL_S, GLANCE_SIZE_PX
from pipeline.cabin.signals import Reading
from pipeline.cabin.stills import STILL_REGIONS
from pipeline.cabin.vehicle import Report, Vehicle
from pipeline.config.root import Config
from pipeline.detection import observe
from pipeline.sources.frame import Frame


@dataclass(frozen=True)
class Step:
    frame: Frame
    reports: list[Report]
    people: tuple[Person, ...] | None
    """None if the detector did not look at this frame."""
    vehicle: Vehicle
    is_last: bool


def analyse(
    frames: Iterable[Frame],
    config: Config,
    detector: Detector,
    *,
    signals: Iterable[Reading] = (),
    still: bool = False,
) -> Iterator[Step]:
    """One step for each frame of the first camera. The last step also holds what the file's end decides."""
    camera = config.cameras[0].name
    vehicle = Vehicle(config.model_copy(update={"cameras": config.cameras[:1]}), 0.0)
    readings = deque(sorted(signals, key=lambda reading: reading.time_s))
    glanced_s = -math.inf
    upcoming = iter(frames)
    following = next(upcoming, None)
    while frame := following:
        reports: list[Report] = []
        people = None
        while readings and readings[0].time_s <= frame.time_s:
            reports += vehicle.signal(readings.popleft())
        if frame.time_s - glanced_s >= GLANCE_INTERVAL_S:
            glanced_s = frame.time_s
            vehicle.glance(camera, frame.time_s, frame.grey(GLANCE_SIZE_PX))
        look = vehicle.next_look(camera)
        if frame.time_s >= look.due_s:
            if still:
                reports += vehicle.observe_still(camera, observe(detector, frame, STILL_REGIONS))
            else:
                reports += vehicle.observe(camera, observe(detector, frame, look.regions))
            people = vehicle.people(camera)
        reports += vehicle.tick(frame.time_s)
        following = next(upcoming, None)
        if following is None:
            reports += vehicle.finish(frame.time_s)
        yield Step(frame, reports, people, vehicle, is_last=following is None)
