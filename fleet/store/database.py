"""Opening the database, bringing its format up to date, and the little that differs between the two kinds."""

import fcntl
import logging
import sqlite3
import stat
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar
from uuid import UUID

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from fleet.store import sessions
from fleet.store.tables import depot
from pipeline.errors import InputError

log = logging.getLogger(__name__)

P = ParamSpec("P")
Result = TypeVar("Result")

MIGRATION_LOCK = 0xCAB1  # Any number will do, as long as collectors that start together agree on it.
POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,  # In milliseconds. Notice a server that has vanished.
    "keepalives_idle": 10,
    # A collector that vanishes in the middle of a batch must not keep its vehicles locked.
    # Waiting for another's lock soon becomes an error, so that a blocked depot reports that it is.
    "options": "-c idle_in_transaction_session_timeout=15s -c lock_timeout=4s",
}


class Database:
    def __init__(self, address: str) -> None:
        self.url = url = _parse(address)
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self.shared = url.get_backend_name() == "postgresql"
        """Whether other collectors may use it too."""
        self._closing = ExitStack()
        # SQLite's writers poll for their turn, so a busy collector would starve the others.
        self._write_turn = nullcontext() if self.shared else threading.Lock()
        try:
            self._engine = _open_postgresql(url) if self.shared else self._open_sqlite(url)
            self._closing.callback(self._engine.dispose)
            self.id = self._migrate()
        except (SQLAlchemyError, sqlite3.Error, OSError, InputError) as error:
            self.close()
            raise InputError(f"can't use the database {self.name}: {describe(error)}") from None

    def reading(self) -> Connection:
        return self._engine.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._write_turn, self._engine.begin() as connection:
            if not self.shared:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def read(
        self, query: Callable[Concatenate[Connection, P], Result], *args: P.args, **kw: P.kwargs
    ) -> Result:
        with self.reading() as connection:
            return query(connection, *args, **kw)

    def write(
        self, change: Callable[Concatenate[Connection, P], Result], *args: P.args, **kw: P.kwargs
    ) -> Result:
        with self.writing() as connection:
            return change(connection, *args, **kw)

    def close(self) -> None:
        self._closing.close()

    def _open_sqlite(self, url: URL) -> Engine:
        path = Path(str(url.database))
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        _make_private(path)
        lock = self._closing.enter_context(path.with_name(f"{path.name}.lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another collector has it open, and only PostgreSQL can be shared") from None
        engine = create_engine(url, hide_parameters=True)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine

    def _migrate(self) -> UUID:
        config = Config()
        config.set_main_option("script_location", "fleet.store:migrations")
        newest, *earlier = (each.revision for each in ScriptDirectory.from_config(config).walk_revisions())
        with self.writing() as connection:
            if self.shared:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")  # Another may be migrating.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            found = MigrationContext.configure(connection).get_current_revision()
            if found not in (None, newest, *earlier):
                raise InputError(f"its format, {found}, is from a newer cabinsight. Upgrade this one")
            if found in earlier:
                if self.shared and sessions.are_served(connection):  # It would go on writing the old format.
                    raise InputError("a collector of an earlier release is using it. Stop them all first")
                log.info("Migrating the database from format %s to %s. Events wait meanwhile", found, newest)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            identity: UUID = connection.execute(select(depot.c.id)).scalar_one()
            return identity


def open_reader(url: URL) -> Engine:
    """For a process that only reads, beside the one that has the `Database` open."""
    if url.get_backend_name() == "postgresql":
        return _open_postgresql(url).execution_options(isolation_level="AUTOCOMMIT")
    return create_engine(url, hide_parameters=True)


def insert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can have an ON CONFLICT clause."""
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert the rows. Where a row's key is taken, its other columns replace the stored ones."""
    if rows:
        statement = insert(connection, table)
        new = {name: statement.excluded[name] for name in rows[0] if not table.c[name].primary_key}
        connection.execute(statement.on_conflict_do_update(index_elements=table.primary_key, set_=new), rows)


def describe(error: Exception) -> str:
    """The driver's own first line, without the statement."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def _parse(address: str) -> URL:
    usage = "--db takes sqlite:///FILE or postgresql://USER@HOST/NAME"
    try:
        url = make_url(address) if "://" in address else URL.create("sqlite", database=address)
    except (ArgumentError, ValueError):
        raise InputError(usage) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        if "@" in (url.host or ""):
            raise InputError("--db: write an @ in the password as %40, or put the password in PGPASSWORD")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InputError(usage)


def _open_postgresql(url: URL) -> Engine:
    defaults = {name: value for name, value in POSTGRESQL_TIMEOUTS.items() if name not in url.query}
    try:
        return create_engine(url, connect_args=defaults, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise InputError("its driver is missing. Run: pip install 'psycopg[binary]'") from None


def _make_private(path: Path) -> None:
    """The database holds pictures and password hashes. SQLite gives its other files the same mode."""
    if not path.exists():
        path.touch(0o600)
    for file in (path.with_name(path.name + suffix) for suffix in ("", "-wal", "-shm")):
        if file.is_file() and file.stat().st_mode & stat.S_IRWXO:
            file.chmod(0o600)


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # The driver would begin too late, and never for a migration.
    # Searches use this function, and SQLite's own knows only ASCII letters.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # The broker forgets what has been acknowledged.
    connection.execute("PRAGMA cache_size = -32768")  # In KiB: the newest pages of 5,000 vehicles.
