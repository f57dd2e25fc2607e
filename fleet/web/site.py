"""Everything that the depot serves."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import UUID

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.collecting.intake import Intake
from fleet.ridership.imports import RideError
from fleet.ridership.sheets import SheetError
from fleet.ridership.vehicle_ids import AgencyIds
from fleet.store import case_queries, fleet_state
from fleet.store.database import Database
from fleet.store.handling import ConflictError
from fleet.store.paging import CursorError
from fleet.store.people import Role
from fleet.store.tables import depot
from fleet.web import administration, api, cases, gtfs, pictures
from fleet.web.accounts import NO_DATABASE, DepotAccounts, Proxy
from fleet.web.common import Caller, needs
from fleet.web.metrics import metrics
from fleet.web.ridership import downloads, uploads, visits
from fleet.web.ridership.common import Ids
from pipeline.http.metrics import render
from pipeline.http.refusals import refusal

STATIC = Path(__file__).with_name("static")
PROTOBUF = "application/x-protobuf"


def add_routes(
    app: FastAPI,
    database: Database,
    intake: Intake,
    trouble: Callable[[], str | None],
    proxy: Proxy | None = None,
    agency_ids: AgencyIds | None = None,
    ridership_problems: Callable[[], list[str]] = list,
    warnings: Callable[[], list[str]] = list,
) -> None:
    """Takes a guarded app. `trouble` says why events are not being stored, if they are not."""
    app.version = "1"
    app.state.database = database
    app.state.accounts = DepotAccounts(database, proxy)
    app.state.intake = intake
    app.state.agency_ids = agency_ids or AgencyIds()
    app.state.ridership_problems = ridership_problems
    app.state.body_limits = uploads.BODY_LIMITS
    for routes in (api, cases, pictures, administration, visits, downloads, uploads):
        app.include_router(routes.router)
    app.include_router(administration.own_router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for error in (CursorError, RideError, SheetError):
        app.add_exception_handler(error, _refuse(422))
    app.add_exception_handler(ConflictError, _refuse(409))
    app.add_exception_handler(SQLAlchemyError, _refuse(503, NO_DATABASE))

    @app.get("/", include_in_schema=False, dependencies=needs(Role.VIEWER))
    def dashboard() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get(
        "/incidents/{incident_id}", status_code=303, response_class=Response, dependencies=needs(Role.VIEWER)
    )
    def incident_page(incident_id: UUID) -> Response:
        """The address that the webhook gives. It leads to the incident's case on the dashboard."""
        return RedirectResponse(f"/#case={database.read(api.find_incident, incident_id).case_id}", 303)

    @app.get("/page/summary", include_in_schema=False, dependencies=needs(Role.VIEWER))
    def summary(caller: Caller) -> dict[str, Any]:
        now_s = clock.now_s()
        with database.reading() as connection:
            alarm = case_queries.newest_alarm(connection, now_s)
            alarms = {"alarm": alarm, "last_alarm_s": case_queries.last_alarm_s(connection, now_s)}
        depot_state = {"trouble": trouble(), "warnings": warnings(), "now_s": now_s, "user": caller}
        return database.read(fleet_state.summarise, now_s).model_dump() | alarms | depot_state

    @app.get(
        "/gtfs-rt/vehicle-positions.pb", response_class=Response, responses={200: {"content": {PROTOBUF: {}}}}
    )
    def vehicle_positions(ids: Ids) -> Response:
        """GTFS-Realtime vehicle positions with trips and occupancy."""
        now_s = clock.now_s()
        return Response(
            gtfs.encode(database.read(fleet_state.positions, now_s), ids, now_s), media_type=PROTOBUF
        )

    @app.get("/healthz", responses={503: {"description": "The broker or the database is out of reach"}})
    def health() -> Response:
        """Whether events are being stored. It needs no token, so it gives no detail."""
        with database.reading() as connection:
            connection.execute(select(depot))
        return JSONResponse({"status": "failing"}, 503) if trouble() else JSONResponse({"status": "ok"})

    @app.get(
        "/metrics", name="metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
    )
    def prometheus() -> Response:
        """For Prometheus."""
        try:
            found = metrics(
                database.read(fleet_state.summarise, clock.now_s()), intake.outcomes, not trouble()
            )
        except SQLAlchemyError:
            found = metrics(None, intake.outcomes, collecting=False)
        return Response(render(found), media_type=CONTENT_TYPE_LATEST)


def _refuse(status: int, detail: str | None = None) -> Callable[[Request, Exception], Response]:
    """Without a `detail`, the error's own message is for the caller."""
    return lambda request, error: refusal(request, status, detail or str(error))
