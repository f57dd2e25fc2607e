"""`cabinsight fleet` as it is started."""

import re
import signal
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest
from typer.testing import CliRunner

from fleet import clock
from fleet.collecting.broker import Broker, TlsFiles
from fleet.collecting.intake import Intake
from fleet.collecting.subscription import Subscription
from fleet.store import fleet_state
from fleet.store.database import Database
from fleet.store.paging import Span
from pipeline import logs
from pipeline.cli import app
from pipeline.errors import InputError
from tests.support.broker import Mosquitto
from tests.support.depot import Computer, command, message, service
from tests.support.parts import ROOT, free_port, program, wait_for


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "--simulate 50"),
        ("--mqtt localhost:1883", "--mqtt takes"),
        ("--mqtt mqtt://user:s3cret@127.0.0.1:port", "--mqtt takes"),
        ("--mqtt mqtt://user:1/s3cret@127.0.0.1", "--mqtt takes"),
        ("--mqtt mqtt://127.0.0.1:{port} --ca-file {file}", "need an mqtts://"),
        ("--mqtt mqtts://127.0.0.1:{port} --ca-file {file}", "no readable PEM"),
        ("--mqtt mqtts://127.0.0.1:{port} --cert-file {file}", "unencrypted key"),
        ("--mqtt mqtts://127.0.0.1:{port} --cert-file {file}.absent", "is not a file"),
        ("--simulate 1 --listen 0.0.0.0:{port}", "CABINSIGHT_FLEET_TOKEN"),
        ("--simulate 1 --webhook s3cret", "--webhook takes"),
        ("--simulate 1 --webhook http://127.0.0.1:{port}/s3cret --webhook-format fax", "google-chat"),
        ("--simulate 1 --public-url depot", "--public-url takes"),
        ("--simulate 1 --proxy-user-header X-User", "CABINSIGHT_FLEET_PROXY_SECRET"),
        ("--simulate 1 --gtfs {file}", "can't be read as a zip"),
        ("--simulate 1 --agency-feed http://127.0.0.1:{port}/s3cret", "Give --gtfs"),
        ("--simulate 1 --vehicle-ids {file}", "the columns vehicle and agency_id"),
        ("--import {file}", "Line 1 is not an event"),
        ("--simulate 1 --proxy-role viewer", "--proxy-user-header"),
        ("--simulate 1 --db mysql://user:s3cret@127.0.0.1/depot", "--db takes"),
        ("--simulate 1 --db sqlite://", "--db takes"),
        ("--simulate 1 --db {file}", "not a database"),
        ("--simulate 1 --db {file}/below.db", "can't use the database"),
        ("--simulate 1 --db postgresql://user:s3cret@127.0.0.1:{port}/depot", "Connection refused"),
        ("--simulate 1 --db postgresql://user:a@s3cret@127.0.0.1:{port}/depot", "%40"),
    ],
)
def test_a_bad_option_gets_one_clear_message_without_secrets(arguments, complaint, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logs, "start_logging", lambda: None)
    (file := tmp_path / "notes.txt").write_text("Not what is wanted. " * 20)
    error = (
        CliRunner().invoke(app, ["fleet", *arguments.format(file=file, port=free_port()).split()]).exception
    )
    assert isinstance(error, InputError)
    assert complaint in str(error)
    assert "s3cret" not in str(error)


def test_a_refused_login_is_told_as_that(tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous false") as broker:
        subscription = Subscription(Broker.parse(broker.url, None, TlsFiles()), "depot", group=None)
        with pytest.raises(ConnectionError, match="Not authorized"):
            wait_for(subscription.receive)


def test_a_first_look_needs_nothing_and_leaves_nothing(tmp_path):
    token = "0123456789abcdef"
    folders = dict.fromkeys(["TMPDIR", "XDG_DATA_HOME"], str(tmp_path))
    with command("--simulate", 2, CABINSIGHT_FLEET_TOKEN=token, **folders) as (process, api):
        assert api.get("/api/vehicles").status_code == 401
        api.headers["Authorization"] = f"Bearer {token}"
        assert wait_for(lambda: api.get("/api/incidents").json())[0]["simulated"]
        assert [vehicle["simulated"] for vehicle in api.get("/api/vehicles").json()] == [True, True]
        assert api.get("/api/vehicles", headers={"Origin": "http://elsewhere.example"}).status_code == 403
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert list(tmp_path.iterdir()) == []


def test_simulated_buses_leave_a_real_store_as_it_was(address):
    with closing(Database(address)) as database:
        Intake(database, webhook=False).store([(*message(Computer().occupancy()), False)], clock.now_s())
    with service(address, simulate=1) as api:
        wait_for(lambda: len(api.get("/api/vehicles").json()) == 2)
    with closing(Database(address)) as database, database.reading() as connection:
        assert [vehicle.fleet for vehicle in fleet_state.list_vehicles(connection, Span(10), 0).items] == [
            "city"
        ]


def test_the_light_install_has_every_library_that_the_depot_imports():
    """Run the imports with all that the listed requirements would not install made to fail."""
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    listed = [re.match(r"[\w-]+", each)[0] for each in (*groups["common"], *groups["depot"], "psycopg")]
    script = """
import sys
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions
from packaging.requirements import Requirement
waiting, installed = sys.argv[1:], {"cabinsight"}
while waiting:
    found = distribution(waiting.pop())
    if found.name not in installed:
        installed.add(found.name)
        needs = map(Requirement, found.requires or [])
        waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
for module, owners in packages_distributions().items():
    if not installed & set(owners) and module not in {*sys.stdlib_module_names, "psycopg_binary"}:
        sys.modules[module] = None
assert all(sys.modules[name] is None for name in ("torch", "openvino", "scipy", "av", "yaml"))
import pipeline.cli, pipeline.logs, fleet.daemon.service
"""
    subprocess.run([sys.executable, "-c", script, *listed], check=True)


def test_systemd_finds_the_unit_well_confined():
    unit = ROOT / "deploy/cabinsight-fleet.service"
    check = [program("systemd-analyze"), "security", "--offline=true", "--threshold=15", unit]
    result = subprocess.run(check, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
