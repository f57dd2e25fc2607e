"""Who gets on and off an invented bus, and what its doors make of them."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

from fleet.clock import DAY_S

MISSED_SHARE = 0.02  # Of door cycles, one person is not counted.
DEAD_DOOR_BUS, DOUBTFUL_BUS = 8, 9  # One has a rear door that counts nobody, and one a front door in glare.


class Passengers:
    def __init__(self, number: int, places: int) -> None:
        self._number, self._places, self._random = number, places, Random(number)
        self._popularity = self._random.uniform(0.5, 1.0)
        self.on_board = 0
        self._totals = {"front": (0, 0), "rear": (0, 0)}

    def exchange(self, time_s: float, stops_left: int) -> Iterator[dict[str, Any]]:
        """The bodies of one stop's `door` events. People board at the front, and leave at the rear."""
        random, rush = self._random, 1 + 0.6 * math.cos(2 * math.pi * (time_s % DAY_S / 3_600 - 8) / 9)
        alightings = sum(random.random() < 1 / (1 + 0.7 * stops_left) for _ in range(self.on_board))
        waiting = round(random.expovariate(1) * self._popularity * rush * min(stops_left, 7))
        boardings = min(waiting, self._places - self.on_board + alightings)
        self.on_board += boardings - alightings
        if alightings:
            yield self._cycle("rear", 0, 0 if self._number == DEAD_DOOR_BUS else self._counted(alightings))
        if boardings:
            is_doubtful = self._number == DOUBTFUL_BUS and random.random() < 0.4
            doubt = {"quality": "degraded", "reasons": ["glare:front"]} if is_doubtful else {}
            yield self._cycle("front", self._counted(boardings), 0) | doubt

    def _counted(self, people: int) -> int:
        return people - (self._random.random() < MISSED_SHARE)

    def _cycle(self, door: str, boardings: int, alightings: int) -> dict[str, Any]:
        totals = self._totals[door] = self._totals[door][0] + boardings, self._totals[door][1] + alightings
        counts = {"boardings": boardings, "alightings": alightings, "quality": "good", "reasons": []}
        return counts | {"door": door, "total_boardings": totals[0], "total_alightings": totals[1]}
