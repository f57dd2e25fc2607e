"""The tables as they are now. `migrations/` holds how a database gets there."""

from typing import Any

from sqlalchemy import Column, ColumnElement, ForeignKey, Index, MetaData, Table, UniqueConstraint, text
from sqlalchemy.types import BigInteger, Boolean, Double, Integer, LargeBinary, Text, Uuid

from fleet.store.columns import flag, key, optional, required, vehicle_id

metadata = MetaData()

# One row. The id names this store's sessions at the broker. For the pause, see `fleet.store.calls`.
depot = Table("depot", metadata, *key(id=Uuid), *optional(calls_paused_until_s=Double))

sessions = Table("sessions", metadata, *key(number=Integer), *required(holder=Uuid, renewed_s=Double))

vehicles = Table(
    "vehicles",
    metadata,
    Column("id", Integer, primary_key=True),
    *required(fleet=Text, vehicle=Text),
    *optional(sort_key=Text),
    # `state` is a `fleet.vehicles.state.Vehicle`. The rest repeat what lists and feeds need of it.
    *optional(state=Text, goodbye=Text, troubled=Boolean, missing=Double),
    *optional(heard_s=Double, arrived_s=Double, blind_s=Double),
    # From the latest `occupancy` event. `least` and `most` are the range of `total`.
    *optional(counted_s=Double, stream_id=Uuid, in_service=Boolean, lat=Double, lon=Double),
    *optional(sitting=Integer, standing=Integer, total=Integer, least=Integer, most=Integer),
    *optional(status=Text, seats=Integer, places=Integer, doors_only=Boolean),
    UniqueConstraint("fleet", "vehicle", name="vehicles_name"),
    Index("vehicles_in_order", "fleet", "sort_key", "vehicle"),
)

# When each run of a vehicle's daemon began, as a `RunStart`. A row of `loads` or `events` has a
# `run_id` only if its time rests on this, and then moves when this does.
runs = Table(
    "runs",
    metadata,
    *key(id=Uuid),
    vehicle_id(),
    *required(started_s=Double, basis=Integer, elapsed_s=Double),
    Index("runs_of_vehicle", "vehicle_id"),
)

_WITH_DIGEST: dict[str, Any] = dict.fromkeys(["sqlite_where", "postgresql_where"], text("digest != 0"))
_WITH_CAPTION: dict[str, Any] = dict.fromkeys(_WITH_DIGEST, text("caption IS NOT NULL"))

# What charts and trip matching need of every `occupancy` event. Nearly all rows are here, so each is small.
loads = Table(
    "loads",
    metadata,
    # `digest` is of the event's id, and 0 in rows from before format 4.
    *key(vehicle_id=Integer, at_ms=BigInteger, seq=BigInteger, digest=BigInteger),
    *optional(sitting=Integer, standing=Integer, total=Integer, least=Integer, most=Integer),
    *optional(good=Boolean, doors=Text),  # The quality of the cabin's count, and of the worst door.
    *optional(speed_mps=Double, doors_open=Boolean, in_service=Boolean),
    *optional(run_id=Uuid, lat=Double, lon=Double, trip_id=Text),
    Index("loads_once", "vehicle_id", "seq", "digest", unique=True, **_WITH_DIGEST),
    sqlite_with_rowid=False,
)

# Every other numbered event, and the surroundings of incidents, whole.
events = Table(
    "events",
    metadata,
    vehicle_id(),
    *key(id=Uuid),
    *required(type=Text, at_s=Double, received_s=Double, fields=Text),
    *optional(incident_id=Uuid, run_id=Uuid),
    *optional(fleet=Text, caption=Text),  # Copies, for listing one fleet by time and for searching.
    flag("time_uncertain"),
    Index("events_with_caption", "at_s", **_WITH_CAPTION),
    Index("events_of_fleet", "fleet", "at_s"),
    Index("events_of_vehicle", "vehicle_id", "at_s"),
    Index("events_of_incident", "incident_id"),
    Index("events_by_time", "at_s"),
)

