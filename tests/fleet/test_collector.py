"""The collector against a real Mosquitto: nothing is lost, whichever part stops."""

import signal
import subprocess
import threading
from contextlib import closing
from socketserver import StreamRequestHandler, ThreadingTCPServer
from uuid import uuid4

import psycopg
import pytest

from fleet import clock
from fleet.collecting import collector
from fleet.collecting.intake import Intake
from fleet.store import sessions
from fleet.store.database import POSTGRESQL_TIMEOUTS, Database
from tests.support.broker import Mosquitto, Subscriber
from tests.support.depot import Computer, command, is_healthy, on_both_databases, publish, service
from tests.support.parts import free_port, program, wait_for


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(collector, "RETRY_S", 0.05)


def has_all(api, *buses):
    """Whether every event that these have numbered is stored."""
    found = [api.get(f"/api/vehicles/city/{bus.names['vehicle']}").json().get("streams") for bus in buses]
    ranges = [
        streams and (streams[0]["first_seq"], streams[0]["last_seq"], streams[0]["gaps"]) for streams in found
    ]
    return ranges == [(1, bus.seq, []) for bus in buses]


@on_both_databases
def test_retained_state_shows_at_first_start_and_events_wait_while_the_depot_is_down(
    address, broker, subscriber
):
    bus = Computer()
    publish(subscriber, bus.occupancy(), retain=True)
    with service(address, broker) as api:
        wait_for(lambda: has_all(api, bus))
    publish(subscriber, *[bus.door() for _ in range(100)])
    with service(address, broker) as api:
        wait_for(lambda: has_all(api, bus))
        assert len(api.get("/api/doors").json()) == 100


def test_collecting_resumes_after_the_broker_has_forgotten_everything(address, broker, subscriber):
    bus = Computer()
    with service(address, broker) as api:
        broker.stop()
        wait_for(lambda: not is_healthy(api))
        assert "No connection to the broker" in api.get("/page/summary").json()["trouble"]
        assert "cabinsight_fleet_collecting 0.0" in api.get("/metrics").text
        broker.start()
        wait_for(lambda: is_healthy(api) and subscriber.client.is_connected())
        publish(subscriber, bus.occupancy())
        wait_for(lambda: has_all(api, bus))


def test_nothing_is_acknowledged_while_the_database_is_down(postgresql, broker, subscriber):
    bus = Computer()
    with service(postgresql.emptied(), broker) as api:
        postgresql.stop()
        try:
            publish(subscriber, *[bus.door() for _ in range(50)])
            wait_for(lambda: "disconnected" in broker.log.read_text().partition("as cabinsight-fleet")[2])
            assert [api.get(path).status_code for path in ("/healthz", "/api/vehicles", "/metrics")] == [
                503,
                503,
                200,
            ]
        finally:
            postgresql.start()
        wait_for(lambda: has_all(api, bus))


def test_a_collector_killed_between_receiving_and_storing_loses_nothing(address, broker, subscriber):
    bus = Computer()
    with command("--mqtt", broker.url, "--db", address) as (process, _):
        process.send_signal(signal.SIGSTOP)
        publish(subscriber, *[bus.door() for _ in range(500)])
        process.send_signal(signal.SIGCONT)
    with service(address, broker) as api:
        wait_for(lambda: has_all(api, bus))
        assert len(api.get("/api/doors?limit=1000").json()) == 500


def test_two_collectors_share_the_events_and_the_survivor_gets_those_of_a_killed_one(
    postgresql, broker, subscriber
):
    address, buses = postgresql.emptied(), [Computer(f"bus-{number}") for number in range(5)]

    def send(rounds):
        publish(subscriber, *[bus.door() for _ in range(rounds) for bus in buses])

    def stored(api):
        return float(api.get("/metrics").text.partition('{outcome="stored"} ')[2].split()[0])

    with (
        service(address, broker) as survivor,
        command("--mqtt", broker.url, "--db", address) as (process, victim),
    ):
        send(20)
        wait_for(lambda: stored(survivor) + stored(victim) == 100)
        assert min(stored(survivor), stored(victim)) > 0
        sending = threading.Thread(target=send, args=[150])
        sending.start()
        process.kill()
        sending.join()
        send(10)
        wait_for(lambda: has_all(survivor, *buses))
        assert len(survivor.get("/api/doors?limit=1000").json()) == 900


def test_sessions_pass_to_a_survivor_and_back_to_a_newcomer(postgresql):
    first, second, third = uuid4(), uuid4(), uuid4()
    with closing(Database(postgresql.emptied())) as database, database.writing() as connection:
        assert [sessions.renew(connection, holder) for holder in (first, second, first)] == [{0}, {1}, {0}]
        sessions.release(connection, second)
        assert [sessions.renew(connection, holder) for holder in (first, third, first)] == [{0, 1}, {1}, {0}]


