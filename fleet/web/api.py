"""The JSON API."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, TypeVar
from uuid import UUID

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from fleet import clock, views
from fleet.store import alerts, history, roster
from fleet.store.database import Database
from fleet.store.history import Scope
from fleet.store.paging import Page, Span
from fleet.web import spreadsheet

PAGE_SIZE, MAX_PAGE_SIZE = 100, 1_000
LONGEST_LOAD_S = 7 * clock.DAY_S
NO_NUL = r"^[^\x00]*$"  # PostgreSQL takes none.

Item = TypeVar("Item")
NameInPath = Annotated[str, Path(pattern=NO_NUL)]
NameInQuery = Annotated[str | None, Query(pattern=NO_NUL)]
Since = Annotated[
    datetime | None, Query(description="A date or a time, included. UTC unless it has an offset.")
]
Until = Annotated[datetime | None, Query(description="The same, but left out.")]


class Pager:
    """Lists are bare arrays. While more follows, the `Link` header has the address of the `next` page."""

    def __init__(
        self,
        request: Request,
        response: Response,
        limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = PAGE_SIZE,
        cursor: Annotated[str | None, Query(description="From the `Link` header of the page before.")] = None,
    ) -> None:
        self.span = Span(limit, cursor)
        self._request, self._response = request, response

    def answer(self, page: Page[Item]) -> list[Item]:
        if page.cursor:
            following = self._request.url.include_query_params(cursor=page.cursor)
            self._response.headers["Link"] = f'<{following}>; rel="next"'
        return page.items


def _scope(
    fleet: NameInQuery = None, vehicle: NameInQuery = None, since: Since = None, until: Until = None
) -> Scope:
    return Scope(fleet, vehicle, _seconds(since), _seconds(until))


def _seconds(time: datetime | None) -> float | None:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None


def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


Paged = Annotated[Pager, Depends()]
Scoped = Annotated[Scope, Depends(_scope)]
Store = Annotated[Database, Depends(_database)]

router = APIRouter(prefix="/api")


@router.get("/vehicles")
def vehicles(
    database: Store,
    pager: Paged,
    search: Annotated[str, Query(pattern=NO_NUL, max_length=200, description="Words in FLEET/VEHICLE.")] = "",
    only: roster.Only | None = None,
) -> list[views.Vehicle]:
    """Every vehicle, by name. Paged by `Link` header."""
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
    until_s = _seconds(until) or clock.now_s()
    since_s = _seconds(since) or until_s - clock.DAY_S
    if until_s - since_s > LONGEST_LOAD_S:
        raise HTTPException(422, "Ask for a week at most.")
    with database.reading() as connection:
        return history.load_by_minute(connection, Scope(fleet, vehicle, since_s, until_s))


@router.get("/incidents")
def incidents(
    database: Store,
    pager: Paged,
    scope: Scoped,
    only_open: Annotated[bool, Query(alias="open", description="Only open ones, most urgent first.")] = False,
) -> list[views.Incident]:
    """Incidents and silences, newest first. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(history.list_incidents(connection, clock.now_s(), pager.span, scope, only_open))


@router.post("/incidents/{incident_id}/acknowledge", responses={404: {"description": "No such incident"}})
def acknowledge(database: Store, incident_id: UUID) -> views.Incident:
    """Say that someone has seen it. Doing so again changes nothing."""
    with database.writing() as connection:
        alerts.acknowledge(connection, incident_id, clock.now_s())
        if found := history.find_incident(connection, incident_id):
            return found
    raise HTTPException(404, "There is no such incident.")


@router.get("/doors")
def doors(database: Store, pager: Paged, scope: Scoped) -> list[views.DoorCount]:
    """Boardings and alightings of each door cycle, oldest first. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(history.list_door_counts(connection, pager.span, scope))


@router.get("/doors.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def doors_csv(database: Store, scope: Scoped) -> Response:
    """The same as one file, for a spreadsheet."""

    def fetch(span: Span) -> Page[views.DoorCount]:
        with database.reading() as connection:  # Not held between pages: the download may be slow.
            return history.list_door_counts(connection, span, scope)

    def chunks(page: Page[views.DoorCount]) -> Iterator[str]:
        yield spreadsheet.HEADER + spreadsheet.lines(page.items)
        while page.cursor:
            page = fetch(replace(span, cursor=page.cursor))
            yield spreadsheet.lines(page.items)

    span = Span(MAX_PAGE_SIZE)
    headers = {"Content-Disposition": 'attachment; filename="doors.csv"'}
    return StreamingResponse(chunks(fetch(span)), media_type="text/csv", headers=headers)


@router.get("/set-aside")
def set_aside(database: Store, pager: Paged) -> list[views.SetAside]:
    """The latest thousand messages that were not events, and why. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(history.list_set_aside(connection, pager.span))
