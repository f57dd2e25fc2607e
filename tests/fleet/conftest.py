import threading
from contextlib import closing
from http.server import HTTPServer

import pytest
from fastapi.testclient import TestClient

from fleet import clock
from fleet.alerts.webhook import Webhook
from fleet.collecting.intake import Intake
from fleet.collecting.transfers import Transfers
from fleet.store import watch
from fleet.store.database import Database
from fleet.web.accounts import Proxy
from fleet.web.site import add_routes
from pipeline.http.site import Site
from tests.support.browser import chromium
from tests.support.depot import NOW_S, PROXY_SECRET, TOKEN, Computer, Receiver, message, service
from tests.support.postgresql import PostgreSQL


class Depot:
    """The store and the API with no broker, on a clock that the test moves."""

    def __init__(self, database):
        self.database, self.now_s = database, NOW_S
        self.intake = Intake(database, webhook=True)
        self.transfers = Transfers(database)
        self.app = Site("127.0.0.1:0", TOKEN, token_setting="the token", title="test").app
        add_routes(self.app, database, self.intake, lambda: None, Proxy(PROXY_SECRET, "X-User", role=None))
        self.api = self.client(Authorization=f"Bearer {TOKEN}")

    def client(self, **headers):
        return TestClient(self.app, headers=headers, follow_redirects=False)

    def receive(self, *events, retained=False):
        self.intake.store([(*message(event), retained) for event in events], self.now_s)

    def wait(self, seconds):
        self.now_s += seconds
        with self.database.writing() as connection:
            watch.end_those_over(connection)
            watch.raise_blindness(connection, self.now_s, webhook=True)
            watch.raise_silences(connection, self.now_s, webhook=True)

    def call_all(self, url, *format_name):
        with closing(Webhook(url, *format_name)) as webhook:
            while webhook.call_next(self.database, "https://depot.example/"):
                pass

    def case(self, **parameters):
        """The only one."""
        [case] = self.get("/api/cases", **parameters)
        return case

    def change(self, case, **changes):
        return self.api.patch(f"/api/cases/{case['case_id']}", json=changes).raise_for_status().json()

    def post(self, case, action, **body):
        return self.api.post(f"/api/cases/{case['case_id']}/{action}", json=body).raise_for_status().json()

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


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.statuses, server.url = [], [], f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def api(address, broker):
    with service(address, broker) as client:
        yield client
