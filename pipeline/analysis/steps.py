"""Driving the cabin logic through recordings by their timestamps, so that each run gives the same result."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, pairwise, repeat
from typing import Generic, Protocol, TypeVar

from detectors.types import Detector, Image, Person
from pipeline.cabin.detection.requests import THUMBNAIL_INTERVAL_S, THUMBNAIL_SIZE_PX, DetectionResult, Tile
from pipeline.cabin.passengers.parameters import FITTED, Parameters
from pipeline.cabin.signals import Reading
from pipeline.cabin.vehicle import Report, Vehicle
from pipeline.config.root import Config
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.frame import Frame

TICK_S = 0.1
"""As often as the daemon lets the logic see the time pass."""
GAP_S = 1.0
"""With no frame from any camera for longer than this, a ride has a gap."""
GAP_TICK_GROWTH = 0.01
"""Ticks grow by this share of a gap's age, so that a night between two files takes no time."""


class TimedFrame(Protocol):
    """All that the logic takes from a frame, besides detections."""

    @property
    def time_s(self) -> float: ...

    def grey(self, size_px: int) -> Image: ...


AnyFrame = TypeVar("AnyFrame", bound=TimedFrame)


@dataclass(frozen=True)
class Step(Generic[AnyFrame]):
    camera: str
    frame: AnyFrame
    reports: list[Report]
    people: tuple[Person, ...] | None
    """None if the detector was not run on this frame."""
    vehicle: Vehicle
    is_last: bool

    @property
    def time_s(self) -> float:
        return self.frame.time_s


@dataclass(frozen=True)
class Gap:
    """A moment of a ride at which no camera recorded."""

    time_s: float
    reports: list[Report]
    vehicle: Vehicle


def dating_from(start: datetime) -> Callable[[float], datetime]:
    """Turns seconds of a recording into a date."""
    return lambda time_s: start + timedelta(seconds=time_s)


def analyse(
    frames: Iterable[Frame],
    config: Config,
    detector: Detector,
    *,
    signals: Iterable[Reading] = (),
    start: datetime | None = None,
) -> Iterator[Step[Frame]]:
    """One step for each frame of the first camera."""
    config = config.model_copy(update={"cameras": config.cameras[:1]})
    footage = {config.cameras[0].name: frames}
    steps = drive(footage, config, partial(detect_tiles, detector), signals=signals, start=start)
    return (step for step in steps if isinstance(step, Step))


def drive(
    footage: Mapping[str, Iterable[AnyFrame]],
    config: Config,
    detect: Callable[[AnyFrame, Sequence[Tile]], DetectionResult],
    *,
    signals: Iterable[Reading] = (),
    gaps: bool = False,
    start: datetime | None = None,
    parameters: Parameters = FITTED,
) -> Iterator[Step[AnyFrame] | Gap]:
    """One step for each frame of each camera, in order of time. The last also holds what the end decides.

    With `gaps`, time passes between frames that are far apart, so cameras go offline as they did on the day.
    """
    vehicle = Vehicle(config, 0.0, utc=dating_from(start or datetime.now(UTC)), parameters=parameters)
    kept: dict[str, dict[float, AnyFrame]] = {camera: {} for camera in footage}
    readings = deque(sorted(signals, key=lambda reading: reading.time_s))
    thumbnail_s = dict.fromkeys(footage, -math.inf)
    ticked_s = -math.inf

    def signals_until(time_s: float) -> Iterator[Report]:
        while readings and readings[0].time_s <= time_s:
            yield from vehicle.signal(readings.popleft())

    for camera, frame, following_s in _in_order(footage):
        reports = list(signals_until(frame.time_s))
        people = None
        if frame.time_s - thumbnail_s[camera] >= vehicle.thumbnail_interval_s(camera):
            thumbnail_s[camera] = frame.time_s
            vehicle.add_thumbnail(camera, frame.time_s, frame.grey(THUMBNAIL_SIZE_PX))
            frames = kept[camera] | {frame.time_s: frame}
            kept[camera] = {time_s: frames[time_s] for time_s in vehicle.kept_frames(camera)}
        while request := vehicle.next_request(camera):
            reports += vehicle.add_detections(camera, detect(kept[camera][request.time_s], request.tiles))
            people = vehicle.people(camera)
        if following_s != frame.time_s and frame.time_s - ticked_s >= THUMBNAIL_INTERVAL_S:
            ticked_s = frame.time_s
            reports += vehicle.tick(frame.time_s)
        if following_s is None:
            reports += vehicle.finish(frame.time_s)
        yield Step(camera, frame, reports, people, vehicle, is_last=following_s is None)
        if gaps and following_s is not None and following_s - frame.time_s > GAP_S:
            for time_s in _ticks(frame.time_s, following_s):
                yield Gap(time_s, [*signals_until(time_s), *vehicle.tick(time_s)], vehicle)


def _in_order(footage: Mapping[str, Iterable[AnyFrame]]) -> Iterator[tuple[str, AnyFrame, float | None]]:
    """Each frame with its camera, and the time of the next frame from any camera."""
    named = (zip(repeat(camera), frames) for camera, frames in footage.items())
    merged = heapq.merge(*named, key=lambda item: item[1].time_s)
    for item, following in pairwise(chain(merged, [None])):
        if item:
            yield *item, following[1].time_s if following else None


def _ticks(from_s: float, to_s: float) -> Iterator[float]:
    time_s = from_s
    while (time_s := time_s + max(TICK_S, (time_s - from_s) * GAP_TICK_GROWTH)) < to_s:
        yield time_s
