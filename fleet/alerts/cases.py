"""Which incidents of one vehicle belong together, and which of them raises a new alarm."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from fleet.alerts.incidents import RAISED_BY_DEPOT, Incident, Scene

LINK_S = 30.0  # From a braking to the fall, and on to staying down or slumping, takes less.
LONGEST_S = 120.0  # From a case's first start to its last, so that a run of warnings is not one all day.
MAX_INCIDENTS = 50
SAME_PERSON_OVERLAP = 0.5  # Of the smaller box. Someone who stays down lies where they fell.


@dataclass(frozen=True, kw_only=True)
class Member(Incident):
    """An incident that already has a case."""

    incident_id: UUID
    case_id: UUID
    acknowledged_s: float | None
    acknowledged_by: str | None
    follows: UUID | None


def can_join(incident: Incident, case: Sequence[Member], has_outcome: bool) -> bool:
    """A case with an outcome takes no further alert, which needs its own handling."""
    if len(case) >= MAX_INCIDENTS or (has_outcome and incident.alert):
        return False
    starts_s = [incident.at_s, *(member.at_s for member in case)]
    return max(starts_s) - min(starts_s) <= LONGEST_S and any(_is_near(incident, member) for member in case)


def followed(incident: Incident, case: Sequence[Member]) -> Member | None:
    """The fall of the person who is now down. The two share one alarm and one acknowledgement.

    A fall is continued once at most. In any doubt this is someone else, with an alarm of their own.
    """
    if incident.kind != "person_down":
        return None
    continued = {member.follows for member in case}
    falls = [
        member
        for member in case
        if member.kind == "fall" and member.alert and member.incident_id not in continued
        if (member.ended_s is None or member.ended_s >= incident.at_s)
        and _is_same_place(member.scene, incident.scene)
    ]
    return min(falls, key=lambda member: member.acknowledged_s is not None, default=None)


def needs_call(incident: Incident, case: Sequence[Member]) -> bool:
    """One call for a case, and another only for a new alert after the first was acknowledged."""
    is_waiting = any(member.alert and member.acknowledged_s is None for member in case)
    return incident.alert and not is_waiting and followed(incident, case) is None


def _is_same_place(one: Scene, other: Scene) -> bool:
    if one.camera != other.camera or not (one.box and other.box):
        return (one.camera, one.box) == (other.camera, other.box)
    width = min(one.box[2], other.box[2]) - max(one.box[0], other.box[0])
    height = min(one.box[3], other.box[3]) - max(one.box[1], other.box[1])
    smaller = min((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in (one.box, other.box))
    return width > 0 and width * height >= SAME_PERSON_OVERLAP * smaller


def _is_near(incident: Incident, member: Member) -> bool:
    if member.kind in RAISED_BY_DEPOT or abs(incident.at_s - member.at_s) > LINK_S:
        return False
    if not (incident.time_uncertain or member.time_uncertain):
        return True
    # A backlog that could not be dated arrives all at once. Its own clock still tells its events apart.
    own_s, other_s = incident.vehicle_clock_s, member.vehicle_clock_s
    return own_s is not None and other_s is not None and abs(own_s - other_s) <= LINK_S
