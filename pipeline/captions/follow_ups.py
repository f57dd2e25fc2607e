"""Following the person of each open incident, and asking for further captions while they are down."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from detectors.boxes import as_array, covered, overlap
from detectors.types import Box, Person
from pipeline.captions.jobs import FALLEN, LONGEST_WINDOW_S, OF_A_PERSON, SAME_PERSON_IOU, Cause, Job, Urgency
from pipeline.captions.motion import union
from pipeline.captions.statements import Tracked
from pipeline.events.cabin import Incident

FIRST_GAP_S, LONGEST_GAP_S = 15.0, 120.0
"""Between the captions of a `person_down`. It doubles, since most changes come early."""
_REACH = 0.25
"""Of the longer side of a person's box."""


@dataclass
class _Followed:
    incident: Incident
    """Its start, or its end once that has come."""
    person: Tracked
    track: int | None = None
    gap_s: float = FIRST_GAP_S
    due_s: float | None = None
    forget_s: float = math.inf

    def see(self, people: Sequence[Person]) -> None:
        """A new track must overlap the person's box, so that a helper's track is not taken for theirs."""
        people = [each for each in people if each.is_found]  # A lost track may be the person's own old one.
        own = next((each for each in people if each.track == self.track), None)
        box = own.box if own else self.person.box
        own = own or next((each for each in people if overlap(each.box, box) >= SAME_PERSON_IOU), None)
        self.track = own.track if own else self.track
        neighbours = tuple(
            each.box
            for each in people
            if _is_within_reach(each.box, box) and not _is_mostly_inside(each.box, box)
        )
        self.person = replace(
            self.person, box=box, posture=own.posture if own else None, neighbours=neighbours
        )

    def cause(self, now_s: float) -> Cause:
        incident = self.incident
        return Cause(
            incident.kind,
            Urgency.WARNING,  # A new fall goes first.
            incident.camera,
            now_s,
            incident.incident_id,
            self.person.box,
            phase="end" if incident.phase == "end" else "follow-up",
        )


class FollowUps:
    def __init__(self, open_incidents: Iterable[Incident] = ()) -> None:
        self._followed: dict[UUID, _Followed] = {}
        """No more than are open, or have just ended."""
        for incident in open_incidents:
            self._note(incident, 0)

    def update(
        self, now_s: float, reports: Iterable[object], people: Callable[[str], Sequence[Person]]
    ) -> list[Cause]:
        for report in reports:
            if isinstance(report, Incident):
                self._note(report, now_s)
        self._followed = {key: each for key, each in self._followed.items() if now_s <= each.forget_s}
        causes = []
        for followed in self._followed.values():
            followed.see(people(followed.incident.camera or ""))
            if followed.due_s is None:
                followed.due_s = (
                    now_s + followed.gap_s if followed.incident.kind == "person_down" else math.inf
                )
            elif now_s >= followed.due_s:
                causes.append(followed.cause(now_s))
                followed.gap_s = min(2 * followed.gap_s, LONGEST_GAP_S)
                followed.due_s = now_s + followed.gap_s if followed.incident.phase == "start" else math.inf
        return causes

    def person_of(self, job: Job) -> Tracked | None:
        """Incidents share a job only if they are about one person, who is up once all of them say so."""
        seen = [
            self._followed[key].person for cause in job.causes if (key := cause.incident_id) in self._followed
        ]
        if not seen:
            return None
        box = union(*(person.box for person in seen))
        return replace(seen[0], box=box, is_up=all(person.is_up for person in seen))

    def _note(self, incident: Incident, now_s: float) -> None:
        if incident.kind not in OF_A_PERSON or not (incident.camera and incident.box):
            return
        if incident.phase == "start":
            self._followed[incident.incident_id] = _Followed(incident, Tracked(incident.box))
        elif followed := self._followed.get(incident.incident_id):
            is_up = incident.end_reason == "cleared" and incident.kind in FALLEN
            followed.incident, followed.person = incident, Tracked(incident.box, is_up=is_up)
            followed.due_s, followed.forget_s = now_s if is_up else math.inf, now_s + LONGEST_WINDOW_S


def _is_within_reach(other: Box, box: Box) -> bool:
    reach = _REACH * max(box[2] - box[0], box[3] - box[1])
    return overlap(other, (box[0] - reach, box[1] - reach, box[2] + reach, box[3] + reach)) > 0


def _is_mostly_inside(other: Box, box: Box) -> bool:
    """A body on the floor is often boxed again in part, and that box is not a second person."""
    return (
        bool(covered(as_array([other]), as_array([box])).item() >= 0.5)
        or overlap(other, box) >= SAME_PERSON_IOU
    )
