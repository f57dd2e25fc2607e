from contextlib import closing

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from fleet import clock
from fleet.intake import Intake
from fleet.store import alerts
from fleet.store.database import Database
from fleet.web.site import add_routes
from tests.support.depot import NOW_S, Computer, message
from tests.support.postgresql import PostgreSQL


class Depot:
    """The store and the API with no broker, on a clock that the test moves."""

    def __init__(self, database):
        self.database, self.now_s = database, NOW_S
        self.intake = Intake(database, webhook=True)
        app = FastAPI()
        add_routes(app, database, self.intake, trouble=lambda: None)
        self.api = TestClient(app)

    def receive(self, *events, retained=False):
        self.intake.store([(*message(event), retained) for event in events], self.now_s)

    def wait(self, seconds):
        self.now_s += seconds
        with self.database.writing() as connection:
            alerts.end_silences(connection)
            alerts.raise_silences(connection, self.now_s, webhook=True)

    def get(self, path, **parameters):
        return self.api.get(path, params=parameters).raise_for_status().json()

    def vehicle(self, name="bus-1"):
        return self.get(f"/api/vehicles/city/{name}")


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def address(request, tmp_path):
    """SQLite, unless the test is marked `on_both_databases`."""
    if getattr(request, "param", "sqlite") == "postgresql":
        return request.getfixturevalue("postgresql").emptied()
    return f"sqlite:///{tmp_path}/fleet.db"


@pytest.fixture
def depot(address, monkeypatch):
    with closing(Database(address)) as database:
        opened = Depot(database)
        monkeypatch.setattr(clock, "now_s", lambda: opened.now_s)
        yield opened


@pytest.fixture
def bus():
    return Computer(now_s=NOW_S)
