"""The tables as they are now. `migrations/` holds how a database gets there."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    false,
    text,
)

metadata = MetaData()

# One row. The id names this store's sessions at the broker. For the pause, see `fleet.store.calls`.
depot = Table("depot", metadata, Column("id", Uuid, primary_key=True), Column("calls_paused_until_s", Double))

sessions = Table(
    "sessions",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("holder", Uuid, nullable=False),
    Column("renewed_s", Double, nullable=False),
)

# `state` is a `fleet.vehicles.state.Vehicle`. The other columns repeat what lists and feeds need of it.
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
    Column("sort_key", Text),
    Column("arrived_s", Double),
    Column("blind_s", Double),
    Column("stream_id", Uuid),  # Of the latest count, and so of the computer that it has now.
    Column("seats", Integer),
    Column("doors_only", Boolean),
    Column("least", Integer),  # With `most`, the range of `total`.
    Column("most", Integer),
    UniqueConstraint("fleet", "vehicle", name="vehicles_name"),
    Index("vehicles_in_order", "fleet", "sort_key", "vehicle"),
)

# When each run of a vehicle's daemon began, as a `RunStart`. A row of `loads` or `events` has a
# `run_id` only if its time rests on this, and then moves when this does.
runs = Table(
    "runs",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
    Column("started_s", Double, nullable=False),
    Column("basis", Integer, nullable=False),
    Column("elapsed_s", Double, nullable=False),
    Index("runs_of_vehicle", "vehicle_id"),
)

_HAS_DIGEST, _HAS_CAPTION = text("digest != 0"), text("caption IS NOT NULL")

# What charts and trip matching need of every occupancy event. These are nearly all of the rows, so small.
loads = Table(
    "loads",
    metadata,
    Column("vehicle_id", Integer, primary_key=True),
    Column("at_ms", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("sitting", Integer),
    Column("standing", Integer),
    Column("total", Integer),
    Column("speed_mps", Double),
    Column("run_id", Uuid),
    Column("lat", Double),
    Column("lon", Double),
    Column("good", Boolean),  # Whether the cabin's count is.
    Column("doors_open", Boolean),
    Column("doors", Text),  # `fleet.vehicles.messages.Occupancy.worst_door`.
    Column("in_service", Boolean),
    Column("trip_id", Text),
    Column("digest", BigInteger, primary_key=True),  # Of the event's id. 0 in rows from before format 4.
    Column("least", Integer),  # With `most`, the range of `total`.
    Column("most", Integer),
    Index(
        "loads_once",
        *("vehicle_id", "seq", "digest"),
        unique=True,
        sqlite_where=_HAS_DIGEST,
        postgresql_where=_HAS_DIGEST,
    ),
    sqlite_with_rowid=False,
)

# Every other numbered event, and the surroundings of incidents, whole.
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
    Column("fleet", Text),  # Repeated here, so that one fleet's events can be read in order of time.
    Column("run_id", Uuid),
    Column("time_uncertain", Boolean, nullable=False, server_default=false()),
    Column("caption", Text),  # The text of a `caption` event, for searching.
    Index("events_with_caption", "at_s", sqlite_where=_HAS_CAPTION, postgresql_where=_HAS_CAPTION),
    Index("events_of_fleet", "fleet", "at_s"),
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
    Column("case_id", Uuid),
    Column("follows", Uuid),  # See `fleet.alerts.cases.followed`.
    Column("acknowledged_by", Text),
    Column("time_uncertain", Boolean, nullable=False, server_default=false()),
    Column("vehicle_clock_s", Double),
    Column("stream_id", Uuid),
    Column("interrupted_s", Double),  # When an `interrupted` end arrived.
    Index("incidents_interrupted", "interrupted_s"),
    Index("incidents_of_case", "case_id"),
    Index("incidents_of_vehicle", "vehicle_id", "at_s"),
    Index("incidents_by_time", "at_s"),
    Index("incidents_not_ended", "ended_s"),
    Index("incidents_not_acknowledged", "severity", "acknowledged_s"),
)

# `kind` repeats that of the leading incident, and `at_s` that of the first.
cases = Table(
    "cases",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("vehicle_id", Integer, ForeignKey("vehicles.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("at_s", Double, nullable=False),
    Column("owner", Text),
    Column("outcome", Text),
    Column("held", Boolean, nullable=False, server_default=false()),
    Index("cases_of_vehicle", "vehicle_id", "at_s"),
    Index("cases_by_time", "at_s"),
)

notes = Table(
    "notes",
    metadata,
    Column("case_id", Uuid, ForeignKey("cases.id"), primary_key=True),
    Column("id", Uuid, primary_key=True),
    Column("at_s", Double, nullable=False),
    Column("author", Text, nullable=False),
    Column("text", Text, nullable=False),
)

# Stills and clips. They are in the database so that every collector has them, and one backup holds a case.
media = Table(
    "media",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("vehicle_id", Integer, ForeignKey("vehicles.id"), nullable=False),
    Column("incident_id", Uuid, nullable=False),
    Column("kind", Text, nullable=False),
    Column("camera", Text, nullable=False),
    Column("size_bytes", Integer, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("taken_s", Double),
    Column("offered_s", Double, nullable=False),
    Column("received_bytes", Integer, nullable=False),
    Column("over_budget", Boolean, nullable=False),
    Index("media_of_incident", "incident_id"),
    Index("media_of_vehicle", "vehicle_id", "offered_s"),
)

media_parts = Table(
    "media_parts",
    metadata,
    Column("media_id", Uuid, ForeignKey("media.id"), primary_key=True),
    Column("start_byte", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# The latest request of each kind for an incident. `due_s` is null once it has been answered or given up.
media_requests = Table(
    "media_requests",
    metadata,
    Column("vehicle_id", Integer, ForeignKey("vehicles.id"), primary_key=True),
    Column("incident_id", Uuid, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("id", Uuid, nullable=False),
    Column("asked_s", Double, nullable=False),
    Column("due_s", Double),
    Column("error", Text),
    Index("media_requests_due", "due_s"),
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

# A user without a password can come in through the proxy only.
users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
)

# Keys and sign-ins are random, so a plain SHA-256 `digest` keeps them secret.
feed_keys = Table(
    "feed_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("created_s", Double, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, ForeignKey("users.name"), nullable=False),
    Column("expires_s", Double, nullable=False),
)

token_sign_ins = Table(
    "token_sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("expires_s", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at_s", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("case_id", Uuid),
    Column("detail", Text, nullable=False),
    Index("audit_of_case", "case_id"),
    Index("audit_by_time", "at_s"),
)
