"""Who may do what, and the record of what they did."""

import json

import pytest
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST
from fastapi.routing import iter_route_contexts

from fleet.web import accounts, administration
from tests.support import depot as running
from tests.support.depot import NOW_S, PROXY_SECRET, incident_id, media_file, on_both_databases, part
from tests.support.transit import adopt, write_feed

PASSWORD = "correct horse battery"
RANKS = ["nobody", "feed", "viewer", "dispatcher", "administrator"]
LEAST_ROLE = {
    "nobody": ["GET /healthz"],
    "feed": [
        "GET /api/vehicles",
        "GET /api/versions",
        "GET /api/vehicles/{fleet}/{vehicle}",
        "GET /api/vehicles/{fleet}/{vehicle}/load",
        "GET /api/incidents",
        "GET /api/incidents/{incident_id}",
        "GET /api/doors",
        "GET /api/doors.csv",
        "GET /api/stop-visits",
        "GET /api/trips",
        "GET /api/routes",
        "GET /api/route-days",
        "GET /api/route-hours",
        "GET /api/imports",
        "GET /api/counters",
        "GET /api/ride-checks",
        "GET /api/tides/{table}.csv",
        "GET /api/gtfs-ride/board_alight.txt",
        "GET /api/gtfs-ride/ride_feed_info.txt",
        "GET /gtfs-rt/vehicle-positions.pb",
        "GET /metrics",
        "GET /openapi.json",
    ],
    "viewer": [
        "GET /",
        "GET /page/summary",
        "GET /incidents/{incident_id}",
        "GET /api/set-aside",
        "GET /api/captions",
        "GET /api/cases",
        "GET /api/cases/{case_id}",
        "GET /api/outcomes",
        "GET /api/timetable",
        "GET /page/map/routes/{digest}",
        "GET /page/map/vehicles",
        "GET /api/media/{media_id}",
        "PUT /api/password",
    ],
    "dispatcher": [
        "POST /api/incidents/{incident_id}/acknowledge",
        "PATCH /api/cases/{case_id}",
        "POST /api/cases/{case_id}/acknowledge",
        "POST /api/cases/{case_id}/unacknowledge",
        "POST /api/cases/{case_id}/notes",
        "POST /api/cases/{case_id}/requests",
        "GET /api/cases/{case_id}/export",
        "POST /api/ride-checks",
        "DELETE /api/ride-checks/{check_id}",
    ],
    "administrator": [
        "GET /api/users",
        "PUT /api/users/{name}",
        "DELETE /api/users/{name}",
        "GET /api/keys",
        "POST /api/keys/{name}",
        "DELETE /api/keys/{name}",
        "GET /api/audit",
        "POST /api/imports",
        "DELETE /api/imports",
        "DELETE /api/imports/{import_id}",
    ],
}
FILES = {
    "POST /api/ride-checks": "date,bus,stop,on,off\n2027-01-15,bus-1,A,1,0",
    "POST /api/imports": json.dumps(running.Computer(now_s=NOW_S).door(media_time_s=0)),
}
BODIES = {
    "PUT /api/password": {},  # A whole one would sign them out.
    "POST /api/cases/{case_id}/notes": {"text": "Seen."},
    "POST /api/cases/{case_id}/requests": {"kind": "still"},
    "PATCH /api/cases/{case_id}": {"owner": "Desk 2"},
    "PUT /api/users/{name}": {"role": "viewer"},
}


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    for module in (accounts, administration):
        monkeypatch.setattr(module, "HASHER", PasswordHasher.from_parameters(CHEAPEST))


@pytest.fixture
def ids(depot, bus, tmp_path):
    adopt(depot, write_feed(tmp_path / "feed"))
    depot.receive(bus.unnumbered("health", pictures={"stills": True}), bus.incident())
    depot.transfers.receive([part(file := media_file(b"JPEG"), b"JPEG")], NOW_S)
    names = {"fleet": "city", "vehicle": "bus-1", "name": "newcomer", "table": "stop_visits"}
    names |= {
        "digest": depot.get("/api/timetable")["in_force"]["digest"],
        "check_id": "none",
        "import_id": "00000000-0000-0000-0000-000000000001",
    }
    return names | {"incident_id": incident_id(1), "case_id": depot.case()["case_id"], "media_id": file.id}


