"""Queries of cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, exists, func, select

from fleet.alerts.cases import LINK_S
from fleet.clock import moment
from fleet.store import history, media, views
from fleet.store.alerts import LEADING_FIRST
from fleet.store.history import Scope
from fleet.store.paging import Page, Span, fetch
from fleet.store.tables import cases, events, incidents, loads, notes, of_incident, vehicles
from fleet.vehicles import messages

SPEED_MARGIN_S = 60.0
MAX_SPEED_MPS = 1_000  # More is a faulty signal, and is left off the chart.

OutcomeFilter = Literal[views.Outcome, "none"]

_CASES = select(cases, *vehicles.c["fleet", "vehicle"]).join(vehicles)


@dataclass(frozen=True)
class CaseFilter:
    """Which cases a list shows and a tally counts. Whatever is None does not narrow them."""

    scope: Scope
    search: str = ""
    kind: str | None = None
    outcome: OutcomeFilter | None = None
    held: bool | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = self.scope.conditions(cases.c.at_s) + history.has_words(history.FULL_NAME, self.search)
        if self.kind is not None:
            found.append(exists().where(incidents.c.case_id == cases.c.id, incidents.c.kind == self.kind))
        if self.outcome is not None:
            found.append(cases.c.outcome == (None if self.outcome == "none" else self.outcome))
        if self.held is not None:
            found.append(cases.c.held == self.held)
        return found


def list_cases(
    connection: Connection, span: Span, wanted: CaseFilter, open_at_s: float | None = None
) -> Page[views.Case]:
    """Newest first. With `open_at_s`, those that are open then, by urgency before that."""
    query = _CASES.where(*wanted.conditions())
    keys: list[ColumnElement[Any]] = [cases.c.at_s, cases.c.id]
    if open_at_s is not None:
        # Materialised, or SQLite would walk every case that there has been, to save itself a sort.
        found = select(incidents.c.case_id, history.URGENCY.label("urgency"))
        members = found.where(history.is_open(open_at_s)).cte().prefix_with("MATERIALIZED")
        urgency = func.max(members.c.urgency).label("urgency")
        opened = select(members.c.case_id, urgency).group_by(members.c.case_id).subquery()
        query, keys = query.join(opened, opened.c.case_id == cases.c.id), [opened.c.urgency, *keys]
    page = fetch(connection, query, keys, span, lambda row: row, descending=True)
    return Page(_describe(connection, page.items), page.cursor)


def find_case(connection: Connection, case_id: UUID) -> views.CaseDetail | None:
    row = connection.execute(_CASES.where(cases.c.id == case_id)).first()
    if row is None:
        return None
    [case] = _describe(connection, [row])
    written = connection.execute(select(notes).filter_by(case_id=case_id).order_by(notes.c.at_s, notes.c.id))
    return views.CaseDetail(
        **dict(case),
        notes=[views.Note.of(note, time=note.at_s) for note in written],
        speeds=_speeds(connection, row.vehicle_id, case),
        requests=media.list_requests(connection, case_id),
        sends_pictures=media.kinds_sent(connection, row.vehicle_id),
    )


def events_of(connection: Connection, case_id: UUID) -> Sequence[Any]:
    """The rows of `events`, oldest first."""
    query = select(events).join(incidents, of_incident(events)).where(incidents.c.case_id == case_id)
    return connection.execute(query.order_by(events.c.at_s, events.c.id)).all()


def newest_alarm(connection: Connection, now_s: float) -> views.Incident | None:
    """The most urgent unacknowledged alert and, among equals, the latest to arrive."""
    query = history.INCIDENTS.where(history.is_open(now_s), history.WAITING)
    order = history.URGENCY.desc(), incidents.c.follows.is_not(None), incidents.c.received_s.desc()
    rows = connection.execute(query.order_by(*order).limit(1)).all()
    return history.describe(connection, rows)[0] if rows else None


def last_alarm_s(connection: Connection, now_s: float) -> float | None:
    """When the latest waiting alert arrived, follow-ups aside. A later one ends a mute."""
    latest = select(func.max(incidents.c.received_s))
    is_alarm = history.is_open(now_s) & history.WAITING & incidents.c.follows.is_(None)
    last_s: float | None = connection.scalar(latest.where(is_alarm))
    return last_s


def tally(connection: Connection, span: Span, wanted: CaseFilter) -> Page[views.Tally]:
    keys = [*vehicles.c["fleet", "sort_key", "vehicle"], cases.c.kind]
    query = select(
        *vehicles.c["fleet", "vehicle"],
        cases.c.kind,
        func.count().label("cases"),
        func.count(cases.c.outcome).label("decided"),
        func.count().filter(cases.c.outcome == "false_alarm").label("false_alarms"),
    )
    query = query.join_from(cases, vehicles).where(*wanted.conditions()).group_by(*keys)
    return fetch(connection, query, keys, span, views.Tally.of)


def _describe(connection: Connection, rows: Sequence[Any]) -> list[views.Case]:
    query = history.INCIDENTS.where(incidents.c.case_id.in_([row.id for row in rows]))
    members: defaultdict[UUID, list[views.Incident]] = defaultdict(list)
    for incident in history.describe(connection, connection.execute(query.order_by(*LEADING_FIRST)).all()):
        members[incident.case_id].append(incident)
    pictures = media.of_cases(connection, list(members))
    return [_case(row, members[row.id], pictures[row.id]) for row in rows if members[row.id]]


def _case(row: Any, members: list[views.Incident], pictures: list[views.Media]) -> views.Case:
    leading = members[0]
    gravest = [member for member in members if member.severity == "critical"] or members
    return views.Case.of(
        row,
        case_id=row.id,
        summary=leading.summary,
        kind=leading.kind,
        severity=leading.severity,
        time=row.at_s,
        time_uncertain=any(member.time_uncertain for member in members),
        state=min((member.state for member in gravest), key=get_args(views.State).index),
        location=next((member.location for member in members if member.location), None),
        incidents=sorted(members, key=lambda member: member.time),
        media=pictures,
    )


def _speeds(connection: Connection, vehicle_id: int, case: views.Case) -> list[views.Speed]:
    since_s = case.incidents[0].time.timestamp() - SPEED_MARGIN_S
    until_s = case.incidents[-1].time.timestamp() + SPEED_MARGIN_S
    found: dict[float, Any] = {}
    if not case.time_uncertain:  # Otherwise these could be the speeds of another day.
        within = loads.c.at_ms.between(int(since_s * 1000), int(until_s * 1000))
        query = select(loads.c.at_ms, loads.c.speed_mps).filter_by(vehicle_id=vehicle_id)
        rows = connection.execute(query.where(within, history.IS_DATED))
        found = {at_ms / 1000: speed_mps for at_ms, speed_mps in rows if speed_mps is not None}
    for row in events_of(connection, case.case_id):
        if row.type == "incident" and row.at_s <= until_s:
            event = messages.Incident.model_validate_json(row.fields)
            samples = [*(event.recent_speeds or []), (0.0, (event.signals or {}).get("speed_mps"))]
            found |= {row.at_s - before_s: speed for before_s, speed in samples if 0 <= before_s <= LINK_S}
    return [
        views.Speed(time=moment(at_s), speed_mps=found[at_s])
        for at_s in sorted(found)
        if isinstance(found[at_s], int | float) and abs(found[at_s]) < MAX_SPEED_MPS
    ]
