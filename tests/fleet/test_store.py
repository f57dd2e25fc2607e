"""The database's format, and retention."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from fleet.clock import DAY_S
from fleet.errors import SetupError
from fleet.incidents import silence
from fleet.store import alerts, retention, tables
from fleet.store.database import Database
from tests.support.depot import NOW_S, Computer, on_both_databases


@on_both_databases
def test_the_migrations_make_the_tables_that_the_code_expects(depot):
    with depot.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


@pytest.fixture
def first_format(tmp_path):
    with closing(sqlite3.connect(tmp_path / "fleet.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text())


def test_a_store_of_the_first_format_opens_and_carries_on(first_format, depot):
    [stream], [incident] = depot.vehicle()["streams"], depot.get("/api/incidents")
    assert (depot.vehicle()["occupancy"]["sitting"], stream["gaps"]) == (7, [[5, 5]])
    assert (incident["kind"], incident["caption"]["text"]) == ("fall", "Someone is on the floor.")
    depot.receive(Computer(now_s=NOW_S).door(stream_id=stream["stream_id"], seq=5))
    assert (depot.vehicle()["missing_events"], len(depot.get("/api/doors"))) == (0, 2)


@on_both_databases
def test_a_newer_format_is_refused(address):
    with closing(Database(address)) as database, database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(SetupError, match="format, 99, is from a newer cabinsight"):
        Database(address)


def test_another_programs_database_is_left_as_it_was(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE events (theirs)")
        with pytest.raises(SetupError, match="events already exists"):
            Database(str(tmp_path / "other.db"))
        assert connection.execute("SELECT name FROM sqlite_master").fetchall() == [("events",)]


def test_two_collectors_may_not_share_sqlite(depot, address):
    with pytest.raises(SetupError, match="only PostgreSQL can be shared"):
        Database(address)


@on_both_databases
def test_retention_deletes_old_history_and_retired_vehicles(depot, bus):
    retired = Computer("retired", NOW_S)
    depot.receive(
        *(event for old in (bus, retired) for event in (old.occupancy(), old.door(), old.incident(1)))
    )
    depot.receive(bus.occupancy(sitting=-1))
    depot.wait(40 * DAY_S)
    very_late = bus.incident(2)
    bus.now_s = depot.now_s
    depot.receive(bus.occupancy(), bus.door(), very_late)
    list(retention.expire(depot.database, depot.now_s - 30 * DAY_S))
    with depot.database.reading() as connection:
        rows = {
            name: connection.scalar(select(func.count()).select_from(table))
            for name, table in tables.metadata.tables.items()
        }
    assert rows == {
        "depot": 1,
        "sessions": 0,
        "vehicles": 1,
        "loads": 1,
        "events": 2,
        "incidents": 1,
        "calls": 1,
        "set_aside": 0,
    }
    assert [incident["incident_id"] for incident in depot.get("/api/incidents")] == [very_late["incident_id"]]


@pytest.mark.parametrize("path", ["/page/summary", "/api/incidents?open=true", "/api/incidents?limit=5"])
def test_a_long_history_adds_no_work_to_the_dashboard(depot, bus, path):
    def steps_with(ended_silences):
        """Of SQLite's virtual machine, in tens."""
        with depot.database.writing() as connection:
            for ago_s in ended_silences:
                ended = replace(silence(None, NOW_S - ago_s, NOW_S), ended_s=NOW_S)
                alerts.record(connection, 1, uuid4(), ended, webhook=False)
            steps = []
            connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        depot.api.get(path).raise_for_status()
        return len(steps)

    depot.receive(bus.incident())
    short, long = steps_with(range(10)), steps_with(range(10, 210))
    assert 0 < long < 2 * short
