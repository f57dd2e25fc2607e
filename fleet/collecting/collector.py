"""Moving events from the broker to the store: receive, commit, and only then acknowledge."""

import logging
import threading
import time
from contextlib import closing, suppress
from uuid import uuid4

from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.collecting.broker import Broker
from fleet.collecting.intake import Intake
from fleet.collecting.subscription import SESSION_EXPIRY_S, Subscription
from fleet.collecting.transfers import Transfers
from fleet.store import sessions
from fleet.store.database import Database, describe
from pipeline.events.media import MEDIA_ROOT

log = logging.getLogger(__name__)

RETRY_S = 1.0
STUCK_S = 10.0  # A batch is stored in a tenth of a second. After this long it is taken as stuck.
STUCK = "Storing has stalled, so events wait at the broker."
DOUBTED_S = 2.0  # After a failure, an empty batch proves nothing until the broker has had time to resend.
ASK_EVERY_S = 0.5
STOP_WAIT_S = 2.0  # For the current batch. The broker resends whatever is not acknowledged by then.


class Session(threading.Thread):
    """Serves one session at the broker, connecting again for as long as it takes."""

    def __init__(
        self, broker: Broker, client_id: str, group: str | None, intake: Intake, transfers: Transfers
    ) -> None:
        super().__init__(name=client_id, daemon=True)
        self.stopping = threading.Event()
        self._broker, self._group, self._intake, self._transfers = broker, group, intake, transfers
        self.expiry_s = SESSION_EXPIRY_S
        """What the broker has granted."""
        self._error: str | None = None
        # All by the monotonic clock.
        self._listening_since_s: float | None = None
        self._stored_s = time.monotonic()
        self._doubted_until_s = self._asked_s = 0.0

    @property
    def listening_s(self) -> float:
        since_s = self._listening_since_s
        return 0.0 if since_s is None or self._is_stuck else time.monotonic() - since_s

    @property
    def error(self) -> str | None:
        return self._error or (STUCK if self._listening_since_s and self._is_stuck else None)

    @property
    def _is_stuck(self) -> bool:
        return time.monotonic() - self._stored_s > STUCK_S

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with closing(Subscription(self._broker, self.name, self._group)) as subscription:
                    while not self.stopping.is_set():
                        self._collect(subscription)
            except OSError as error:
                self._fail(f"No connection to the broker {self._broker}: {error.strerror or error}")
            except SQLAlchemyError as error:
                self._doubted_until_s = time.monotonic() + RETRY_S + DOUBTED_S
                self._fail(f"Can't store events, so they wait at the broker: {describe(error)}")

    def _collect(self, subscription: Subscription) -> None:
        waited = not subscription.caught_up
        batch = subscription.receive()
        if subscription.ready:
            self.expiry_s = subscription.session_expiry_s
        events = [item for item in batch if not item.topic.startswith(MEDIA_ROOT)]
        received = ((item.topic, bytes(item.payload), item.retain) for item in events)
        self._intake.store(received, clock.now_s(), waited)
        subscription.acknowledge(batch)
        self._note_stored(subscription.ready and (bool(events) or time.monotonic() > self._doubted_until_s))
        parts = [(item.topic, bytes(item.payload)) for item in batch if item.topic.startswith(MEDIA_ROOT)]
        try:
            if parts:
                subscription.publish(self._transfers.receive(parts, clock.now_s()))
            if subscription.ready and time.monotonic() - self._asked_s > ASK_EVERY_S:
                self._asked_s = time.monotonic()
                subscription.publish(self._transfers.requests(clock.now_s()))
        except SQLAlchemyError as error:  # Both sides will repeat themselves, and events must go on.
            self._asked_s = time.monotonic() + STUCK_S
            log.warning("Pictures have to wait: %s", describe(error))

    def _note_stored(self, is_listening: bool) -> None:
        if self._is_stuck:
            self._listening_since_s = None
        self._stored_s = time.monotonic()
        if is_listening and self._listening_since_s is None:
            self._listening_since_s, self._error = time.monotonic(), None
            log.info("Collecting from %s as %s", self._broker, self.name)

    def _fail(self, error: str) -> None:
        if error != self._error:
            log.warning("%s", error)
        self._listening_since_s, self._error = None, error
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
        return min((session.listening_s for session in list(self._sessions.values())), default=0.0)

    @property
    def error(self) -> str | None:
        if self.listening_s:
            return None
        errors = (session.error for session in list(self._sessions.values()) if session.error)
        return next(errors, f"Connecting to the broker {self._broker}")

    @property
    def warnings(self) -> list[str]:
        return [
            f"The broker keeps this depot's session for only {granted_s / 3600:.3g} hours, so events are "
            "lost if the depot is down for longer. Raise the broker's session expiry to a week."
            for granted_s in sorted({session.expiry_s for session in list(self._sessions.values())})
            if granted_s < SESSION_EXPIRY_S
        ]

    def renew_sessions(self) -> None:
        """Call about once a second."""
        if not self._database.shared:
            return self._serve({0})
        try:
            held = self._database.write(sessions.renew, self._holder)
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
            with suppress(SQLAlchemyError):
                self._database.write(sessions.release, self._holder)

    def _serve(self, numbers: set[int]) -> None:
        for number in self._sessions.keys() - numbers:
            self._sessions.pop(number).stopping.set()
        group = self._name if self._database.shared else None
        for number in numbers:
            if number not in self._sessions or not self._sessions[number].is_alive():
                name, transfers = f"{self._name}-{number}", Transfers(self._database)
                self._sessions[number] = Session(self._broker, name, group, self._intake, transfers)
                self._sessions[number].start()
