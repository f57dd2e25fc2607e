"""Adopting the feed of `--gtfs`, and each new one that is put in its place."""

import logging
import threading
from contextlib import closing
from pathlib import Path

from pydantic_core import from_json

from fleet import clock
from fleet.ridership.worker import Worker, WorkerError
from fleet.store.database import Database
from fleet.store.ridership import timetables
from fleet.timetable.files import FeedError
from fleet.timetable.storage import read_unless_known

log = logging.getLogger(__name__)

ADOPTED = "The timetable has %(routes)d routes and %(trips)d trips, from %(first_day)s to %(last_day)s"

Stamp = frozenset[tuple[str, int, int, int]]


class FeedWatcher:
    def __init__(self, path: Path, database: Database, stop: threading.Event) -> None:
        self.problem: str | None = None
        self._path, self._database, self._stop = path, database, stop
        self._seen = _stamp(path)
        self._read: Stamp | None = None

    def check(self) -> None:
        """Call every few seconds. A feed is read once it has stopped changing, so never half copied."""
        earlier, self._seen = self._seen, _stamp(self._path)
        if self._seen == earlier != self._read:
            self.problem = self.adopt()

    def adopt(self) -> str | None:
        """Return why the feed is refused, if it is."""
        newest = [version.digest for version in self._database.read(timetables.newest_first)[:1]]
        row = refusal = None
        try:
            with closing(Worker(self._stop)) as worker:
                row = worker.call(read_unless_known, self._path, newest)
        except (WorkerError, FeedError) as error:
            refusal = f"The feed {self._path} is refused: {error}.{' The one before it stays.' * len(newest)}"
        if row:
            self._database.write(timetables.adopt, row | {"simulated": False}, clock.now_s())
            log.info(ADOPTED, row)
            for fault in from_json(row["set_aside"]):
                log.warning("Set aside in the timetable: %s", fault)
        self._read = self._seen
        return None if self._stop.is_set() else refusal


def _stamp(path: Path) -> Stamp:
    try:
        files = [*path.glob("*"), *path.glob("*/*.txt")] if path.is_dir() else [path]
        stats = ((str(file), file.stat()) for file in files)
        return frozenset((name, stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in stats)
    except OSError:
        return frozenset()
