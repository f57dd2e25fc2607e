"""Queries of trips and stop visits."""

from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, Select, Table, case, func, select

from fleet.store.history import Scope
from fleet.store.paging import Page, Span, fetch
from fleet.store.ridership import views
from fleet.store.ridership.tables import matching, stop_visits, trips
from fleet.store.tables import vehicles
from pipeline.events.base import Location

Totals = TypeVar("Totals", bound=views.Totals)

_ITS_TRIP = (
    (trips.c.vehicle_id == stop_visits.c.vehicle_id)
    & (trips.c.started_s == stop_visits.c.started_s)
    & (stop_visits.c.position > 0)
)
_OF_TRIP = [column for column in trips.c if column.name not in stop_visits.c]
_IS_COUNTED = (
    trips.c.first_stop_id.is_not(None) & trips.c.last_stop_id.is_not(None) & (trips.c.uncounted_stops == 0)
)


@dataclass(frozen=True)
class Selection:
    """Whatever is None does not narrow the answer."""

    scope: Scope
    first_day: date | None = None
    last_day: date | None = None
    route_id: str | None = None
    trip_id: str | None = None
    trip_start_s: float | None = None

    def conditions(self, table: Table, time: ColumnElement[Any]) -> list[ColumnElement[bool]]:
        found = self.scope.conditions(time) + self.days(table)
        wanted = {
            trips.c.route_id: self.route_id,
            trips.c.trip_id: self.trip_id,
            trips.c.started_s: self.trip_start_s,
        }
        return found + [column == value for column, value in wanted.items() if value is not None]

    def days(self, table: Table) -> list[ColumnElement[bool]]:
        day, first, last = table.c.service_date, self.first_day, self.last_day
        if first and first == last:
            return [day == first.isoformat()]
        return ([day >= first.isoformat()] if first else []) + ([day <= last.isoformat()] if last else [])


def list_visits(connection: Connection, span: Span, selection: Selection) -> Page[views.StopVisit]:
    """Oldest first."""
    keys = list(stop_visits.c["arrival_s", "vehicle_id", "started_s", "position"])
    return fetch(connection, _visits(selection), keys, span, _visit)


def visits_by_trip(connection: Connection, span: Span, selection: Selection) -> Page[Any]:
    """Plain rows, each with its trip's columns and the `agency_id` that the agency's feed gave."""
    query = _visits(selection).add_columns(matching.c.agency_id)
    query = query.outerjoin(matching, matching.c.vehicle_id == stop_visits.c.vehicle_id)
    keys = list(stop_visits.c["service_date", "vehicle_id", "started_s", "position"])
    return fetch(connection, query, keys, span, lambda row: row)


def list_trips(connection: Connection, span: Span, selection: Selection) -> Page[views.Trip]:
    """Newest first."""
    query = _trips(selection, trips, *vehicles.c["fleet", "vehicle"])
    return fetch(connection, query, list(trips.c["started_s", "vehicle_id"]), span, _trip, descending=True)


def totals(connection: Connection, selection: Selection, view: type[Totals], *by: str) -> list[Totals]:
    """One `view` for each value of the named columns of `trips`."""
    groups = trips.c[by]
    query = _trips(
        selection,
        *groups,
        func.max(trips.c.route).label("route"),
        func.count().label("trips"),
        func.count().filter(_IS_COUNTED).label("counted_trips"),
        func.sum(trips.c.boardings).label("boardings"),
        func.sum(trips.c.alightings).label("alightings"),
        func.avg(case((_IS_COUNTED, trips.c.boardings))).label("mean_boardings"),
        func.avg(trips.c.peak_load).label("mean_peak_load"),
        func.max(trips.c.peak_load).label("peak_load"),
    )
    ordered = query.group_by(*groups).order_by(*(group.nulls_first() for group in groups))
    return list(map(view.of, connection.execute(ordered)))


def _trips(selection: Selection, *columns: Any) -> Select[Any]:
    within = selection.conditions(trips, trips.c.started_s)
    return select(*columns).select_from(trips.join(vehicles)).where(*within)


def _visits(selection: Selection) -> Select[Any]:
    query = select(stop_visits, *vehicles.c["fleet", "vehicle"], *_OF_TRIP)
    query = query.select_from(stop_visits.join(vehicles).outerjoin(trips, _ITS_TRIP))
    return query.where(*selection.conditions(stop_visits, stop_visits.c.arrival_s))


def _visit(row: Any) -> views.StopVisit:
    source = "doors" if row.cabin_count is None else "cabin"
    return views.StopVisit.of(
        row,
        trip_start=row.trip_id and row.started_s,
        match=row.match or "unmatched",
        location=None if row.lat is None else Location(lat=row.lat, lon=row.lon),
        arrival=row.arrival_s,
        departure=row.departure_s,
        scheduled_arrival=row.due_arrival_s,
        scheduled_departure=row.due_departure_s,
        cabin_range=None if row.cabin_least is None else (row.cabin_least, row.cabin_most),
        load_source=None if row.load is None else source,
        reasons=from_json(row.reasons),
    )


def _trip(row: Any) -> views.Trip:
    whole = bool(row.first_stop_id and row.last_stop_id)
    return views.Trip.of(row, scheduled_start=row.due_s, start=row.started_s, end=row.ended_s, whole=whole)
