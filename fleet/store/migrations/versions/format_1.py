"""The first format."""

from uuid import uuid4

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, Text, UniqueConstraint, Uuid

revision = "1"
down_revision = None


def upgrade() -> None:
    op.bulk_insert(op.create_table("depot", Column("id", Uuid, primary_key=True)), [{"id": uuid4()}])
    op.create_table(
        "sessions",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("holder", Uuid, nullable=False),
        Column("renewed_s", Double, nullable=False),
    )
    op.create_table(
        "vehicles",
        Column("id", Integer, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("fleet", "vehicle")),
        *(Column(name, Double) for name in ("heard_s", "counted_s", "missing", "lat", "lon")),
        *(Column(name, Boolean) for name in ("in_service", "troubled")),
        *(Column(name, Integer) for name in ("sitting", "standing", "total", "places")),
        *(Column(name, Text) for name in ("goodbye", "status", "state")),
        UniqueConstraint("fleet", "vehicle", name="vehicles_name"),
    )
    op.create_table(
        "loads",
        Column("vehicle_id", Integer, primary_key=True),
        *(Column(name, BigInteger, primary_key=True) for name in ("at_ms", "seq")),
        *(Column(name, Integer) for name in ("sitting", "standing", "total")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
        Column("id", Uuid, primary_key=True),
        Column("incident_id", Uuid),
        *(Column(name, Double, nullable=False) for name in ("at_s", "received_s")),
        *(Column(name, Text, nullable=False) for name in ("type", "fields")),
    )
    op.create_table(
        "incidents",
        Column("incident_id", Uuid, primary_key=True),
        Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
        Column("alert", Boolean, nullable=False),
        *(Column(name, Double, nullable=False) for name in ("at_s", "received_s")),
        *(Column(name, Double) for name in ("ended_s", "acknowledged_s")),
        *(Column(name, Text, nullable=False) for name in ("kind", "severity", "scene")),
    )
    op.create_table(
        "calls",
        Column("incident_id", Uuid, primary_key=True),
        Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
        Column("raised_s", Double, nullable=False),
        Column("due_s", Double),
        Column("attempts", Integer, nullable=False),
    )
    op.create_table(
        "set_aside",
        Column("digest", Text, primary_key=True),
        Column("received_s", Double, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("topic", "reason", "detail", "excerpt")),
    )
    op.create_index("events_of_vehicle", "events", ["vehicle_id", "at_s"])
    op.create_index("events_of_incident", "events", ["incident_id"])
    op.create_index("events_by_time", "events", ["at_s"])
    op.create_index("incidents_of_vehicle", "incidents", ["vehicle_id", "at_s"])
    op.create_index("incidents_by_time", "incidents", ["at_s"])
    op.create_index("incidents_not_ended", "incidents", ["ended_s"])
    op.create_index("incidents_not_acknowledged", "incidents", ["severity", "acknowledged_s"])
    op.create_index("calls_due", "calls", ["due_s"])
    op.create_index("set_aside_by_time", "set_aside", ["received_s"])
