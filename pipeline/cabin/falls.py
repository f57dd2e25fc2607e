"""Who has fallen, and who is staying down."""

from collections.abc import Sequence

from detectors.types import Person
from pipeline.cabin.incidents import Finding
from pipeline.config.cameras import Camera


class Falls:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self.urgent = False

    def update(self, people: Sequence[Person], time_s: float, aspect: float) -> list[Finding]:
        if self._camera.view == "overhead":
            return []
        lying = [person for person in people if person.posture == "lying"]
        return [Finding("fall", self._camera.name, person.track, person.box) for person in lying]
