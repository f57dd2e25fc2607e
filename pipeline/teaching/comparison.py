"""Counting one labelled picture as the product would, untaught and taught."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from detectors.taught import POSTURES
from detectors.types import KEYPOINT_COUNT, Detections, Detector, Person, Posture
from pipeline.analysis.steps import drive
from pipeline.cabin.camera import zones
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.frame import Frame
from pipeline.teaching.dataset import Labelled
from pipeline.teaching.fitting import Sample


@dataclass(frozen=True)
class Answer:
    counts: tuple[int, ...]
    """By posture."""
    people: Sequence[Person]
    error: int
    """Summed over the postures, so a wrong posture counts twice."""


@dataclass(frozen=True)
class Trial:
    sample: Sample
    truth: tuple[int, ...]
    untaught: Answer
    taught: Answer


def compare(sample: Sample, frame: Frame, found: Detections, config: Config, detector: Detector) -> Trial:
    """`found` is what the model gave for this picture before it was trained on it."""
    [camera] = config.cameras
    counted = [each.name for each in sample.people if _is_counted(each, camera)]
    truth = tuple(map(counted.count, POSTURES))

    def detect(frame: Frame, tiles: Sequence[Tile]) -> DetectionResult:
        stock = detect_tiles(detector, frame, [tile for tile in tiles if not tile.model])
        return replace(stock, found=stock.found | {tile: found for tile in tiles if tile.model})

    def answer(model: str | None) -> Answer:
        cameras = (camera.model_copy(update={"model": model}),)
        *_, last = drive({camera.name: [frame]}, config.model_copy(update={"cameras": cameras}), detect)
        counts = tuple(getattr(last.vehicle.counts, posture) or 0 for posture in POSTURES)
        return Answer(counts, last.vehicle.people(camera.name), int(np.abs(np.subtract(counts, truth)).sum()))

    return Trial(sample, truth, answer(None), answer("on trial"))


def _is_counted(label: Labelled, camera: Camera) -> bool:
    """Not the driver, and nobody outside the area unless they have a seat."""
    seats = [seat for seat in camera.seats if zones.depth(seat.polygon, zones.centre(label.box)) >= 0]
    if seats and label.name == "sitting":
        return any(seat.kind != "driver" for seat in seats)
    no_skeleton = np.zeros((KEYPOINT_COUNT, 3), np.float32)
    return zones.in_area(camera, Person(0, label.box, no_skeleton, 1, cast(Posture, label.name)))
