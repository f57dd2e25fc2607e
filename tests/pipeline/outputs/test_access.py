"""Passwords, TLS and WebSockets, and the depot configuration in deploy/mosquitto."""

import getpass
import logging
import os
import re
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

import pytest

from pipeline.config.mqtt import MqttSettings
from pipeline.errors import InputError
from pipeline.events.base import rfc3339
from pipeline.events.cabin import Departure
from pipeline.outputs.brokers.probe import probe
from pipeline.outputs.outbox.outbox import Outbox
from tests.support.broker import Mosquitto, Subscriber
from tests.support.events import TOPIC, configured, delivering, door, drained, incident, occupancy, stamp
from tests.support.parts import ROOT, free_port, program, wait_for

PASSWORD = "p@ss:/#?%[] %40w"


@pytest.fixture(scope="module")
def etc(tmp_path_factory):
    """The depot's /etc/mosquitto."""
    folder = tmp_path_factory.mktemp("etc")
    (folder / "certs").mkdir()

    def certify(name, *options):
        command = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        files = f"-keyout {name}.key -out {name}.pem"
        arguments = [*command.split(), *files.split(), *options]
        subprocess.run(
            [program("openssl"), *arguments], cwd=folder / "certs", check=True, capture_output=True
        )

    signed = ["-CA", "vehicles-ca.pem", "-CAkey", "vehicles-ca.key"]
    certify("vehicles-ca", "-addext", "keyUsage=keyCertSign")
    certify("broker", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("bus-42", *signed)
    certify("stranger")
    locking = "pkey -in bus-42.key -out locked.key -aes128 -passout pass:secret"
    subprocess.run([program("openssl"), *locking.split()], cwd=folder / "certs", check=True)

    passwords = folder / "cabinsight.passwords"
    passwords.touch(0o600)
    for user in ("bus-42", "bus-43", "first.last", "fleet", "control"):
        subprocess.run([program("mosquitto_passwd"), "-b", passwords, user, PASSWORD], check=True)
    (folder / "cabinsight.acl").write_text((ROOT / "deploy/mosquitto/cabinsight.acl").read_text())
    return folder


@contextmanager
def depot(etc, folder, client_certificates=False):
    """The shipped configuration, with its paths and ports moved. `port` is the depot's own listener."""
    broker, tls_port = Mosquitto(folder), free_port()
    text = (ROOT / "deploy/mosquitto/cabinsight.conf").read_text().replace("/etc/mosquitto", str(etc))
    text = text.replace("listener 8883", f"listener {tls_port} 127.0.0.1")
    text = text.replace("listener 1883", f"listener {broker.port}")
    for setting in ("cafile", "require_certificate", "use_identity_as_username") * client_certificates:
        text = text.replace(f"#{setting}", setting)
    debian = f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/"
    broker.config.write_text(f"{debian}\n{text}")
    broker.url = f"mqtts://127.0.0.1:{tls_port}"
    with broker:
        yield broker


def login(etc, user="bus-42"):
    return {"username": user, "password": PASSWORD, "ca_file": etc / "certs/vehicles-ca.pem"}


def client(name, broker, user, *arguments):
    command = [
        program(name),
        "-h",
        "127.0.0.1",
        "-p",
        str(broker.port),
        "-u",
        user,
        "-P",
        PASSWORD,
        "-q",
        "1",
    ]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("scheme", "protocol"), [("mqtts", "3.1.1"), ("ws", "5"), ("wss", "5"), ("wss", "3.1.1")]
)
def test_each_transport_carries_events(tmp_path, etc, scheme, protocol):
    port, settings = free_port(), {"protocol": protocol}
    framing = "mqtt" if scheme == "mqtts" else "websockets"
    listener = f"listener {port} 127.0.0.1\nsocket_domain ipv4\nprotocol {framing}\n"
    if scheme != "ws":
        listener += f"certfile {etc}/certs/broker.pem\nkeyfile {etc}/certs/broker.key"
        settings["ca_file"] = etc / "certs/vehicles-ca.pem"
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\n{listener}") as broker,
        Subscriber(broker.port) as subscriber,
        delivering(tmp_path, f"{scheme}://127.0.0.1:{port}", settings) as delivery,
    ):
        for _ in range(100):
            delivery.publish(door())
        wait_for(lambda: len(subscriber.events("door")) == 100)
        drained(delivery, subscriber)
        assert len(subscriber.events("status")) == 1


