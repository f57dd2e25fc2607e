import socket
import subprocess
import sys

import httpx
import pytest
from fastapi.testclient import TestClient
from pydantic import ValidationError

from pipeline.config.web import WebSettings
from pipeline.errors import InputError
from pipeline.http.address import checked_address
from pipeline.http.guard import MAX_BODY_BYTES
from pipeline.http.site import Site

TOKEN = "sixteen-letters-or-more"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def site_on(listen, token=None, **options):
    site = Site(listen, token, token_setting="web.token", title="test", **options)
    for path in ("/", "/healthz"):
        site.app.add_api_route(path, lambda: "reached", methods=["GET", "PUT"])
    return site


def serve(token):
    site = site_on("127.0.0.1:0", token)
    site.start()
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as client:
        yield client
    site.stop()


@pytest.fixture(scope="module")
def open_site():
    yield from serve(None)


@pytest.fixture(scope="module")
def locked_site():
    yield from serve(TOKEN)


@pytest.mark.parametrize("listen", ["127.0.0.1:8080", "127.0.0.2:1", "localhost:0", "[::1]:8080"])
def test_loopback_needs_no_token(listen):
    assert str(checked_address(listen, None, "web.token")) == listen


@pytest.mark.parametrize(
    ("listen", "token", "advice"),
    [
        ("0.0.0.0:8080", None, "Set web.token"),
        ("[::]:8080", None, "Set web.token"),
        ("bus.example:8080", None, "Set web.token"),
        ("127.0.0.1.example:8080", None, "Set web.token"),
        ("0.0.0.0:8080", "", "at least 16"),
        ("0.0.0.0:8080", "short", "at least 16"),
        ("8080", None, "HOST:PORT"),
        (":8080", None, "HOST:PORT"),
        ("localhost:65536", None, "HOST:PORT"),
        ("http://localhost:8080", None, "HOST:PORT"),
    ],
)
def test_an_unsafe_or_malformed_address_is_refused_with_advice(listen, token, advice):
    with pytest.raises(InputError, match=advice):
        site_on(listen, token)
    with pytest.raises(ValidationError, match=advice):
        WebSettings(listen=listen, token=token)


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other:
        listen = f"127.0.0.1:{other.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{listen}: another program"):
            site_on(listen).start()


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {}, 200),
        ("PUT", {"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ("GET", {"Host": "[::1]:9"}, 200),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ("GET", {"Origin": "http://other.example"}, 403),
        ("PUT", {"Origin": "null"}, 403),
        ("PUT", {"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
        ("GET", {"Host": "other.example"}, 403),
        ("PUT", {"Host": "other.example", "Origin": "http://other.example"}, 403),
    ],
)
def test_other_sites_can_neither_read_nor_write(open_site, method, headers, status):
    response = open_site.request(method, "/", headers=headers)
    assert response.status_code == status
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 401),
        ("/openapi.json", {}, 401),
        (f"/?token={TOKEN}", {}, 401),
        ("/", {"Authorization": "Bearer wrong"}, 401),
        ("/", {"Authorization": "Bearer é".encode()}, 401),
        ("/", BEARER, 200),
        ("/", BEARER | {"Host": "bus.example"}, 200),
        ("/", BEARER | {"Origin": "http://other.example"}, 403),
        ("/healthz", {}, 200),
        ("/look/look.css", {}, 200),
    ],
)
def test_a_token_guards_all_but_the_health_check_and_the_look(locked_site, path, headers, status):
    assert locked_site.get(path, headers=headers).status_code == status


def test_signing_in_gives_a_cookie_that_is_not_the_token(locked_site):
    assert locked_site.post("/sign-in").status_code == 401
    cookie = locked_site.post("/sign-in", headers=BEARER).headers["set-cookie"]
    status = locked_site.get("/").status_code
    locked_site.cookies.clear()
    assert status == 200
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie


def test_a_cookie_outlasts_a_restart_but_not_signing_out_or_a_new_token(tmp_path):
    def restarted(token=TOKEN):
        return TestClient(site_on("127.0.0.1:0", token, sessions_file=tmp_path / "sessions.json").app)

    leaving, staying = (
        {"Cookie": restarted().post("/sign-in", headers=BEARER).headers["set-cookie"].partition(";")[0]}
        for _ in range(2)
    )
    running = restarted()
    assert running.post("/sign-out", headers=leaving).status_code == 204
    for site in (running, restarted()):
        assert [site.get("/", headers=cookie).status_code for cookie in (leaving, staying)] == [401, 200]
    assert restarted(TOKEN.upper()).get("/", headers=staying).status_code == 401
    (tmp_path / "sessions.json").write_text('{"version": 1, "dig')
    assert restarted().get("/", headers=staying).status_code == 401


def test_signing_in_works_where_nothing_can_be_saved(tmp_path):
    (tmp_path / "file").touch()
    browser = TestClient(site_on("127.0.0.1:0", TOKEN, sessions_file=tmp_path / "file" / "sessions.json").app)
    browser.post("/sign-in", headers=BEARER)
    assert browser.get("/").status_code == 200


def test_a_body_has_a_bound(open_site):
    assert open_site.put("/", content=bytes(MAX_BODY_BYTES + 1)).status_code == 413
    assert open_site.put("/", content=iter([b"no length"])).status_code == 411


def test_the_depot_can_import_it_without_the_vehicles_libraries():
    script = "import sys, pipeline.http.site; print({'numpy', 'cv2', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_configuration_checks_an_address_without_a_web_framework():
    script = (
        "import sys, pipeline.config.root as root; root.Config(web={'listen': 'localhost:0'}); "
        "print({'fastapi', 'starlette', 'uvicorn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
