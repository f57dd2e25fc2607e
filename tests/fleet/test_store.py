"""The database's format, and retention."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from uuid import UUID, uuid4

import psycopg
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Uuid, column, func, select, table

from fleet.alerts.incidents import silence
from fleet.clock import DAY_S
from fleet.store import alerts, retention, sessions, tables
from fleet.store.database import Database
from fleet.vehicles.state import Vehicle
from pipeline.errors import InputError
from tests.support.depot import NOW_S, Computer, on_both_databases
from tests.support.transit import visits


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


def written(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())


FIRST_RELEASE = written("format_1")


@pytest.fixture
def first_releases_rows(address, monkeypatch):
    fill(address, monkeypatch, "1", FIRST_RELEASE["rows"])


@pytest.fixture(params=["81afe60", "20b578c"])
def third_format(request, address, monkeypatch):
    """Every row that this commit stored, and what it answered before a too deeply nested `health` came."""
    stored = written(f"format_3_{request.param}")
    fill(address, monkeypatch, "3", stored["rows"])
    return stored


def fill(address, monkeypatch, revision, rows_by_table):
    with monkeypatch.context() as patched:
        upgrade = command.upgrade
        patched.setattr(command, "upgrade", lambda config, _: upgrade(config, revision))
        with closing(Database(address)) as database, database.writing() as connection:
            connection.exec_driver_sql("DELETE FROM depot")
            for name, rows in rows_by_table.items():
                known = tables.metadata.tables[name].c
                for row in rows:
                    columns = [column(key, known[key].type if key in known else None) for key in row]
                    ids = {
                        c.name: row[c.name] and UUID(row[c.name]) for c in columns if isinstance(c.type, Uuid)
                    }
                    connection.execute(table(name, *columns).insert().values(row | ids))
            if database.shared and "audit" in rows_by_table:
                for name in ("audit", "vehicles"):
                    connection.exec_driver_sql(f"SELECT setval('{name}_id_seq', 100)")


def holds(new, old):
    """Whether `new` says all that `old` does."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@on_both_databases
def test_all_that_the_first_release_stored_is_migrated(first_releases_rows, depot, receiver):
    depot.wait(61)
    for path, answer in FIRST_RELEASE["answers"].items():
        assert holds(depot.get(path), answer), path
    cases = depot.get("/api/cases")
    assert [len(case["incidents"]) for case in cases] == [1] * len(FIRST_RELEASE["rows"]["incidents"])
    assert [case["vehicle"] for case in cases if case["time_uncertain"]] == ["bus-3"]
    assert [vehicle["vehicle"] for vehicle in depot.get("/api/vehicles")] == ["bus-2", "bus-3", "bus-10"]
    [door] = depot.get("/api/doors", fleet="city")
    assert visits(depot, "match", "boardings") == [("unmatched", door["boardings"])]
    depot.call_all(receiver.url)
    assert len(receiver.calls) == len(FIRST_RELEASE["rows"]["calls"])

    depot.now_s += 7200
    stream_id = depot.vehicle("bus-10")["streams"][0]["stream_id"]
    depot.receive(Computer("bus-10", depot.now_s).occupancy(stream_id=stream_id, seq=9))
    assert depot.case(open=True, kind="person_down")["vehicle"] == "bus-10"


@on_both_databases
def test_all_that_the_third_format_stored_is_migrated(third_format, depot):
    for path, answer in third_format["answers"].items():
        assert holds(depot.api.get(path).json(), answer), path
    assert [caption["trigger"] for caption in depot.get("/api/captions", search="PRAM")] == ["interval"]
    assert depot.case(vehicle="unset")["state"] == "unknown"
    [fall] = depot.get("/api/incidents", kind="fall", vehicle="bus-1")
    case = depot.post(fall, "acknowledge", incident_ids=[fall["incident_id"]])
    assert all(incident["acknowledged"] for incident in case["incidents"])
    depot.receive(third_format["repeat"])
    assert depot.intake.outcomes["repeat"] == 1

    assert depot.vehicle("deep")["occupancy"]["sitting"] == 5
    depot.receive(Computer("deep", NOW_S).incident(9))
    assert depot.case(vehicle="deep")["kind"] == "fall"


@pytest.mark.parametrize("mode", [None, 0o644])
def test_the_database_is_private(tmp_path, mode):
    path = tmp_path / "fleet.db"
    if mode:
        path.touch()
        path.chmod(mode)
    with closing(Database(str(path))):
        assert [Path(f"{path}{end}").stat().st_mode & 0o777 for end in ("", "-wal", "-shm")] == [0o600] * 3


