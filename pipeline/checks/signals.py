"""Listening to each configured signal for a few seconds."""

import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from pipeline.cabin.signals import Reading, Signal
from pipeline.checks.result import Result
from pipeline.config.mqtt import MqttSettings
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.events.base import Location
from pipeline.outputs.brokers.connection import Connection, Listener
from pipeline.outputs.brokers.endpoint import Endpoint
from pipeline.sources.signal_feeds import DoorNames, OnReadings, signal_feeds
from pipeline.sources.signals import SignalParser

LISTEN_S = 6.0
"""Longer than gpsd or the FMS may be silent. It ends sooner once every signal has a value."""
OTHER_DOORS_S = 0.5
"""After the first door has reported, for the rest."""

_IF_SILENT = {
    "any_door": "It may report only on a change: open a door during the check.",
    "each_door": "It may report only on a change: open each door during the check.",
    "in_service": "Have the vehicle repeat it every minute or so.",
    "trip": "A parked bus may have none. Have the vehicle send it as a retained message.",
}


class _Subscriber(Listener):
    def __init__(self, parser: SignalParser, on_readings: OnReadings) -> None:
        self.error: str | None = None
        self._parser, self._on_readings = parser, on_readings

    def run(self, settings: MqttSettings, stop: threading.Event) -> None:
        try:
            endpoint = Endpoint(settings)
        except InputError as error:
            self.error = str(error)
            return
        client = endpoint.client(f"cabinsight-{secrets.token_hex(6)}")
        ending = Connection(endpoint, client, self, will=None).run(stop.is_set)
        if not stop.is_set():
            self.error = ending

    def opened(self, connection: Connection) -> None:
        for topic in self._parser.topics:
            connection.subscribe(topic)

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        self._on_readings(self._parser.parse(topic, payload, retained, time.monotonic()))

    def subscription_refused(self, topic: str, reason: str) -> None:
        self.error = f"The broker refused the subscription to {topic} ({reason}). Check its ACL."


def check_signals(config: Config) -> Iterator[Result]:
    origins = config.signals.origins
    parser = SignalParser(config.signals, logged=False)
    if not (origins or parser.trip):
        return
    latest: dict[Signal, dict[str | None, Reading]] = {signal: {} for signal in origins}
    doors, complete, stop = DoorNames(), threading.Event(), threading.Event()

    def note(readings: Sequence[Reading]) -> None:
        doors.add(readings)
        for reading in readings:
            if reading.door is None or reading.door in doors.heard:
                latest[reading.signal] = latest[reading.signal] | {reading.door or reading.sender: reading}
        has_trip = not parser.trip or parser.trip.at(time.monotonic())
        if has_trip and all(any(map(_is_live, heard.values())) for heard in latest.values()):
            complete.set()

    subscriber, feeds = _Subscriber(parser, note), signal_feeds(config.signals, note)
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(feed.run_once, stop) for feed in feeds]
        if parser.topics:
            jobs.append(pool.submit(subscriber.run, config.local_mqtt or config.mqtt, stop))
        try:
            if complete.wait(LISTEN_S) and "each_door" in origins:
                time.sleep(OTHER_DOORS_S)
        finally:
            stop.set()
    for job in jobs:
        job.result()

    by_origin = {feed.origin: feed for feed in feeds}
    for signal, origin in origins.items():
        feed = by_origin.get(origin)
        place, error = (feed.name, feed.error) if feed else (parser.topic_of(signal), subscriber.error)
        yield _verdict(signal, place, list(latest[signal].values()), error, parser.problems.get(signal))
    if parser.trip and (trip := parser.trip.at(time.monotonic())):
        yield Result("signal trip", "ok", f"{parser.trip.topic} says {trip.id!r}")
    elif parser.trip:
        yield _verdict("trip", parser.trip.topic, [], subscriber.error, parser.trip.problem)
    if mismatch := doors.mismatch(config.cameras) or _unlike_ruters(config, doors):
        yield Result("door names", "warning", mismatch)


def _is_live(reading: Reading) -> bool:
    return reading.value is not None and not reading.retained


def _verdict(
    signal: str, place: str, readings: Sequence[Reading], error: str | None, problem: str | None
) -> Result:
    subject = f"signal {signal}"
    known = [reading for reading in readings if reading.value is not None]
    found = f"{place} says {', '.join(map(_described, known))}"
    if any(map(_is_live, known)):
        return Result(subject, "ok", found)
    if known:
        remedy = "Its age is unknown, so nothing acts on it. " + _IF_SILENT.get(signal, "Check its sender.")
        return Result(subject, "warning", f"{found}, but only in a retained message", remedy)
    if problem:
        return Result(subject, "failed", f"{place} can't be read: {problem}", "Check its keys in `signals`.")
    if readings:
        remedy = "A receiver needs open sky, and a minute to find a fix."
        return Result(subject, "warning", f"{place} has no valid value", remedy)
    if error:
        return Result(subject, "failed", error)
    remedy = _IF_SILENT.get(signal, "Check its topic, and that its sender is running.")
    return Result(subject, "warning", f"{place} gave no value in {LISTEN_S:.0f} s", remedy)


def _described(reading: Reading) -> str:
    match reading.value:
        case Location(lat=lat, lon=lon):
            return f"{lat:.5f}, {lon:.5f}"
        case bool(flag) if reading.signal == "in_service":
            return "in service" if flag else "out of service"
        case bool(flag):
            return f"{reading.door or ''} {'open' if flag else 'closed'}".strip()
        case speed_mps:
            return f"{(speed_mps or 0) * 3.6:.0f} km/h"


def _unlike_ruters(config: Config, doors: DoorNames) -> str | None:
    """In a parked bus no door may report, but Ruter's names are numbers."""
    names = [door.name for camera in config.cameras for door in camera.doors]
    is_preset = config.signals.origins.get("each_door") == "mqtt" and not config.signals.each_door
    if is_preset and names and not doors.heard and not any(name.isdecimal() for name in names):
        return f"Ruter numbers the doors, but `cameras` has {', '.join(names)}. Use each one's doorRef."
    return None
