"""Counts get ranges and their event's id. Adds searchable captions, imports and token sign-ins."""

import json
from typing import Any
from uuid import UUID, uuid4

from alembic import op
from sqlalchemy import Column, MetaData, Table, column, select, table, text
from sqlalchemy.types import BigInteger, Double, Integer, Text, Uuid

from fleet.store.columns import add_columns, key, optional, required, vehicle_id

revision = "4"
down_revision = "3"

KEPT_DEPTH = 64  # Earlier releases stored JSON so deeply nested that they could not read it back.


def upgrade() -> None:
    _add_digest_to_loads()
    for name in ("loads", "vehicles"):
        add_columns(name, *optional(least=Integer, most=Integer))
    add_columns("stop_visits", *optional(cabin_least=Integer, cabin_most=Integer))
    add_columns("matching", *optional(review_s=Double))
    add_columns("timetables", *optional(set_aside=Text))
    add_columns("depot", *optional(calls_paused_until_s=Double))
    op.create_table("token_sign_ins", *key(digest=Text), *required(expires_s=Double))
    _upgrade_incidents()
    _copy_out_captions()
    _prune_states()
    _correct_trips()
    _list_ride_checks()
    _list_imports()


def _where(condition: str) -> dict[str, Any]:
    """The arguments that make an index partial."""
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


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
    op.create_index(
        "loads_once", "loads", ["vehicle_id", "seq", "digest"], unique=True, **_where("digest != 0")
    )


def _upgrade_incidents() -> None:
    add_columns("incidents", *optional(follows=Uuid, interrupted_s=Double))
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
    for number in connection.scalars(text("SELECT id FROM vehicles")).all():
        own = events.c.vehicle_id == number
        query = select(events.c.id, events.c.fields).where(own, events.c.type == "caption")
        for event_id, fields in connection.execute(query).all():
            if words := json.loads(fields).get("text"):
                change = events.update().where(own, events.c.id == event_id)
                connection.execute(change.values(caption=words.replace("\0", "")))
    op.create_index("events_with_caption", "events", ["at_s"], **_where("caption IS NOT NULL"))


def _prune_states() -> None:
    vehicles = table("vehicles", column("id"), column("state"))
    connection = op.get_bind()
    for number, state in connection.execute(select(vehicles).where(vehicles.c.state.is_not(None))).all():
        try:
            whole = json.loads(state)
        except ValueError:
            continue  # The depot starts this vehicle's state again when it next reports.
        if (pruned := _pruned(whole, KEPT_DEPTH)) != whole:
            change = vehicles.update().where(vehicles.c.id == number)
            connection.execute(change.values(state=json.dumps(pruned)))


def _pruned(value: Any, depth: int) -> Any:
    if isinstance(value, dict):
        return {name: _pruned(item, depth - 1) for name, item in value.items()} if depth else None
    if isinstance(value, list):
        return [_pruned(item, depth - 1) for item in value] if depth else None
    return value


def _correct_trips() -> None:
    op.execute("UPDATE trips SET hour = hour + 24 * round(((due_s - day_start_s) / 3600 - hour) / 24)")
    op.execute(
        "UPDATE trips SET peak_load = NULL WHERE EXISTS (SELECT 1 FROM stop_visits AS visit "
        "WHERE visit.vehicle_id = trips.vehicle_id AND visit.started_s = trips.started_s "
        "AND visit.position > 0 AND visit.load IS NULL AND NOT visit.at_terminus)"
    )


def _list_ride_checks() -> None:
    columns = *key(id=Text), *required(number=Integer), *optional(name=Text, added_s=Double, added_by=Text)
    op.create_table("ride_checks", *columns)
    op.execute("INSERT INTO ride_checks (id, number) SELECT DISTINCT check_id, 0 FROM checked_stops")
    old = Table("checked_stops", MetaData(), autoload_with=op.get_bind())
    rows = [row._asdict() for row in op.get_bind().execute(old.select())]
    op.drop_table("checked_stops")  # SQLite can't change a primary key.
    new = op.create_table(
        "checked_stops",
        *key(check_id=Text, fleet=Text, vehicle=Text, arrival_s=Double, position=Integer, door=Text),
        *required(true_boardings=Integer, true_alightings=Integer, boardings=Integer, alightings=Integer),
    )
    op.bulk_insert(new, rows)


def _list_imports() -> None:
    """Each ride was one stream of its vehicle. Of more than eight, the earliest are listed as one."""
    columns = vehicle_id(), *key(id=Uuid), *required(events=Integer, first_s=Double, last_s=Double)
    imports = op.create_table("imports", *columns)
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
