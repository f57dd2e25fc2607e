"""The parts that turn counts into ridership, as the depot service starts and repeats them."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from fleet import clock
from fleet.collecting.intake import Intake
from fleet.errors import SetupError
from fleet.ridership.agency import POLL_S, AgencyFeed
from fleet.ridership.child import Child
from fleet.ridership.feed_watcher import FeedWatcher, timetable_row
from fleet.ridership.imports import MAX_BYTES, RideError, import_ride
from fleet.ridership.matcher import Matcher
from fleet.ridership.vehicle_ids import AgencyIds, UnusedIds
from fleet.simulated.town import write_feed
from fleet.store.database import Database
from fleet.store.ridership import timetables
from fleet.timetable.files import Feed

log = logging.getLogger(__name__)

MATCH_PAUSE_S = 0.5
WATCH_PAUSE_S = 2.0


@dataclass(frozen=True)
class RidershipSettings:
    gtfs: Path | None = None
    agency_ids: AgencyIds = field(default_factory=AgencyIds)
    agency_feed: httpx.URL | None = field(default=None, repr=False)
    agency_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    imports: tuple[Path, ...] = ()


class Ridership:
    def __init__(self, settings: RidershipSettings, database: Database, stop: threading.Event) -> None:
        self._settings, self._database, self._child = settings, database, Child(stop)
        self._matcher = Matcher(database, self._child.call, stop)
        self._watcher = settings.gtfs and FeedWatcher(settings.gtfs, database, stop)
        self._agency = settings.agency_feed and AgencyFeed(
            settings.agency_feed, settings.agency_headers, settings.agency_ids, database
        )
        self._ids = UnusedIds(settings.agency_ids, database) if settings.agency_ids.rows else None

    def prepare(self, intake: Intake, simulate: bool) -> None:
        """Only a first feed is waited for, or can stop the start. Later, the control room comes first."""
        with self._database.reading() as connection:
            is_first = not timetables.newest_first(connection)
        if self._watcher and is_first and (refusal := self._watcher.adopt()):
            raise SetupError(refusal)
        if simulate:
            with TemporaryDirectory() as folder, self._database.writing() as connection:
                write_feed(Path(folder))
                timetables.adopt(
                    connection, timetable_row(Feed(Path(folder))) | {"simulated": True}, clock.now_s()
                )
        for path in self._settings.imports:
            self._import(path, intake)

    def routines(self) -> Iterator[tuple[str, Callable[[], object], float]]:
        """Each with its name, and the pause after it."""
        yield "matching", self._matcher.step, MATCH_PAUSE_S
        if self._watcher:
            yield "timetable", self._watcher.check, WATCH_PAUSE_S
        if self._agency:
            yield "agency", self._agency.poll, POLL_S
        if self._ids:
            yield "vehicle ids", self._ids.check, WATCH_PAUSE_S

    def problems(self) -> list[str]:
        parts = self._watcher, self._agency, self._ids, self._matcher
        return [part.problem for part in parts if part and part.problem]

    def close(self) -> None:
        self._child.close()

    def _import(self, path: Path, intake: Intake) -> None:
        try:
            with path.open("rb") as file:
                ride = import_ride(file.read(MAX_BYTES + 1), self._database, intake)
        except (OSError, RideError) as error:
            raise SetupError(f"--import {path}: {getattr(error, 'strerror', error)}") from None
        log.info(
            "Imported %d events of %s/%s, from %s", ride.events, ride.fleet, ride.vehicle, f"{ride.first:%F}"
        )
        for warning in ride.warnings:
            log.warning("%s: %s", path, warning)
