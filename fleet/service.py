"""`cabinsight fleet`: the parts, and the threads that keep them going."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from itertools import islice
from tempfile import TemporaryDirectory

from platformdirs import user_data_path
from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.alerts.webhook import Webhook
from fleet.collecting.collector import Collector
from fleet.collecting.intake import Intake
from fleet.collecting.subscription import BATCH_MESSAGES
from fleet.ridership.service import Ridership
from fleet.settings import Settings, web_address
from fleet.simulated.buses import Message, Simulation
from fleet.store import retention, watch
from fleet.store.database import Database, describe
from fleet.store.ridership import timetables
from fleet.vehicles.dating import STALE_AFTER_S
from fleet.views import SIMULATED
from fleet.web.site import add_routes
from pipeline.http.site import Site

log = logging.getLogger(__name__)

TICK_S = 1.0
SUBSCRIBE_WAIT_S = 2.0  # Whoever sees the site come up may publish at once, so subscribe first.
CALLERS = 4  # Webhook calls side by side, so that one slow answer holds up no other alert.
EXPIRE_EVERY_S = 3_600.0
EXPIRE_PAUSE_S = 0.05  # After each vehicle: storing comes first.
WATCH_PAUSE_S = 0.1  # Between two lots of alerts, for the same reason.
STOP_WAIT_S = 2.0


class Service:
    def __init__(self, settings: Settings, site: Site, stop: threading.Event) -> None:
        self._settings, self._site, self._stop = settings, site, stop
        self._threads: list[threading.Thread] = []
        self._crash: Exception | None = None
        self._errors: dict[str, str] = {}

    def run(self) -> None:
        """Until `stop` is set. A fault that the database does not explain ends it too, to be restarted."""
        with ExitStack() as stack:
            self._start(stack)
            self._stop.wait()
        if self._crash:
            raise self._crash

    def _start(self, stack: ExitStack) -> None:
        settings = self._settings
        public_url = settings.public_url and str(web_address(settings.public_url, "--public-url"))
        webhook = Webhook(settings.webhook, settings.webhook_format) if settings.webhook else None
        if webhook:
            stack.callback(webhook.close)
        self._database = database = stack.enter_context(closing(Database(self._database_address(stack))))
        log.info("Storing in %s", database.name)
        self._intake = Intake(database, webhook=webhook is not None)
        self._collector = Collector(settings.broker, database, self._intake) if settings.broker else None
        self._forget_simulated()
        if settings.simulate:
            stack.callback(self._forget_simulated)
        if self._collector:
            stack.callback(self._collector.stop)
        ridership = stack.enter_context(closing(Ridership(settings.ridership, database, self._stop)))
        ridership.prepare(self._intake, bool(settings.simulate))
        stack.callback(self._join)
        if self._collector:
            self._repeat("sessions", self._collector.tend)
            deadline_s = time.monotonic() + SUBSCRIBE_WAIT_S
            while self._collector.error and time.monotonic() < deadline_s and not self._stop.wait(0.02):
                pass
        ids = settings.ridership.agency_ids
        add_routes(
            self._site.app,
            database,
            self._intake,
            self._trouble,
            settings.proxy,
            ids,
            ridership.problems,
            lambda: self._collector.warnings if self._collector else [],
        )
        self._site.start()
        stack.callback(self._site.stop)
        log.info("The dashboard is at %s", self._site.url)
        if settings.simulate:
            self._start_simulation()
        self._repeat("watch", self._watch)
        self._repeat("retention", self._expire, EXPIRE_EVERY_S)
        for routine in ridership.routines():
            self._repeat(*routine)
        site_url = public_url or self._own_url()
        for number in range(CALLERS if webhook else 0):
            self._repeat(
                f"webhook-{number}", lambda: webhook and webhook.call_next(database, site_url), TICK_S / 2
            )

    def _own_url(self) -> str:
        address = self._site.address
        return (
            f"http://{socket.gethostname()}:{address.port}"
            if address.host in ("0.0.0.0", "::")
            else self._site.url
        )

    def _database_address(self, stack: ExitStack) -> str:
        if self._settings.database:
            return self._settings.database
        if self._settings.broker:
            return str(user_data_path("cabinsight") / "fleet.db")
        return f"{stack.enter_context(TemporaryDirectory(prefix='cabinsight-'))}/simulated.db"

    def _trouble(self) -> str | None:
        """Why events are not being stored now, or alerts not raised."""
        if not self._collector or not self._collector.error:
            return self._errors.get("watch")
        return self._errors.get("sessions") or self._collector.error

    def _watch(self) -> bool:
        """Return whether there may be more to raise."""
        webhook = bool(self._settings.webhook)
        with self._database.writing() as connection:
            watch.end_those_over(connection)
            raised = watch.raise_blindness(connection, clock.now_s(), webhook)
            # A depot that was not listening can't tell who was silent.
            if not self._collector or self._collector.listening_s > STALE_AFTER_S:
                raised += watch.raise_silences(connection, clock.now_s(), webhook)
        return raised >= watch.AT_ONCE and not self._stop.wait(WATCH_PAUSE_S)

    def _expire(self) -> None:
        for _ in retention.expire(self._database, clock.now_s(), self._settings.keep_days * clock.DAY_S):
            if self._stop.wait(EXPIRE_PAUSE_S):
                return

    def _start_simulation(self) -> None:
        simulation = Simulation(SIMULATED, self._settings.simulate, clock.now_s())

        def store(messages: Iterable[Message]) -> None:
            received = ((topic, payload, False) for topic, payload in messages)
            while not self._stop.is_set() and (batch := list(islice(received, BATCH_MESSAGES))):
                self._intake.store(batch, clock.now_s())

        past = simulation.past()

        def step() -> None:
            store(past)  # Used up after the first time.
            store(simulation.show(clock.now_s()))

        self._repeat("simulation", step, TICK_S / 4)

    def _forget_simulated(self) -> None:
        """Simulated buses exist only while they are simulated. What this misses, the next start gets."""
        with suppress(SQLAlchemyError), self._database.writing() as connection:
            retention.forget_fleet(connection, SIMULATED)
            timetables.forget_simulated(connection)

    def _repeat(self, name: str, work: Callable[[], object], pause_s: float = TICK_S) -> None:
        """Do `work` on a thread of its own, again and again: at once if it returns something true."""

        def loop() -> None:
            while not self._stop.is_set():
                try:
                    more = work()
                    self._errors.pop(name, None)
                except SQLAlchemyError as error:
                    more, message = False, f"The database failed: {describe(error)}"
                    if message not in list(self._errors.values()):
                        log.warning("%s", message)
                    self._errors[name] = message
                except Exception as error:
                    self._crash = error
                    return self._stop.set()
                if not more:
                    self._stop.wait(pause_s)
            return None

        self._threads.append(threading.Thread(target=loop, name=name, daemon=True))
        self._threads[-1].start()

    def _join(self) -> None:
        self._stop.set()
        deadline_s = time.monotonic() + STOP_WAIT_S
        for thread in self._threads:
            thread.join(max(0.0, deadline_s - time.monotonic()))
