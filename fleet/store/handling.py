"""What dispatchers do to cases. Each change is audited, and doing it again changes nothing."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Connection, or_, select, update

from fleet.store.alerts import retitle
from fleet.store.audit import Act
from fleet.store.database import insert
from fleet.store.history import WAITING
from fleet.store.tables import audit, cases, incidents, notes, vehicles

JUST_JOINED_S = 60.0  # Unless the caller lists what it saw, an alert that joined so lately is unseen.


class ConflictError(Exception):
    """The case is no longer as the caller saw it. The message is for the dispatcher."""


def lock(connection: Connection, case_id: UUID) -> None:
    """Until the transaction ends, no incident joins the case and nobody else changes it."""
    owner = select(cases.c.vehicle_id).where(cases.c.id == case_id).scalar_subquery()
    connection.execute(select(vehicles.c.id).where(vehicles.c.id == owner).with_for_update(key_share=True))


def acknowledge(
    connection: Connection, act: Act, case_id: UUID, incident_ids: Collection[UUID] | None
) -> None:
    """The given incidents of a case, or all of them."""
    chosen = _with_follow_ups(case_id, incident_ids) & incidents.c.acknowledged_s.is_(None)
    change = update(incidents).where(chosen).values(acknowledged_s=act.at_s, acknowledged_by=act.actor)
    if kinds := connection.scalars(change.returning(incidents.c.kind)).all():
        act.log(connection, "acknowledge", ", ".join(sorted(kinds)), case_id)


def unacknowledge(
    connection: Connection, act: Act, case_id: UUID, incident_ids: Collection[UUID] | None
) -> None:
    chosen = _with_follow_ups(case_id, incident_ids) & incidents.c.acknowledged_s.is_not(None)
    change = update(incidents).where(chosen).values(acknowledged_s=None, acknowledged_by=None)
    if kinds := connection.scalars(change.returning(incidents.c.kind)).all():
        act.log(connection, "unacknowledge", ", ".join(sorted(kinds)), case_id)


def change(
    connection: Connection,
    act: Act,
    case_id: UUID,
    changes: Mapping[str, Any],
    expected: Mapping[str, Any],
    seen_ids: Collection[UUID] | None,
) -> None:
    """Of `owner`, `outcome` and `held`. An outcome acknowledges the incidents that were seen."""
    case = connection.execute(select(cases).filter_by(id=case_id)).one()._asdict()
    for name in sorted(expected.keys() & changes.keys()):
        if case[name] not in (expected[name], changes[name]):
            raise ConflictError(_conflict(connection, case_id, name, case[name]))
    if changes.get("outcome"):
        seen_ids = _not_just_joined(connection, case_id, act.at_s) if seen_ids is None else seen_ids
        acknowledge(connection, act, case_id, seen_ids)
        _move_unseen_alerts(connection, case)
    for name, value in changes.items():
        differs = (cases.c.id == case_id) & cases.c[name].is_distinct_from(value)
        if not connection.execute(update(cases).where(differs).values({name: value})).rowcount:
            continue
        if name == "held":
            act.log(connection, "hold" if value else "release", case_id=case_id)
        else:
            act.log(connection, f"set_{name}", value or "", case_id)


def add_note(connection: Connection, act: Act, case_id: UUID, note_id: UUID, text: str) -> None:
    note = {"case_id": case_id, "id": note_id, "at_s": act.at_s, "author": act.actor, "text": text}
    statement = insert(connection, notes).values(note).on_conflict_do_nothing()
    if connection.scalar(statement.returning(notes.c.id)):
        act.log(connection, "add_note", case_id=case_id)


def _with_follow_ups(case_id: UUID, incident_ids: Collection[UUID] | None) -> ColumnElement[bool]:
    own = incidents.c.case_id == case_id
    if incident_ids is None:
        return own
    return own & or_(incidents.c.incident_id.in_(incident_ids), incidents.c.follows.in_(incident_ids))


def _conflict(connection: Connection, case_id: UUID, name: str, value: str | None) -> str:
    setters = select(audit.c.actor).filter_by(case_id=case_id, action=f"set_{name}")
    actor = connection.scalar(setters.order_by(audit.c.id.desc()).limit(1)) or "("
    words = value.replace("_", " ") if value and name == "outcome" else value
    done = f"set the {name} to {words}" if words else f"cleared the {name}"
    return f"{'Someone' if actor.startswith('(') else actor} has {done}. Your change was not saved."


def _not_just_joined(connection: Connection, case_id: UUID, now_s: float) -> list[UUID]:
    rows = connection.execute(select(incidents).filter_by(case_id=case_id)).all()
    until_s = max(min(row.received_s for row in rows), now_s - JUST_JOINED_S)
    return [row.incident_id for row in rows if row.received_s <= until_s]


def _move_unseen_alerts(connection: Connection, case: Mapping[str, Any]) -> None:
    """An outcome does not apply to them. They get a new case, as they would have a moment later."""
    own = incidents.c.case_id == case["id"]
    is_waiting = connection.scalars(select(WAITING).where(own)).all()
    if all(is_waiting):
        raise ConflictError("None of the case's incidents was named as seen. Your change was not saved.")
    if any(is_waiting):
        new_id = uuid4()
        connection.execute(insert(connection, cases), {**case, "id": new_id, "owner": None, "outcome": None})
        connection.execute(update(incidents).where(own, WAITING).values(case_id=new_id))
        retitle(connection, case["id"])
        retitle(connection, new_id)
