"""Recording an incident: in its case, and in the queue of webhook calls."""

from collections import defaultdict
from dataclasses import fields
from typing import Any
from uuid import UUID, uuid5

from sqlalchemy import Connection, delete, exists, func, select, update

from fleet.alerts.cases import LINK_S, LONGEST_S, Member, can_join, followed, needs_call
from fleet.alerts.incidents import RAISED_BY_DEPOT, Incident, Scene
from fleet.store.database import insert, upsert
from fleet.store.tables import audit, calls, cases, incidents

LEADING_FIRST = (~incidents.c.alert, incidents.c.at_s, incidents.c.incident_id)
_MEMBER = [incidents.c[field.name] for field in fields(Member)]


def record(
    connection: Connection, vehicle_id: int, incident_id: UUID, incident: Incident, webhook: bool
) -> None:
    """Add or update an incident. An alert is queued for the webhook once, however often it is updated."""
    key = {"vehicle_id": vehicle_id, "incident_id": incident_id}
    values: dict[str, Any] = vars(incident) | {"scene": incident.scene.model_dump_json()}
    held = connection.execute(select(*incidents.c["case_id", "at_s", "alert"]).filter_by(**key)).first()
    members: list[Member] = []
    if held and not (abs(held.at_s - incident.at_s) > LINK_S and _dissolve(connection, held.case_id)):
        values["case_id"] = held.case_id
    elif members := _find_case(connection, vehicle_id, incident_id, incident):
        values["case_id"] = members[0].case_id
        if first := followed(incident, members):
            values |= {"follows": first.incident_id, "acknowledged_s": first.acknowledged_s}
            values["acknowledged_by"] = first.acknowledged_by
    else:
        values["case_id"] = uuid5(incident_id, str(vehicle_id))
        case = {"id": values["case_id"], "vehicle_id": vehicle_id, "kind": incident.kind}
        connection.execute(insert(connection, cases).on_conflict_do_nothing(), case | {"at_s": incident.at_s})
    upsert(connection, incidents, [key | values])
    if held or members:
        retitle(connection, values["case_id"])
    if webhook and not (held and held.alert) and needs_call(incident, members):
        call = key | {"raised_s": incident.received_s, "due_s": incident.received_s, "attempts": 0}
        connection.execute(insert(connection, calls).on_conflict_do_nothing(), call)


def _find_case(
    connection: Connection, vehicle_id: int, incident_id: UUID, incident: Incident
) -> list[Member]:
    """The members of the nearest case that takes this incident, if any does."""
    if incident.kind in RAISED_BY_DEPOT:
        return []
    query = (
        select(cases.c.outcome, *_MEMBER)
        .join(cases, cases.c.id == incidents.c.case_id)
        .where(incidents.c.vehicle_id == vehicle_id, incidents.c.incident_id != incident_id)
        .where(incidents.c.at_s.between(incident.at_s - 2 * LONGEST_S, incident.at_s + 2 * LONGEST_S))
    )
    nearby: defaultdict[tuple[UUID, bool], list[Member]] = defaultdict(list)
    for row in connection.execute(query):
        member: dict[str, Any] = row._asdict() | {"scene": Scene.model_validate_json(row.scene)}
        has_outcome = member.pop("outcome") is not None
        nearby[row.case_id, has_outcome].append(Member(**member))
    joinable = [case for (_, has_outcome), case in nearby.items() if can_join(incident, case, has_outcome)]
    return min(joinable, key=lambda case: min(abs(other.at_s - incident.at_s) for other in case), default=[])


def _dissolve(connection: Connection, case_id: UUID) -> bool:
    """For an incident whose time has moved. Its case goes if it was alone there and nobody has looked."""
    is_alone = select(func.count()).where(incidents.c.case_id == case_id).scalar_subquery() == 1
    is_unseen = ~exists().where(audit.c.case_id == case_id)
    return connection.execute(delete(cases).where(cases.c.id == case_id, is_alone, is_unseen)).rowcount > 0


def retitle(connection: Connection, case_id: UUID) -> None:
    """Call after a case's incidents have changed."""
    own = incidents.c.case_id == case_id
    kind = select(incidents.c.kind).where(own).order_by(*LEADING_FIRST).limit(1).scalar_subquery()
    at_s = select(func.min(incidents.c.at_s)).where(own).scalar_subquery()
    connection.execute(update(cases).where(cases.c.id == case_id).values(kind=kind, at_s=at_s))