@pytest.mark.parametrize("in_url", [False, True])
def test_an_awkward_password_works_and_shows_nowhere(tmp_path, etc, caplog, in_url):
    caplog.set_level(logging.DEBUG)
    encoded = quote(PASSWORD, safe="")
    said = []
    with Mosquitto(tmp_path, f"password_file {etc}/cabinsight.passwords") as broker:
        for user, outcome in [
            ("first.last", "connected=True"),
            ("nobody", "Check `username` and `password`"),
        ]:
            url = broker.url.replace("//", f"//{user}:{encoded}@") if in_url else broker.url
            with delivering(
                tmp_path, url, {} if in_url else {"username": user, "password": PASSWORD}
            ) as delivery:
                wait_for(lambda outcome=outcome: outcome in repr(delivery.broker_health()))
                said.append(repr(delivery.broker_health()))
    assert "Not authorized" in caplog.text
    assert not any(secret in text for secret in (PASSWORD, encoded) for text in [*said, caplog.text])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"password": "wrong"}, r"refused the connection .* Check `username` and `password`"),
        ({"password": "wrong", "protocol": "3.1.1"}, r"refused the connection .* Check `username`"),
        ({"ca_file": None}, r"certificate of mqtts://127.0.0.1:\d+ was rejected"),
        ({"ca_file": "stranger.pem"}, "was rejected"),
        ({"url": "mqtts://localhost:{tls}"}, "Hostname mismatch"),
        ({"url": "mqtt://127.0.0.1:{tls}", "ca_file": None}, "if it needs TLS"),
        ({"url": "mqtts://127.0.0.1:{plain}"}, "Check the port"),
        ({"url": "ws://127.0.0.1:{plain}", "ca_file": None}, "did not accept a WebSocket"),
        ({"url": "mqtts://127.0.0.1:{closed}"}, r"can't be reached \(Connection refused\)"),
        ({"ca_file": "absent.pem"}, "absent.pem can't be used: No such file"),
        ({"ca_file": "broker.key"}, "holds no PEM certificate"),
        ({"cert_file": "bus-42.pem", "key_file": "stranger.key"}, "not a PEM certificate and its key"),
        ({"cert_file": "bus-42.pem", "key_file": "locked.key"}, "locked.key is encrypted"),
    ],
)
def test_the_probe_says_what_to_mend(tmp_path, etc, monkeypatch, change, message):
    monkeypatch.chdir(etc / "certs")
    with depot(etc, tmp_path) as broker:
        settings = {"url": broker.url} | login(etc) | change
        ports = {"tls": broker.url.split(":")[-1], "plain": broker.port, "closed": free_port()}
        with pytest.raises(InputError, match=message):
            probe(MqttSettings(**settings | {"url": settings["url"].format(**ports)}))


def test_a_client_certificate_logs_a_vehicle_in(tmp_path, etc):
    trust = {"ca_file": etc / "certs/vehicles-ca.pem"}

    def holding(name):
        return trust | {"cert_file": etc / f"certs/{name}.pem", "key_file": etc / f"certs/{name}.key"}

    with depot(etc, tmp_path, client_certificates=True) as broker:
        for refused in (trust, holding("stranger")):
            with pytest.raises(InputError, match=r"client certificate|cert_file"):
                probe(MqttSettings(url=broker.url, **refused))
        assert "accepts the login" in probe(MqttSettings(url=broker.url, **holding("bus-42")))
        with delivering(tmp_path, broker.url, holding("bus-42")):
            assert (
                "online"
                in client("mosquitto_sub", broker, "fleet", "-t", f"{TOPIC}/status", "-C", "1").stdout
            )


def test_the_depot_keeps_a_vehicle_to_its_own_topics(tmp_path, etc):
    with (
        depot(etc, tmp_path) as broker,
        delivering(tmp_path, broker.url, login(etc, "bus-43")) as posing_as_42,
    ):
        posing_as_42.publish(incident())
        wait_for(lambda: "Not authorized" in (posing_as_42.broker_health().error or ""))
        wait_for(lambda: posing_as_42.outbox_health().depth == 1)


def test_at_the_depot_only_the_control_room_may_ask_and_only_that_vehicle_hears(tmp_path, etc):
    heard = []
    with depot(etc, tmp_path) as broker, delivering(tmp_path, broker.url, login(etc)) as delivery:
        delivery.subscribe("#", lambda topic, payload, _: heard.append((topic, payload)), local=False)
        client("mosquitto_sub", broker, "fleet", "-t", f"{TOPIC}/status", "-C", "1")
        client("mosquitto_pub", broker, "control", "-t", "cabinsight/v1/city/bus-43/cmd/ask", "-m", "for 43")
        for user in ("bus-42", "bus-43", "fleet", "control"):
            client("mosquitto_pub", broker, user, "-t", f"{TOPIC}/cmd/ask", "-m", user)
        assert wait_for(lambda: heard) == [(f"{TOPIC}/cmd/ask", b"control")]


def test_the_depot_keeps_a_backlog_for_an_absent_collector_over_a_restart(tmp_path, etc):
    outbox = Outbox(configured(tmp_path), 0)
    outbox.store([door() for _ in range(1500)], 0)  # Mosquitto's default queue holds 1,000.
    outbox.close()
    session = ["-c", "-i", "collector", "-t", "cabinsight/v1/+/+/door"]
    with depot(etc, tmp_path) as broker:
        client("mosquitto_sub", broker, "fleet", *session, "-E")
        with delivering(tmp_path, broker.url, login(etc)) as delivery:
            wait_for(lambda: delivery.outbox_health().depth == 0)
        broker.stop()
        broker.start()
        collected = client("mosquitto_sub", broker, "fleet", *session, "-C", "1500", "-W", "60").stdout
    assert len(set(collected.splitlines())) == 1500


