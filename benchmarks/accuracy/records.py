"""One record for each recording and alteration: the thumbnails and detections that were asked for so far."""

import hashlib
import os
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from benchmarks.accuracy import alterations
from detectors import profiles
from detectors.types import Image
from pipeline.analysis.recordings import Recording
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.config.detector import DetectorSettings
from pipeline.inference.opening import open_detector
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.frame import Frame
from tests.support.parts import CACHE

VERSION = 2
"""Raise it when the same tile of the same frame comes to give other detections, or this format changes."""
RECORDS = CACHE / "accuracy"


class Record:
    """Values are kept pickled one by one, so that the logic can't change what is saved."""

    def __init__(self, recording: Recording, alteration: str = "") -> None:
        self._recording, self._alteration = recording, alteration
        files = [(part.path.name, part.path.stat().st_size) for part in recording.parts]
        pixels = alteration if alteration in alterations.PIXELS and alteration != "held" else ""
        digest = hashlib.sha256(repr((VERSION, files, pixels, profiles.POSE, profiles.PERSON)).encode())
        self._path = RECORDS / f"{recording.parts[0].path.stem}-{digest.hexdigest()[:12]}.pickle"
        self._values: dict[object, bytes] = (
            pickle.loads(self._path.read_bytes()) if self._path.exists() else {}
        )
        self.misses = 0
        self._decoder: Iterator[tuple[int, Frame]] = iter(())
        self._decoded: dict[int, Frame] = {}
        self._altered: dict[float, Frame] = {}

    def frames(self) -> Iterator["RecordedFrame"]:
        self._times_s = self.recall("times", lambda: [frame.time_s for frame in self._recording.frames()])
        for index, time_s in alterations.times_s(self._times_s, self._alteration):
            yield RecordedFrame(self, index, time_s)

    def recall(self, key, compute):
        if key not in self._values:
            self._values[key] = pickle.dumps(compute())
            self.misses += 1
        return pickle.loads(self._values[key])

    def save(self) -> None:
        """Whole or not at all, since several runs may share the folder."""
        if self.misses:
            RECORDS.mkdir(parents=True, exist_ok=True)
            partial = self._path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(pickle.dumps(self._values))
            partial.replace(self._path)

    def decode(self, index: int, time_s: float) -> Frame:
        """A look-back goes back by under a second, so a second of frames is kept."""
        if time_s not in self._altered:
            if not self._decoded or index < min(self._decoded):
                self._decoder, self._decoded = enumerate(self._recording.frames()), {}
            while index not in self._decoded:
                number, frame = next(self._decoder)
                self._decoded = {at: old for at, old in self._decoded.items() if at > number - 40} | {
                    number: frame
                }
            is_original = self._alteration == "held" and time_s <= self._times_s[-1]
            frame = alterations.altered(self._decoded[index], "" if is_original else self._alteration, time_s)
            self._altered = {at_s: old for at_s, old in self._altered.items() if at_s > time_s - 1} | {
                time_s: frame
            }
        return self._altered[time_s]


@dataclass(frozen=True)
class RecordedFrame:
    record: Record
    index: int
    time_s: float

    def grey(self, size_px: int) -> Image:
        return self.record.recall((self.time_s, size_px), lambda: self.real().grey(size_px))

    def detect(self, tiles: Sequence[Tile]) -> DetectionResult:
        def found(tile: Tile):
            key = self.time_s, repr(tile)
            return self.record.recall(key, lambda: detect_tiles(_detector(), self.real(), [tile]).found[tile])

        width_px = self.record.recall("width", lambda: self.real().size[0])
        return DetectionResult(self.time_s, {tile: found(tile) for tile in tiles}, width_px=width_px)

    def real(self) -> Frame:
        """The pixels, decoded on demand."""
        return self.record.decode(self.index, self.time_s)


@cache
def _detector():
    return open_detector(DetectorSettings(device="CPU"))