def add_user(depot, name, role, **rest):
    depot.api.put(f"/api/users/{name}", json={"role": role} | rest).raise_for_status()


def sign_in(client, name, password=PASSWORD):
    return client.post("/sign-in", json={"name": name, "password": password}).status_code


def client_of(depot, role):
    if role == "feed":
        return depot.client(Authorization=f"Bearer {depot.api.post('/api/keys/planner').json()['key']}")
    client = depot.client()
    if role != "nobody":
        add_user(depot, f"a.{role}", role, password=PASSWORD)
        assert sign_in(client, f" A.{role}") == 204
    return client


def test_the_table_of_roles_names_every_route(depot):
    routes = {
        f"{method} {route.path}"
        for route in iter_route_contexts(depot.app.routes)
        for method in (route.methods or set()) - {"HEAD"}
    }
    assert routes == {route for listed in LEAST_ROLE.values() for route in listed}


@pytest.mark.parametrize("role", [*RANKS, "token"])
def test_every_route_admits_exactly_the_roles_that_it_should(depot, ids, role):
    client = depot.api if role == "token" else client_of(depot, role)
    rank = len(RANKS) if role == "token" else RANKS.index(role)
    for least, routes in LEAST_ROLE.items():
        for route in routes:
            method, path = route.format(**ids).split()
            status = client.request(
                method, path, json=BODIES.get(route), content=FILES.get(route)
            ).status_code
            admitted = [422] if route == "PUT /api/password" else range(200, 304)
            expected = admitted if rank >= RANKS.index(least) else [403 if rank else 401]
            assert status in expected, route


@on_both_databases
def test_the_audit_log_has_each_acknowledgement_viewing_export_and_change_once(depot, ids):
    client, path = client_of(depot, "dispatcher"), f"/api/cases/{ids['case_id']}"
    for _twice in range(2):
        client.get(path)
        client.get(f"/api/media/{ids['media_id']}")
        client.post(f"/api/incidents/{ids['incident_id']}/acknowledge")
        client.patch(path, json={"outcome": "assisted", "held": True})
    assert client.patch(path, json={"held": False}).status_code == 403
    client.get(f"{path}/export")
    client.get("/api/doors.csv")
    client.post("/sign-out")
    actions = [entry["action"] for entry in reversed(depot.get("/api/audit", actor="a.dispatcher"))]
    assert " ".join(actions) == "sign_in view view acknowledge set_outcome hold export export sign_out"
    assert depot.get("/api/audit", actor="(token)")[0]["detail"] == "a.dispatcher: dispatcher, new password"
    assert depot.get("/api/incidents")[0]["acknowledged_by"] == "a.dispatcher"


@pytest.mark.parametrize("ending", ["sign out", "new password", "removal", "a month"])
def test_a_sign_in_ends(depot, ending):
    client = client_of(depot, "viewer")
    copied = depot.client(Cookie="; ".join(f"{name}={value}" for name, value in client.cookies.items()))
    assert copied.get("/api/cases").status_code == 200
    {
        "sign out": lambda: client.post("/sign-out"),
        "new password": lambda: add_user(depot, "a.viewer", "viewer", password="another long one"),
        "removal": lambda: depot.api.delete("/api/users/a.viewer"),
        "a month": lambda: depot.wait(31 * 86_400),
    }[ending]()
    assert copied.get("/api/cases").status_code == 401


def test_a_user_who_knows_their_password_can_change_it(depot):
    client, new = client_of(depot, "viewer"), "another long one"

    def change(who, old):
        return who.put("/api/password", json={"old": old, "new": new}).status_code

    assert [change(depot.api, PASSWORD), change(client, "wrong"), change(client, PASSWORD)] == [409, 422, 204]
    assert client.get("/api/cases").status_code == 401
    assert [sign_in(client, "a.viewer", password) for password in (PASSWORD, new)] == [401, 204]
    assert "change_password" in [entry["action"] for entry in depot.get("/api/audit")]


def test_a_new_role_and_a_removed_key_count_at_once(depot):
    client, feed = client_of(depot, "administrator"), client_of(depot, "feed")
    add_user(depot, "a.administrator", "viewer")
    depot.api.delete("/api/keys/planner")
    assert (client.get("/api/users").status_code, feed.get("/api/doors").status_code) == (403, 401)


