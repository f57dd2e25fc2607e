"""Whether each space for wheelchairs and prams is free."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

import numpy as np

from detectors.boxes import as_array, covered
from detectors.types import CLEAR, Floats
from pipeline.cabin.camera import zones
from pipeline.cabin.detection.requests import DetectionResult
from pipeline.cabin.passengers.track import Track
from pipeline.config.cameras import Camera
from pipeline.events.cabin import Bay

Thing = Literal["wheelchair", "pram", "bicycle", "luggage"]
THINGS: tuple[Thing, ...] = get_args(Thing)
"""The first that is there names the bay, since someone in a wheelchair is also found as a person."""
MEMORY_S = 5.0
"""Things stay where they are put, and are found less often than people."""
IN_BAY_SHARE = 0.5
FREE_BELOW, TAKEN_ABOVE = 0.2, 0.5
IN_FRONT_SHARE = 0.35
"""Of a bay, behind people who are not in it."""


class Bays:
    """One camera's."""

    def __init__(self) -> None:
        self._chances: dict[tuple[str, Thing], float] = {}
        self._updated_s = -np.inf

    def update(self, camera: Camera, result: DetectionResult) -> None:
        """Call with each full pass."""
        kept = float(np.exp(-(result.time_s - self._updated_s) / MEMORY_S))
        self._updated_s, before, self._chances = result.time_s, self._chances, {}
        for name, outline in _outlines(camera).items():
            for thing in THINGS:
                scores = [
                    each.confidence[
                        (each.labels == thing) & (covered(each.boxes, outline)[:, 0] >= IN_BAY_SHARE)
                    ]
                    for each in result.found.values()
                    if each.labels is not None
                ]
                now = min(float(np.concatenate([[0], *scores]).max()) / CLEAR, 1) ** 2
                self._chances[name, thing] = max(now, kept * before.get((name, thing), 0))

    def states(self, camera: Camera, tracks: list[Track], is_clear: bool) -> dict[str, Bay]:
        return {
            name: self._state(name, outline, tracks, is_clear) for name, outline in _outlines(camera).items()
        }

    def _state(self, name: str, outline: Floats, tracks: list[Track], is_clear: bool) -> Bay:
        inside = [track for track in tracks if _is_in(track, name, outline)]
        chances = {thing: self._chances.get((name, thing), 1 / 3) for thing in THINGS}
        person = max((track.probability for track in inside), default=0)
        if thing := next((thing for thing in THINGS if chances[thing] > TAKEN_ABOVE), None):
            return Bay(state="taken", by=thing)
        if person > TAKEN_ABOVE:
            return Bay(state="taken", by="person")
        others = as_array([track.last.box for track in tracks if track.is_present and not track.seat])
        is_hidden = covered(outline, others).sum() >= IN_FRONT_SHARE
        is_free = is_clear and not is_hidden and max(person, *chances.values()) < FREE_BELOW
        return Bay(state="free" if is_free else "unknown")


def combine(views: Iterable[Mapping[str, Bay]]) -> dict[str, Bay]:
    """Of cameras that share a bay, one that sees it taken goes before one that sees it free."""
    ranked = sorted(
        (item for view in views for item in view.items()),
        key=lambda item: ("unknown", "free", "taken").index(item[1].state),
    )
    return dict(ranked)


def _outlines(camera: Camera) -> dict[str, Floats]:
    return {seat.name: as_array([zones.bounds(seat.polygon)]) for seat in camera.seats if seat.kind == "bay"}


def _is_in(track: Track, name: str, outline: Floats) -> bool:
    """A standee is taller than the bay's outline, so their feet decide."""
    x1, _, x2, y2 = track.last.box
    (left, top, right, bottom), sole = outline[0], 0.1 * (outline[0, 3] - outline[0, 1])
    stands_in = left <= (x1 + x2) / 2 <= right and (top + bottom) / 2 <= y2 <= bottom + sole
    return bool(stands_in or (track.zone and track.zone.name == name))
