"""One steady posture for each track, from its skeleton, its seat, its movement and its own past."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import exp, hypot
from statistics import median_high

import numpy as np

from detectors.posture.body import Body
from detectors.posture.classifier import POSTURES, SITTING, STANDING, classify
from detectors.posture.features import in_picture_heights
from detectors.tracking import FORGET_AFTER_S
from detectors.types import Floats, Person

# Evidence is in natural logarithms of odds, in the order sitting, standing, lying, so that it adds up.
SKELETON_LIMIT = 3.0
"""No single skeleton counts for more than 20 to 1: the pose model invents legs with confidence."""
IN_A_SEAT = np.array([2.0, 0.0, -1.5], np.float32)
"""A head and torso where the seat map expects them. Only plainly straight legs outweigh it."""
OFF_THE_SEATS = np.array([-1.0, 0.0, 0.0], np.float32)
"""Where there is a map and it has no seat."""
WALKING = np.array([-2.5, 0.0, 0.0], np.float32)
RISEN = np.array([-1.5, 0.0, 0.0], np.float32)
SUNK = np.array([0.0, -1.5, 0.0], np.float32)
AT_REST = 3.0
"""Without a map, someone who stays in one spot is sitting unless their legs are plainly straight.
A skeleton that stands gives 4 or 5 against sitting, and a sitter who faces the camera up to 3."""

MEMORY_S = 0.6
"""Older evidence fades at this rate: one odd skeleton is outvoted, and a real change shows in a second."""
SWITCH_MARGIN = 0.4
"""Another posture takes over only when it leads by this much."""
PAST_S = 2.0
"""Long enough to hold a whole rise from a seat."""
WALKED_TRUNKS = 1.2
"""Further than anyone leans across from a seat."""
HEIGHT_CHANGE_TRUNKS = 0.6
"""Standing up lifts the shoulders by a thigh's length, 0.8 trunks, or less as a high camera sees it."""
RESTING_S, RESTING_TRUNKS = 1.3, 0.35
"""At rest is a neck that has stayed this near for this long."""
MOST_PAST_LOOKS = 32


@dataclass
class _Track:
    belief: Floats
    posture: int
    past: deque[tuple[float, Body]] = field(default_factory=lambda: deque(maxlen=MOST_PAST_LOOKS))
    has_walked: bool = False
    """And has not been seen to sink or sit since. Legs that are then hidden are still standing."""

    @property
    def seen_s(self) -> float:
        return self.past[-1][0]

    def weigh(self, evidence: Floats, body: Body, time_s: float) -> None:
        while self.past and time_s - self.past[0][0] > FORGET_AFTER_S:
            self.past.popleft()
        if self.past:
            # After a gap the new look counts for no more than the whole past.
            share = min(1 - exp(-(time_s - self.seen_s) / MEMORY_S), 0.5)
            movement = self._movement(body, time_s)
            self.belief = np.asarray(self.belief + share * (evidence + movement - self.belief))
            has_sat = movement is SUNK or self.posture == SITTING
            self.has_walked = movement is WALKING or (self.has_walked and not has_sat)
        self.past.append((time_s, body))
        if self.belief.max() - self.belief[self.posture] > SWITCH_MARGIN:
            self.posture = int(self.belief.argmax())

    def is_at_rest(self, body: Body, time_s: float) -> bool:
        recent = [(at_s, old) for at_s, old in self.past if time_s - at_s <= PAST_S]
        if self.has_walked or not recent or time_s - recent[0][0] < RESTING_S:
            return False
        strays = [hypot(old.x - body.x, old.y - body.y) for _, old in recent]
        return median_high(strays) <= RESTING_TRUNKS * body.trunk

    def _movement(self, body: Body, time_s: float) -> Floats:
        recent = [old for at_s, old in self.past if time_s - at_s <= PAST_S and old.jointed == body.jointed]
        if not recent:
            return np.zeros(len(POSTURES), np.float32)
        x, y, trunk = np.median([(old.x, old.y, old.trunk) for old in recent[: len(recent) // 2 + 1]], axis=0)
        across, down = (body.x - x) / trunk, (body.y - y) / trunk
        if abs(across) > WALKED_TRUNKS or hypot(across, down) > 2 * WALKED_TRUNKS:
            return WALKING
        if abs(down) > HEIGHT_CHANGE_TRUNKS:
            return SUNK if down > 0 else RISEN
        return np.zeros(len(POSTURES), np.float32)


class Postures:
    """One camera's postures. A new track gets its posture at once, so a single picture works too."""

    def __init__(self, seat_map: bool = False) -> None:
        self._seat_map = seat_map
        self._seatless = OFF_THE_SEATS if seat_map else np.zeros(len(POSTURES), np.float32)
        self._tracks: dict[int, _Track] = {}

    def update(self, people: Sequence[Person], time_s: float, aspect: float) -> list[Person]:
        self._tracks = {
            number: track
            for number, track in self._tracks.items()
            if 0 <= time_s - track.seen_s <= FORGET_AFTER_S
        }
        boxes, keypoints = in_picture_heights(people, aspect)
        judged = []
        for person, box, points, odds in zip(
            people, boxes, keypoints, classify(boxes, keypoints), strict=True
        ):
            body, known = Body.measure(box, points), self._tracks.get(person.track)
            if not self._seat_map and known and known.is_at_rest(body, time_s):
                odds = _at_rest(odds)
            evidence = np.log(np.maximum(odds / odds.max(), exp(-SKELETON_LIMIT)))
            evidence += self._seatless if person.seat is None else IN_A_SEAT
            track = self._tracks.setdefault(person.track, _Track(evidence, int(evidence.argmax())))
            track.weigh(evidence, body, time_s)
            judged.append(replace(person, posture=POSTURES[track.posture]))
        return judged


def _at_rest(odds: Floats) -> Floats:
    """Rest decides between sitting and standing, and says nothing about lying."""
    upright = [SITTING, STANDING]
    leaning = odds[upright] * (exp(AT_REST), 1)
    odds = odds.copy()
    odds[upright] = leaning / leaning.sum() * odds[upright].sum()
    return odds
