"""Storing a batch of messages in one transaction."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import UUID

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, bindparam, delete, exists, select, update

from fleet.alerts.incidents import StoredEvent, assemble
from fleet.store import alerts, runs
from fleet.store.database import insert
from fleet.store.fleet_state import sort_key
from fleet.store.ridership import queue
from fleet.store.tables import events, loads, set_aside, vehicles
from fleet.store.views import is_imported
from fleet.vehicles import messages
from fleet.vehicles.dating import Date
from fleet.vehicles.messages import Arrival, Refusal
from fleet.vehicles.state import Vehicle

MAX_SET_ASIDE = 1_000  # Enough to see what is going wrong. The oldest go first.
EXCERPT_BYTES = 1_000

Name = tuple[str, str]
Row = dict[str, Any]


class _Item(NamedTuple):
    vehicle_id: int
    vehicle: Vehicle
    arrival: Arrival
    date: Date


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
    batch = [(*held[arrival.event.fleet, arrival.event.vehicle], arrival) for arrival in arrivals]
    dates = runs.RunDates(connection, batch)
    dated = [_Item(number, vehicle, arrival, dates.of(number, arrival)) for number, vehicle, arrival in batch]
    new = _insert_loads(connection, dated) | _insert_events(connection, dated)
    stored, changed_s = 0, list(dates.moved_s)
    incident_ids, with_doors = set(dates.moved_incidents), set()
    for vehicle_id, vehicle, arrival, date in dated:
        event = arrival.event
        if not _is_kept(event):
            stored += vehicle.take(arrival, date) or isinstance(event, messages.Surroundings)
        elif (vehicle_id, event.id) in new:
            new.remove((vehicle_id, event.id))  # The batch may hold it twice.
            vehicle.take(arrival, date)
            stored += 1
            changed_s += [(vehicle_id, date.at_s)] if event.seq else []
            incident_ids.update(filter(None, [_incident_id(event)]))
            with_doors.update([vehicle_id] if event.type == "door" else [])
    connection.execute(
        update(vehicles).where(vehicles.c.id == bindparam("vehicle_id")),
        [_vehicle_row(vehicle_id, vehicle) for vehicle_id, vehicle in held.values()],
    )
    if incident_ids:
        _rebuild_incidents(connection, incident_ids, {vehicle_id for vehicle_id, _ in held.values()}, webhook)
    queue.add(connection, dict(sorted(changed_s, reverse=True)), with_doors)  # Each vehicle's earliest stays.
    return stored


def _is_kept(event: messages.Event) -> bool:
    """Whether it gets a row of history. Its id then decides what is a repeat, since `seq` can be reused."""
    return bool(event.seq or _incident_id(event))


def _insert_loads(connection: Connection, items: Sequence[_Item]) -> set[tuple[int, UUID]]:
    """Return the vehicle and id of each count that is new."""
    rows, ids = [], {}
    for vehicle_id, vehicle, arrival, date in items:
        if not isinstance(event := arrival.event, messages.Occupancy):
            continue
        key = {"vehicle_id": vehicle_id, "at_ms": round(date.at_s * 1000), "seq": event.seq}
        stream = vehicle.streams.get(event.stream_id)
        # A row from before format 4 has no digest, and is recognised by its time and number.
        may_be_old = stream and event.seq in stream.received
        if not (may_be_old and connection.scalar(select(exists(select(loads).filter_by(**key, digest=0))))):
            digest = int.from_bytes(hashlib.blake2b(event.id.bytes, digest_size=8).digest(), signed=True) | 1
            rows.append(key | {"digest": digest, "run_id": date.run_id} | _load_row(event))
            ids[digest] = event.id
    statement = insert(connection, loads).on_conflict_do_nothing().returning(*loads.c["vehicle_id", "digest"])
    inserted = connection.execute(statement, rows) if rows else ()
    return {(row.vehicle_id, ids[row.digest]) for row in inserted}


def _insert_events(connection: Connection, items: Sequence[_Item]) -> set[tuple[int, UUID]]:
    """The same for the other events that are kept."""
    others = (item for item in items if not isinstance(item.arrival.event, messages.Occupancy))
    rows = [_event_row(item) for item in others if _is_kept(item.arrival.event)]
    statement = insert(connection, events).on_conflict_do_nothing().returning(*events.c["vehicle_id", "id"])
    return {(row.vehicle_id, row.id) for row in connection.execute(statement, rows)} if rows else set()


def _lock_vehicles(connection: Connection, names: set[Name]) -> dict[Name, tuple[int, Vehicle]]:
    """Create those that are new. All collectors lock in one order, so they never deadlock."""
    # Two plain lists use the index in both databases, which a list of pairs does not.
    fleets, own_names = map(set, zip(*names, strict=True))
    among = vehicles.c.fleet.in_(fleets), vehicles.c.vehicle.in_(own_names)
    known = connection.execute(select(vehicles.c.fleet, vehicles.c.vehicle).where(*among))
    if new := sorted(names - {(fleet, vehicle) for fleet, vehicle in known}):
        rows = [{"fleet": fleet, "vehicle": vehicle, "sort_key": sort_key(vehicle)} for fleet, vehicle in new]
        connection.execute(insert(connection, vehicles).on_conflict_do_nothing(), rows)
    query = select(*vehicles.c["id", "fleet", "vehicle", "state"]).where(*among).order_by(vehicles.c.id)
    return {
        (fleet, vehicle): (vehicle_id, Vehicle.load(state))
        for vehicle_id, fleet, vehicle, state in connection.execute(query.with_for_update(key_share=True))
        if (fleet, vehicle) in names
    }


def _vehicle_row(vehicle_id: int, vehicle: Vehicle) -> Row:
    report = vehicle.occupancy
    occupancy = messages.Occupancy.model_validate(report.fields) if report else None
    location = occupancy and occupancy.location
    counts = occupancy.counts if occupancy else dict.fromkeys(messages.COUNTS)
    return {
        "vehicle_id": vehicle_id,
        "state": vehicle.model_dump_json(),
        "heard_s": vehicle.heard_s,
        "arrived_s": vehicle.arrived_s,
        "blind_s": vehicle.blind_s,
        "stream_id": occupancy and occupancy.stream_id,
        "goodbye": vehicle.goodbye,
        "troubled": bool(vehicle.problems),
        "missing": vehicle.missing,
        "counted_s": report and report.at_s,
        "in_service": occupancy and occupancy.signals and occupancy.signals.in_service,
        "places": occupancy and occupancy.places,
        "seats": occupancy and occupancy.capacity and occupancy.capacity.seats,
        "doors_only": occupancy and occupancy.is_doors_only,
        "lat": location and location.lat,
        "lon": location and location.lon,
        "status": occupancy and occupancy.status,
    } | counts


def _load_row(event: messages.Occupancy) -> Row:
    signals, location = event.signals, event.location
    return event.counts | {
        "speed_mps": signals and signals.speed_mps,
        "doors_open": signals and signals.doors_open,
        "in_service": signals and signals.in_service,
        "lat": location and location.lat,
        "lon": location and location.lon,
        "good": event.quality == "good",
        "doors": event.worst_door,
        "trip_id": event.trip and event.trip.id,
    }


def _event_row(item: _Item) -> Row:
    arrival, event = item.arrival, item.arrival.event
    caption = event.text if isinstance(event, messages.Caption) else None
    return {
        "vehicle_id": item.vehicle_id,
        "run_id": item.date.run_id,
        "caption": caption.replace("\0", "") if caption else None,
        "id": event.id,
        "fleet": event.fleet,
        "type": event.type,
        "incident_id": _incident_id(event),
        "at_s": item.date.at_s,
        "time_uncertain": item.date.uncertain,
        "received_s": arrival.received_s,
        "fields": to_json(arrival.fields, inf_nan_mode="null").decode(),
    }


def _incident_id(event: messages.Event) -> UUID | None:
    if isinstance(event, messages.Incident | messages.Caption | messages.Surroundings):
        return event.incident_id
    return None


def _rebuild_incidents(
    connection: Connection, incident_ids: Collection[UUID], locked: Collection[int], webhook: bool
) -> None:
    pieces: defaultdict[tuple[int, UUID], list[StoredEvent]] = defaultdict(list)
    rows = connection.execute(select(events).where(events.c.incident_id.in_(incident_ids))).all()
    imported = {row.vehicle_id for row in rows if is_imported(row.fleet)}
    for row in rows:
        if row.vehicle_id in locked:
            piece = StoredEvent(from_json(row.fields), row.at_s, row.received_s, row.time_uncertain)
            pieces[row.vehicle_id, row.incident_id].append(piece)
    assembled = [(incident, *key) for key, found in pieces.items() if (incident := assemble(found))]
    for incident, vehicle_id, incident_id in sorted(assembled, key=lambda found: found[0].at_s):
        if vehicle_id in imported:
            incident = replace(incident, alert=False)
        alerts.record(connection, vehicle_id, incident_id, incident, webhook and vehicle_id not in imported)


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
