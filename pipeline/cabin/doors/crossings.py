"""People stepping over the sills that one camera sees."""

from collections.abc import Iterable, Sequence

from detectors.types import FAIR
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.camera.motion import Motion
from pipeline.cabin.doors.calibration import Calibration
from pipeline.cabin.doors.counting_line import CountingLine
from pipeline.cabin.doors.overhead import OverheadCounter
from pipeline.cabin.doors.passage import DOORWAY, OFF_THE_STEP, Crossing, Moment, Passage
from pipeline.cabin.passengers.track import LIKELY, Track
from pipeline.config.cameras import Camera

LOST_S = 0.8
"""The next in a queue stands in the same place about a second later."""


class Crossings:
    """`areas` is `CameraMemory.door_areas`, and is kept up to date."""

    def __init__(
        self, camera: Camera, model: CameraModel, motion: Motion, areas: dict[str, list[float]]
    ) -> None:
        self._lines = {
            door.name: CountingLine(door, model.aspect, model.is_overhead) for door in camera.doors
        }
        self._passages: dict[tuple[Track, str], Passage] = {}
        self._lost_at: set[str] = set()
        self._counters = {
            door: OverheadCounter(door, line, motion, Calibration(line.length, areas.setdefault(door, [])))
            for door, line in self._lines.items()
            if model.is_overhead
        }

    def doubts(self, door: str) -> list[str]:
        """Why its count may be wrong just now."""
        if counter := self._counters.get(door):
            return counter.doubts
        return ["lost_on_sill"] if door in self._lost_at else []

    def watch(self) -> None:
        """Call with each thumbnail while a door may be open."""
        for counter in self._counters.values():
            counter.watch()

    def update(self, tracks: Sequence[Track], time_s: float) -> list[Crossing]:
        """Take every track, however faint: a false one is harmless, since it goes nowhere."""
        followed = [
            track
            for track in tracks
            if not track.missed or time_s - track.last.time_s <= LOST_S or track.missed < 2
        ]
        self._lost_at.clear()
        lost = [self._lose(track, door) for track, door in list(self._passages) if track not in followed]
        seen = [self._advance(track, door, time_s) for door in self._lines for track in followed]
        crossings = _in_order(lost + seen)
        if not self._counters:
            return crossings
        return _in_order(
            crossing
            for door, counter in self._counters.items()
            for crossing in counter.update(tracks, _at(door, crossings), time_s)
        )

    def is_occupied(self, tracks: Sequence[Track]) -> bool:
        """Whether someone who does not sit is in a doorway."""
        afoot = [track for track in tracks if track.probability > LIKELY and not track.seat]
        places = (line.position(track.box) for line in self._lines.values() for track in afoot)
        return any(abs(place.depth) <= OFF_THE_STEP and abs(place.along) <= DOORWAY for place in places)

    def obstructing(self) -> list[tuple[Track, str]]:
        """Who has stood in which doorway for too long."""
        return [key for key, passage in self._passages.items() if passage.is_obstructing]

    def finish(self) -> list[Crossing]:
        crossings = _in_order(self._lose(track, door) for track, door in list(self._passages))
        if not self._counters:
            return crossings
        return _in_order(
            crossing
            for door, counter in self._counters.items()
            for crossing in counter.finish(_at(door, crossings))
        )

    def _lose(self, track: Track, door: str) -> Crossing | None:
        passage = self._passages.pop((track, door))
        crossing = passage.lose()
        if crossing is None and passage.is_in_mid_step:
            self._lost_at.add(door)
        return crossing

    def _advance(self, track: Track, door: str, time_s: float) -> Crossing | None:
        line = self._lines[door]
        now = Moment(time_s, line.position(track.box), float(line.inward(track.travelled)))
        passage = self._passages.get((track, door))
        if passage is None:
            self._passages[track, door] = Passage(door, now)
            return None
        if track.missed or (track.last.confidence < FAIR and passage.is_jump(now)):
            passage.miss(now)
            return None
        return passage.see(now)


def _at(door: str, crossings: Iterable[Crossing]) -> list[Crossing]:
    return [crossing for crossing in crossings if crossing.door == door]


def _in_order(crossings: Iterable[Crossing | None]) -> list[Crossing]:
    return sorted(filter(None, crossings), key=lambda crossing: crossing.time_s)