@pytest.mark.parametrize("address", ["postgresql"], indirect=True)
def test_the_format_is_not_changed_under_a_running_collector(first_releases_rows, address, monkeypatch):
    monkeypatch.setattr(sessions, "LEASE_S", 0.1)
    with psycopg.connect(address, autocommit=True) as earlier:
        earlier.execute("INSERT INTO sessions VALUES (9, %s, 1e12)", [uuid4()])
        with pytest.raises(InputError, match="a collector of an earlier release"):
            Database(address)
        earlier.execute("UPDATE sessions SET renewed_s = extract(epoch FROM now())")  # It has been killed.
    Database(address).close()


@on_both_databases
def test_a_newer_format_is_refused(address):
    with closing(Database(address)) as database, database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(InputError, match="format, 99, is from a newer cabinsight"):
        Database(address)


def test_another_programs_database_is_left_as_it_was(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE events (theirs)")
        with pytest.raises(InputError, match="events already exists"):
            Database(str(tmp_path / "other.db"))
        assert connection.execute("SELECT name FROM sqlite_master").fetchall() == [("events",)]


def test_two_collectors_may_not_share_sqlite(depot, address):
    with pytest.raises(InputError, match="only PostgreSQL can be shared"):
        Database(address)


@on_both_databases
def test_retention_deletes_old_history_and_retired_vehicles(depot, bus):
    retired = Computer("retired", NOW_S)
    depot.receive(
        *(event for old in (bus, retired) for event in (old.occupancy(), old.door(), old.incident(1)))
    )
    depot.receive(bus.occupancy(sitting=-1))
    depot.wait(40 * DAY_S)
    very_late = bus.incident(2, ago_s=900)
    bus.now_s = depot.now_s
    depot.receive(bus.occupancy(), bus.door(), very_late)
    list(retention.expire(depot.database, depot.now_s, 30 * DAY_S))
    with depot.database.reading() as connection:
        rows = {
            name: connection.scalar(select(func.count()).select_from(table))
            for name, table in tables.metadata.tables.items()
        }
    assert {name: count for name, count in rows.items() if count} == {
        "depot": 1,
        "cases": 1,
        "vehicles": 1,
        "loads": 1,
        "matching": 1,
        "events": 2,
        "incidents": 1,
        "calls": 1,
    }
    assert [incident["incident_id"] for incident in depot.get("/api/incidents")] == [very_late["incident_id"]]


@pytest.mark.parametrize(
    "path",
    [
        "/page/summary",
        "/api/incidents?open=true",
        "/api/incidents?limit=5",
        "/api/cases?open=true",
        "/api/cases?limit=5&fleet=city",
    ],
)
def test_a_long_history_adds_no_work_to_the_dashboard(depot, bus, path):
    def steps_with(ended_silences):
        """Of SQLite's virtual machine, in tens."""
        with depot.database.writing() as connection:
            for ago_s in ended_silences:
                ended = replace(silence(Vehicle(heard_s=NOW_S - ago_s), NOW_S), ended_s=NOW_S)
                alerts.record(connection, 1, uuid4(), ended, webhook=False)
            steps = []
            connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        depot.api.get(path).raise_for_status()
        return len(steps)

    depot.receive(bus.incident())
    short, long = steps_with(range(10)), steps_with(range(10, 210))
    assert 0 < long < 2 * short


@pytest.mark.parametrize(
    "scope", [{"fleet": "city"}, {"vehicle": "bus-0"}, {"fleet": "small"}, {"fleet": "none"}]
)
def test_a_page_of_one_fleets_doors_costs_the_same_however_long_its_history(depot, scope):
    buses = [Computer("bus-0", NOW_S, "small"), *(Computer(f"bus-{number}", NOW_S) for number in range(10))]

    def steps_with(stops):
        depot.receive(*[bus.door(ago_s=stop) for stop in stops for bus in buses])
        with depot.database.reading() as connection:
            steps = []
            connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        depot.get("/api/doors", limit=3, **scope)
        with depot.database.reading() as connection:
            connection.connection.set_progress_handler(None, 1)
        return len(steps)

    short, long = steps_with(range(5)), steps_with(range(5, 50))
    assert 0 < long < 2 * short
