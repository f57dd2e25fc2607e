"""Proposing seats from where people have sat still.

Places are remembered, not tracks: a seated passenger flickers behind standees, and the next one takes the
same seat.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, pairwise
from statistics import median

from pydantic import ValidationError

from detectors.posture.body import Body
from detectors.posture.features import in_picture_heights
from detectors.types import Person
from pipeline.cabin.camera import zones
from pipeline.cabin.passengers.seats import SNUG, misfit
from pipeline.config.base import Polygon
from pipeline.config.cameras import Camera, Seat

SAMPLE_INTERVAL_S = 0.9
"""Just under the pace of full passes. For each person: the far ones show in few looks."""
MAX_GAP_S = 4.5
"""Two sightings at one place this close in time are one stay."""
STAY_S = 5.0
"""Longer than anyone pauses on the way past, and short enough for an installer to try every seat."""
SAME_PLACE_TRUNKS = 0.4
"""About 20 cm, under half the distance to the next seat."""
SAME_SIZE_RATIO = 1.5
"""Someone this much larger at the same point of the picture is nearer to the camera."""
SITTING_SHARE = 0.2
"""Of a place's sightings. Sitters are often read as standing, but standees hardly ever as sitting."""
PROPPED_TRUNKS = 0.06
"""About 3 cm. Shoulders that typically move less from one second to the next rest on something."""
SEATED_TRUNKS = 2.8
"""A standee whose legs show is taller than this, however still."""
WIDTH_PER_HEIGHT = 0.6
"""Of a seated head and torso."""
MAX_PLACES = 200
"""Beyond this, the place with the shortest stay is forgotten."""
SIGHTINGS_KEPT = 40
"""Of each place: the latest."""


@dataclass(frozen=True)
class _Sighting:
    time_s: float
    person: Person
    body: Body


class _Place:
    def __init__(self, first: _Sighting) -> None:
        self.sightings: tuple[_Sighting, ...] = (first,)
        self.centre = first.body
        self.stayed_s = 0.0

    def distance_trunks(self, body: Body) -> float:
        if not 1 / SAME_SIZE_RATIO < body.trunk / self.centre.trunk < SAME_SIZE_RATIO:
            return math.inf
        return math.hypot(body.x - self.centre.x, body.y - self.centre.y) / self.centre.trunk

    def add(self, sighting: _Sighting) -> None:
        gap_s = sighting.time_s - self.sightings[-1].time_s
        self.sightings = (*self.sightings, sighting)[-SIGHTINGS_KEPT:]
        if 0 < gap_s <= MAX_GAP_S:
            self.stayed_s += gap_s
        old, new, share = self.centre, sighting.body, 1 / len(self.sightings)
        self.centre = Body(
            x=old.x + share * (new.x - old.x),
            y=old.y + share * (new.y - old.y),
            trunk=old.trunk + share * (new.trunk - old.trunk),
            jointed=new.jointed,
        )

    @property
    def is_seat(self) -> bool:
        if self.stayed_s < STAY_S:
            return False
        people = [sighting.person for sighting in self.sightings]
        bodies = [sighting.body for sighting in self.sightings]
        sat = sum(person.posture == "sitting" for person in people) >= SITTING_SHARE * len(people)
        sway = median(math.hypot(a.x - b.x, a.y - b.y) for a, b in pairwise(bodies)) / self.centre.trunk
        height = median(person.box[3] - person.box[1] for person in people) / self.centre.trunk
        return sat or (sway < PROPPED_TRUNKS and height < SEATED_TRUNKS)

    def worth_s(self, now_s: float) -> float:
        """A stay that is still going on may yet become the longest."""
        return math.inf if 0 <= now_s - self.sightings[-1].time_s <= MAX_GAP_S else self.stayed_s

    def outline(self, aspect: float) -> Polygon:
        """From the crown to the hips."""
        top = median(sighting.person.box[1] for sighting in self.sightings)
        bottom = max(top, self.centre.y) + self.centre.trunk
        half_width = WIDTH_PER_HEIGHT * (bottom - top) / 2
        left, right = (self.centre.x - half_width) / aspect, (self.centre.x + half_width) / aspect
        return tuple((_tidy(x), _tidy(y)) for x, y in zones.corners((left, top, right, bottom)))

    def is_mostly(self, holds: Callable[[Person], bool]) -> bool:
        return 2 * sum(holds(sighting.person) for sighting in self.sightings) >= len(self.sightings)

    def fits(self, seat: Seat) -> bool:
        return self.is_mostly(lambda person: misfit(seat, person.box, person.keypoints) <= SNUG)

    def is_counted_by(self, camera: Camera) -> bool:
        return self.is_mostly(lambda person: zones.in_area(camera, replace(person, posture="sitting")))


def _tidy(fraction: float) -> float:
    return round(min(max(fraction, 0.0), 1.0), 3)


class SeatFinder:
    """One camera's places. Sightings are replaced, never changed, so `seats` may run beside `update`."""

    def __init__(self) -> None:
        self._places: list[_Place] = []
        self._aspect = 1.0
        self._sampled_s: dict[int, float] = {}

    def update(self, people: Sequence[Person], time_s: float, aspect: float) -> None:
        # Time starts again with each recording.
        lately = {
            track: at_s for track, at_s in self._sampled_s.items() if 0 <= time_s - at_s < SAMPLE_INTERVAL_S
        }
        due = [person for person in people if person.is_found and person.track not in lately]
        self._sampled_s, self._aspect = lately | {person.track: time_s for person in due}, aspect
        for person, box, keypoints in zip(due, *in_picture_heights(due, aspect), strict=True):
            if person.posture != "lying":
                self._note(_Sighting(time_s, person, Body.measure(box, keypoints)))

    def seats(self, camera: Camera) -> list[Seat]:
        """Seats in the camera's area for the places that its own don't explain, the longest stay first."""
        taken = {seat.name for seat in camera.seats}
        # One name in two cameras would be one seat, so the camera's own name goes into it.
        names = (name for number in count(1) if (name := f"{camera.name[-60:]}-{number}") not in taken)
        found: list[Seat] = []
        for place in sorted(self._places, key=lambda place: -place.stayed_s):
            if (
                place.is_seat
                and place.is_counted_by(camera)
                and not any(map(place.fits, [*camera.seats, *found]))
            ):
                with suppress(ValidationError):  # Shoulders placed outside the picture leave no outline.
                    found.append(Seat(polygon=place.outline(self._aspect), name=next(names)))
        return found

    def _note(self, sighting: _Sighting) -> None:
        nearest = min(self._places, key=lambda place: place.distance_trunks(sighting.body), default=None)
        if nearest and nearest.distance_trunks(sighting.body) <= SAME_PLACE_TRUNKS:
            nearest.add(sighting)
            return
        if len(self._places) >= MAX_PLACES:
            self._places.remove(min(self._places, key=lambda place: place.worth_s(sighting.time_s)))
        self._places.append(_Place(sighting))
