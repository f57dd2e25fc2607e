"""Which tracks of different cameras are one passenger: those in one seat, or at one place on the floor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from detectors.types import Posture
from pipeline.cabin.camera.floor import Floor
from pipeline.cabin.passengers.track import Track

MISSED = 0.3
"""The chance that a camera misses someone whose place it has in view."""
SAME_PLACE = 2.0
"""In standard deviations of the two places."""
DOUBT_COST = 2.0
"""In the same unit. Sure tracks are joined first, so that a chair or a stale track takes nobody's partner."""


@dataclass(frozen=True)
class Place:
    """Someone on the plan of the cabin."""

    x_m: float
    y_m: float
    posture: Posture
    seat: str | None


@dataclass(eq=False)
class Passenger:
    tracks: dict[str, Track]
    """By camera."""
    misses: int = 0
    """How many other cameras have their place in view, and found nobody there."""

    @property
    def seat(self) -> str | None:
        return next((track.seat for track in self.tracks.values() if track.seat), None)

    @property
    def probability(self) -> float:
        surest = max(track.probability for track in self.tracks.values())
        if not self.misses or self.best.down:
            return surest
        return surest * MISSED**self.misses / (surest * MISSED**self.misses + 1 - surest)

    @property
    def best(self) -> Track:
        """The one that tells their posture: down, or else the surest of it."""

        def merit(track: Track) -> tuple[bool, bool, float]:
            return bool(track.down), track.posture != "unknown", track.probability * abs(track.stands - 0.5)

        return max(self.tracks.values(), key=merit)

    @property
    def place(self) -> Place | None:
        spots = [track.spot for track in self.tracks.values() if track.spot]
        if not spots:
            return None
        x_m, y_m = np.average(
            [spot.metres for spot in spots], 0, [spot.error_m**-2 for spot in spots]
        ).tolist()
        return Place(round(x_m, 2), round(y_m, 2), self.best.posture, self.seat)


def fuse(cameras: Mapping[str, Sequence[Track]], floors: Mapping[str, Floor]) -> list[Passenger]:
    """The nearest and surest pair is joined first. No camera sees one passenger twice."""
    passengers = {track: Passenger({camera: track}) for camera, tracks in cameras.items() for track in tracks}
    pairs = [
        (distance + DOUBT_COST * (_doubt(one) + _doubt(other)), one, other)
        for ones, others in combinations(cameras.values(), 2)
        for one, other in product(ones, others)
        if (distance := _distance(one, other)) <= SAME_PLACE
    ]
    for _, one, other in sorted(pairs, key=lambda pair: pair[0]):
        kept, joining = passengers[one], passengers[other]
        if not kept.tracks.keys() & joining.tracks.keys():
            kept.tracks |= joining.tracks
            passengers |= dict.fromkeys(joining.tracks.values(), kept)
    distinct = list(dict.fromkeys(passengers.values()))
    for passenger in distinct:
        if spot := passenger.best.spot:
            passenger.misses = sum(
                not _finds(passenger, name) and each.shows(spot) for name, each in floors.items()
            )
    return distinct


def _finds(passenger: Passenger, camera: str) -> bool:
    track = passenger.tracks.get(camera)
    return track is not None and (
        track.is_present or track.probability >= max(each.probability for each in passenger.tracks.values())
    )


def _doubt(track: Track) -> float:
    return 1 - track.probability + bool(track.missed) / 2


def _distance(one: Track, other: Track) -> float:
    if one.seat and one.seat == other.seat:
        return 0.0
    return one.spot.distance(other.spot) if one.spot and other.spot else np.inf
