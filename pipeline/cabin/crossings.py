"""People stepping over the sills that one camera sees."""

from collections.abc import Sequence
from dataclasses import dataclass

from detectors.types import Person
from pipeline.cabin.incidents import Finding
from pipeline.config.cameras import Camera


@dataclass(frozen=True)
class Crossing:
    door: str
    boarding: bool
    time_s: float


class Crossings:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self.urgent = False
        self.findings: list[Finding] = []

    def update(self, people: Sequence[Person], time_s: float, aspect: float) -> list[Crossing]:
        return []

    def tick(self, now_s: float) -> list[Crossing]:
        return []

    def finish(self) -> list[Crossing]:
        return []
