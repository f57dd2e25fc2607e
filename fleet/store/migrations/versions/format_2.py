"""Cases, pictures, users, the audit log, and dating by run. Each earlier incident becomes a case."""

import json
import re
from typing import Any
from uuid import UUID, uuid4

from alembic import op
from sqlalchemy import Column, ForeignKey, bindparam, text
from sqlalchemy.types import Boolean, Double, Integer, LargeBinary, Text, Uuid

from fleet.store.columns import add_columns, flag, key, optional, required, vehicle_id

revision = "2"
down_revision = "1"


def upgrade() -> None:
    add_columns("vehicles", *optional(sort_key=Text, arrived_s=Double, blind_s=Double, stream_id=Uuid))
    add_columns("loads", *optional(speed_mps=Double, run_id=Uuid))
    add_columns("events", *optional(fleet=Text, run_id=Uuid), flag("time_uncertain"))
    add_columns("incidents", *optional(case_id=Uuid, acknowledged_by=Text, vehicle_clock_s=Double))
    add_columns("incidents", *optional(stream_id=Uuid), flag("time_uncertain"), flag("follow_up"))
    _create_tables()
    _fill_vehicles()
    _fill_history()
    op.create_index("vehicles_in_order", "vehicles", ["fleet", "sort_key", "vehicle"])
    op.create_index("runs_of_vehicle", "runs", ["vehicle_id"])
    op.create_index("events_of_fleet", "events", ["fleet", "at_s"])
    op.create_index("incidents_of_case", "incidents", ["case_id"])
    op.create_index("cases_of_vehicle", "cases", ["vehicle_id", "at_s"])
    op.create_index("cases_by_time", "cases", ["at_s"])
    op.create_index("media_of_incident", "media", ["incident_id"])
    op.create_index("media_of_vehicle", "media", ["vehicle_id", "offered_s"])
    op.create_index("media_requests_due", "media_requests", ["due_s"])
    op.create_index("audit_of_case", "audit", ["case_id"])
    op.create_index("audit_by_time", "audit", ["at_s"])


def _create_tables() -> None:
    op.create_table(
        "runs", *key(id=Uuid), vehicle_id(), *required(started_s=Double, elapsed_s=Double, basis=Integer)
    )
    op.create_table(
        "cases",
        *key(id=Uuid),
        vehicle_id(primary_key=False),
        *required(kind=Text, at_s=Double),
        *optional(owner=Text, outcome=Text),
        flag("held"),
    )
    op.create_table(
        "notes",
        Column("case_id", Uuid, ForeignKey("cases.id"), primary_key=True),
        *key(id=Uuid),
        *required(at_s=Double, author=Text, text=Text),
    )
    op.create_table(
        "media",
        *key(id=Uuid),
        vehicle_id(primary_key=False),
        *required(incident_id=Uuid, kind=Text, camera=Text, sha256=Text, size_bytes=Integer),
        *required(received_bytes=Integer, offered_s=Double, over_budget=Boolean),
        *optional(taken_s=Double),
    )
    op.create_table(
        "media_parts",
        Column("media_id", Uuid, ForeignKey("media.id"), primary_key=True),
        *key(start_byte=Integer),
        *required(content=LargeBinary),
    )
    op.create_table(
        "media_requests",
        vehicle_id(),
        *key(incident_id=Uuid, kind=Text),
        *required(id=Uuid, asked_s=Double),
        *optional(due_s=Double, error=Text),
    )
    op.create_table("users", *key(name=Text), *required(role=Text), *optional(password_hash=Text))
    op.create_table("feed_keys", *key(name=Text), *required(digest=Text, created_s=Double))
    user = Column("name", Text, ForeignKey("users.name"), nullable=False)
    op.create_table("sign_ins", *key(digest=Text), user, *required(expires_s=Double))
    op.create_table(
        "audit",
        Column("id", Integer, primary_key=True),
        *required(at_s=Double, actor=Text, action=Text, detail=Text),
        *optional(case_id=Uuid),
    )


def _fill_vehicles() -> None:
    change = text(
        "UPDATE vehicles SET sort_key = :sort_key, stream_id = :stream_id, state = :state,"
        " arrived_s = heard_s WHERE id = :id"
    ).bindparams(bindparam("stream_id", type_=Uuid))
    connection = op.get_bind()
    for number, name, stored in connection.execute(text("SELECT id, vehicle, state FROM vehicles")).all():
        state = json.loads(stored)
        reports = {stream_id: stream["occupancy"] for stream_id, stream in state["streams"].items()}
        counted_s = {stream_id: report["at_s"] for stream_id, report in reports.items() if report}
        row = {
            "id": number,
            "sort_key": re.sub(r"0*([0-9]+)", lambda run: f"{len(run[1]):03}{run[1]}", name.casefold()),
            "stream_id": UUID(max(counted_s, key=counted_s.__getitem__)) if counted_s else None,
            "state": json.dumps(state | {"arrived_s": state["heard_s"]}),
        }
        connection.execute(change, row)
    op.execute(
        "UPDATE vehicles SET sitting = NULL, standing = NULL, total = NULL"
        " WHERE total = 0 AND status <> 'EMPTY'"
    )


def _fill_history() -> None:
    connection = op.get_bind()
    its_events = "events.incident_id = incidents.incident_id AND events.vehicle_id = incidents.vehicle_id"
    op.execute(
        "UPDATE events SET fleet = (SELECT fleet FROM vehicles WHERE vehicles.id = events.vehicle_id),"
        """ time_uncertain = (fields LIKE '%"clock_synced"\\:false%')"""
    )
    op.execute(
        "UPDATE incidents SET case_id = incident_id, time_uncertain = EXISTS (SELECT 1 FROM events"
        f" WHERE {its_events} AND events.at_s = incidents.at_s AND events.time_uncertain)"
    )

    def set_id(column: str, row: Any, value: UUID) -> None:
        change = text(
            f"UPDATE incidents SET {column} = :value WHERE incident_id = :id AND vehicle_id = :vehicle"
        )
        values = {"value": value, "id": row.incident_id, "vehicle": row.vehicle_id}
        connection.execute(change.bindparams(bindparam("value", type_=Uuid)), values)

    # Two vehicles share an incident's id if one's disk was copied from the other's.
    shared = "SELECT incident_id FROM incidents GROUP BY incident_id HAVING count(*) > 1"
    for row in connection.execute(text(f"SELECT * FROM incidents WHERE incident_id IN ({shared})")).all():
        set_id("case_id", row, uuid4())
    going_on = f"SELECT events.* FROM events JOIN incidents ON {its_events} WHERE ended_s IS NULL"
    for row in connection.execute(text(going_on)).all():
        set_id("stream_id", row, UUID(json.loads(row.fields)["stream_id"]))
    op.execute(
        "INSERT INTO cases (id, vehicle_id, kind, at_s) SELECT case_id, vehicle_id, kind, at_s FROM incidents"
    )
