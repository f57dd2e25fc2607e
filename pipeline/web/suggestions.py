"""Proposing seats from where people have sat still."""

from collections.abc import Sequence

from detectors.types import Person
from pipeline.config.cameras import Seat


class SeatFinder:
    def update(self, people: Sequence[Person], time_s: float, aspect: float) -> None:
        pass

    def seats(self, drawn: Sequence[Seat]) -> list[Seat]:
        return []
