"""How much of an overhead picture one person takes over a sill, in picture heights squared."""

import math
from collections import deque
from collections.abc import Iterable
from statistics import median

KEPT = 51
"""Enough that a school class does not change the median, and few enough to follow the winter's coats."""
GUESS_WEIGHT = 4
"""As many people must cross alone before they outweigh the first guess."""
PERSON_SILLS = 0.18
"""In squares on the sill. A double door takes two abreast, and a person is about a disc half as wide."""
BOX_FILL = 2 / 3
"""How much of their box someone fills, with an arm or a leg held out."""
PASSING_S = 0.9
"""About how long one person takes to pass while a door is at its busiest."""
MOST_MISFIT = 2.8
"""Boxes and pace each tell an area only to within about this factor."""
SMALLEST_PERSON = 0.35
"""Of the usual area: a child, or someone who is half lost in the dark."""
SMALLEST_IN_BOXES = 0.25
"""A door leaf sweeps less of a box than this, which tells it from a person before the usual area is known."""
SEEN_WELL = 0.5
"""With this share of the movement inside its boxes, the detector is coping with the view."""


class Calibration:
    """`alone` are the areas of the latest people who crossed by themselves. The list is kept up to date."""

    def __init__(self, sill_length: float, alone: list[float]) -> None:
        self._alone = alone
        self._by_sill = PERSON_SILLS * sill_length**2
        self._sizes: deque[float] = deque(maxlen=KEPT)
        self._moved = self._boxed = self._weighted_rates = 0.0

    @property
    def is_learnt(self) -> bool:
        return len(self._alone) > GUESS_WEIGHT

    @property
    def person_area(self) -> float:
        return median([*self._alone, *[self._guess()] * GUESS_WEIGHT])

    @property
    def least_area(self) -> float:
        """Less than this is nobody."""
        return max(SMALLEST_PERSON * self.person_area, SMALLEST_IN_BOXES * self._by_boxes)

    def add_lone_crossing(self, area: float) -> None:
        self._alone.append(area)
        del self._alone[:-KEPT]

    def add_sizes(self, sizes: Iterable[float]) -> None:
        """Of the detector's boxes on the sill, as in `Position`."""
        self._sizes.extend(sizes)

    def add_movement(self, moved: float, boxed: float, rate_per_s: float) -> None:
        """An area that moved over the sill, how much of it was inside those boxes, and how fast it went."""
        self._moved += moved
        self._boxed += boxed
        self._weighted_rates += moved * rate_per_s

    def _guess(self) -> float:
        """By the boxes as far as the detector copes. Otherwise they often hold two, and the sill is safer.

        But a low camera makes people as wide as the door. Then both their boxes and their pace show it.
        """
        if not self._sizes or not self._weighted_rates:
            return self._by_sill
        by_pace = PASSING_S * self._weighted_rates / self._moved
        misfit = math.sqrt(self._by_boxes * by_pace) / self._by_sill
        sill_fits = 1 / MOST_MISFIT < misfit < MOST_MISFIT
        trust = min(self._boxed / self._moved / SEEN_WELL, 1) if sill_fits else 1
        return math.pow(self._by_boxes, trust) * math.pow(self._by_sill, 1 - trust)

    @property
    def _by_boxes(self) -> float:
        return BOX_FILL * median(self._sizes) ** 2 if self._sizes else 0.0
