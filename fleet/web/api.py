"""The JSON API for vehicles, incidents and doors."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from fleet import clock, views
from fleet.store import handling, history, roster
from fleet.store.captions import list_captions
from fleet.store.doors import list_door_counts
from fleet.store.history import Scope
from fleet.store.paging import Page, Span
from fleet.store.roles import Role
from fleet.store.versions import list_versions
from fleet.web import spreadsheet
from fleet.web.common import (
    MAX_PAGE_SIZE,
    Acting,
    NameInPath,
    NameInQuery,
    OnlyOpen,
    Paged,
    Scoped,
    Search,
    Since,
    Store,
    Until,
    attachment,
    file_name,
    needs,
    seconds,
)

LONGEST_LOAD_S = 7 * clock.DAY_S

router = APIRouter(prefix="/api")


@router.get("/vehicles")
def vehicles(
    database: Store,
    pager: Paged,
    search: Search = "",
    only: roster.Only | None = None,
) -> list[views.Vehicle]:
    """Every vehicle, by name. `search` matches FLEET/VEHICLE. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(roster.list_vehicles(connection, clock.now_s(), pager.span, search, only))


@router.get("/vehicles/{fleet}/{vehicle}", responses={404: {"description": "No such vehicle"}})
def vehicle(database: Store, fleet: NameInPath, vehicle: NameInPath) -> views.VehicleDetail:
    """One vehicle, with its health and the gaps in its events."""
    with database.reading() as connection:
        if found := roster.find_vehicle(connection, clock.now_s(), fleet, vehicle):
            return found
    raise HTTPException(404, f"Nothing has been heard from {fleet}/{vehicle}.")


@router.get("/vehicles/{fleet}/{vehicle}/load")
def load(
    database: Store, fleet: NameInPath, vehicle: NameInPath, since: Since = None, until: Until = None
) -> list[views.Load]:
    """The load minute by minute, for a week at most; by default, the last day. Silent minutes are absent."""
    until_s = seconds(until) or clock.now_s()
    since_s = seconds(since) or until_s - clock.DAY_S
    if until_s - since_s > LONGEST_LOAD_S:
        raise HTTPException(422, "Ask for a week at most.")
    with database.reading() as connection:
        return history.load_by_minute(connection, Scope(fleet, vehicle, since_s, until_s))


@router.get("/versions")
def versions(database: Store) -> list[views.Versions]:
    """Each vehicle's software, models and configuration digest, and which differ from most of its fleet."""
    with database.reading() as connection:
        return list_versions(connection)


@router.get("/incidents")
def incidents(
    database: Store, pager: Paged, scope: Scoped, only_open: OnlyOpen = False, kind: NameInQuery = None
) -> list[views.Incident]:
    """Incidents, and silent and blind vehicles, newest first. Paged by `Link` header."""
    with database.reading() as connection:
        page = history.list_incidents(connection, clock.now_s(), pager.span, scope, only_open, kind)
    return pager.answer(page)


def find_incident(connection: Connection, incident_id: UUID) -> views.Incident:
    if found := history.find_incident(connection, incident_id):
        return found
    raise HTTPException(404, "There is no such incident. It may have expired.")


@router.get("/incidents/{incident_id}", responses={404: {"description": "No such incident"}})
def incident(database: Store, act: Acting, incident_id: UUID) -> views.Incident:
    with database.reading() as connection:
        found = find_incident(connection, incident_id)
    act.log_viewing(database, f"incident {incident_id}", found.case_id)
    return found


@router.post(
    "/incidents/{incident_id}/acknowledge",
    dependencies=needs(Role.DISPATCHER),
    responses={404: {"description": "No such incident"}},
)
def acknowledge(database: Store, act: Acting, incident_id: UUID) -> views.Incident:
    """Say that someone has seen it. Doing so again changes nothing."""
    with database.writing() as connection:
        handling.acknowledge(connection, act, find_incident(connection, incident_id).case_id, [incident_id])
        return find_incident(connection, incident_id)


@router.get("/captions", dependencies=needs(Role.VIEWER))
def captions(database: Store, pager: Paged, scope: Scoped, search: Search = "") -> list[views.VehicleCaption]:
    """Captions that have a text, newest first. `search` matches the text. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(list_captions(connection, pager.span, scope, search))


@router.get("/doors")
def doors(database: Store, pager: Paged, scope: Scoped) -> list[views.DoorCount]:
    """Boardings and alightings of each door cycle, oldest first. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(list_door_counts(connection, pager.span, scope))


@router.get("/doors.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def doors_csv(
    database: Store, act: Acting, scope: Scoped, since: Since = None, until: Until = None
) -> Response:
    """The same as one file, for a spreadsheet."""

    def fetch(span: Span) -> Page[views.DoorCount]:
        with database.reading() as connection:  # Not held between pages: the download may be slow.
            return list_door_counts(connection, span, scope)

    def chunks(page: Page[views.DoorCount]) -> Iterator[str]:
        yield spreadsheet.HEADER + spreadsheet.lines(page.items)
        while page.cursor:
            page = fetch(replace(span, cursor=page.cursor))
            yield spreadsheet.lines(page.items)

    span = Span(MAX_PAGE_SIZE)
    name = f"{file_name('doors', scope.fleet, scope.vehicle, _days(since, until))}.csv"
    with database.writing() as connection:
        act.log(connection, "export", name)
    return StreamingResponse(chunks(fetch(span)), media_type="text/csv", headers=attachment(name))


def _days(since: datetime | None, until: datetime | None) -> str:
    """The first and last day of a period, in the time zone that it was asked in."""
    first = since and since.date().isoformat()
    last = until and (until - timedelta(microseconds=1) if until.year > 1 else until).date().isoformat()
    if first and first == last:
        return first
    return "_".join(f"{word}-{day}" for word, day in (("from", first), ("to", last)) if day)


@router.get("/set-aside", dependencies=needs(Role.VIEWER))
def set_aside(database: Store, pager: Paged) -> list[views.SetAside]:
    """The latest thousand messages that were not events, and why. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(history.list_set_aside(connection, pager.span))
