"""One steady posture for each track."""

from collections.abc import Sequence
from dataclasses import replace

from detectors.types import Person, Posture


class Postures:
    def update(self, people: Sequence[Person], time_s: float, aspect: float) -> list[Person]:
        return [replace(person, posture=_by_shape(person, aspect)) for person in people]


def _by_shape(person: Person, aspect: float) -> Posture:
    if person.seat is not None:
        return "sitting"
    x1, y1, x2, y2 = person.box
    slenderness = (y2 - y1) / max((x2 - x1) * aspect, 1e-6)
    return "standing" if slenderness > 1.9 else "sitting" if slenderness > 0.7 else "lying"
