"""Events with no more than the documented fields, and a depot to send them to."""

import hashlib
import json
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from uuid import UUID, uuid4

import httpx
import pytest

from fleet import clock
from fleet.alerts.webhook import Webhook
from fleet.collecting.broker import Broker, TlsFiles
from fleet.daemon.service import Service
from fleet.daemon.settings import Settings
from pipeline.events.base import rfc3339, topic
from pipeline.events.media import MediaFile, Part, media_topic
from pipeline.http.site import Site
from tests.support.parts import CABINSIGHT, free_port, wait_for

NOW_S = 1_800_000_000.0
TOKEN, PROXY_SECRET = "0123456789abcdef", "known-to-the-proxy"
on_both_databases = pytest.mark.parametrize("address", ["sqlite", "postgresql"], indirect=True)


class Computer:
    """One vehicle's computer. Each call numbers the next event. Without `now_s`, it has the real time."""

    def __init__(self, vehicle="bus-1", now_s=None, fleet="city"):
        self.names = {"fleet": fleet, "vehicle": vehicle}
        self.stream_id, self.seq, self.now_s = str(uuid4()), 0, now_s

    def unnumbered(self, event_type, ago_s=0, **fields):
        time = rfc3339(clock.moment((self.now_s or clock.now_s()) - ago_s))
        envelope = {"schema": 1, "id": str(uuid4()), "type": event_type, "time": time, "clock_synced": True}
        return envelope | self.names | {"location": None} | fields

    def event(self, event_type, **fields):
        self.seq += 1
        return self.unnumbered(event_type, **{"stream_id": self.stream_id, "seq": self.seq} | fields)

    def occupancy(self, sitting=3, standing=1, **fields):
        counts = counts_of(sitting, standing)
        rest = {"quality": "good", "reasons": [], "status": "MANY_SEATS_AVAILABLE", "seats_taken": []}
        return self.event("occupancy", **counts | rest | {"cameras": {"cabin": counts}} | fields)

    def door(self, boardings=2, alightings=1, **fields):
        counts = {
            "boardings": boardings,
            "alightings": alightings,
            "total_boardings": 20,
            "total_alightings": 10,
        }
        return self.event("door", **{"door": "rear"} | counts | fields)

    def incident(self, number=1, phase="start", **fields):
        usual = {"incident_id": incident_id(number), "kind": "fall", "phase": phase, "severity": "critical"}
        return self.event(
            "incident", **usual | {"camera": "cabin", "counts": counts_of(3, 1), "signals": {}} | fields
        )

    def caption(self, number=1, text="Someone is on the floor.", **fields):
        usual = {"incident_id": incident_id(number), "trigger": "fall", "camera": "cabin", "model": "tiny"}
        return self.event("caption", **usual | {"text": text} | fields)

    def status(self, state, **fields):
        return self.unnumbered("status", state=state, **fields)


class Receiver(BaseHTTPRequestHandler):
    """Answers with the server's `statuses`, then with 200."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(body | {"key": self.headers["Idempotency-Key"]})
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        if retry_after := getattr(self.server, "retry_after", None):
            self.send_header("Retry-After", retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


def counts_of(sitting, standing):
    if sitting is None:
        return dict.fromkeys(["sitting", "standing", "lying", "unknown", "total"])
    return {"sitting": sitting, "standing": standing, "lying": 0, "unknown": 0, "total": sitting + standing}


def incident_id(number):
    return str(UUID(int=number))


def message(event):
    return topic(event["fleet"], event["vehicle"], event["type"]), json.dumps(event).encode()


def media_file(content, kind="still", number=1, **fields):
    facts = {"size_bytes": len(content), "sha256": hashlib.sha256(content).hexdigest(), "camera": "cabin"}
    return MediaFile(id=uuid4(), kind=kind, incident_id=incident_id(number), **facts | fields)


def part(file, content, offset=0, vehicle="bus-1"):
    header = Part(file=file, offset=offset).model_dump_json().encode()
    return media_topic("city", vehicle, "up"), header + b"\n" + content


def publish(subscriber, *events, retain=False):
    for sent in [subscriber.client.publish(*message(event), qos=1, retain=retain) for event in events]:
        sent.wait_for_publish()


def is_healthy(api):
    with suppress(httpx.TransportError):
        return api.get("/healthz").is_success
    return False


@contextmanager
def service(database, broker=None, webhook=None, simulate=0, token=None):
    """The whole service in this process. Yields a client of its API."""
    port, stop = free_port(), threading.Event()
    site = Site(f"127.0.0.1:{port}", token, token_setting="the token", title="test")
    broker = broker and Broker.parse(broker.url, None, TlsFiles())
    settings = Settings(database, broker, webhook and Webhook(webhook), simulate=simulate)
    thread = threading.Thread(target=Service(settings, site, stop).run)
    thread.start()
    try:
        with _client(port) as api:
            wait_for(lambda: is_healthy(api))
            yield api
    finally:
        stop.set()
        thread.join()


@contextmanager
def command(*arguments, **environment):
    """`cabinsight fleet` as a process. Yields it and a client of its API."""
    port = free_port()
    line = [*CABINSIGHT, "fleet", "--listen", f"127.0.0.1:{port}", *map(str, arguments)]
    with subprocess.Popen(line, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            with _client(port) as api:
                wait_for(lambda: process.poll() is not None or is_healthy(api))
                assert process.poll() is None, process.stderr.read()
                yield process, api
        finally:
            process.kill()


def _client(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)
