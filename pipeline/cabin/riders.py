"""Who is on board in one camera's view, including those whom the detector has lost for the moment.

Nobody leaves a seat without moving. So a passenger who is not found stays counted while someone
stands in the way or the picture of their place is unchanged, and goes soon once it is plainly empty.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from detectors.boxes import as_array, covered, overlaps
from detectors.posture.features import SHOULDERS
from detectors.tracking import START_CONFIDENCE
from detectors.types import MIN_CONFIDENCE, Box, Image, Person
from pipeline.cabin.motion import changed_share
from pipeline.cabin.seats import SHOULDER_CONFIDENCE

COUNTED_EVIDENCE = 0.35
"""Confidences above the faintest add up to this before someone counts: one clear sighting, or a few doubtful ones."""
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
        return changed_share(self.backdrop, thumbnail, _torso(self.person)) >= UNCHANGED_BELOW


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
        # Too faint to show that anyone has risen or moved.
        seated = {rider.person.track for rider in unseen if rider.person.seat}
        people = [p for p in people if p.seat or p.track not in seated or p.confidence >= START_CONFIDENCE]
        known: dict[int, _Rider] = {}
        for claim in (self._by_seat, self._by_track, self._by_place):
            for person in people:
                if person.track not in known and (rider := claim(person, unseen, thumbnail)):
                    known[person.track] = rider
                    unseen.remove(rider)
        self._riders = [_sighted(known.get(person.track), person, time_s, thumbnail) for person in people]

        everyone = [*people, *others]
        elsewhere = {person.track for person in others}
        for rider in unseen:
            changed = rider.has_changed(thumbnail)
            if rider.person.track in elsewhere and (changed or rider.person.posture != "sitting"):
                continue  # They have left this camera's part of the floor.
            rider.absence += elapsed_s / (DARK_S if dark else _patience_s(rider, changed, everyone))
            if rider.absence < 1:
                self._riders.append(rider)
        self._riders = sorted(self._riders, key=lambda rider: -rider.seen_s)[:MOST_RIDERS]

    @staticmethod
    def _by_seat(person: Person, riders: list[_Rider], _: Image | None) -> _Rider | None:
        return next((rider for rider in riders if person.seat and rider.person.seat == person.seat), None)

    @staticmethod
    def _by_track(person: Person, riders: list[_Rider], thumbnail: Image | None) -> _Rider | None:
        rider = next((rider for rider in riders if rider.person.track == person.track), None)
        if rider and rider.person.seat and not rider.has_changed(thumbnail):
            return None  # The passenger is still there, and a passer-by has taken the track.
        return rider

    @staticmethod
    def _by_place(person: Person, riders: list[_Rider], thumbnail: Image | None) -> _Rider | None:
        """People don't appear from nowhere: a new track is whoever has just vanished from there."""
        height = person.box[3] - person.box[1]
        for rider in sorted(riders, key=lambda rider: _distance(rider.person.box, person.box)):
            box = rider.person.box
            if _distance(box, person.box) > SUCCESSOR_REACH * height:
                break
            alike = 1 / SUCCESSOR_GROWTH < (box[3] - box[1]) / height < SUCCESSOR_GROWTH
            there = overlaps(as_array([box]), as_array([person.box])).item() > SAME_PLACE_OVERLAP
            if there or (alike and rider.has_changed(thumbnail)):
                return rider
        return None


def _sighted(rider: _Rider | None, person: Person, time_s: float, thumbnail: Image | None) -> _Rider:
    evidence, clearly_seen = (rider.evidence, rider.clearly_seen) if rider else (0.0, False)
    clearly_seen |= person.seat is not None or person.confidence >= CLEAR_CONFIDENCE
    return _Rider(
        person,
        thumbnail,
        time_s,
        min(evidence + person.confidence - MIN_CONFIDENCE, MOST_EVIDENCE),
        clearly_seen,
    )


def _patience_s(rider: _Rider, changed: bool, everyone: Sequence[Person]) -> float:
    patience = SEATED if rider.person.posture in ("sitting", "lying") else AFOOT
    if not changed:
        return max(patience.gone_s, patience.unchanged_s * rider.evidence)
    walls = [person.box for person in everyone if person.posture != "sitting"]
    hidden = covered(as_array([_torso(rider.person)]), as_array(walls)).sum() >= HIDDEN_SHARE
    return patience.hidden_s if hidden and rider.counted else patience.gone_s


def _torso(person: Person) -> Box:
    """The head and chest, without the windows that a box takes in round an arm or a leg."""
    x1, y1, x2, y2 = person.box
    shoulders = person.keypoints[SHOULDERS]
    x = float(shoulders[:, 0].mean()) if shoulders[:, 2].max() >= SHOULDER_CONFIDENCE else (x1 + x2) / 2
    return x - (x2 - x1) / 4, y1, x + (x2 - x1) / 4, (y1 + y2) / 2


def _distance(one: Box, other: Box) -> float:
    """Between the tops of two heads."""
    return math.hypot((one[0] + one[2] - other[0] - other[2]) / 2, one[1] - other[1])
