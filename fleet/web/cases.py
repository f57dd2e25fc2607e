"""The routes for handling a case."""

from datetime import timedelta
from typing import Annotated
from uuid import UUID, uuid4

from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import Field, StringConstraints
from sqlalchemy import Connection

from fleet import clock
from fleet.alerts.cases import MAX_INCIDENTS
from fleet.store import case_queries, handling, media, views
from fleet.store.people import Role
from fleet.web import common, export
from fleet.web.common import NO_NUL, Acting, Caller, Input, NameInQuery, Paged, Scoped, Search, Store, needs
from pipeline.events.media import MediaKind

MAX_NOTE_CHARACTERS = 10_000
SAME_CLIP = timedelta(seconds=2)  # Incidents this close together are in each other's clips.

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=NO_NUL)]

router = APIRouter(prefix="/api", dependencies=needs(Role.VIEWER))
DISPATCHER = needs(Role.DISPATCHER)


class Seen(Input):
    incident_ids: list[UUID] | None = Field(default=None, max_length=MAX_INCIDENTS)
    """Those that were on the screen, so that one which arrives meanwhile is left. By default, all."""


class Expected(Input):
    owner: str | None = None
    outcome: views.Outcome | None = None


class Change(Input):
    """What is left out stays as it is. Null clears the owner or the outcome."""

    owner: Annotated[Text, Field(max_length=100)] | None = None
    outcome: views.Outcome | None = None
    held: bool = False
    incident_ids: list[UUID] | None = Field(default=None, max_length=MAX_INCIDENTS)
    """Those that were on the screen, which an outcome acknowledges. Other alerts move to a new case.
    By default, all but those that joined the case in the last minute."""
    expected: Expected = Expected()
    """The values that were on the screen. If one has changed since, the answer is 409."""


class NewNote(Input):
    text: Annotated[Text, Field(max_length=MAX_NOTE_CHARACTERS)]
    id: UUID = Field(default_factory=uuid4)
    """Give one, and sending the note again adds nothing."""


class PictureRequest(Input):
    kind: MediaKind


def _find(connection: Connection, case_id: UUID) -> views.CaseDetail:
    return common.or_404(
        case_queries.find_case(connection, case_id), "There is no such case. It may have expired."
    )


async def _filter(
    scope: Scoped,
    search: Search = "",
    kind: NameInQuery = None,
    outcome: case_queries.OutcomeFilter | None = None,
    held: bool | None = None,
) -> case_queries.CaseFilter:
    return case_queries.CaseFilter(scope, search, kind, outcome, held)


Filtered = Annotated[case_queries.CaseFilter, Depends(_filter)]


@router.get("/cases")
def cases(pager: Paged, wanted: Filtered, only_open: common.OnlyOpen = False) -> list[views.Case]:
    """Newest first. `search` matches FLEET/VEHICLE, and `kind` any incident. Paged by `Link` header."""
    open_at_s = clock.now_s() if only_open else None
    return pager.read(case_queries.list_cases, wanted, open_at_s)


@router.get("/outcomes")
def outcomes(pager: Paged, wanted: Filtered) -> list[views.Tally]:
    """The same cases, counted for each vehicle and leading kind. Paged by `Link` header."""
    return pager.read(case_queries.tally, wanted)


@router.get("/cases/{case_id}")
def case(database: Store, act: Acting, case_id: UUID) -> views.CaseDetail:
    found = database.read(_find, case_id)
    act.log_viewing(database, "case", case_id)
    return found


@router.patch("/cases/{case_id}", dependencies=DISPATCHER)
def change(database: Store, caller: Caller, act: Acting, case_id: UUID, wanted: Change) -> views.CaseDetail:
    """An outcome also acknowledges what was seen. Only an administrator releases a hold."""
    changes = wanted.model_dump(include={"owner", "outcome", "held"}, exclude_unset=True)
    expected = wanted.expected.model_dump(exclude_unset=True)
    with database.writing() as connection:
        handling.lock(connection, case_id)
        if _find(connection, case_id).held and changes.get("held") is False:
            common.require(caller, Role.ADMINISTRATOR)
        handling.change(connection, act, case_id, changes, expected, wanted.incident_ids)
        return _find(connection, case_id)


@router.post("/cases/{case_id}/acknowledge", dependencies=DISPATCHER)
def acknowledge(database: Store, act: Acting, case_id: UUID, seen: Seen | None = None) -> views.CaseDetail:
    with database.writing() as connection:
        handling.lock(connection, case_id)
        handling.acknowledge(connection, act, case_id, seen.incident_ids if seen else None)
        return _find(connection, case_id)


@router.post("/cases/{case_id}/unacknowledge", dependencies=DISPATCHER)
def unacknowledge(database: Store, act: Acting, case_id: UUID, seen: Seen | None = None) -> views.CaseDetail:
    """Take an acknowledgement back. The alarm sounds again."""
    with database.writing() as connection:
        handling.lock(connection, case_id)
        handling.unacknowledge(connection, act, case_id, seen.incident_ids if seen else None)
        return _find(connection, case_id)


@router.post("/cases/{case_id}/notes", dependencies=DISPATCHER)
def add_note(database: Store, act: Acting, case_id: UUID, note: NewNote) -> views.CaseDetail:
    """Notes can't be changed or removed."""
    with database.writing() as connection:
        handling.add_note(connection, act, _find(connection, case_id).case_id, note.id, note.text)
        return _find(connection, case_id)


@router.post("/cases/{case_id}/requests", dependencies=DISPATCHER, status_code=202)
def ask_vehicle(database: Store, act: Acting, case_id: UUID, request: PictureRequest) -> views.CaseDetail:
    """Ask for a fresh still from each camera, or for the case's clips. They appear in its `media`."""
    with database.writing() as connection:
        found = _find(connection, case_id)
        if request.kind not in found.sends_pictures:
            raise HTTPException(409, f"{found.vehicle} is not set up to send a {request.kind}.")
        wanted = _with_distinct_clips(found) if request.kind == "clip" else found.incidents[:1]
        media.ask(connection, case_id, [incident.incident_id for incident in wanted], request.kind, act.at_s)
        act.log(connection, f"request_{request.kind}", case_id=case_id)
        return _find(connection, case_id)


def _with_distinct_clips(case: views.Case) -> list[views.Incident]:
    """The incidents whose clips show something new. One of the whole vehicle has every camera's."""
    chosen: list[views.Incident] = []
    for incident in case.incidents:
        same_view = (other for other in chosen if other.camera in (None, incident.camera))
        if all(incident.time - other.time >= SAME_CLIP for other in same_view):
            chosen.append(incident)
    return chosen


@router.get(
    "/cases/{case_id}/export",
    dependencies=DISPATCHER,
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
)
def export_case(database: Store, act: Acting, case_id: UUID) -> Response:
    """A zip with a readable report, the events, the pictures and their SHA-256 hashes."""
    with database.reading() as connection:
        found = _find(connection, case_id)
        archive = export.archive(connection, found, act)
    database.write(act.log, "export", f"SHA-256 {export.sha256(archive)}", case_id)
    return Response(archive, media_type="application/zip", headers=common.attachment(export.name_of(found)))
