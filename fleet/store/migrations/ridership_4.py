"""Ridership's part of format 4: ranges, lists of ride checks and imports, and two corrections to trips."""

import json
from typing import Any
from uuid import UUID, uuid4

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, MetaData, Table, Text, Uuid, text

NEW_COLUMNS: dict[str, dict[str, Any]] = {
    "stop_visits": {"cabin_least": Integer, "cabin_most": Integer},
    "matching": {"review_s": Double},
    "timetables": {"set_aside": Text},
}


def upgrade() -> None:
    for table, columns in NEW_COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, Column(name, kind))
    op.execute("UPDATE trips SET hour = hour + 24 * round(((due_s - day_start_s) / 3600 - hour) / 24)")
    op.execute(
        "UPDATE trips SET peak_load = NULL WHERE EXISTS (SELECT 1 FROM stop_visits AS visit "
        "WHERE visit.vehicle_id = trips.vehicle_id AND visit.started_s = trips.started_s "
        "AND visit.position > 0 AND visit.load IS NULL AND NOT visit.at_terminus)"
    )
    _list_ride_checks()
    _list_imports()


def _list_ride_checks() -> None:
    op.create_table(
        "ride_checks",
        Column("id", Text, primary_key=True),
        Column("number", Integer, nullable=False),
        Column("name", Text),
        Column("added_s", Double),
        Column("added_by", Text),
    )
    op.execute("INSERT INTO ride_checks (id, number) SELECT DISTINCT check_id, 0 FROM checked_stops")
    old = Table("checked_stops", MetaData(), autoload_with=op.get_bind())
    rows = [row._asdict() for row in op.get_bind().execute(old.select())]
    op.drop_table("checked_stops")  # SQLite can't change a primary key.
    columns = [Column("check_id", Text, primary_key=True)] + [
        Column(each.name, each.type, primary_key=each.primary_key, nullable=False, autoincrement=False)
        for each in old.columns
        if each.name != "check_id"
    ]
    op.bulk_insert(op.create_table("checked_stops", *columns), rows)


def _list_imports() -> None:
    """Each ride was one stream of its vehicle. Of more than eight, the earliest are listed as one."""
    imports = op.create_table(
        "imports",
        Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True, autoincrement=False),
        Column("id", Uuid, primary_key=True),
        Column("events", Integer, nullable=False),
        Column("first_s", Double, nullable=False),
        Column("last_s", Double, nullable=False),
    )
    span = text(
        "SELECT count(*) AS events, min(at_s) AS first_s, max(at_s) AS last_s FROM ("
        "SELECT at_ms / 1000.0 AS at_s FROM loads WHERE vehicle_id = :number UNION ALL "
        "SELECT at_s FROM events WHERE vehicle_id = :number) AS times "
        "WHERE at_s > :since_s AND at_s <= :until_s"
    )
    connection = op.get_bind()
    imported = text("SELECT id, state FROM vehicles WHERE fleet LIKE '% (imported)'")
    for number, state in connection.execute(imported).all():
        streams = json.loads(state or "{}").get("streams", {})
        ends = sorted((stream["last_at_s"] + 0.001, UUID(name)) for name, stream in streams.items())
        since_s = 0.0
        for until_s, stream_id in ends or [(2.0**40, uuid4())]:
            ride = connection.execute(span, {"number": number, "since_s": since_s, "until_s": until_s}).one()
            if ride.events:
                op.bulk_insert(imports, [ride._asdict() | {"vehicle_id": number, "id": stream_id}])
            since_s = until_s
