"""Questions about captions."""

from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, select

from fleet import views
from fleet.alerts.incidents import dated_caption
from fleet.store.history import Scope, has_words, name_of
from fleet.store.paging import Page, Span, fetch
from fleet.store.tables import events, vehicles


def list_captions(
    connection: Connection, span: Span, scope: Scope, search: str
) -> Page[views.VehicleCaption]:
    """Newest first."""
    query = select(*events.c["at_s", "time_uncertain", "fields"], *vehicles.c["fleet", "vehicle"])
    within = scope.conditions(events.c.at_s) + has_words(events.c.caption, search)
    query = query.join(vehicles).where(events.c.caption.is_not(None), *within)
    keys = [events.c.at_s, events.c.id, events.c.vehicle_id]
    return fetch(connection, query, keys, span, _caption, descending=True)


def _caption(row: Any) -> views.VehicleCaption:
    event = dated_caption(from_json(row.fields), row.at_s)
    return views.VehicleCaption.model_validate(
        dict(event) | name_of(row) | {"time_uncertain": row.time_uncertain}
    )
