"""The routes for handling a case."""

from datetime import timedelta
from typing import Annotated
from uuid import UUID, uuid4

from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import Field, StringConstraints
from sqlalchemy import Connection

from fleet import clock, views
from fleet.alerts.cases import MAX_INCIDENTS
from fleet.store import audit, casebook, handling, media
from fleet.store.roles import Role
from fleet.web import export
from fleet.web.common import (
    NO_NUL,
    Acting,
    Caller,
    Input,
    NameInQuery,
    OnlyOpen,
    Paged,
    Scoped,
    Search,
    Store,
    attachment,
    needs,
    require,
)
from pipeline.events.media import MediaKind

MAX_NOTE_CHARACTERS = 10_000
SAME_CLIP = timedelta(seconds=2)  # Incidents this close together are in each other's clips.

router = APIRouter(prefix="/api", dependencies=needs(Role.VIEWER))
DISPATCHER = needs(Role.DISPATCHER)


class Aim(Input):
    incident_ids: list[UUID] | None = Field(default=None, max_length=MAX_INCIDENTS)
    """Those that were on the screen, so that one which arrives meanwhile is left. By default, all."""


class Expected(Input):
    owner: str | None = None
    outcome: views.Outcome | None = None


class Change(Input):
    """What is left out stays as it is. Null clears the owner or the outcome."""

    owner: (
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=NO_NUL)]
        | None
    ) = None
    outcome: views.Outcome | None = None
    held: bool = False
    incident_ids: list[UUID] | None = Field(default=None, max_length=MAX_INCIDENTS)
    """Those that were on the screen, which an outcome acknowledges. Other alerts move to a new case.
    By default, all but those that joined the case in the last minute."""
    expected: Expected = Expected()
    """The values that were on the screen. If one has changed since, the answer is 409."""


class NewNote(Input):
    text: Annotated[
        str,
        StringConstraints(
            strip_whitespace=True, min_length=1, max_length=MAX_NOTE_CHARACTERS, pattern=NO_NUL
        ),
    ]
    id: UUID = Field(default_factory=uuid4)
    """Give one, and sending the note again adds nothing."""


class Wish(Input):
    kind: MediaKind


def _find(connection: Connection, case_id: UUID) -> views.CaseDetail:
    if found := casebook.find_case(connection, case_id):
        return found
    raise HTTPException(404, "There is no such case. It may have expired.")


async def _filter(
    scope: Scoped,
    search: Search = "",
    kind: NameInQuery = None,
    outcome: casebook.OutcomeFilter | None = None,
    held: bool | None = None,
) -> casebook.CaseFilter:
    return casebook.CaseFilter(scope, search, kind, outcome, held)


Filtered = Annotated[casebook.CaseFilter, Depends(_filter)]


@router.get("/cases")
def cases(database: Store, pager: Paged, wanted: Filtered, only_open: OnlyOpen = False) -> list[views.Case]:
    """Newest first. `search` matches FLEET/VEHICLE, and `kind` any incident. Paged by `Link` header."""
    open_at_s = clock.now_s() if only_open else None
    with database.reading() as connection:
        return pager.answer(casebook.list_cases(connection, pager.span, wanted, open_at_s))


@router.get("/outcomes")
def outcomes(database: Store, pager: Paged, wanted: Filtered) -> list[views.Tally]:
    """The same cases, counted for each vehicle and leading kind. Paged by `Link` header."""
    with database.reading() as connection:
        return pager.answer(casebook.tally(connection, pager.span, wanted))


@router.get("/cases/{case_id}")
def case(database: Store, act: Acting, case_id: UUID) -> views.CaseDetail:
    with database.reading() as connection:
        found = _find(connection, case_id)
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
            require(caller, Role.ADMINISTRATOR)
        try:
            handling.change(connection, act, case_id, changes, expected, wanted.incident_ids)
        except handling.ConflictError as conflict:
            raise HTTPException(409, str(conflict)) from None
        return _find(connection, case_id)


@router.post("/cases/{case_id}/acknowledge", dependencies=DISPATCHER)
def acknowledge(database: Store, act: Acting, case_id: UUID, aim: Aim | None = None) -> views.CaseDetail:
    with database.writing() as connection:
        handling.lock(connection, case_id)
        handling.acknowledge(connection, act, case_id, aim.incident_ids if aim else None)
        return _find(connection, case_id)


@router.post("/cases/{case_id}/unacknowledge", dependencies=DISPATCHER)
def unacknowledge(database: Store, act: Acting, case_id: UUID, aim: Aim | None = None) -> views.CaseDetail:
    """Take an acknowledgement back. The alarm sounds again."""
    with database.writing() as connection:
        handling.lock(connection, case_id)
        handling.unacknowledge(connection, act, case_id, aim.incident_ids if aim else None)
        return _find(connection, case_id)


@router.post("/cases/{case_id}/notes", dependencies=DISPATCHER)
def add_note(database: Store, act: Acting, case_id: UUID, note: NewNote) -> views.CaseDetail:
    """Notes can't be changed or removed."""
    with database.writing() as connection:
        handling.add_note(connection, act, _find(connection, case_id).case_id, note.id, note.text)
        return _find(connection, case_id)


@router.post("/cases/{case_id}/requests", dependencies=DISPATCHER, status_code=202)
def ask_vehicle(database: Store, act: Acting, case_id: UUID, wish: Wish) -> views.CaseDetail:
    """Ask for a fresh still from each camera, or for the case's clips. They appear in its `media`."""
    with database.writing() as connection:
        found = _find(connection, case_id)
        if wish.kind not in found.sends_pictures:
            raise HTTPException(409, f"{found.vehicle} is not set up to send a {wish.kind}.")
        wanted = _filmed(found) if wish.kind == "clip" else found.incidents[:1]
        media.ask(connection, case_id, [incident.incident_id for incident in wanted], wish.kind, act.at_s)
        act.log(connection, f"request_{wish.kind}", case_id=case_id)
        return _find(connection, case_id)


def _filmed(case: views.Case) -> list[views.Incident]:
    """The incidents whose clips show something new. One of the whole vehicle has every camera's."""
    chosen: list[views.Incident] = []
    for incident in case.incidents:
        if not any(
            other.camera in (None, incident.camera) and incident.time - other.time < SAME_CLIP
            for other in chosen
        ):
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
        archive = export.archive(connection, found, audit.of_case(connection, case_id), act)
    with database.writing() as connection:
        act.log(connection, "export", f"SHA-256 {export.sha256(archive)}", case_id)
    return Response(archive, media_type="application/zip", headers=attachment(export.name_of(found)))
