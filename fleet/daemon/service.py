"""Starts the parts of the depot, and repeats the work of each on a thread."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_data_path
from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.collecting.collector import Collector
from fleet.collecting.intake import Intake
from fleet.collecting.subscription import BATCH_MESSAGES
from fleet.daemon.settings import Settings
from fleet.ridership.agency import POLL_S, AgencyFeed
from fleet.ridership.feed_watcher import FeedWatcher
from fleet.ridership.imports import import_file
from fleet.ridership.matcher import Matcher
from fleet.ridership.vehicle_ids import UnusedIds
from fleet.ridership.worker import Worker
from fleet.simulated.buses import Message, Simulation
from fleet.simulated.town import write_feed
from fleet.store import retention, watch
from fleet.store.database import Database, describe
from fleet.store.ridership import timetables
from fleet.store.views import SIMULATED
from fleet.timetable.files import Feed
from fleet.timetable.storage import timetable_row
from fleet.vehicles.dating import STALE_AFTER_S
from fleet.web.site import add_routes
from pipeline.errors import InputError
from pipeline.http.site import Site

log = logging.getLogger(__name__)

TICK_S = 1.0
SUBSCRIBE_WAIT_S = 2.0  # A client may publish as soon as the site is up, so the depot subscribes first.
CALLERS = 4  # Webhook calls side by side, so that one slow answer holds up no other alert.
EXPIRE_EVERY_S = 3_600.0
EXPIRE_PAUSE_S = 0.05  # After each vehicle: storing comes first.
WATCH_PAUSE_S = 0.1  # Between two batches of alerts, for the same reason.
MATCH_PAUSE_S = 0.5
CHECK_PAUSE_S = 2.0  # For the timetable's files and the vehicle ids.
STOP_WAIT_S = 2.0


class Service:
    def __init__(self, settings: Settings, site: Site, stop: threading.Event) -> None:
        self._settings, self._site, self._stop = settings, site, stop
        self._threads: list[threading.Thread] = []
        self._crash: Exception | None = None
        self._errors: dict[str, str] = {}
        self._ridership: list[FeedWatcher | AgencyFeed | UnusedIds | Matcher] = []
        self._logged: list[str] = []

    def run(self) -> None:
        """Until `stop` is set. A fault that the database does not explain ends it too, to be restarted."""
        with ExitStack() as stack:
            self._start(stack)
            self._stop.wait()
        if self._crash:
            raise self._crash

    def _start(self, stack: ExitStack) -> None:
        settings, site, webhook = self._settings, self._site, self._settings.webhook
        if webhook:
            stack.callback(webhook.close)
        self._database = database = stack.enter_context(closing(Database(self._database_address(stack))))
        log.info("Storing in %s", database.name)
        self._intake = intake = Intake(database, webhook=webhook is not None)
        self._collector = Collector(settings.broker, database, intake) if settings.broker else None
        self._forget_simulated()
        if settings.simulate:
            stack.callback(self._forget_simulated)
        if self._collector:
            stack.callback(self._collector.stop)
        worker = stack.enter_context(closing(Worker(self._stop)))
        stack.callback(self._join)
        self._load_timetables()
        for path in settings.imports:
            import_file(path, database, intake)
        if self._collector:
            self._repeat("sessions", self._collector.renew_sessions)
            deadline_s = time.monotonic() + SUBSCRIBE_WAIT_S
            while self._collector.error and time.monotonic() < deadline_s and not self._stop.wait(0.02):
                pass
        ids = settings.agency_ids
        add_routes(
            site.app, database, intake, self._trouble, settings.proxy, ids, self._problems, self._warnings
        )
        site.start()
        stack.callback(site.stop)
        log.info("The dashboard is at %s", site.url)
        if settings.simulate:
            self._start_simulation()
        self._repeat("watch", self._watch)
        self._repeat("retention", self._expire, EXPIRE_EVERY_S)
        self._start_ridership(worker)
        self._repeat("warnings", self._log_new_warnings)
        if webhook:
            call = partial(webhook.call_next, database, settings.public_url or self._own_url())
            for number in range(CALLERS):
                self._repeat(f"webhook-{number}", call, TICK_S / 2)

    def _load_timetables(self) -> None:
        """Only the first feed is waited for, or can stop the start. Later ones must not delay alerts."""
        database, gtfs = self._database, self._settings.gtfs
        self._watcher = FeedWatcher(gtfs, database, self._stop) if gtfs else None
        if (
            self._watcher
            and not database.read(timetables.newest_first)
            and (refusal := self._watcher.adopt())
        ):
            raise InputError(refusal)
        if self._settings.simulate:
            with TemporaryDirectory() as folder:
                write_feed(Path(folder))
                row = timetable_row(Feed(Path(folder))) | {"simulated": True}
            database.write(timetables.adopt, row, clock.now_s())

    def _start_ridership(self, worker: Worker) -> None:
        database, ids = self._database, self._settings.agency_ids
        if self._watcher:
            self._ridership.append(self._watcher)
            self._repeat("timetable", self._watcher.check, CHECK_PAUSE_S)
        if self._settings.agency_feed:
            self._ridership.append(agency := AgencyFeed(*self._settings.agency_feed, ids, database))
            self._repeat("agency", agency.poll, POLL_S)
        if ids.rows:
            self._ridership.append(unused := UnusedIds(ids, database))
            self._repeat("vehicle ids", unused.check, CHECK_PAUSE_S)
        self._ridership.append(matcher := Matcher(database, worker.call))
        self._repeat("matching", matcher.step, MATCH_PAUSE_S)

    def _own_url(self) -> str:
        listens_everywhere = self._site.address.host in ("0.0.0.0", "::")
        return (
            f"http://{socket.gethostname()}:{self._site.address.port}"
            if listens_everywhere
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

    def _problems(self) -> list[str]:
        """What keeps trips from being matched."""
        return [part.problem for part in self._ridership if part.problem]

    def _warnings(self) -> list[str]:
        return self._collector.warnings if self._collector else []

    def _log_new_warnings(self) -> None:
        logged, self._logged = self._logged, self._problems() + self._warnings()
        for warning in self._logged:
            if warning not in logged:
                log.warning("%s", warning)

    def _watch(self) -> bool:
        """Return whether there may be more to raise."""
        webhook = bool(self._settings.webhook)
        with self._database.writing() as connection:
            watch.end_those_over(connection)
            raised = watch.raise_blindness(connection, clock.now_s(), webhook)
            # A vehicle counts as silent only if the depot was listening for it.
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
        """Simulated buses are deleted at each stop and, in case that failed, at each start."""
        with suppress(SQLAlchemyError), self._database.writing() as connection:
            retention.forget_fleet(connection, SIMULATED)
            timetables.forget_simulated(connection)

    def _repeat(self, name: str, work: Callable[[], object], pause_s: float = TICK_S) -> None:
        """Do `work` on a thread of its own, repeatedly. There is no pause after a true result."""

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
                    self._stop.set()
                    return
                if not more:
                    self._stop.wait(pause_s)

        self._threads.append(threading.Thread(target=loop, name=name, daemon=True))
        self._threads[-1].start()

    def _join(self) -> None:
        self._stop.set()
        deadline_s = time.monotonic() + STOP_WAIT_S
        for thread in self._threads:
            thread.join(max(0.0, deadline_s - time.monotonic()))
