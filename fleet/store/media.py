"""Stills and clips: asking for them, taking them in part by part, and giving them out."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, get_args
from uuid import UUID, uuid4

from sqlalchemy import Connection, delete, exists, func, select, update

from fleet.clock import DAY_S
from fleet.store import views
from fleet.store.database import insert
from fleet.store.tables import incidents, media, media_parts, media_requests, of_incident, vehicles
from fleet.vehicles.dating import CLOCK_AHEAD_S, EARLIEST_TIME_S, STALE_AFTER_S
from fleet.vehicles.state import Vehicle
from pipeline.events.media import Answer, MediaFile, MediaKind, Part, Receipt, Request

MAX_DAILY_BYTES = 500_000_000  # From one vehicle, whatever its own budget: the disk is the whole fleet's.
MAX_DAILY_FILES = 2_000
ASK_AGAIN_S = 3.0
ASK_SLOWLY_S = 60.0  # After this long without an answer, ask only this often.
GIVE_UP_AFTER_S = {"still": 120.0, "clip": 7.0 * DAY_S}  # A later still would no longer show the incident.
ASKS_AT_ONCE = 100

_COMPLETE = media.c.received_bytes == media.c.size_bytes
_WITH_CASE = select(media, _COMPLETE.label("complete"), incidents.c.case_id).join(
    incidents, of_incident(media)
)


def kinds_sent(connection: Connection, vehicle_id: int) -> list[MediaKind]:
    state = connection.execute(select(vehicles.c.state).filter_by(id=vehicle_id)).scalar_one()
    health = Vehicle.load(state).health
    pictures = health and health.fields.get("pictures")
    return [kind for kind in get_args(MediaKind) if isinstance(pictures, dict) and pictures.get(f"{kind}s")]


def ask(
    connection: Connection, case_id: UUID, incident_ids: Collection[UUID], kind: MediaKind, now_s: float
) -> None:
    """A request that still waits is left as it is."""
    query = select(*incidents.c["vehicle_id", "incident_id"]).filter_by(case_id=case_id)
    for row in connection.execute(query.where(incidents.c.incident_id.in_(incident_ids))).all():
        fresh = {"id": uuid4(), "asked_s": now_s, "due_s": now_s, "error": None}
        statement = insert(connection, media_requests).values(row._asdict() | {"kind": kind} | fresh)
        key, is_over = media_requests.primary_key, media_requests.c.due_s.is_(None)
        connection.execute(statement.on_conflict_do_update(index_elements=key, set_=fresh, where=is_over))


def due_requests(connection: Connection, now_s: float) -> Sequence[Any]:
    """Those to send now, with their vehicle's name, and those to give up."""
    in_reach = (vehicles.c.heard_s > now_s - STALE_AFTER_S) & vehicles.c.goodbye.is_(None)
    query = select(media_requests, *vehicles.c["fleet", "vehicle"], in_reach.label("in_reach")).join(vehicles)
    return connection.execute(query.where(media_requests.c.due_s <= now_s).limit(ASKS_AT_ONCE)).all()


def postpone(connection: Connection, row: Any, now_s: float) -> Request | None:
    """Takes one of `due_requests`, and returns what to send for it."""
    waited_s = now_s - row.asked_s
    this = update(media_requests).filter_by(vehicle_id=row.vehicle_id, id=row.id, due_s=row.due_s)
    if waited_s > GIVE_UP_AFTER_S[row.kind]:
        connection.execute(this.values(due_s=None, error="The vehicle did not answer."))
        return None
    pause_s = ASK_SLOWLY_S if row.in_reach and waited_s > ASK_SLOWLY_S else ASK_AGAIN_S
    is_ours = connection.execute(this.values(due_s=now_s + pause_s)).rowcount
    request = Request(id=row.id, kind=row.kind, incident_id=row.incident_id)
    return request if is_ours and row.in_reach else None


def take_answer(connection: Connection, vehicle_id: int, answer: Answer) -> None:
    this = update(media_requests).filter_by(vehicle_id=vehicle_id, id=answer.request_id)
    connection.execute(this.values(due_s=None, error=answer.error))