def test_wrong_passwords_are_limited_and_no_secret_is_stored(depot):
    client, key = client_of(depot, "viewer"), depot.api.post("/api/keys/planner").json()["key"]
    add_user(depot, "proxied", "viewer")
    assert [sign_in(client, name, "") for name in ("proxied", "unknown", "\0")] == [401] * 3
    assert {sign_in(client, "a.viewer", "wrong") for _ in range(accounts.MAX_FAILURES)} == {401}
    assert sign_in(client, "a.viewer") == 429
    depot.wait(accounts.FAILURES_COUNT_S)
    assert sign_in(client, "a.viewer") == 204
    with depot.database.reading() as connection:
        stored = "".join(connection.connection.iterdump())
    assert not [secret for secret in (PASSWORD, key, *client.cookies.values()) if secret in stored]


@pytest.mark.parametrize(
    ("name", "change"),
    [("(token)", {}), ("%20", {}), ("anna", {"password": "short"}), ("anna", {"role": "feed"})],
)
def test_a_bad_user_is_refused(depot, name, change):
    assert depot.api.put(f"/api/users/{name}", json={"role": "viewer"} | change).status_code == 422


@pytest.mark.parametrize(
    ("secret", "name", "status"),
    [
        (PROXY_SECRET, "Åse@city.example", 200),
        (PROXY_SECRET, "stranger", 403),
        ("wrong", "åse@city.example", 401),
    ],
)
def test_the_proxys_word_counts_only_with_its_secret(depot, secret, name, status):
    add_user(depot, "åse@city.example", "dispatcher")
    answer = depot.client().get("/page/summary", headers={"X-Proxy-Secret": secret, "X-User": name.encode()})
    assert answer.status_code == status
    assert status != 200 or answer.json()["user"] == {"name": "åse@city.example", "role": "dispatcher"}


def test_without_a_token_all_is_allowed_but_users_that_would_guard_nothing(address):
    with running.service(address, simulate=1) as api:
        assert api.get("/api/audit").status_code == 200
        refusal = api.put("/api/users/anna", json={"role": "viewer"})
        assert (refusal.status_code, "FLEET_TOKEN" in refusal.text) == (409, True)


def test_resetting_a_password_keeps_the_role(depot):
    add_user(depot, "night", "administrator", password=PASSWORD)
    depot.api.put("/api/users/night", json={"password": PASSWORD.upper()}).raise_for_status()
    assert (depot.get("/api/users")[0]["role"], sign_in(depot.client(), "night", PASSWORD.upper())) == (
        "administrator",
        204,
    )
    assert depot.api.put("/api/users/newcomer", json={"password": PASSWORD}).status_code == 422


@on_both_databases
def test_a_token_sign_in_is_audited_and_its_cookie_ends_with_signing_out(depot):
    leaving, staying = depot.client(), depot.client()
    for browser in (leaving, staying):
        browser.post("/sign-in", headers={"Authorization": f"Bearer {running.TOKEN}"}).raise_for_status()
    copy = depot.client(Cookie="; ".join(map("=".join, leaving.cookies.items())))
    assert copy.get("/api/users").status_code == 200
    leaving.post("/sign-out").raise_for_status()
    assert [browser.get("/api/users").status_code for browser in (copy, staying)] == [401, 200]
    assert [entry["action"] for entry in depot.get("/api/audit", actor="(token)")] == [
        "sign_out",
        "sign_in",
        "sign_in",
    ]
    depot.now_s += accounts.SIGNED_IN_S
    assert staying.get("/api/users").status_code == 401


def test_a_refusal_is_a_sentence_and_repeats_no_password(depot):
    refused = depot.api.put("/api/users/night", json={"role": "viewer", "password": "hunter2"})
    assert refused.json()["detail"][0]["msg"] == "The password should have at least 12 characters."
    assert "hunter2" not in refused.text
    for link, words in ((incident_id(5), "It may have expired."), ("0000", "may have been cut short.")):
        page = depot.api.get(f"/incidents/{link}", headers={"Accept": "text/html"})
        assert (page.headers["Content-Type"].startswith("text/html"), words in page.text) == (True, True)
