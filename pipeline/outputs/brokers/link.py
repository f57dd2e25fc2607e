"""Staying connected to one broker."""

import logging
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pipeline.events.delivery import BrokerHealth
from pipeline.outputs.brokers.connection import Connection, Listener, Will
from pipeline.outputs.brokers.endpoint import Endpoint
from pipeline.outputs.brokers.inbound import Callback, Inbound
from pipeline.outputs.brokers.probe import REMEDIES, Limit, find_limit
from pipeline.outputs.brokers.route import Route
from pipeline.outputs.messages import Message

logger = logging.getLogger(__name__)

FIRST_RECONNECT_S = 0.25
LAST_RECONNECT_S = 4.0  # An alert raised in a dead zone waits up to this long once the signal is back.
STEADY_S = 10  # A connection that ends sooner, as when two vehicles share an id, doesn't reset the wait.


@dataclass(frozen=True)
class Presence:
    """How a link tells subscribers whether it is there."""

    arrive: Callable[[], tuple[Message, Message]]
    """Makes the first status and the last will of a new connection."""
    depart: Callable[[], Message]


class Link(Listener):
    """Runs connections on a thread of its own. It touches the route only through `post`."""

    def __init__(
        self,
        endpoint: Endpoint,
        client_id: str,
        presence: Presence,
        route: Route,
        post: Callable[[Callable[[], None]], None],
        *,
        persistent: bool = False,
    ) -> None:
        self.route, self.presence = route, presence
        self._endpoint, self._post = endpoint, post
        self._client_id, self._persistent = client_id, persistent
        self._inbound = Inbound()
        self._lock = threading.Lock()  # So that no subscription falls between two connections.
        self._connection: Connection | None = None
        self._error: str | None = None
        self._refused_subscriptions: list[str] = []
        self._stopping, self._abandoned = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="broker", daemon=True)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Make no new connection."""
        self._stopping.set()

    def join(self, timeout_s: float) -> None:
        if self._connection:
            self._thread.join(timeout_s)
        self._abandoned.set()

    def subscribe(self, topic: str, callback: Callback) -> None:
        with self._lock:
            self._inbound.add(topic, callback)
            if self._connection:
                self._connection.subscribe(topic)

    def send_expiring(self, message: Message, valid_for_s: float) -> None:
        """The message is dropped if there is no connection."""
        if connection := self._connection:
            connection.send_expiring(message, valid_for_s)

    def health(self) -> BrokerHealth:
        return BrokerHealth(connected=bool(self._connection), error=self._error or self.route.refusals.error)

    def warnings(self) -> list[str]:
        warnings = [*self._refused_subscriptions, *self._inbound.complaints(time.monotonic())]
        if (connection := self._connection) and not connection.retains:
            warnings.append(
                f"{self._endpoint.name} keeps no retained messages, so a new subscriber gets no status, "
                "and waits for the next count."
            )
        if withheld := self.route.withheld:
            warnings.append(f"{withheld} counts were too old for {self._endpoint.name}. The depot gets them.")
        return warnings

    def opened(self, connection: Connection) -> None:
        with self._lock:
            self._connection, self._error, self._refused_subscriptions = connection, None, []
            for topic in self._inbound.topics:
                connection.subscribe(topic)
        first_status = self._first_status
        self._post(lambda: self.route.open(connection, first_status, time.monotonic()))
        logger.info("Connected to %s.", self._endpoint.name)

    def answered(self, packet_id: int, refusal: str | None) -> None:
        self._post(lambda: self.route.answered(packet_id, refusal, time.monotonic()))

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        self._inbound.deliver(topic, payload, retained, time.monotonic())

    def subscription_refused(self, topic: str, reason: str) -> None:
        text = f"{self._endpoint.name} refused the subscription to {topic} ({reason}). Check its ACL."
        self._refused_subscriptions.append(text)
        logger.warning("%s", text)

    def _run(self) -> None:
        wait_s, retains = FIRST_RECONNECT_S, True
        limit: Limit | None = None
        new_client = partial(self._endpoint.client, self._client_id, self._persistent)
        while not self._stopping.is_set():
            self._first_status, offline = self.presence.arrive()
            will = Will(offline.topic, offline.payload, retain=retains)
            connection = Connection(self._endpoint, new_client(), self, will)
            started_s = time.monotonic()
            error = connection.run(self._abandoned.is_set)
            with self._lock:
                self._connection = None
            self._post(lambda: self.route.closed(time.monotonic()))
            is_unexplained = connection.hung_up or (
                connection.refusal == "Not authorized" and error != self._error
            )
            suspect, limit = limit, None
            if is_unexplained and not self._stopping.is_set():
                limit = find_limit(self._endpoint, new_client, will)
            if limit in REMEDIES:
                error = f"{self._endpoint.name} refused the connection. {REMEDIES[limit]}"
            if error != self._error and not self._stopping.is_set():
                logger.warning("%s", error)
            self._error = error
            # A bad uplink can cut one trial short, but hardly the same one twice in a row.
            retains = connection.retains and not limit == suspect == "retain"
            if connection.was_open and time.monotonic() - started_s >= STEADY_S:
                wait_s, retains = FIRST_RECONNECT_S, True  # The broker may be back with other settings.
            self._stopping.wait(wait_s * random.uniform(0.5, 1))  # A fleet must not come back all at once.
            wait_s = min(2 * wait_s, LAST_RECONNECT_S)