def take_part(connection: Connection, vehicle_id: int, part: Part, content: bytes, now_s: float) -> Receipt:
    """A part that is not the next one is ignored. A file with the wrong hash starts again."""
    file = part.file
    held = select(media).filter_by(id=file.id).with_for_update()
    row = connection.execute(held).first()
    if row is None and _is_accepted(connection, vehicle_id, file, now_s):
        new = _new_row(vehicle_id, file, now_s)
        connection.execute(insert(connection, media).on_conflict_do_nothing(), new)
        row = connection.execute(held).first()
    offered = vehicle_id, file.sha256, file.size_bytes
    if row is None or (row.vehicle_id, row.sha256, row.size_bytes) != offered:
        return Receipt(file_id=file.id, serial=part.serial, received_bytes=0, refused=True)
    received_bytes = row.received_bytes
    if content and part.offset == received_bytes and received_bytes + len(content) <= row.size_bytes:
        stored = {"media_id": file.id, "start_byte": received_bytes, "content": content}
        connection.execute(insert(connection, media_parts), stored)
        received_bytes += len(content)
        is_whole = received_bytes == row.size_bytes
        if is_whole and hashlib.sha256(read(connection, file.id)).hexdigest() != row.sha256:
            connection.execute(delete(media_parts).filter_by(media_id=file.id))
            received_bytes = 0
    progress = {"received_bytes": received_bytes, "over_budget": part.over_budget}
    connection.execute(update(media).filter_by(id=file.id).values(progress))
    return Receipt(file_id=file.id, serial=part.serial, received_bytes=received_bytes)


def read(connection: Connection, media_id: UUID) -> bytes:
    query = select(media_parts.c.content).filter_by(media_id=media_id).order_by(media_parts.c.start_byte)
    return b"".join(connection.scalars(query))


def find(connection: Connection, media_id: UUID) -> tuple[UUID, views.Media] | None:
    """A complete file, and its case."""
    row = connection.execute(_WITH_CASE.where(media.c.id == media_id, _COMPLETE)).first()
    return (row.case_id, _describe(row)) if row else None


def of_cases(connection: Connection, case_ids: Collection[UUID]) -> defaultdict[UUID, list[views.Media]]:
    query = _WITH_CASE.where(incidents.c.case_id.in_(case_ids)).order_by(media.c.offered_s, media.c.camera)
    found = defaultdict(list)
    for row in connection.execute(query):
        found[row.case_id].append(_describe(row))
    return found


def list_requests(connection: Connection, case_id: UUID) -> list[views.MediaRequest]:
    query = select(media_requests).join(incidents, of_incident(media_requests)).filter_by(case_id=case_id)
    rows = connection.execute(query.order_by(media_requests.c.asked_s))
    return [views.MediaRequest.of(row, time=row.asked_s, waiting=row.due_s is not None) for row in rows]


def _is_accepted(connection: Connection, vehicle_id: int, file: MediaFile, now_s: float) -> bool:
    asked = exists(
        select(media_requests).filter_by(vehicle_id=vehicle_id, incident_id=file.incident_id, kind="clip")
    )
    if file.kind == "clip" and not connection.scalar(select(asked)):
        return False
    today = select(func.count(), func.coalesce(func.sum(media.c.size_bytes), 0))
    files, size_bytes = connection.execute(
        today.where(media.c.vehicle_id == vehicle_id, media.c.offered_s > now_s - DAY_S)
    ).one()
    return bool(files < MAX_DAILY_FILES and size_bytes + file.size_bytes <= MAX_DAILY_BYTES)


def _new_row(vehicle_id: int, file: MediaFile, now_s: float) -> dict[str, Any]:
    taken_s = file.time.timestamp() if file.time else 0.0
    return file.model_dump(exclude={"time"}) | {
        "vehicle_id": vehicle_id,
        "taken_s": taken_s if EARLIEST_TIME_S <= taken_s <= now_s + CLOCK_AHEAD_S else None,
        "offered_s": now_s,
        "received_bytes": 0,
        "over_budget": False,
    }


def _describe(row: Any) -> views.Media:
    time_s = row.taken_s or row.offered_s
    return views.Media.of(row, media_id=row.id, time=time_s, time_uncertain=row.taken_s is None)
