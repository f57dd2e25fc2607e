"""Questions about what has happened: incidents, loads, door counts and messages set aside."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any
from uuid import UUID

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, case, select

from fleet import views
from fleet.clock import moment
from fleet.incidents import is_late
from fleet.store.paging import Page, Span, fetch
from fleet.store.tables import events, incidents, loads, set_aside, vehicles

ACKNOWLEDGED_STAYS_S = 3_600  # The end may never come: the vehicle's computer may have been replaced.
MINUTE_MS = 60_000

_INCIDENTS = select(incidents, *vehicles.c["fleet", "vehicle"]).join(vehicles)


@dataclass(frozen=True)
class Scope:
    """Whatever is None does not narrow the answer."""

    fleet: str | None = None
    vehicle: str | None = None
    since_s: float | None = None
    until_s: float | None = None

    def conditions(self, time: ColumnElement[Any], per_second: int = 1) -> list[ColumnElement[bool]]:
        names = {vehicles.c.fleet: self.fleet, vehicles.c.vehicle: self.vehicle}
        found = [column == name for column, name in names.items() if name is not None]
        if self.since_s is not None:
            found.append(time >= time.type.python_type(self.since_s * per_second))
        if self.until_s is not None:
            found.append(time < time.type.python_type(self.until_s * per_second))
        return found


def is_open(now_s: float) -> ColumnElement[bool]:
    """Still going on, or a critical one that nobody has seen: a fall is over long before it is dealt with."""
    unseen = incidents.c.acknowledged_s.is_(None)
    going_on = incidents.c.ended_s.is_(None) & (
        unseen | (incidents.c.acknowledged_s > now_s - ACKNOWLEDGED_STAYS_S)
    )
    return going_on | ((incidents.c.severity == "critical") & unseen)


def list_incidents(
    connection: Connection, now_s: float, span: Span, scope: Scope, only_open: bool = False
) -> Page[views.Incident]:
    """Newest first; open ones by urgency before that."""
    query = _INCIDENTS.where(*scope.conditions(incidents.c.at_s))
    keys: list[ColumnElement[Any]] = [incidents.c.at_s, incidents.c.incident_id, incidents.c.vehicle_id]
    if only_open:
        urgency = case(
            (incidents.c.acknowledged_s.is_not(None), 0),
            (incidents.c.severity == "critical", 4),
            (incidents.c.alert, 3),
            (incidents.c.severity != "info", 2),
            else_=1,
        )
        query, keys = query.where(is_open(now_s)), [urgency, *keys]
    return fetch(connection, query, keys, span, _incident, descending=True)


def find_incident(
    connection: Connection, incident_id: UUID, vehicle_id: int | None = None
) -> views.Incident | None:
    query = _INCIDENTS.where(incidents.c.incident_id == incident_id)
    row = connection.execute(
        query if vehicle_id is None else query.where(vehicles.c.id == vehicle_id)
    ).first()
    return _incident(row) if row else None


def load_by_minute(connection: Connection, scope: Scope) -> list[views.Load]:
    query = (
        select(loads).join(vehicles, vehicles.c.id == loads.c.vehicle_id).order_by(loads.c.at_ms, loads.c.seq)
    )
    rows = connection.execute(query.where(*scope.conditions(loads.c.at_ms, per_second=1000)))
    fullest = {
        minute: max(counts, key=lambda row: -1 if row.total is None else row.total)
        for minute, counts in groupby(rows, key=lambda row: row.at_ms // MINUTE_MS)
    }
    return [
        views.Load(time=moment(minute * 60), sitting=row.sitting, standing=row.standing, total=row.total)
        for minute, row in fullest.items()
    ]


def list_door_counts(connection: Connection, span: Span, scope: Scope) -> Page[views.DoorCount]:
    """Oldest first."""

    def build(row: Any) -> views.DoorCount:
        fields = {"location": None} | from_json(row.fields) | name_of(row) | {"time": moment(row.at_s)}
        return views.DoorCount.model_validate(fields)

    query = select(*events.c["at_s", "fields"], *vehicles.c["fleet", "vehicle"]).join(vehicles)
    query = query.where(events.c.type == "door", *scope.conditions(events.c.at_s))
    return fetch(connection, query, [events.c.at_s, events.c.id, events.c.vehicle_id], span, build)


def list_set_aside(connection: Connection, span: Span) -> Page[views.SetAside]:
    """Newest first."""

    def build(row: Any) -> views.SetAside:
        return views.SetAside.model_validate(row._asdict() | {"received": moment(row.received_s)})

    keys = [set_aside.c.received_s, set_aside.c.digest]
    return fetch(connection, select(set_aside), keys, span, build, descending=True)


def name_of(row: Any) -> dict[str, Any]:
    return {"fleet": row.fleet, "vehicle": row.vehicle, "simulated": row.fleet == views.SIMULATED}


def _incident(row: Any) -> views.Incident:
    return views.Incident(
        **name_of(row),
        **from_json(row.scene),
        incident_id=row.incident_id,
        kind=row.kind,
        severity=row.severity,
        time=moment(row.at_s),
        received=moment(row.received_s),
        ended=row.ended_s and moment(row.ended_s),
        acknowledged=row.acknowledged_s and moment(row.acknowledged_s),
        late=is_late(row.kind, row.at_s, row.received_s),
        alert=row.alert,
    )
