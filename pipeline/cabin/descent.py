"""How far and how fast someone went down, measured in their own height.

A descent is the base of the neck's way from where it was towards the floor: 0 is no change and 1 is the
floor under their feet. Sitting down is about 0.3, a squat or a deep stoop 0.5, lying 0.7 or more. That holds
for a child as for an adult, and for a fall off a seat as for one from standing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from detectors.posture.body import SEEN, Body
from detectors.posture.classifier import LYING, STANDING, classify
from detectors.posture.features import HIPS, in_picture_heights
from detectors.types import Person

CLEAR_CONFIDENCE = 0.35
"""A descent is measured only from a sighting this sure. Its end may be faint, as fallen people are."""
EDGE = 0.015
"""A box this close to the picture's edge is cut by it."""
SEATED_TRUNKS, STANDING_TRUNKS = 1.8, 2.3
"""The neck is at least this far above the floor, even where a seat hides the legs."""

FALL_S = 1.6
"""From upright to the floor. Lying down on purpose takes longer, with a pause on the knees or a seat."""
FALL_SPEED = 0.6
"""Heights a second, at the fastest part of a fall. About 0.8 m/s for a standing adult."""
SPEED_OVER_S = 0.28
"""Speed is measured over at least this long, because keypoints jitter."""
LYING_DESCENT = 0.55
"""Enough for someone who also looks as if lying."""
FLAT_DESCENT = 0.66
"""Enough for someone who lies with their feet to the camera, and so looks seated or upright."""
LOW_NECK = 0.36
"""Of the former height, above the lowest part of the body. A squat or all fours leaves the neck higher."""
UNDER_WAY = 0.25
"""A real descent is seen at least twice beyond this. A box that jumps to a neighbour is seen once."""
LEAST_LENGTH = 0.45
"""Of the former height. A smaller box is a part of someone, or someone further away."""

VANISHING_DESCENT, VANISHING_SPEED = 0.38, 0.8
"""Lower than sitting down and still at speed, when last seen. Whoever sits or squats has slowed by then."""
LAST_STEP_S = 0.15
"""A shorter step is taken to be this long, so that jitter alone can't reach that speed."""
SINKING_DESCENT, SINKING_S = 0.13, 0.75
"""Enough to be worth fast looks."""


@dataclass(frozen=True)
class Sighting:
    """One look at one person. Lengths are in picture heights."""

    time_s: float
    person: Person
    aspect: float
    neck: Body
    lying: float
    standing: float
    """With `lying`, the probabilities from this skeleton alone, which are quicker than the steady posture."""

    @property
    def clearance(self) -> float:
        """From the neck down to the lowest part of the body."""
        return self.person.box[3] - self.neck.y

    @property
    def height(self) -> float:
        """From the neck down to the floor, for someone upright."""
        trunks = SEATED_TRUNKS + (STANDING_TRUNKS - SEATED_TRUNKS) * self.standing
        return max(self.clearance, trunks * self.neck.trunk)

    @property
    def length(self) -> float:
        x1, y1, x2, y2 = self.person.box
        return max((x2 - x1) * self.aspect, y2 - y1)

    @cached_property
    def is_upright(self) -> bool:
        """Plainly standing or sitting, with the neck in view."""
        neck_known = self.neck.jointed or not self.person.keypoints[:, 2].any()
        return neck_known and self.person.confidence >= CLEAR_CONFIDENCE and self.lying < 0.5

    @property
    def looks_lying(self) -> bool:
        return self.person.confidence >= CLEAR_CONFIDENCE and self.lying > 0.5

    @property
    def shows_hips(self) -> bool:
        hips = self.person.keypoints[HIPS]
        return bool(((hips[:, 2] >= SEEN) & (hips[:, 1] < 1 - EDGE)).any())

    @property
    def is_cut_below(self) -> bool:
        return self.person.box[3] > 1 - EDGE

    @property
    def is_cut_beside(self) -> bool:
        return self.person.box[0] < EDGE or self.person.box[2] > 1 - EDGE

    def descent_from(self, start: "Sighting") -> float:
        return (self.neck.y - start.neck.y) / start.height


def sight(people: Sequence[Person], time_s: float, aspect: float) -> list[Sighting]:
    boxes, keypoints = in_picture_heights(people, aspect)
    return [
        Sighting(time_s, person, aspect, Body.measure(box, points), float(odds[LYING]), float(odds[STANDING]))
        for person, box, points, odds in zip(
            people, boxes, keypoints, classify(boxes, keypoints), strict=True
        )
    ]


@dataclass(frozen=True)
class Descent:
    """One person's sightings from an upright one to the latest."""

    path: Sequence[Sighting]

    @property
    def start(self) -> Sighting:
        return self.path[0]

    @property
    def depth(self) -> float:
        return self.path[-1].descent_from(self.start)

    @property
    def reached_floor(self) -> bool:
        end = self.path[-1]
        return (
            self.depth >= (LYING_DESCENT if end.lying > 0.5 else FLAT_DESCENT)
            and end.clearance <= LOW_NECK * self.start.height
            and self._is_believable
        )

    @property
    def was_fast(self) -> bool:
        return any(self._speed(index) >= FALL_SPEED for index in range(1, len(self.path)))

    @property
    def was_plunging(self) -> bool:
        """Whether the last sighting shows a fall in full flight."""
        return (
            self.depth >= VANISHING_DESCENT
            and self._last_speed >= VANISHING_SPEED
            and self.path[-1].clearance <= (1 - UNDER_WAY) * self.start.clearance
            and self._is_believable
        )

    @property
    def _is_believable(self) -> bool:
        under_way = [step for step in self.path if step.descent_from(self.start) >= UNDER_WAY]
        return (
            len(under_way) >= 2
            and self.path[-1].length >= LEAST_LENGTH * self.start.height
            and any(map(self._has_folded, under_way))
        )

    def _has_folded(self, step: Sighting) -> bool:
        """Walking out under a camera also lowers the neck and shortens the box, but the hips leave first."""
        shortened = step.clearance <= (1 - UNDER_WAY) * self.start.height
        return shortened and (step.shows_hips or not step.is_cut_below)

    @property
    def _last_speed(self) -> float:
        """Also over the last step alone, since the look before it may be from when nothing moved yet."""
        before, end = self.path[-2:]
        step = (end.neck.y - before.neck.y) / self.start.height / max(end.time_s - before.time_s, LAST_STEP_S)
        return max(step, self._speed(len(self.path) - 1))

    def _speed(self, index: int) -> float:
        """In heights a second, on arriving at this sighting."""
        end = self.path[index]
        before = next((s for s in self.path[index::-1] if end.time_s - s.time_s >= SPEED_OVER_S), self.start)
        return (
            (end.neck.y - before.neck.y) / self.start.height / max(end.time_s - before.time_s, SPEED_OVER_S)
        )


def descents(past: Sequence[Sighting], within_s: float, deeper_than: float) -> Iterator[Descent]:
    """Every way to read the latest sighting as the end of a descent."""
    end = past[-1]
    for index, start in enumerate(past):
        if (
            end.time_s - start.time_s <= within_s
            and start.is_upright
            and end.descent_from(start) >= deeper_than
        ):
            yield Descent(past[index:])
