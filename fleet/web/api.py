"""The JSON API for vehicles, incidents and doors."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from fastapi import APIRouter, HTTPException, Response
from sqlalchemy import Connection

from fleet import clock
from fleet.store import fleet_state, handling, history, views
from fleet.store.event_lists import list_captions, list_door_counts
from fleet.store.history import Scope
from fleet.store.people import Role
from fleet.store.versions import list_versions
from fleet.web import common
from fleet.web.common import (
    Acting,
    NameInPath,
    NameInQuery,
    Paged,
    Scoped,
    Search,
    Since,
    Store,
    Until,
    needs,
)
from fleet.web.spreadsheet import all_of, csv_file

LONGEST_LOAD_S = 7 * clock.DAY_S
NO_INCIDENT: dict[int | str, Any] = {404: {"description": "No such incident"}}
DOOR_COLUMNS = (
    "time fleet vehicle door boardings alightings total_boardings total_alightings lat lon clock_synced "
    "time_uncertain quality reasons opened closed stop_lat stop_lon"
)

router = APIRouter(prefix="/api")


@router.get("/vehicles")
def vehicles(pager: Paged, search: Search = "", only: fleet_state.Only | None = None) -> list[views.Vehicle]:
    """Every vehicle, by name. `search` matches FLEET/VEHICLE. Paged by `Link` header."""
    return pager.read(fleet_state.list_vehicles, clock.now_s(), search, only)


@router.get("/vehicles/{fleet}/{vehicle}", responses={404: {"description": "No such vehicle"}})
def vehicle(database: Store, fleet: NameInPath, vehicle: NameInPath) -> views.VehicleDetail:
    """One vehicle, with its health and the gaps in its events."""
    found = database.read(fleet_state.find_vehicle, clock.now_s(), fleet, vehicle)
    return common.or_404(found, f"Nothing has been heard from {fleet}/{vehicle}.")


@router.get("/vehicles/{fleet}/{vehicle}/load")
def load(
    database: Store, fleet: NameInPath, vehicle: NameInPath, since: Since = None, until: Until = None
) -> list[views.Load]:
    """The load minute by minute, for a week at most; by default, the last day. Silent minutes are absent."""
    until_s = common.seconds(until) or clock.now_s()
    since_s = common.seconds(since) or until_s - clock.DAY_S
    if until_s - since_s > LONGEST_LOAD_S:
        raise HTTPException(422, "Ask for a week at most.")
    return database.read(history.load_by_minute, Scope(fleet, vehicle, since_s, until_s))


@router.get("/versions")
def versions(database: Store) -> list[views.Versions]:
    """Each vehicle's software, models and configuration digest, and which differ from most of its fleet."""
    return database.read(list_versions)


@router.get("/incidents")
def incidents(
    pager: Paged, scope: Scoped, only_open: common.OnlyOpen = False, kind: NameInQuery = None
) -> list[views.Incident]:
    """Incidents, and silent and blind vehicles, newest first. Paged by `Link` header."""
    return pager.read(history.list_incidents, scope, kind, clock.now_s() if only_open else None)


def find_incident(connection: Connection, incident_id: UUID) -> views.Incident:
    found = history.find_incident(connection, incident_id)
    return common.or_404(found, "There is no such incident. It may have expired.")


@router.get("/incidents/{incident_id}", responses=NO_INCIDENT)
def incident(database: Store, act: Acting, incident_id: UUID) -> views.Incident:
    found = database.read(find_incident, incident_id)
    act.log_viewing(database, f"incident {incident_id}", found.case_id)
    return found


@router.post(
    "/incidents/{incident_id}/acknowledge", dependencies=needs(Role.DISPATCHER), responses=NO_INCIDENT
)
def acknowledge(database: Store, act: Acting, incident_id: UUID) -> views.Incident:
    """Say that someone has seen it. Doing so again changes nothing."""
    with database.writing() as connection:
        handling.acknowledge(connection, act, find_incident(connection, incident_id).case_id, [incident_id])
        return find_incident(connection, incident_id)


@router.get("/captions", dependencies=needs(Role.VIEWER))
def captions(pager: Paged, scope: Scoped, search: Search = "") -> list[views.VehicleCaption]:
    """Captions that have a text, newest first. `search` matches the text. Paged by `Link` header."""
    return pager.read(list_captions, scope, search)


@router.get("/doors")
def doors(pager: Paged, scope: Scoped) -> list[views.DoorCount]:
    """Boardings and alightings of each door cycle, oldest first. Paged by `Link` header."""
    return pager.read(list_door_counts, scope)


@router.get("/doors.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def doors_csv(
    database: Store, act: Acting, scope: Scoped, since: Since = None, until: Until = None
) -> Response:
    """The same as one file, for a spreadsheet."""
    name = f"{common.file_name('doors', scope.fleet, scope.vehicle, _days(since, until))}.csv"
    database.write(act.log, "export", name)
    rows = map(_door_row, all_of(database, list_door_counts, scope))
    return csv_file(name, DOOR_COLUMNS.split(), rows, quote_text=True)


def _door_row(count: views.DoorCount) -> dict[str, Any]:
    row = count.model_dump(mode="json")
    stop = {f"stop_{axis}": degrees for axis, degrees in (row["stop_location"] or {}).items()}
    flags = {name: str(row[name]).lower() for name in ("clock_synced", "time_uncertain")}
    return row | (row["location"] or {}) | stop | flags | {"reasons": " ".join(count.reasons)}


def _days(since: datetime | None, until: datetime | None) -> str:
    """The first and last day of a period, in the time zone that it was asked in."""
    first = since and since.date().isoformat()
    last = until and (until - timedelta(microseconds=1) if until.year > 1 else until).date().isoformat()
    if first and first == last:
        return first
    return "_".join(f"{word}-{day}" for word, day in (("from", first), ("to", last)) if day)


@router.get("/set-aside", dependencies=needs(Role.VIEWER))
def set_aside(pager: Paged) -> list[views.SetAside]:
    """The latest thousand messages that were not events, and why. Paged by `Link` header."""
    return pager.read(history.list_set_aside)
