"""Storing a batch of messages in one transaction."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, bindparam, delete, select, update

from fleet import messages
from fleet.incidents import Piece, assemble
from fleet.messages import Arrival, Refusal
from fleet.store import alerts
from fleet.store.database import insert
from fleet.store.tables import events, loads, set_aside, vehicles
from fleet.vehicles import Vehicle

MAX_SET_ASIDE = 1_000  # Enough to see what is going wrong. The oldest go first.
EXCERPT_BYTES = 1_000

Name = tuple[str, str]
Row = dict[str, Any]


def ingest(connection: Connection, batch: Sequence[Arrival | Refusal], webhook: bool) -> Counter[str]:
    """Return how many messages were `stored`, were a `repeat`, or were set aside for each reason."""
    arrivals = [message for message in batch if isinstance(message, Arrival)]
    refusals = [message for message in batch if isinstance(message, Refusal)]
    outcomes: Counter[str] = Counter(refusal.reason for refusal in refusals)
    if arrivals:
        outcomes["stored"] = _store(connection, arrivals, webhook)
        outcomes["repeat"] = len(arrivals) - outcomes["stored"]
    if refusals:
        _set_aside(connection, refusals)
    return outcomes


def _store(connection: Connection, arrivals: Sequence[Arrival], webhook: bool) -> int:
    held = _lock_vehicles(connection, {(arrival.event.fleet, arrival.event.vehicle) for arrival in arrivals})
    load_rows: list[Row] = []
    event_rows: list[Row] = []
    stored = 0
    for arrival in arrivals:
        event = arrival.event
        vehicle_id, vehicle = held[event.fleet, event.vehicle]
        at_s, is_new = vehicle.take(arrival)
        if isinstance(event, messages.Occupancy):
            if is_new:
                load_rows.append(_load_row(vehicle_id, event, at_s))
        elif event.seq:
            # Here `id` decides what is a repeat: an outbox restored from a backup uses its numbers again.
            event_rows.append(_event_row(vehicle_id, arrival, at_s))
            continue
        stored += is_new
    connection.execute(
        update(vehicles).where(vehicles.c.id == bindparam("vehicle_id")),
        [_vehicle_row(vehicle_id, vehicle) for vehicle_id, vehicle in held.values()],
    )
    if load_rows:
        connection.execute(insert(connection, loads).on_conflict_do_nothing(), load_rows)
    if event_rows:
        statement = insert(connection, events).on_conflict_do_nothing().returning(events.c.incident_id)
        inserted = connection.execute(statement, event_rows).scalars().all()
        stored += len(inserted)
        if incident_ids := {incident_id for incident_id in inserted if incident_id}:
            _rebuild_incidents(connection, incident_ids, {row["vehicle_id"] for row in event_rows}, webhook)
    return stored


def _lock_vehicles(connection: Connection, names: set[Name]) -> dict[Name, tuple[int, Vehicle]]:
    """Create those that are new. All collectors lock in one order, so none waits for another in a circle."""
    # Two plain lists use the index in both databases, which a list of pairs does not.
    among = (
        vehicles.c.fleet.in_({fleet for fleet, _ in names}),
        vehicles.c.vehicle.in_({vehicle for _, vehicle in names}),
    )
    known = connection.execute(select(vehicles.c.fleet, vehicles.c.vehicle).where(*among))
    if new := sorted(names - {(fleet, vehicle) for fleet, vehicle in known}):
        rows = [{"fleet": fleet, "vehicle": vehicle} for fleet, vehicle in new]
        connection.execute(insert(connection, vehicles).on_conflict_do_nothing(), rows)
    query = select(*vehicles.c["id", "fleet", "vehicle", "state"]).where(*among).order_by(vehicles.c.id)
    return {
        (fleet, vehicle): (vehicle_id, Vehicle.model_validate_json(state) if state else Vehicle())
        for vehicle_id, fleet, vehicle, state in connection.execute(query.with_for_update(key_share=True))
        if (fleet, vehicle) in names
    }


def _vehicle_row(vehicle_id: int, vehicle: Vehicle) -> Row:
    report = vehicle.occupancy
    occupancy = messages.Occupancy.model_validate(report.fields) if report else None
    location = occupancy and occupancy.location
    return {
        "vehicle_id": vehicle_id,
        "state": vehicle.model_dump_json(),
        "heard_s": vehicle.heard_s,
        "goodbye": vehicle.goodbye,
        "troubled": bool(vehicle.problems),
        "missing": vehicle.missing,
        "counted_s": report and report.at_s,
        "in_service": occupancy and occupancy.signals and occupancy.signals.in_service,
        "places": occupancy and occupancy.places,
        "lat": location and location.lat,
        "lon": location and location.lon,
    } | {name: occupancy and getattr(occupancy, name) for name in ("sitting", "standing", "total", "status")}


def _load_row(vehicle_id: int, event: messages.Occupancy, at_s: float) -> Row:
    counts = {"sitting": event.sitting, "standing": event.standing, "total": event.total}
    return {"vehicle_id": vehicle_id, "at_ms": round(at_s * 1000), "seq": event.seq} | counts


def _event_row(vehicle_id: int, arrival: Arrival, at_s: float) -> Row:
    event = arrival.event
    return {
        "vehicle_id": vehicle_id,
        "id": event.id,
        "type": event.type,
        "incident_id": event.incident_id if isinstance(event, messages.Incident | messages.Caption) else None,
        "at_s": at_s,
        "received_s": arrival.received_s,
        "fields": to_json(arrival.fields, inf_nan_mode="null").decode(),
    }


def _rebuild_incidents(
    connection: Connection, incident_ids: Collection[UUID], locked: Collection[int], webhook: bool
) -> None:
    pieces: defaultdict[tuple[int, UUID], list[Piece]] = defaultdict(list)
    for row in connection.execute(select(events).where(events.c.incident_id.in_(incident_ids))):
        if row.vehicle_id in locked:
            piece = Piece(from_json(row.fields), row.at_s, row.received_s)
            pieces[row.vehicle_id, row.incident_id].append(piece)
    for (vehicle_id, incident_id), found in pieces.items():
        if incident := assemble(found):
            alerts.record(connection, vehicle_id, incident_id, incident, webhook)


def _set_aside(connection: Connection, refusals: Sequence[Refusal]) -> None:
    rows = [
        {
            "digest": hashlib.sha256(refusal.topic.encode() + b"\0" + refusal.payload).hexdigest(),
            "received_s": refusal.received_s,
            "topic": _printable(refusal.topic.encode()),
            "reason": refusal.reason,
            "detail": _printable(refusal.detail.encode()),
            "excerpt": _printable(refusal.payload),
        }
        for refusal in refusals
    ]
    connection.execute(insert(connection, set_aside).on_conflict_do_nothing(), rows)
    surplus = select(set_aside.c.digest).order_by(set_aside.c.received_s.desc()).offset(MAX_SET_ASIDE)
    connection.execute(delete(set_aside).where(set_aside.c.digest.in_(surplus)))


def _printable(content: bytes) -> str:
    return content[:EXCERPT_BYTES].decode(errors="replace").replace("\0", "\ufffd")
