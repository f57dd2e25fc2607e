"""Moving events from the broker to the store: receive, commit, and only then acknowledge."""

import logging
import threading
import time
from contextlib import closing, suppress
from uuid import uuid4

from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.broker import Broker
from fleet.intake import Intake
from fleet.store import sessions
from fleet.store.database import Database, describe
from fleet.subscription import Subscription

log = logging.getLogger(__name__)

RETRY_S = 1.0
STOP_WAIT_S = 2.0  # For the batch in hand. Whatever is not acknowledged by then comes again.


class Session(threading.Thread):
    """Serves one session at the broker, connecting again for as long as it takes."""

    def __init__(self, broker: Broker, client_id: str, group: str | None, intake: Intake) -> None:
        super().__init__(name=client_id, daemon=True)
        self.stopping = threading.Event()
        self.listening_since_s: float | None = None
        """By the monotonic clock."""
        self.error: str | None = None
        self._broker, self._group, self._intake = broker, group, intake

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with closing(Subscription(self._broker, self.name, self._group)) as subscription:
                    self._collect(subscription)
            except OSError as error:
                self._fail(f"No connection to the broker {self._broker}: {error}")
            except SQLAlchemyError as error:
                self._fail(f"Can't store events, so they wait at the broker: {describe(error)}")

    def _collect(self, subscription: Subscription) -> None:
        while not self.stopping.is_set():
            batch = subscription.receive()
            received = ((item.topic, bytes(item.payload), item.retain) for item in batch)
            self._intake.store(received, clock.now_s())
            subscription.acknowledge(batch)
            if subscription.ready and self.listening_since_s is None:
                self.listening_since_s, self.error = time.monotonic(), None
                log.info("Collecting from %s as %s", self._broker, self.name)

    def _fail(self, error: str) -> None:
        if error != self.error:
            log.warning("%s", error)
        self.listening_since_s, self.error = None, error
        self.stopping.wait(RETRY_S)


class Collector:
    """This process's sessions: its own, and those of collectors that have died."""

    def __init__(self, broker: Broker, database: Database, intake: Intake) -> None:
        self._broker, self._database, self._intake = broker, database, intake
        self._holder = uuid4()
        self._name = f"cabinsight-fleet-{database.id.hex[:8]}"
        self._sessions: dict[int, Session] = {}

    @property
    def listening_s(self) -> float:
        """How long events have come in without a break. Zero while they don't."""
        starts_s = [session.listening_since_s for session in list(self._sessions.values())]
        if not starts_s or None in starts_s:
            return 0.0
        return time.monotonic() - max(start_s for start_s in starts_s if start_s is not None)

    @property
    def error(self) -> str | None:
        if self.listening_s:
            return None
        errors = (session.error for session in list(self._sessions.values()) if session.error)
        return next(errors, f"Connecting to the broker {self._broker}")

    def tend(self) -> None:
        """Call about once a second."""
        if not self._database.shared:
            return self._serve({0})
        try:
            with self._database.writing() as connection:
                held = sessions.renew(connection, self._holder)
        except SQLAlchemyError:
            self._serve(set())  # Another collector may be able to store them.
            raise
        return self._serve(held)

    def stop(self) -> None:
        running = list(self._sessions.values())
        self._serve(set())
        for session in running:
            session.join(STOP_WAIT_S)
        if self._database.shared:
            with suppress(SQLAlchemyError), self._database.writing() as connection:
                sessions.release(connection, self._holder)

    def _serve(self, numbers: set[int]) -> None:
        for number in self._sessions.keys() - numbers:
            self._sessions.pop(number).stopping.set()
        group = self._name if self._database.shared else None
        for number in numbers:
            if number not in self._sessions or not self._sessions[number].is_alive():
                self._sessions[number] = Session(self._broker, f"{self._name}-{number}", group, self._intake)
                self._sessions[number].start()
