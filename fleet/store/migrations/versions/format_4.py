"""Counts are told apart by their event's id. Captions can be searched. Token sign-ins are stored."""

import json
from typing import Any

from alembic import op
from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Integer,
    MetaData,
    Table,
    Text,
    Uuid,
    column,
    select,
    table,
    text,
)

from fleet.store.migrations import ridership_4

revision = "4"
down_revision = "3"

KEPT_DEPTH = 64  # Earlier releases stored JSON so deeply nested that they could not read it back.


def upgrade() -> None:
    _add_digest_to_loads()
    for name in ("loads", "vehicles"):
        op.add_column(name, Column("least", Integer))
        op.add_column(name, Column("most", Integer))
    _upgrade_incidents()
    _copy_out_captions()
    _prune_states()
    ridership_4.upgrade()
    op.add_column("depot", Column("calls_paused_until_s", Double))
    op.create_table(
        "token_sign_ins",
        Column("digest", Text, primary_key=True),
        Column("expires_s", Double, nullable=False),
    )


def _add_digest_to_loads() -> None:
    """SQLite can't change a primary key, so the table is copied."""
    old = Table("loads", MetaData(), autoload_with=op.get_bind())
    op.create_table(
        "new_loads",
        *(Column(each.name, each.type, primary_key=each.primary_key) for each in old.columns),
        Column("digest", BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO new_loads SELECT *, 0 FROM loads")
    op.drop_table("loads")
    op.rename_table("new_loads", "loads")
    known = text("digest != 0")
    op.create_index(
        "loads_once",
        "loads",
        ["vehicle_id", "seq", "digest"],
        unique=True,
        sqlite_where=known,
        postgresql_where=known,
    )


def _upgrade_incidents() -> None:
    op.add_column("incidents", Column("follows", Uuid))
    op.add_column("incidents", Column("interrupted_s", Double))
    op.create_index("incidents_interrupted", "incidents", ["interrupted_s"])
    op.execute(
        "UPDATE incidents SET follows = (SELECT fall.incident_id FROM incidents AS fall "
        "WHERE fall.case_id = incidents.case_id AND fall.kind = 'fall' ORDER BY fall.at_s LIMIT 1) "
        "WHERE follow_up"
    )
    op.drop_column("incidents", "follow_up")
    op.execute("""UPDATE incidents SET interrupted_s = ended_s WHERE scene LIKE '%"interrupted"}'""")


def _copy_out_captions() -> None:
    op.add_column("events", Column("caption", Text))
    events = table("events", *map(column, ("vehicle_id", "id", "type", "fields", "caption")))
    connection = op.get_bind()
    vehicle_ids = connection.scalars(text("SELECT id FROM vehicles")).all()
    for own in (events.c.vehicle_id == vehicle_id for vehicle_id in vehicle_ids):
        query = select(events.c.id, events.c.fields).where(own, events.c.type == "caption")
        for event_id, fields in connection.execute(query).all():
            if words := json.loads(fields).get("text"):
                change = events.update().where(own, events.c.id == event_id)
                connection.execute(change.values(caption=words.replace("\0", "")))
    has_text = text("caption IS NOT NULL")
    op.create_index(
        "events_with_caption", "events", ["at_s"], sqlite_where=has_text, postgresql_where=has_text
    )


def _prune_states() -> None:
    vehicles = table("vehicles", column("id"), column("state"))
    connection = op.get_bind()
    for vehicle_id, state in connection.execute(select(vehicles).where(vehicles.c.state.is_not(None))).all():
        try:
            whole = json.loads(state)
        except ValueError:
            continue  # The depot starts this vehicle's state again when it next reports.
        if (pruned := _pruned(whole, KEPT_DEPTH)) != whole:
            change = vehicles.update().where(vehicles.c.id == vehicle_id)
            connection.execute(change.values(state=json.dumps(pruned)))


def _pruned(value: Any, depth: int) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(item, depth - 1) for key, item in value.items()} if depth else None
    if isinstance(value, list):
        return [_pruned(item, depth - 1) for item in value] if depth else None
    return value
