"""Which tracks of different cameras are one passenger: those in one seat, or at one place on the floor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from detectors.types import Posture
from pipeline.cabin.passengers.track import Track

SAME_PLACE = 2.0
"""In standard deviations of the two places."""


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

    @property
    def seat(self) -> str | None:
        return next((track.seat for track in self.tracks.values() if track.seat), None)

    @property
    def probability(self) -> float:
        return max(track.probability for track in self.tracks.values())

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


def fuse(cameras: Mapping[str, Sequence[Track]]) -> list[Passenger]:
    """The nearest pair is joined first. No camera sees one passenger twice."""
    passengers = {track: Passenger({camera: track}) for camera, tracks in cameras.items() for track in tracks}
    pairs = [
        (distance, one, other)
        for ones, others in combinations(cameras.values(), 2)
        for one, other in product(ones, others)
        if (distance := _distance(one, other)) <= SAME_PLACE
    ]
    for _, one, other in sorted(pairs, key=lambda pair: pair[0]):
        kept, joining = passengers[one], passengers[other]
        if not kept.tracks.keys() & joining.tracks.keys():
            kept.tracks |= joining.tracks
            passengers |= dict.fromkeys(joining.tracks.values(), kept)
    return list(dict.fromkeys(passengers.values()))


def _distance(one: Track, other: Track) -> float:
    if one.seat and one.seat == other.seat:
        return 0.0
    return one.spot.distance(other.spot) if one.spot and other.spot else np.inf