def test_a_broker_that_wants_tls_a_certificate_and_a_password_gets_them_and_no_log_does(tmp_path, address):
    password, port = "p@ss:/#%40 word", free_port()
    key, certificate, passwords = tmp_path / "key.pem", tmp_path / "certificate.pem", tmp_path / "passwords"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=depot"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, "depot", password], check=True)
    settings = f"""allow_anonymous true
        password_file {passwords}
        listener {port} 127.0.0.1
        cafile {certificate}
        certfile {certificate}
        keyfile {key}
        require_certificate true""".replace("        ", "")
    options = ["--mqtt", f"mqtts://depot@127.0.0.1:{port}", "--db", address, "--ca-file", certificate]
    options += ["--cert-file", certificate, "--key-file", key]
    with (
        Mosquitto(tmp_path, settings) as broker,
        Subscriber(broker.port) as subscriber,
        command(*options, CABINSIGHT_FLEET_MQTT_PASSWORD=password) as (process, api),
    ):
        publish(subscriber, (bus := Computer()).occupancy())
        wait_for(lambda: has_all(api, bus))
        process.terminate()
        assert (password in process.stderr.read(), process.wait()) == (False, 0)
        assert "u'depot'" in broker.log.read_text()


@pytest.mark.parametrize("table", ["vehicles", "incidents"])
def test_a_locked_table_is_an_outage_and_no_silence(postgresql, broker, subscriber, monkeypatch, table):
    monkeypatch.setitem(POSTGRESQL_TIMEOUTS, "options", "-c lock_timeout=100ms")
    monkeypatch.setattr("fleet.daemon.service.TICK_S", 0.05)
    address, bus = postgresql.emptied(), Computer()
    with service(address, broker) as api, psycopg.connect(address) as locker:
        publish(subscriber, bus.occupancy())
        wait_for(lambda: has_all(api, bus))
        locker.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
        publish(subscriber, bus.incident())
        wait_for(lambda: not is_healthy(api))
        real_s = clock.now_s
        monkeypatch.setattr(clock, "now_s", lambda: real_s() + 85)
        wait_for(lambda: broker.log.read_text().count("as cabinsight-fleet") > 3 or is_healthy(api))
        assert not is_healthy(api)
        assert "lock timeout" in api.get("/page/summary").json()["trouble"]
        locker.rollback()
        wait_for(lambda: is_healthy(api) and has_all(api, bus))
        assert [incident["kind"] for incident in api.get("/api/incidents").json()] == ["fall"]


def test_storing_that_hangs_without_an_error_is_an_outage_too(address, broker, monkeypatch):
    with service(address, broker) as api:
        freed = threading.Event()
        monkeypatch.setattr(collector, "STUCK_S", 0.5)
        monkeypatch.setattr(Intake, "store", lambda *_: freed.wait())
        wait_for(lambda: api.get("/page/summary").json()["trouble"] == collector.STUCK)
        freed.set()
        wait_for(lambda: is_healthy(api))


def test_a_bus_with_an_unset_clock_that_died_while_the_depot_was_down_is_not_online(
    address, broker, subscriber, monkeypatch
):
    bus, run_id, real_s = Computer(), str(uuid4()), clock.now_s

    def health(elapsed_s):
        run = {"run": {"id": run_id, "elapsed_s": elapsed_s}}
        return bus.unnumbered("health", clock_synced=False, time=f"1970-01-01T00:00:{elapsed_s}Z", **run)

    def latest():
        return api.get("/api/vehicles/city/bus-1").json()

    with service(address, broker) as api:
        publish(subscriber, first := health(10))
        wait_for(lambda: latest().get("health") == first)
    publish(subscriber, last := health(15))
    monkeypatch.setattr(clock, "now_s", lambda: real_s() + 600)
    with service(address, broker) as api:
        wait_for(lambda: latest()["health"] == last)
        assert latest()["state"] == "silent"


def test_a_lock_that_only_stops_the_depots_own_alerts_is_an_outage(postgresql, broker, monkeypatch):
    monkeypatch.setitem(POSTGRESQL_TIMEOUTS, "options", "-c lock_timeout=100ms")
    address = postgresql.emptied()
    with service(address, broker) as api, psycopg.connect(address) as locker:
        locker.execute("LOCK TABLE incidents")
        wait_for(lambda: api.get("/healthz").status_code == 503)
        locker.rollback()
        wait_for(lambda: is_healthy(api))


class ShortSessions(StreamRequestHandler):
    """As much of a broker as grants a session for two hours. Mosquitto never states a shorter expiry."""

    def handle(self):
        while header := self.rfile.read(2):
            packet_type, body = header[0] >> 4, self.rfile.read(header[1])
            if packet_type == 1:  # CONNECT gets a CONNACK with property 0x11.
                self.wfile.write(b"\x20\x08\0\0\x05\x11" + (7200).to_bytes(4))
            elif packet_type == 8:  # SUBSCRIBE gets a SUBACK.
                self.wfile.write(b"\x90\x04" + body[:2] + b"\0\x01")


def test_a_session_that_expires_within_a_week_is_reported(api, tmp_path, caplog):
    assert api.get("/page/summary").json()["warnings"] == []
    with ThreadingTCPServer(("127.0.0.1", 0), ShortSessions) as short:
        short.url, short.daemon_threads = f"mqtt://127.0.0.1:{short.server_address[1]}", True
        threading.Thread(target=short.serve_forever, args=[0.01], daemon=True).start()
        with service(str(tmp_path / "other.db"), short) as other:
            [warning] = other.get("/page/summary").json()["warnings"]
        short.shutdown()
    assert "only 2 hours" in warning
    assert caplog.text.count(warning) == 1
