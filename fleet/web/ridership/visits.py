"""Timetables, trips and stop visits."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic_core import from_json
from sqlalchemy import Connection, select

from fleet import clock
from fleet.ridership import views
from fleet.store import roster
from fleet.store.ridership import counters, present, queries, timetables
from fleet.store.ridership.tables import timetables as stored_timetables
from fleet.store.roles import Role
from fleet.web.common import MAX_PAGE_SIZE, PAGE_SIZE, NameInPath, Paged, Store, needs
from fleet.web.ridership.common import Days, Selected

FAULTS_SHOWN = 3

router = APIRouter()


@router.get("/api/stop-visits")
def stop_visits(database: Store, pager: Paged, selection: Selected) -> list[views.StopVisit]:
    """Every stop that a trip passed, and door cycles off any trip, oldest first. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(queries.list_visits(connection, pager.span, selection))


@router.get("/api/trips")
def trips(database: Store, pager: Paged, selection: Selected) -> list[views.Trip]:
    """The trips that vehicles ran, newest first. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(queries.list_trips(connection, pager.span, selection))


@router.get("/api/routes")
def routes(database: Store, selection: Selected) -> list[views.RouteTotal]:
    """The routes that have matched trips."""
    with database.reading() as connection:
        return queries.route_totals(connection, selection)


@router.get("/api/route-days")
def route_days(database: Store, selection: Selected) -> list[views.RouteDay]:
    """Totals for each route on each service day, oldest first."""
    with database.reading() as connection:
        return queries.route_by_day(connection, selection)


@router.get("/api/route-hours")
def route_hours(database: Store, selection: Selected) -> list[views.RouteHour]:
    """Boardings and loads by hour and direction: of one route with `route_id`, or else of all."""
    with database.reading() as connection:
        return queries.route_by_hour(connection, selection)


@router.get("/api/counters")
def counter_health(
    database: Store, days: Days, limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = PAGE_SIZE
) -> list[views.CounterHealth]:
    """Vehicles and their doors, those that most need a visit first."""
    now_s = clock.now_s()
    with database.reading() as connection:
        is_over = days.last_day is not None and days.last_day < _today(connection)
        return counters.rank(connection, days, {} if is_over else present.on_board(connection, now_s), limit)


@router.get("/api/timetable", dependencies=needs(Role.VIEWER))
def timetable(request: Request, database: Store) -> views.Timetables:
    """The timetables in the store, and whatever keeps trips from being matched."""
    with database.reading() as connection:
        versions = timetables.newest_first(connection) or timetables.newest_first(connection, simulated=True)
        waiting = present.waiting(connection)
        in_force = timetables.in_force(versions, _today(connection).isoformat())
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
        if found := connection.scalar(select(stored_timetables.c.map).filter_by(digest=digest)):
            return Response(found, media_type="application/geo+json")
    raise HTTPException(404, "There is no such timetable.")


@router.get("/page/map/vehicles", include_in_schema=False, dependencies=needs(Role.VIEWER))
def map_vehicles(database: Store) -> list[dict[str, Any]]:
    with database.reading() as connection:
        rows = [
            row for row in roster.positions(connection, clock.now_s()) if row.fresh and row.lat is not None
        ]
    return [
        {name: getattr(row, name) for name in ("fleet", "vehicle", "lat", "lon", "seats", "places")}
        | {
            "load": row.door_load if row.total is None else row.total,
            "about": row.total is not None and row.least != row.most,
            "trip": row.trip and from_json(row.trip),
        }
        for row in rows
    ]


def _today(connection: Connection) -> date:
    return clock.moment(clock.now_s()).astimezone(timetables.zone(connection)).date()


def _state(version: Any) -> views.TimetableState:
    return views.TimetableState.model_validate(
        version._asdict()
        | {"adopted": clock.moment(version.adopted_s), "set_aside": from_json(version.set_aside or "[]")}
    )