incidents = Table(
    "incidents",
    metadata,
    *key(incident_id=Uuid),
    vehicle_id(),
    # A `fleet.alerts.incidents.Incident`.
    *required(kind=Text, severity=Text, at_s=Double, received_s=Double, alert=Boolean, scene=Text),
    *optional(ended_s=Double, interrupted_s=Double, vehicle_clock_s=Double, stream_id=Uuid),
    flag("time_uncertain"),
    *optional(case_id=Uuid, follows=Uuid),  # See `fleet.alerts.cases.followed`.
    *optional(acknowledged_s=Double, acknowledged_by=Text),
    Index("incidents_interrupted", "interrupted_s"),
    Index("incidents_of_case", "case_id"),
    Index("incidents_of_vehicle", "vehicle_id", "at_s"),
    Index("incidents_by_time", "at_s"),
    Index("incidents_not_ended", "ended_s"),
    Index("incidents_not_acknowledged", "severity", "acknowledged_s"),
)

cases = Table(
    "cases",
    metadata,
    *key(id=Uuid),
    vehicle_id(primary_key=False),
    *required(kind=Text, at_s=Double),  # Of the leading incident, and of the first.
    *optional(owner=Text, outcome=Text),
    flag("held"),
    Index("cases_of_vehicle", "vehicle_id", "at_s"),
    Index("cases_by_time", "at_s"),
)

notes = Table(
    "notes",
    metadata,
    Column("case_id", Uuid, ForeignKey("cases.id"), primary_key=True),
    *key(id=Uuid),
    *required(at_s=Double, author=Text, text=Text),
)

# Stills and clips. They are in the database so that every collector has them, and one backup holds a case.
media = Table(
    "media",
    metadata,
    *key(id=Uuid),
    vehicle_id(primary_key=False),
    *required(incident_id=Uuid, kind=Text, camera=Text, size_bytes=Integer, sha256=Text),
    *optional(taken_s=Double),
    *required(offered_s=Double, received_bytes=Integer, over_budget=Boolean),
    Index("media_of_incident", "incident_id"),
    Index("media_of_vehicle", "vehicle_id", "offered_s"),
)

media_parts = Table(
    "media_parts",
    metadata,
    Column("media_id", Uuid, ForeignKey("media.id"), primary_key=True),
    *key(start_byte=Integer),
    *required(content=LargeBinary),
)

# The latest request of each kind for an incident. `due_s` is null once it has been answered or given up.
media_requests = Table(
    "media_requests",
    metadata,
    vehicle_id(),
    *key(incident_id=Uuid, kind=Text),
    *required(id=Uuid, asked_s=Double),
    *optional(due_s=Double, error=Text),
    Index("media_requests_due", "due_s"),
)

# Webhook calls. `due_s` is null once one has succeeded or been given up.
calls = Table(
    "calls",
    metadata,
    *key(incident_id=Uuid),
    vehicle_id(),
    *required(raised_s=Double, attempts=Integer),
    *optional(due_s=Double),
    Index("calls_due", "due_s"),
)

set_aside = Table(
    "set_aside",
    metadata,
    *key(digest=Text),
    *required(received_s=Double, topic=Text, reason=Text, detail=Text, excerpt=Text),
    Index("set_aside_by_time", "received_s"),
)

# A user without a password can come in through the proxy only.
users = Table("users", metadata, *key(name=Text), *required(role=Text), *optional(password_hash=Text))

# Keys and sign-ins are random, so a plain SHA-256 `digest` keeps them secret.
feed_keys = Table("feed_keys", metadata, *key(name=Text), *required(digest=Text, created_s=Double))

sign_ins = Table(
    "sign_ins",
    metadata,
    *key(digest=Text),
    Column("name", Text, ForeignKey("users.name"), nullable=False),
    *required(expires_s=Double),
)

token_sign_ins = Table("token_sign_ins", metadata, *key(digest=Text), *required(expires_s=Double))

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    *required(at_s=Double, actor=Text, action=Text, detail=Text),
    *optional(case_id=Uuid),
    Index("audit_of_case", "case_id"),
    Index("audit_by_time", "at_s"),
)


def of_incident(table: Table) -> ColumnElement[bool]:
    """Joins a table to `incidents`. Two vehicles share an incident's id if one's disk is a copy."""
    return (table.c.incident_id == incidents.c.incident_id) & (table.c.vehicle_id == incidents.c.vehicle_id)
