"""The first format."""

from uuid import uuid4

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text, UniqueConstraint, Uuid

from fleet.store.columns import key, optional, required, vehicle_id

revision = "1"
down_revision = None


def upgrade() -> None:
    op.bulk_insert(op.create_table("depot", *key(id=Uuid)), [{"id": uuid4()}])
    op.create_table("sessions", *key(number=Integer), *required(holder=Uuid, renewed_s=Double))
    op.create_table(
        "vehicles",
        Column("id", Integer, primary_key=True),
        *required(fleet=Text, vehicle=Text),
        *optional(heard_s=Double, counted_s=Double, missing=Double, lat=Double, lon=Double),
        *optional(in_service=Boolean, troubled=Boolean, sitting=Integer, standing=Integer, total=Integer),
        *optional(places=Integer, goodbye=Text, status=Text, state=Text),
        UniqueConstraint("fleet", "vehicle", name="vehicles_name"),
    )
    op.create_table(
        "loads",
        *key(vehicle_id=Integer, at_ms=BigInteger, seq=BigInteger),
        *optional(sitting=Integer, standing=Integer, total=Integer),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        vehicle_id(),
        *key(id=Uuid),
        *optional(incident_id=Uuid),
        *required(at_s=Double, received_s=Double, type=Text, fields=Text),
    )
    op.create_table(
        "incidents",
        *key(incident_id=Uuid),
        vehicle_id(),
        *required(alert=Boolean, at_s=Double, received_s=Double),
        *optional(ended_s=Double, acknowledged_s=Double),
        *required(kind=Text, severity=Text, scene=Text),
    )
    op.create_table(
        "calls",
        *key(incident_id=Uuid),
        vehicle_id(),
        *required(raised_s=Double),
        *optional(due_s=Double),
        *required(attempts=Integer),
    )
    op.create_table(
        "set_aside",
        *key(digest=Text),
        *required(received_s=Double, topic=Text, reason=Text, detail=Text, excerpt=Text),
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
