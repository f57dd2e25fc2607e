"""Queries of what has happened: incidents, loads and messages set aside."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from uuid import UUID

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, case, exists, select

from fleet import clock
from fleet.alerts.incidents import BLIND, SILENT, dated_caption, is_late
from fleet.store import views
from fleet.store.paging import Page, Span, fetch
from fleet.store.tables import cases, events, incidents, loads, runs, set_aside, vehicles
from fleet.vehicles.dating import STALE_AFTER_S, Basis

ACKNOWLEDGED_STAYS_S = 3_600  # After its computer was last heard from. Then the end may never come.
INTERRUPTED_STAYS_S = 3_600  # Time to find out what became of the passenger, and give an outcome.
MINUTE_MS = 60_000

FULL_NAME = vehicles.c.fleet + "/" + vehicles.c.vehicle
INCIDENTS = select(incidents, *vehicles.c["fleet", "vehicle", "heard_s", "goodbye"]).join(vehicles)
WAITING = incidents.c.alert & incidents.c.acknowledged_s.is_(None)
_CRITICAL = incidents.c.severity == "critical"
_UNSEEN = incidents.c.acknowledged_s.is_(None)
URGENCY = case(
    (_CRITICAL & incidents.c.ended_s.is_(None), case((_UNSEEN, 8), else_=7)),
    (_CRITICAL & incidents.c.interrupted_s.is_not(None), case((_UNSEEN, 6), else_=5)),
    (_CRITICAL, 4),
    (~_UNSEEN, 0),
    (incidents.c.alert, 3),
    (incidents.c.severity != "info", 2),
    else_=1,
)
"""Of an open incident. A critical one that may still hold ranks above every one that is over."""
# A load whose time is only a guess is left out, since it may be of another day.
IS_DATED = loads.c.run_id.is_(None) | exists().where(
    runs.c.vehicle_id == loads.c.vehicle_id, runs.c.id == loads.c.run_id, runs.c.basis > int(Basis.GUESS)
)


@dataclass(frozen=True)
class Scope:
    """Whatever is None does not narrow the answer."""

    fleet: str | None = None
    vehicle: str | None = None
    since_s: float | None = None
    until_s: float | None = None

    def conditions(
        self, time: ColumnElement[Any], per_second: int = 1, fleet: ColumnElement[str] | None = None
    ) -> list[ColumnElement[bool]]:
        """`fleet` is the table's own column for it, if it has one."""
        found = []
        if self.vehicle is not None:
            found.append(vehicles.c.vehicle == self.vehicle)
            fleet = vehicles.c.fleet
        if self.fleet is not None:
            # An expression has no index. With one, SQLite sorts all of a fleet's rows for every page.
            found.append((vehicles.c.fleet + "" if fleet is None else fleet) == self.fleet)
        if self.since_s is not None:
            found.append(time >= time.type.python_type(self.since_s * per_second))
        if self.until_s is not None:
            found.append(time < time.type.python_type(self.until_s * per_second))
        return found


def is_open(now_s: float) -> ColumnElement[bool]:
    """Still going on; or critical, and either unacknowledged or interrupted with no outcome yet."""
    lately_s = now_s - ACKNOWLEDGED_STAYS_S
    sender, its_case = vehicles.alias(), cases.alias()
    can_still_end = exists().where(
        sender.c.id == incidents.c.vehicle_id,
        sender.c.heard_s > lately_s,
        (sender.c.stream_id == incidents.c.stream_id) | (incidents.c.kind == BLIND),
    )
    is_false = exists().where(its_case.c.id == incidents.c.case_id, its_case.c.outcome == "false_alarm")
    stays = ((incidents.c.acknowledged_s > lately_s) | can_still_end) & ~is_false
    is_live = ~exists().where(sender.c.id == incidents.c.vehicle_id, sender.c.fleet.endswith(views.IMPORTED))
    is_undecided = exists().where(its_case.c.id == incidents.c.case_id, its_case.c.outcome.is_(None))
    may_hold = (incidents.c.interrupted_s > now_s - INTERRUPTED_STAYS_S) & _CRITICAL & is_undecided
    return ((incidents.c.ended_s.is_(None) & (_UNSEEN | stays)) | (_CRITICAL & _UNSEEN) | may_hold) & is_live


