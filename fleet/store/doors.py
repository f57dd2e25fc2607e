"""Questions about door cycles."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from fleet import views
from fleet.clock import DAY_S, moment
from fleet.store.history import Scope, name_of
from fleet.store.paging import Page, Span, fetch
from fleet.store.tables import events, vehicles
from fleet.vehicles import messages


def list_door_counts(connection: Connection, span: Span, scope: Scope) -> Page[views.DoorCount]:
    """Oldest first."""
    query = select(*events.c["at_s", "time_uncertain", "fields"], *vehicles.c["fleet", "vehicle"])
    within = scope.conditions(events.c.at_s, fleet=events.c.fleet)
    query = query.join(vehicles).where(events.c.type == "door", *within)
    return fetch(connection, query, [events.c.at_s, events.c.id, events.c.vehicle_id], span, _door_count)


def _door_count(row: Any) -> views.DoorCount:
    door = messages.Door.model_validate_json(row.fields)

    def corrected(time: datetime | None) -> datetime | None:
        """By as much as the event's own time was."""
        if time is None or abs(before_s := (door.time - time).total_seconds()) > DAY_S:
            return None
        return moment(row.at_s - before_s)

    times = {"time": moment(row.at_s), "opened": corrected(door.opened), "closed": corrected(door.closed)}
    fields = dict(door) | name_of(row) | times | {"time_uncertain": row.time_uncertain}
    if door.quality == "none" and door.boardings == door.alightings == 0:
        fields |= {"boardings": None, "alightings": None}
    return views.DoorCount.model_validate(fields)
