"""Working through the queue of vehicles: take some, have them matched, and store what changed."""

import logging
import time
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from threading import Event
from uuid import uuid4

from sqlalchemy import URL, Engine, exists, select
from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.ridership.child import ChildError
from fleet.ridership.rematch import Library, rematch
from fleet.store.database import Database, open_reader
from fleet.store.ridership import queue, timetables
from fleet.store.ridership.changes import Changes, apply
from fleet.store.ridership.queue import Job
from fleet.timetable.storage import FormatError
from fleet.views import SIMULATED

log = logging.getLogger(__name__)

JOBS_AT_ONCE = 40
# A lot ends early at either of these, so that its lease holds and alerts never wait long for the writer.
LOT_S, LOT_ROWS = 3.0, 1_000

Lot = tuple[list[Changes], list[str]]
"""What changed, and a traceback for each vehicle that could not be matched."""


class Matcher:
    def __init__(self, database: Database, call: Callable[..., Lot | str], stop: Event | None = None) -> None:
        """`call` runs a function with its arguments, in another process."""
        self.problem: str | None = None
        self._database, self._call, self._stop = database, call, stop or Event()

    def step(self) -> bool:
        """Return whether there may be more to do."""
        lease, now_s = uuid4(), clock.now_s()
        with self._database.reading() as connection:
            if not connection.scalar(select(exists().where(queue.is_waiting(now_s)))):
                return False
        with self._database.writing() as connection:
            jobs = queue.take(connection, lease, now_s, JOBS_AT_ONCE)
        try:
            lot = self._call(match_lot, self._database.url, jobs)
        except ChildError as error:
            lot = str(error)
        if isinstance(lot, str):
            self._complain(f"Trips are not being matched: {lot}.")  # They come again when the lease ends.
            return False
        self.problem, (results, faults) = None, lot
        for fault in faults:
            log.error("A vehicle's trips could not be matched. Please report this.\n%s", fault)
        untouched = [_unchanged(job, job.since_s) for job in jobs[len(results) :]]
        with self._database.writing() as connection:
            apply(connection, lease, results + untouched, clock.now_s())
        return bool(jobs)

    def _complain(self, problem: str) -> None:
        if problem != self.problem and not self._stop.is_set():
            log.warning("%s", problem)
        self.problem = problem


def match_lot(url: URL, jobs: Sequence[Job]) -> Lot | str:
    """Returns the cause if no vehicle can be matched."""
    engine, library = _opened(url)
    results: list[Changes] = []
    faults, deadline_s = [], time.monotonic() + LOT_S
    with engine.connect() as connection:
        versions = {simulated: timetables.newest_first(connection, simulated) for simulated in (False, True)}
        for job in jobs:
            try:
                results.append(rematch(connection, library, versions[job.fleet == SIMULATED], job))
            except SQLAlchemyError:
                raise
            except FormatError as error:
                return str(error)
            except Exception:  # One vehicle's fault must not stop the matching of all the others.
                results.append(_unchanged(job, None))
                faults.append(f"{job}\n{traceback.format_exc()}")
            if time.monotonic() > deadline_s or sum(map(len, results)) > LOT_ROWS:
                break
    return results, faults


def _unchanged(job: Job, next_s: float | None) -> Changes:
    return Changes(job.vehicle_id, {"taken_s": None} | {"review_s" if job.is_review else "taken_s": next_s})


@cache
def _opened(url: URL) -> tuple[Engine, Library]:
    return open_reader(url), Library()
