"""Ride checks, and rides that were analysed from files. Each is the body of its request."""

import hashlib
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Query, Request
from sqlalchemy import select

from fleet.ridership.imports import MAX_BYTES, import_ride
from fleet.ridership.ride_checks import judge, read_ride_check
from fleet.ridership.sheets import DateOrder
from fleet.store import retention
from fleet.store.fleet_state import IS_IMPORTED
from fleet.store.people import Role
from fleet.store.ridership import checks, imports, pairing, views
from fleet.store.tables import vehicles
from fleet.web.common import NO_NUL, Acting, NameInPath, Scoped, Store, needs
from fleet.web.ridership.common import Ids, Upload

USUAL_MARGIN = 0.01
BODY_LIMITS = {"/api/imports": MAX_BYTES, "/api/ride-checks": 5_000_000}  # The latter holds 50,000 rows.

Margin = Annotated[
    float, Query(ge=0.0001, lt=1, description="The bias that is allowed, as a share: 0.01 is 1%.")
]

router = APIRouter(prefix="/api")


def _file(media_type: str) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": {"type": "string"}}}}}


@router.post("/ride-checks", dependencies=needs(Role.DISPATCHER), openapi_extra=_file("text/csv"))
def add_ride_check(
    database: Store,
    act: Acting,
    ids: Ids,
    content: Upload,
    margin: Margin = USUAL_MARGIN,
    dates: Annotated[
        DateOrder | None, Query(description="Needed only where 03/04/2026 could be either.")
    ] = None,
    name: Annotated[
        str | None, Query(max_length=255, pattern=NO_NUL, description="To list it under.")
    ] = None,
) -> views.RideCheck:
    """Compare counts made by hand with the vehicles' own, and keep them. Answers for this sheet alone."""
    rows, unread = read_ride_check(content, dates)
    with database.reading() as connection:
        stops, unpaired = pairing.pair(connection, rows, ids.now(connection))
    check_id = hashlib.sha256(content).hexdigest()[:16]
    with database.writing() as connection:
        checks.save(connection, act, check_id, name, stops)
        act.log(connection, "add_ride_check", f"{check_id}: {len(stops)} stops")
    unused = sorted(unread + unpaired, key=lambda row: row.line)
    return views.RideCheck(**dict(judge(stops, margin)), check_id=check_id, unused=unused)


@router.get("/ride-checks")
def accuracy(database: Store, scope: Scoped, margin: Margin = USUAL_MARGIN) -> views.RideChecks:
    """The list of ride checks, and their verdict together."""
    with database.reading() as connection:
        together = judge(checks.stops(connection, scope), margin)
        return views.RideChecks(**dict(together), checks=checks.sheets(connection, scope))


@router.delete("/ride-checks/{check_id}", status_code=204, dependencies=needs(Role.DISPATCHER))
def remove_ride_check(database: Store, act: Acting, check_id: NameInPath) -> None:
    """Doing so again changes nothing."""
    with database.writing() as connection:
        if checks.forget(connection, check_id):
            act.log(connection, "remove_ride_check", check_id)


@router.post("/imports", dependencies=needs(Role.ADMINISTRATOR), openapi_extra=_file("application/jsonl"))
def add_import(request: Request, database: Store, act: Acting, content: Upload) -> views.Imported:
    """Load the output of `cabinsight analyze --ride`. It is marked as imported, and raises no alert."""
    imported = import_ride(content, database, request.app.state.intake)
    database.write(act.log, "import", f"{imported.fleet}/{imported.vehicle}: {imported.events} events")
    return imported


@router.get("/imports")
def list_imports(database: Store, scope: Scoped) -> list[views.StoredImport]:
    """The imported rides, the latest first."""
    return database.read(imports.newest_first, scope)


@router.delete("/imports/{import_id}", status_code=204, dependencies=needs(Role.ADMINISTRATOR))
def remove_import(database: Store, act: Acting, import_id: UUID) -> None:
    """Doing so again changes nothing."""
    with database.writing() as connection:
        if name := imports.forget(connection, import_id):
            act.log(connection, "remove_import", name)


@router.delete("/imports", status_code=204, dependencies=needs(Role.ADMINISTRATOR))
def remove_imports(database: Store, act: Acting) -> None:
    """Delete every imported vehicle, with all that is known of it."""
    with database.writing() as connection:
        for fleet in connection.scalars(select(vehicles.c.fleet).where(IS_IMPORTED).distinct()).all():
            retention.forget_fleet(connection, fleet)
            act.log(connection, "remove_imports", fleet)
