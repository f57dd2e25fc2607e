"""The tables as they are now. `migrations/` holds how a database gets there."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)

metadata = MetaData()

# One row. The id names this store's sessions at the broker.
depot = Table("depot", metadata, Column("id", Uuid, primary_key=True))

sessions = Table(
    "sessions",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("holder", Uuid, nullable=False),
    Column("renewed_s", Double, nullable=False),
)

# `state` is a `fleet.vehicles.Vehicle`. The other columns repeat what lists and feeds need of it.
vehicles = Table(
    "vehicles",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("fleet", Text, nullable=False),
    Column("vehicle", Text, nullable=False),
    Column("heard_s", Double),
    Column("goodbye", Text),
    Column("in_service", Boolean),
    Column("troubled", Boolean),
    Column("missing", Double),
    Column("counted_s", Double),
    Column("sitting", Integer),
    Column("standing", Integer),
    Column("total", Integer),
    Column("places", Integer),
    Column("status", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("state", Text),
    UniqueConstraint("fleet", "vehicle", name="vehicles_name"),
)

# The counts of every occupancy event. These are nearly all of the rows, so they are kept small.
loads = Table(
    "loads",
    metadata,
    Column("vehicle_id", Integer, primary_key=True),
    Column("at_ms", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("sitting", Integer),
    Column("standing", Integer),
    Column("total", Integer),
    sqlite_with_rowid=False,
)

# Every other numbered event, whole.
events = Table(
    "events",
    metadata,
    Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
    Column("id", Uuid, primary_key=True),
    Column("type", Text, nullable=False),
    Column("incident_id", Uuid),
    Column("at_s", Double, nullable=False),
    Column("received_s", Double, nullable=False),
    Column("fields", Text, nullable=False),
    Index("events_of_vehicle", "vehicle_id", "at_s"),
    Index("events_of_incident", "incident_id"),
    Index("events_by_time", "at_s"),
)

incidents = Table(
    "incidents",
    metadata,
    Column("incident_id", Uuid, primary_key=True),
    Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
    Column("kind", Text, nullable=False),
    Column("severity", Text, nullable=False),
    Column("at_s", Double, nullable=False),
    Column("received_s", Double, nullable=False),
    Column("ended_s", Double),
    Column("alert", Boolean, nullable=False),
    Column("acknowledged_s", Double),
    Column("scene", Text, nullable=False),
    Index("incidents_of_vehicle", "vehicle_id", "at_s"),
    Index("incidents_by_time", "at_s"),
    Index("incidents_not_ended", "ended_s"),
    Index("incidents_not_acknowledged", "severity", "acknowledged_s"),
)

# Webhook calls. `due_s` is null once one has succeeded or been given up.
calls = Table(
    "calls",
    metadata,
    Column("incident_id", Uuid, primary_key=True),
    Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
    Column("raised_s", Double, nullable=False),
    Column("due_s", Double),
    Column("attempts", Integer, nullable=False),
    Index("calls_due", "due_s"),
)

set_aside = Table(
    "set_aside",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("received_s", Double, nullable=False),
    Column("topic", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("excerpt", Text, nullable=False),
    Index("set_aside_by_time", "received_s"),
)
