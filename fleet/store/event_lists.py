"""Stored door cycles and captions, dated by the depot's clock."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from fleet.clock import DAY_S
from fleet.store import views
from fleet.store.history import Scope, has_words
from fleet.store.paging import Page, Span, fetch
from fleet.store.tables import events, vehicles
from fleet.vehicles import messages

_EVENTS = select(*events.c["at_s", "time_uncertain", "fields"]).join(vehicles)
_KEYS = list(events.c["at_s", "id", "vehicle_id"])


def list_captions(
    connection: Connection, span: Span, scope: Scope, search: str
) -> Page[views.VehicleCaption]:
    """Newest first."""
    within = scope.conditions(events.c.at_s) + has_words(events.c.caption, search)
    query = _EVENTS.where(events.c.caption.is_not(None), *within)
    return fetch(connection, query, _KEYS, span, _caption, descending=True)


def list_door_counts(connection: Connection, span: Span, scope: Scope) -> Page[views.DoorCount]:
    """Oldest first."""
    query = _EVENTS.where(events.c.type == "door", *scope.conditions(events.c.at_s, fleet=events.c.fleet))
    return fetch(connection, query, _KEYS, span, _door_count)


def _caption(row: Any) -> views.VehicleCaption:
    caption = messages.Caption.model_validate_json(row.fields)
    return views.VehicleCaption.of(row, **dict(caption) | {"time": row.at_s})


def _door_count(row: Any) -> views.DoorCount:
    door = messages.Door.model_validate_json(row.fields)

    def corrected_s(time: datetime | None) -> float | None:
        """Shifted by as much as the event's own time was."""
        if time is None or abs(before_s := (door.time - time).total_seconds()) > DAY_S:
            return None
        return float(row.at_s - before_s)

    changes = {"time": row.at_s, "opened": corrected_s(door.opened), "closed": corrected_s(door.closed)}
    if door.quality == "none" and door.boardings == door.alightings == 0:
        changes |= {"boardings": None, "alightings": None}
    return views.DoorCount.of(row, **dict(door) | changes)
