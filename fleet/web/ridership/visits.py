"""Timetables, trips and stop visits."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic_core import from_json
from sqlalchemy import select

from fleet import clock
from fleet.store import fleet_state
from fleet.store.people import Role
from fleet.store.ridership import counters, queries, queue, timetables, views
from fleet.store.ridership.tables import timetables as stored_timetables
from fleet.web.common import PAGE_SIZE, Limit, NameInPath, Paged, Store, needs, or_404
from fleet.web.ridership.common import Days, Selected

FAULTS_SHOWN = 3

router = APIRouter()


@router.get("/api/stop-visits")
def stop_visits(pager: Paged, selection: Selected) -> list[views.StopVisit]:
    """Every stop that a trip passed, and door cycles off any trip, oldest first. Paged by `Link` header."""
    return pager.read(queries.list_visits, selection)


@router.get("/api/trips")
def trips(pager: Paged, selection: Selected) -> list[views.Trip]:
    """The trips that vehicles ran, newest first. Paged by `Link` header."""
    return pager.read(queries.list_trips, selection)


@router.get("/api/routes")
def routes(database: Store, selection: Selected) -> list[views.RouteTotal]:
    """The routes that have matched trips."""
    return database.read(queries.totals, selection, views.RouteTotal, "route_id")


@router.get("/api/route-days")
def route_days(database: Store, selection: Selected) -> list[views.RouteDay]:
    """Totals for each route on each service day, oldest first."""
    return database.read(queries.totals, selection, views.RouteDay, "service_date", "route_id")


@router.get("/api/route-hours")
def route_hours(database: Store, selection: Selected) -> list[views.RouteHour]:
    """Boardings and loads by hour and direction: of one route with `route_id`, or else of all."""
    return database.read(queries.totals, selection, views.RouteHour, "hour", "direction_id")


@router.get("/api/counters")
def counter_health(database: Store, days: Days, limit: Limit = PAGE_SIZE) -> list[views.CounterHealth]:
    """Vehicles and their doors, those that most need a visit first."""
    return database.read(counters.rank, days, clock.now_s(), limit)


@router.get("/api/timetable", dependencies=needs(Role.VIEWER))
def timetable(request: Request, database: Store) -> views.Timetables:
    """The timetables in the store, and whatever keeps trips from being matched."""
    with database.reading() as connection:
        versions = timetables.newest_first(connection) or timetables.newest_first(connection, simulated=True)
        waiting = queue.count_waiting(connection)
        in_force = timetables.in_force(versions, timetables.today(connection, clock.now_s()).isoformat())
    problems = request.app.state.ridership_problems()
    if versions and not in_force:
        in_force = versions[0]
        problems.append(
            f"The timetable runs from {in_force.first_day} to {in_force.last_day}, and so not today."
        )
    stored, state = [_state(version) for version in versions], in_force and _state(in_force)
    if state and state.set_aside:
        more = " See set_aside in /api/timetable for the rest." * (len(state.set_aside) > FAULTS_SHOWN)
        shown = "; ".join(state.set_aside[:FAULTS_SHOWN])
        problems.append(
            f"Bad rows of the timetable are set aside, with the trips that need them: {shown}.{more}"
        )
    return views.Timetables(in_force=state, stored=stored, problems=problems, waiting_vehicles=waiting)


@router.get("/page/map/routes/{digest}", include_in_schema=False, dependencies=needs(Role.VIEWER))
def map_routes(database: Store, digest: NameInPath) -> Response:
    with database.reading() as connection:
        found = connection.scalar(select(stored_timetables.c.map).filter_by(digest=digest))
    return Response(or_404(found, "There is no such timetable."), media_type="application/geo+json")


@router.get("/page/map/vehicles", include_in_schema=False, dependencies=needs(Role.VIEWER))
def map_vehicles(database: Store) -> list[dict[str, Any]]:
    rows = database.read(fleet_state.positions, clock.now_s())
    return [
        {name: getattr(row, name) for name in ("fleet", "vehicle", "lat", "lon", "seats", "places")}
        | {
            "load": row.door_load if row.total is None else row.total,
            "about": row.total is not None and row.least != row.most,
            "trip": row.trip and from_json(row.trip),
        }
        for row in rows
        if row.fresh and row.lat is not None
    ]


def _state(version: Any) -> views.TimetableState:
    set_aside = from_json(version.set_aside or "[]")
    return views.TimetableState.of(version, adopted=version.adopted_s, set_aside=set_aside)