def list_incidents(
    connection: Connection, span: Span, scope: Scope, kind: str | None, open_at_s: float | None
) -> Page[views.Incident]:
    """Newest first. With `open_at_s`, those that are open then, by urgency before that."""
    query = INCIDENTS.where(*scope.conditions(incidents.c.at_s))
    keys: list[ColumnElement[Any]] = [incidents.c.at_s, incidents.c.incident_id, incidents.c.vehicle_id]
    if kind is not None:
        query = query.where(incidents.c.kind == kind)
    if open_at_s is not None:
        query, keys = query.where(is_open(open_at_s)), [URGENCY, *keys]
    page = fetch(connection, query, keys, span, lambda row: row, descending=True)
    return Page(describe(connection, page.items), page.cursor)


def find_incident(
    connection: Connection, incident_id: UUID, vehicle_id: int | None = None
) -> views.Incident | None:
    query = INCIDENTS.where(incidents.c.incident_id == incident_id)
    rows = connection.execute(query if vehicle_id is None else query.where(vehicles.c.id == vehicle_id))
    return next(iter(describe(connection, rows.all())), None)


def describe(connection: Connection, rows: Sequence[Any]) -> list[views.Incident]:
    """Takes rows of `INCIDENTS`."""
    theirs = events.c.incident_id.in_({row.incident_id for row in rows}) & (events.c.type != "incident")
    query = select(*events.c["vehicle_id", "incident_id", "at_s", "fields"]).where(theirs)
    attached: defaultdict[tuple[int, UUID], list[dict[str, Any]]] = defaultdict(list)
    for vehicle_id, incident_id, at_s, fields in connection.execute(
        query.order_by(events.c.at_s, events.c.id)
    ):
        attached[vehicle_id, incident_id].append(from_json(fields) | {"at_s": at_s})
    return [_incident(row, attached[row.vehicle_id, row.incident_id]) for row in rows]


def load_by_minute(connection: Connection, scope: Scope) -> list[views.Load]:
    query = (
        select(*loads.c["at_ms", "sitting", "standing", "total"])
        .join(vehicles, vehicles.c.id == loads.c.vehicle_id)
        .order_by(loads.c.at_ms, loads.c.seq)
    )
    rows = connection.execute(query.where(IS_DATED, *scope.conditions(loads.c.at_ms, per_second=1000)))
    return [
        views.Load.of(max(counts, key=lambda row: -1 if row.total is None else row.total), time=minute * 60)
        for minute, counts in groupby(rows, key=lambda row: row.at_ms // MINUTE_MS)
    ]


def list_set_aside(connection: Connection, span: Span) -> Page[views.SetAside]:
    """Newest first."""
    keys = [set_aside.c.received_s, set_aside.c.digest]
    return fetch(connection, select(set_aside), keys, span, _set_aside, descending=True)


def _set_aside(row: Any) -> views.SetAside:
    return views.SetAside.of(row, received=row.received_s)


def has_words(text: ColumnElement[str], search: str) -> list[ColumnElement[bool]]:
    """Each word of `search` is somewhere in `text`, in any letter case."""
    return [text.icontains(word, autoescape=True) for word in search.split()]


def _state(row: Any) -> views.State:
    if row.ended_s is not None:
        return "over" if row.interrupted_s is None else "unknown"
    is_heard = row.goodbye is None and row.heard_s > clock.now_s() - STALE_AFTER_S
    return "going_on" if is_heard or row.kind == SILENT else "unknown"


def _incident(row: Any, attached: Sequence[dict[str, Any]]) -> views.Incident:
    def of_each_camera(event_type: str) -> list[dict[str, Any]]:
        """The latest, though an error never hides a text. The incident's own camera comes first."""
        by_worth = sorted(attached, key=lambda fields: fields.get("text") is not None)
        latest = {found.get("camera"): found for found in by_worth if found["type"] == event_type}
        cameras = sorted(latest, key=lambda name: (name != scene["camera"], name or ""))
        return [latest[name] for name in cameras]

    scene = from_json(row.scene)
    captions = (dated_caption(fields, fields["at_s"]) for fields in of_each_camera("caption"))
    return views.Incident.of(
        row,
        **scene,
        time=row.at_s,
        received=row.received_s,
        ended=row.ended_s,
        acknowledged=row.acknowledged_s,
        late=is_late(row.kind, row.at_s, row.received_s),
        state=_state(row),
        captions=list(map(dict, captions)),
        surroundings=of_each_camera("surroundings"),
    )
