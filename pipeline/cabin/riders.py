"""Who is on board in one camera's view, including those whom the detector has lost for the moment.

Nobody leaves a seat without moving. So a passenger who is not found stays counted while someone
stands in the way or the picture of their place is unchanged, and goes soon once it is plainly empty.
Nor does anybody appear from nowhere: a new track is first taken for someone who has just been lost.
"""

import math
from collections.abc import Sequence

from detectors.boxes import overlap
from detectors.tracking import START_CONFIDENCE
from detectors.types import Box, Image, Person
from pipeline.cabin.rider import Rider

OPENING_S = 8.0
"""When a camera starts, everyone is new. Later, a passenger whom nobody saw arrive needs more evidence."""
FIRST_EVIDENCE = 0.3
"""Confidences above the faintest add up to this before someone counts: one fair sighting, or a few faint."""
UNANNOUNCED_EVIDENCE = 0.9
RISING_S = 1.2
"""Someone who no longer fits their seat but has not left its place has this long to fit it again."""
SAME_PLACE_OVERLAP = 0.5
BAD_BOX_OVERLAP = 0.4
"""What a passenger's own box shares with one that takes in their neighbour too."""
SUCCESSOR_REACH = 0.6
"""How far, in their own heights, someone gets before the tracker finds them again under a new number."""
SUCCESSOR_GROWTH = 1.8
MOST_RIDERS = 256
"""More than any camera can show. Beyond it, those unseen for longest go first."""


class Riders:
    def __init__(self) -> None:
        self._riders: list[Rider] = []
        self._opened_s = self._updated_s = math.inf

    @property
    def counted(self) -> tuple[Person, ...]:
        """Each as they were last found."""
        return tuple(rider.person for rider in self._riders if rider.is_counted)

    @property
    def seats(self) -> set[str | None]:
        """The seats in which someone has been found, even once."""
        return {rider.person.seat for rider in self._riders if not rider.has_lapsed}

    def update(
        self,
        people: Sequence[Person],
        others: Sequence[Person],
        time_s: float,
        thumbnail: Image | None,
        dazzled: bool = False,
    ) -> None:
        """`people` were found where this camera counts, and `others` elsewhere. `dazzled`: bad light."""
        elapsed_s, self._updated_s = max(time_s - self._updated_s, 0.0), time_s
        self._opened_s = min(self._opened_s, time_s)
        unseen = list(self._riders)
        believed = [
            person
            for person in people
            if person.seat or not self._is_bad_box(person, people, time_s, thumbnail)
        ]
        known: dict[int, Rider] = {}
        for recognise in (_by_seat, _by_track, _by_place):
            for person in believed:
                if person.track not in known and (rider := recognise(person, unseen, thumbnail)):
                    known[person.track] = rider
                    unseen.remove(rider)

        for person in believed:
            if person.track not in known and (person.seat or person.confidence >= START_CONFIDENCE):
                unannounced = person.posture == "sitting" and time_s - self._opened_s > OPENING_S
                known[person.track] = Rider(person, UNANNOUNCED_EVIDENCE if unannounced else FIRST_EVIDENCE)
            if person.track in known:
                known[person.track].see(person, time_s, thumbnail)
        for rider in unseen:
            rider.miss(elapsed_s, thumbnail, [*people, *others], dazzled)
        kept = [rider for rider in unseen if not _is_gone(rider, believed, others, thumbnail)]
        self._riders = sorted([*known.values(), *kept], key=lambda rider: -rider.seen_s)[:MOST_RIDERS]

    def _is_bad_box(
        self, person: Person, people: Sequence[Person], time_s: float, thumbnail: Image | None
    ) -> bool:
        """Whether someone without a seat is only a seated passenger, boxed badly or twice."""
        own = next((rider for rider in self._riders if rider.person.track == person.track), None)
        if own and own.is_counted and own.person.seat is None and own.person.posture != "sitting":
            return False
        if any(other.seat and overlap(other.box, person.box) > BAD_BOX_OVERLAP for other in people):
            return True
        if own and own.person.seat and person.confidence < START_CONFIDENCE:
            return True
        return any(
            rider.person.seat
            and overlap(rider.person.box, person.box) > BAD_BOX_OVERLAP
            and (time_s - rider.seen_s < RISING_S or not rider.has_moved(thumbnail))
            for rider in self._riders
        )


def _by_seat(person: Person, riders: list[Rider], _: Image | None) -> Rider | None:
    """Someone counted who leans into the next seat is not the doubtful passenger once seen there."""
    is_counted = any(rider.is_counted and rider.person.track == person.track for rider in riders)
    in_seat = (rider for rider in riders if person.seat and rider.person.seat == person.seat)
    return next((rider for rider in in_seat if rider.is_counted or not is_counted), None)


def _by_track(person: Person, riders: list[Rider], thumbnail: Image | None) -> Rider | None:
    """If a seat looks the same, or its track is suddenly clear of it, a passer-by has taken the track."""
    for rider in riders:
        if rider.person.track == person.track and (
            rider.person.seat is None or (rider.leads_to(person.box) and rider.has_moved(thumbnail))
        ):
            return rider
    return None


def _by_place(person: Person, riders: list[Rider], thumbnail: Image | None) -> Rider | None:
    height = person.box[3] - person.box[1]
    for rider in sorted(riders, key=lambda rider: _distance(rider.person.box, person.box)):
        box = rider.person.box
        if _distance(box, person.box) > SUCCESSOR_REACH * height:
            break
        if rider.person.seat and (person.confidence < START_CONFIDENCE or not overlap(box, person.box)):
            continue
        alike = 1 / SUCCESSOR_GROWTH < (box[3] - box[1]) / height < SUCCESSOR_GROWTH
        if overlap(box, person.box) > SAME_PLACE_OVERLAP or (alike and rider.has_moved(thumbnail)):
            return rider
    return None


def _is_gone(
    rider: Rider, people: Sequence[Person], others: Sequence[Person], thumbnail: Image | None
) -> bool:
    was = rider.person
    if any(other.track == was.track for other in others):  # Out of this camera's part of the floor.
        return was.posture != "sitting" or rider.has_moved(thumbnail)
    seated = (person.box for person in people if person.seat)
    if was.seat is None and any(overlap(was.box, box) > SAME_PLACE_OVERLAP for box in seated):
        return True
    return rider.is_forgotten


def _distance(one: Box, other: Box) -> float:
    """Between the tops of two heads."""
    return math.hypot((one[0] + one[2] - other[0] - other[2]) / 2, one[1] - other[1])
