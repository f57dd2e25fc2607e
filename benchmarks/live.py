"""The daemon on RTSP cameras, with a real broker and a subscriber, all on this computer."""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import yaml

from benchmarks.memory import peak_megabytes
from tests.support.broker import Mosquitto, Subscriber
from tests.support.daemon import running_daemon, write_config
from tests.support.parts import ROOT, wait_for
from tests.support.rtsp import MediaMtx

WARM_UP_S = 8
STAGGER_S = 0.7
"""Cameras play one video, so they start apart, or all would be busy at the same moments."""


@contextlib.contextmanager
def vehicle(video, zones, count, **sections):
    """Yields the configuration file, the subscriber and the RTSP server of `count` cabin cameras."""
    camera = yaml.safe_load(zones.read_text())["cameras"][0] if zones else {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Mosquitto(folder) as broker, Subscriber(broker.port) as subscriber, MediaMtx(folder) as server:
            cameras = {}
            for name in (f"camera-{number}" for number in range(count)):
                seats = [seat | {"name": f"{name}-{seat['name']}"} for seat in camera.get("seats", [])]
                cameras[name] = camera | {"name": name, "seats": seats, "source": server.publish(name, video)}
                time.sleep(STAGGER_S)
            yield write_config(folder, broker.url, cameras, **sections), subscriber, server


def measure(video, zones, count, seconds, captioning=False, source=ROOT):
    """With `captioning`, a timer keeps the default captioner busy, and only its busy time is measured."""
    sections = {"captioner": {"interval_s": 10}} if captioning else {}
    with vehicle(video, zones, count, **sections) as (config, subscriber, _):
        probe = sys.executable, "-P", "-m", "benchmarks.probe"
        with running_daemon(config, probe, PYTHONPATH=str(source)) as daemon:
            wait_for(lambda: subscriber.events("occupancy"))
            if captioning:
                wait_for(lambda: _captioner_states(subscriber)[-1:] == ["busy"], 600)
            time.sleep(WARM_UP_S)
            first_health, started_s, cpu_s = (
                len(subscriber.events("health")),
                time.monotonic(),
                _cpu_s(daemon),
            )
            time.sleep(seconds)
            cores, megabytes = (_cpu_s(daemon) - cpu_s) / seconds, peak_megabytes(daemon.pid)
            healths = subscriber.events("health")[first_health - 1 :]
        notes = json.loads(config.with_name("probe.json").read_text())
    ages_s = {name: [] for name in healths[-1]["cameras"]}
    for camera, time_s, age_s in notes["detections"]:
        if started_s <= time_s <= started_s + seconds:
            ages_s[camera].append(age_s)
    delays_s = [
        message.timestamp - decided_s  # paho stamps each message with the monotonic clock.
        for message in subscriber.messages
        if (decided_s := notes["decided_s"].get(json.loads(message.payload)["id"], 0)) >= started_s
    ]
    dropped = [sum(camera["dropped"] for camera in health["cameras"].values()) for health in healths]
    decoded = [sum(camera["fps"] for camera in health["cameras"].values()) for health in healths]
    return {
        "cores": cores,
        "megabytes": megabytes,
        "detections_per_s": sum(map(len, ages_s.values())) / seconds / count,
        "age_s": max(_p95(ages) for ages in ages_s.values()),
        "decoded_fps": np.mean(decoded) / count,
        "dropped_per_s": (dropped[-1] - dropped[0])
        / (healths[-1]["uptime_s"] - healths[0]["uptime_s"])
        / count,
        "overloaded": np.mean([health["detector"]["overloaded"] for health in healths]),
        "delay_s": _p95(delays_s),
        "events": len(delays_s),
        "captioning": np.mean([health["captioner"]["state"] == "busy" for health in healths]),
    }


def restart_s(video, zones, tries=5):
    """From starting `cabinsight run`, captioner and all, to the first count at the subscriber: each try."""
    times_s = []
    with vehicle(video, zones, 4, captioner={}) as (config, subscriber, _):
        for _ in range(tries):
            subscriber.messages.clear()
            started_s = time.monotonic()
            with running_daemon(config):
                wait_for(lambda: _counts_since_connecting(subscriber))
                times_s.append(time.monotonic() - started_s)
            wait_for(lambda: subscriber.events("status", state="stopped"))
    return times_s


def _counts_since_connecting(subscriber):
    """What the last run left in the outbox does not count."""
    online = subscriber.events("status", state="online")
    counts = subscriber.events("occupancy")
    return online and [c for c in counts if c["total"] is not None and c["time"] >= online[0]["time"]]


def _captioner_states(subscriber):
    return [health["captioner"]["state"] for health in subscriber.events("health")]


def _cpu_s(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def _p95(values):
    return float(np.percentile(values, 95)) if values else float("nan")
