"""Who is on board in one camera's view, including those whom the detector has lost for the moment.

Nobody leaves a seat without moving. So a passenger who is not found stays counted while someone
stands in the way or the picture of their place is unchanged, and goes soon once it is plainly empty.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detectors.boxes import covered, overlaps
from detectors.types import Box, Floats, Image, Person
from pipeline.cabin.motion import changed_share

COUNTED_EVIDENCE = 0.6
"""Confidences add up to this before someone counts: one clear sighting, or a few doubtful ones."""
CLEAR_CONFIDENCE = 0.45
"""Away from the seat map, poles and coats are found again and again, but rarely as clearly as this."""
MOST_EVIDENCE = 8.0
MOST_RIDERS = 256
"""More than any camera can show. Beyond it, those unseen for longest go first."""

UNCHANGED_BELOW = 0.15
"""The share of a head and torso's pixels that a nod or a turned page changes."""
HIDDEN_SHARE = 0.35
"""Of a head and torso, behind someone else's box."""
SAME_PLACE_OVERLAP = 0.5
SUCCESSOR_REACH = 0.6
"""How far, in their own heights, someone gets before the tracker finds them again under a new number."""
SUCCESSOR_GROWTH = 1.8


@dataclass(frozen=True)
class _Patience:
    """How long someone stays counted without being found."""

    gone_s: float
    """Their place is in plain view, and looks different."""
    hidden_s: float
    unchanged_s: float
    """For each unit of evidence, so that a coat taken once for a person does not stay for long."""


SEATED = _Patience(gone_s=3.5, hidden_s=120.0, unchanged_s=4.0)
"""`gone_s` spans two second looks. A standee can hide a seat from one stop to the next."""
AFOOT = _Patience(gone_s=0.7, hidden_s=2.5, unchanged_s=0.5)
DARK_S = 120.0
"""A long tunnel."""


@dataclass(eq=False)
class _Rider:
    person: Person
    backdrop: Image | None
    """The thumbnail from when they were last found."""
    seen_s: float
    evidence: float = 0.0
    clearly_seen: bool = False
    absence: float = 0.0
    """The share of their patience that is used up."""

    @property
    def counted(self) -> bool:
        return self.evidence >= COUNTED_EVIDENCE and self.clearly_seen

    def has_changed(self, thumbnail: Image | None) -> bool:
        if thumbnail is None or self.backdrop is None or thumbnail.shape != self.backdrop.shape:
            return True
        return changed_share(self.backdrop, thumbnail, _torso(self.person.box)) >= UNCHANGED_BELOW


class Riders:
    def __init__(self) -> None:
        self._riders: list[_Rider] = []
        self._updated_s = math.inf

    @property
    def counted(self) -> tuple[Person, ...]:
        """Each as they were last found."""
        return tuple(rider.person for rider in self._riders if rider.counted)

    @property
    def seats(self) -> set[str | None]:
        """The seats in which someone has been found, even once."""
        return {rider.person.seat for rider in self._riders}

    def update(
        self,
        people: Sequence[Person],
        others: Sequence[Person],
        time_s: float,
        thumbnail: Image | None,
        dark: bool = False,
    ) -> None:
        """`people` were found where this camera counts, and `others` elsewhere."""
        elapsed_s, self._updated_s = max(time_s - self._updated_s, 0.0), time_s
        unseen = list(self._riders)
        known: dict[int, _Rider] = {}
        for claim in (self._by_seat, self._by_track, self._by_place):
            for person in people:
                if person.track not in known and (rider := claim(person, unseen, thumbnail)):
                    known[person.track] = rider
                    unseen.remove(rider)
        self._riders = [_sighted(known.get(person.track), person, time_s, thumbnail) for person in people]

        everyone = [*people, *others]
        tracks = {person.track for person in everyone}
        for rider in unseen:
            changed = rider.has_changed(thumbnail)
            if rider.person.track in tracks and (changed or rider.person.posture != "sitting"):
                continue  # They are somewhere else now.
            rider.absence += elapsed_s / (DARK_S if dark else _patience_s(rider, changed, everyone))
            if rider.absence < 1:
                self._riders.append(rider)
        self._riders = sorted(self._riders, key=lambda rider: -rider.seen_s)[:MOST_RIDERS]

    @staticmethod
    def _by_seat(person: Person, riders: list[_Rider], _: Image | None) -> _Rider | None:
        return next((rider for rider in riders if person.seat and rider.person.seat == person.seat), None)

    @staticmethod
    def _by_track(person: Person, riders: list[_Rider], _: Image | None) -> _Rider | None:
        return next((rider for rider in riders if rider.person.track == person.track), None)

    @staticmethod
    def _by_place(person: Person, riders: list[_Rider], thumbnail: Image | None) -> _Rider | None:
        """People don't appear from nowhere: a new track is whoever has just vanished from there."""
        height = person.box[3] - person.box[1]
        for rider in sorted(riders, key=lambda rider: _distance(rider.person.box, person.box)):
            box = rider.person.box
            if _distance(box, person.box) > SUCCESSOR_REACH * height:
                break
            alike = 1 / SUCCESSOR_GROWTH < (box[3] - box[1]) / height < SUCCESSOR_GROWTH
            there = overlaps(_array([box]), _array([person.box])).item() > SAME_PLACE_OVERLAP
            if there or (alike and rider.has_changed(thumbnail)):
                return rider
        return None


def _sighted(rider: _Rider | None, person: Person, time_s: float, thumbnail: Image | None) -> _Rider:
    evidence, clearly_seen = (rider.evidence, rider.clearly_seen) if rider else (0.0, False)
    clearly_seen |= person.seat is not None or person.confidence >= CLEAR_CONFIDENCE
    return _Rider(person, thumbnail, time_s, min(evidence + person.confidence, MOST_EVIDENCE), clearly_seen)


def _patience_s(rider: _Rider, changed: bool, everyone: Sequence[Person]) -> float:
    patience = SEATED if rider.person.posture in ("sitting", "lying") else AFOOT
    if not changed:
        return max(patience.gone_s, patience.unchanged_s * rider.evidence)
    walls = [person.box for person in everyone if person.posture != "sitting"]
    hidden = covered(_array([_torso(rider.person.box)]), _array(walls)).sum() >= HIDDEN_SHARE
    return patience.hidden_s if hidden and rider.counted else patience.gone_s


def _torso(box: Box) -> Box:
    return box[0], box[1], box[2], (box[1] + box[3]) / 2


def _distance(one: Box, other: Box) -> float:
    """Between the tops of two heads."""
    return math.hypot((one[0] + one[2] - other[0] - other[2]) / 2, one[1] - other[1])


def _array(boxes: Sequence[Box]) -> Floats:
    return np.array(boxes, np.float32).reshape(-1, 4)
