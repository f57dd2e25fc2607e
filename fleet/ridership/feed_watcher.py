"""Adopting the feed of `--gtfs`, and each new one that is put in its place."""

import logging
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from fleet import clock
from fleet.ridership.child import Child, ChildError
from fleet.store.database import Database
from fleet.store.ridership import timetables
from fleet.timetable.files import Feed, FeedError
from fleet.timetable.reader import read_timetable
from fleet.timetable.shapes import route_map
from fleet.timetable.storage import to_bytes

log = logging.getLogger(__name__)

DIGEST_CHARACTERS = 16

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
            if self.problem:
                log.warning("%s", self.problem)

    def adopt(self) -> str | None:
        """Return why the feed is refused, if it is."""
        with self._database.reading() as connection:
            newest = [version.digest for version in timetables.newest_first(connection)[:1]]
        try:
            with closing(Child(self._stop)) as child:
                result = child.call(_read_unless_known, self._path, newest)
        except ChildError as error:
            result = None if self._stop.is_set() else str(error)
        if isinstance(result, dict):
            with self._database.writing() as connection:
                timetables.adopt(connection, result | {"simulated": False}, clock.now_s())
            log.info(
                "The timetable has %(routes)d routes and %(trips)d trips, from %(first_day)s to %(last_day)s",
                result,
            )
            for fault in from_json(result["set_aside"]):
                log.warning("Set aside in the timetable: %s", fault)
        self._read = self._seen
        if isinstance(result, str):
            return f"The feed {self._path} is refused: {result}.{' The one before it stays.' * len(newest)}"
        return None


def timetable_row(feed: Feed) -> dict[str, Any]:
    timetable, trips, first_day, last_day = read_timetable(feed)
    return {
        "digest": feed.digest()[:DIGEST_CHARACTERS],
        "zone": timetable.zone.key,
        "first_day": first_day.isoformat(),
        "last_day": last_day.isoformat(),
        "routes": len(timetable.routes),
        "trips": trips,
        "stops": len(timetable.stops),
        "map": route_map(feed, timetable),
        "content": to_bytes(timetable),
        "set_aside": to_json(feed.faults).decode(),
    }


def _read_unless_known(path: Path, digests: list[str]) -> dict[str, Any] | str | None:
    try:
        feed = Feed(path)
        return None if digests and feed.digest()[:DIGEST_CHARACTERS] in digests else timetable_row(feed)
    except FeedError as error:
        return str(error)
    except sqlite3.OperationalError as error:
        return f"it is sorted in /var/tmp, which needs as much room as the feed unpacked ({error})"


def _stamp(path: Path) -> Stamp:
    try:
        files = [*path.glob("*"), *path.glob("*/*.txt")] if path.is_dir() else [path]
        stats = ((str(file), file.stat()) for file in files)
        return frozenset((name, stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in stats)
    except OSError:
        return frozenset()