def test_the_subscriber_in_the_manual_prints_each_incident_once(tmp_path, etc):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/integration.md").read_text(), re.DOTALL)
    assert len(code.splitlines()) == 10
    start, end = incident("start"), incident("end")
    with depot(etc, tmp_path) as broker, delivering(tmp_path, broker.url, login(etc)) as delivery:
        # Retained, so that the script's first line shows that it has subscribed.
        client(
            "mosquitto_pub", broker, "bus-42", "-r", "-t", f"{TOPIC}/incident", "-m", start.model_dump_json()
        )
        command = [sys.executable, "-c", code.replace("1883", str(broker.port))]
        environment = os.environ | {"PASSWORD": PASSWORD}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as script:
            try:
                lines = [script.stdout.readline()]
                delivery.publish(start)
                delivery.publish(end)
                lines.append(script.stdout.readline())
            finally:
                script.kill()
    assert lines == [f"bus-42 fall {each.phase} {rfc3339(each.time)}\n" for each in (start, end)]


def test_the_depot_takes_a_vehicles_departure(tmp_path, etc):
    body = Departure(state="ready", reasons=[], open_incidents=[], frame_age_s=0.1, valid_for_s=1)
    with (
        depot(etc, tmp_path) as broker,
        delivering(tmp_path, broker.url, login(etc)) as delivery,
        ThreadPoolExecutor() as pool,
    ):
        heard = pool.submit(
            client, "mosquitto_sub", broker, "control", "-t", f"{TOPIC}/departure", "-C", "1", "-W", "60"
        )
        wait_for(lambda: delivery.publish(stamp(body)) or heard.done())
    assert '"ready"' in heard.result().stdout


def test_the_depot_takes_ruter_counts_under_the_vehicles_own_name_only(tmp_path, etc):
    session = ["-c", "-i", "authority", "-v", "-t", "ruter/#"]
    with depot(etc, tmp_path) as broker:
        client("mosquitto_sub", broker, "control", *session, "-E")
        client("mosquitto_pub", broker, "bus-43", "-t", "ruter/city/bus-42/adt/v3/sensors/apc/1", "-m", "{}")
        with delivering(tmp_path, broker.url, login(etc), transit={"ruter": {}}) as delivery:
            delivery.publish(door("01"))
            first = client("mosquitto_sub", broker, "control", *session, "-C", "1", "-W", "60").stdout
    assert first.startswith("ruter/city/bus-42/adt/v3/sensors/apc/01 {")


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_broker_without_retained_messages_gets_events_and_the_last_will(tmp_path, protocol):
    with (
        Mosquitto(tmp_path, "allow_anonymous true\nretain_available false") as broker,
        Subscriber(broker.port) as subscriber,
        delivering(tmp_path, broker.url, {"protocol": protocol}) as delivery,
    ):
        delivery.publish(occupancy())
        drained(delivery, subscriber)
        assert "keeps no retained messages" in delivery.warnings()[0]
        assert "keeps no retained messages" in probe(MqttSettings(url=broker.url))
        delivery.stop(faulted=True)
        wait_for(lambda: subscriber.events("status", state="offline"))
    assert [status["state"] for status in subscriber.events("status")] == ["online", "offline"]


@pytest.mark.parametrize("with_key_usage", [True, False])
def test_the_manuals_certificates_pass_the_strict_check_of_python_3_13(tmp_path, monkeypatch, with_key_usage):
    def strict_context(lenient=ssl.create_default_context, **options):
        context = lenient(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    [recipe] = re.findall(r"```sh\n(new=.*?)```", (ROOT / "docs/start.md").read_text(), re.DOTALL)
    recipe = recipe if with_key_usage else re.sub(r"-addext keyUsage=\S+", "", recipe)
    subprocess.run(["sh", "-ec", recipe.replace("depot.example", "localhost")], cwd=tmp_path, check=True)
    listener = f"allow_anonymous true\ncertfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key"
    with Mosquitto(tmp_path, listener) as broker:
        settings = MqttSettings(url=f"mqtts://localhost:{broker.port}", ca_file=tmp_path / "depot-ca.pem")
        if with_key_usage:
            assert "accepts the login" in probe(settings)
        else:
            with pytest.raises(InputError, match="keyUsage in the CA"):
                probe(settings)


def test_the_broker_sends_the_collector_no_departure(tmp_path, etc):
    with depot(etc, tmp_path) as broker:
        for leaf in ("departure", "occupancy"):
            client(
                "mosquitto_pub", broker, "bus-42", "-r", "-t", f"cabinsight/v1/city/bus-42/{leaf}", "-m", leaf
            )
        listen = ["-t", "cabinsight/v1/+/+/departure", "-t", "cabinsight/v1/+/+/occupancy", "-C", "1"]
        first = [client("mosquitto_sub", broker, user, *listen).stdout for user in ("fleet", "control")]
    assert first == ["occupancy\n", "departure\n"]
