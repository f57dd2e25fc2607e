"""Who is in which seat of the seat map."""

from collections.abc import Sequence
from dataclasses import replace

from detectors.types import Person
from pipeline.cabin import zones
from pipeline.config.cameras import Seat


def seat_people(seats: Sequence[Seat], people: Sequence[Person], aspect: float) -> list[Person]:
    result = []
    for person in people:
        x1, y1, x2, y2 = person.box
        name = None
        for seat in seats:
            _, top, _, bottom = zones.bounds(seat.polygon)
            chest = (x1 + x2) / 2, y1 + (y2 - y1) / 4
            if zones.depth(seat.polygon, chest, aspect) > 0 and 0.6 < (y2 - y1) / (bottom - top) < 2:
                name = seat.name
        result.append(replace(person, seat=name))
    return result
