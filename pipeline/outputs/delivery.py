"""Getting events from the daemon to the brokers, through the outbox.

One thread, the sender, owns the outbox and the routes. Other threads reach it through one queue, so
nobody else ever waits for the disk or the network. Only `departure` bypasses it, so that it is never late.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from uuid import uuid4

from pipeline.config.mqtt import WalttiSettings
from pipeline.config.root import Config
from pipeline.events import Body, DepartureEvent, Event, StoredEvent
from pipeline.events.base import rfc3339
from pipeline.events.delivery import BrokerHealth, OutboxHealth, Status
from pipeline.outputs.brokers.endpoint import Endpoint
from pipeline.outputs.brokers.inbound import Callback
from pipeline.outputs.brokers.link import Link, Presence
from pipeline.outputs.brokers.route import Route
from pipeline.outputs.messages import Destination, Message, Rank, message_of
from pipeline.outputs.outbox.outbox import Outbox
from pipeline.outputs.repeats import Repeats
from pipeline.outputs.transit import waltti_status

logger = logging.getLogger(__name__)

MAX_QUEUED = 10_000  # Reached only behind a disk that hangs. Incidents have as much room again.
MAX_BATCH = 500  # The most that one transaction holds, so that an alert isn't kept waiting.
IDLE_S = 0.5
STALLED_S = 60  # A flash card can pause for seconds while it erases, but not for this long.
# Stopping takes these steps in turn: the last events, the last status, and hanging up. All within 3 s.
LAST_EVENTS_S = LAST_STATUS_S = 0.9
HANG_UP_S = 0.2


class Delivery:
    """Opens the outbox and locks `state_dir`, or raises InputError. Every method is thread-safe."""

    def __init__(self, config: Config, stamp: Callable[[Body], Event]) -> None:
        waltti = config.transit.waltti
        brokers = {
            Destination.DEPOT: config.mqtt,
            Destination.LOCAL: config.local_mqtt,
            Destination.WALTTI: waltti and waltti.mqtt,
        }
        endpoints = {destination: Endpoint(settings) for destination, settings in brokers.items() if settings}
        self._stamp = stamp
        self._repeats = Repeats() if config.save_data else None
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._unstored: list[StoredEvent] = []
        self._overflow = 0
        self._overflow_lock = threading.Lock()
        self._worked_s = time.monotonic()
        self._stopping = threading.Event()
        self._faulted = False
        self._sender = threading.Thread(target=self._run, name="sender", daemon=True)
        self._outbox = Outbox(config, time.monotonic())
        self._outbox_health = self._outbox.health()
        self.totals = dict(self._outbox.checkpoint.totals)
        self.open_incidents = tuple(self._outbox.checkpoint.open_incidents)
        self._links: dict[Destination, Link] = {}
        for destination, endpoint in endpoints.items():
            if waltti and destination is Destination.WALTTI:
                client_id = f"{waltti.vendor_id}-{self._outbox.checkpoint.waltti_suffix}"
                presence = self._waltti_presence(waltti)
            else:
                client_id = f"cabinsight:{config.vehicle.fleet}:{config.vehicle.id}:{destination}"
                presence = Presence(self._online_and_will, lambda: self._status("stopped"))
            route, persistent = Route(destination, self._outbox), destination is Destination.WALTTI
            link = Link(endpoint, client_id, presence, route, self._tasks.put, persistent=persistent)
            self._links[destination] = link
        fallback = None if config.save_data else self._links[Destination.DEPOT]
        self._departure_link = self._links.get(Destination.LOCAL, fallback)

    @property
    def stalled(self) -> bool:
        """After `start`: whether events have stopped moving, in a way that only a restart will mend."""
        alive = self._sender.is_alive() and all(link.alive for link in self._links.values())
        return not alive or time.monotonic() - self._worked_s > STALLED_S

    @property
    def piece_bytes(self) -> int:
        """How large a part of a picture may be without holding up an alert."""
        return self._links[Destination.DEPOT].route.pacer.piece_bytes

    def start(self) -> None:
        self._worked_s = time.monotonic()
        self._sender.start()
        for link in self._links.values():
            link.start()

    def publish(self, event: Event) -> None:
        if isinstance(event, DepartureEvent):
            if self._departure_link and not self._stopping.is_set():
                self._departure_link.send_expiring(message_of(event), event.valid_for_s)
        elif self._tasks.qsize() < MAX_QUEUED * (2 if event.type == "incident" else 1):
            self._tasks.put(partial(self._take, event))
        elif isinstance(event, StoredEvent):
            with self._overflow_lock:
                self._overflow += 1

    def offer(self, topic: str, payload: bytes) -> bool:
        """Send part of a picture to the depot, after all other news. Return False if it is out of reach."""
        link = self._links[Destination.DEPOT]
        if connected := link.health().connected:
            message = Message(Destination.DEPOT, Rank.PICTURE, topic, payload)
            self._tasks.put(partial(link.route.add, message, time.monotonic()))
        return connected

    def subscribe(self, topic: str, callback: Callback, local: bool) -> None:
        """`local` means the on-board broker if there is one. The callback runs on that broker's thread."""
        on_board = local and Destination.LOCAL in self._links
        self._links[Destination.LOCAL if on_board else Destination.DEPOT].subscribe(topic, callback)

    def outbox_health(self) -> OutboxHealth:
        return self._outbox_health

    def broker_health(self) -> BrokerHealth:
        return self._links[Destination.DEPOT].health()

    def warnings(self) -> list[str]:
        """What is wrong with the other brokers, and with incoming messages."""
        others = [link for destination, link in self._links.items() if destination is not Destination.DEPOT]
        errors = [error for link in others if (error := link.health().error)]
        return errors + [warning for link in self._links.values() for warning in link.warnings()]

    def stop(self, faulted: bool = False) -> None:
        """After a fault there is no last status, so the brokers publish the last will, as after a crash."""
        if self._stopping.is_set():
            return
        self._faulted = faulted
        self._stopping.set()
        if self._sender.ident is None:
            self._finish()
        else:
            self._tasks.put(lambda: None)
            self._sender.join(LAST_EVENTS_S + LAST_STATUS_S + 5 * HANG_UP_S)

    def _run(self) -> None:
        wait_s = IDLE_S
        while not self._stopping.is_set():
            wait_s = self._step(wait_s)
        self._finish()

    def _finish(self) -> None:
        while self._tasks.qsize() > MAX_BATCH:
            self._step(0)
        self._work_until_idle(LAST_EVENTS_S)
        for link in self._links.values():
            link.stop()
            link.route.leave(None if self._faulted else link.presence.depart())
        self._work_until_idle(LAST_STATUS_S)
        for link in self._links.values():
            if link.route.connection and link.route.idle and not self._faulted:
                link.route.connection.close()
        self._outbox.close()
        for link in self._links.values():
            link.join(HANG_UP_S)

    def _work_until_idle(self, limit_s: float) -> None:
        deadline_s = time.monotonic() + limit_s
        self._step(0)
        while time.monotonic() < deadline_s and not all(link.route.idle for link in self._links.values()):
            self._step(0.02)

    def _step(self, wait_s: float) -> float:
        """Do what is queued, sync, then send. Return how long the next step may wait for a task."""
        with suppress(Empty):
            for done in range(MAX_BATCH):
                self._tasks.get(timeout=0 if done else wait_s)()
        with self._overflow_lock:
            overflow, self._overflow = self._overflow, 0
        self._outbox.count_dropped(overflow, "the disk was too slow")
        events, self._unstored = self._unstored, []
        for message in self._outbox.store(events, time.monotonic()):
            self._dispatch(message)
        self._worked_s = time.monotonic()
        waits_s = [link.route.send(self._worked_s) for link in self._links.values()]
        self._outbox_health = self._outbox.health()
        return min(IDLE_S, *waits_s)

    def _take(self, event: Event) -> None:
        if self._repeats and self._repeats.is_needless(event, time.monotonic()):
            return
        if isinstance(event, StoredEvent):
            self._unstored.append(event)
        else:
            self._dispatch(message_of(event))

    def _dispatch(self, message: Message) -> None:
        self._links[message.destination].route.add(message, time.monotonic())
        local = self._links.get(Destination.LOCAL)
        if local and message.destination is Destination.DEPOT:  # On board, it is live or not at all.
            local.route.add(replace(message, position=None), time.monotonic())

    def _status(self, state: str) -> Message:
        return message_of(self._stamp(Status.model_validate({"state": state})))

    def _online_and_will(self) -> tuple[Message, Message]:
        online = self._stamp(Status(state="online"))
        return message_of(online), message_of(online.model_copy(update={"id": uuid4(), "state": "offline"}))

    def _waltti_presence(self, settings: WalttiSettings) -> Presence:
        gone = waltti_status(settings, "disconnected")

        def arrive() -> tuple[Message, Message]:
            now = self._stamp(Status(state="online")).time
            return waltti_status(settings, f"connected at {rfc3339(now)}"), gone

        return Presence(arrive, lambda: gone)
