"""Working through the queue of vehicles: take some, have them matched, and store what changed."""

import logging
import time
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from uuid import uuid4

from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.ridership.rematch import rematch
from fleet.ridership.worker import WorkerError
from fleet.store.database import Database, open_reader
from fleet.store.ridership import queue, timetables
from fleet.store.ridership.changes import Changes, apply
from fleet.store.ridership.queue import Job
from fleet.store.views import SIMULATED
from fleet.timetable.storage import FormatError

log = logging.getLogger(__name__)

JOBS_AT_ONCE = 40
# A batch ends early at either of these, so that its lease holds and alerts never wait long for the writer.
BATCH_S, BATCH_ROWS = 3.0, 1_000

Batch = tuple[list[Changes], list[str]]
"""What changed, and a traceback for each vehicle that could not be matched."""

_reader = cache(open_reader)


class Matcher:
    def __init__(self, database: Database, call: Callable[..., Batch]) -> None:
        """`call` runs a function with its arguments, in another process."""
        self.problem: str | None = None
        self._database, self._call = database, call

    def step(self) -> bool:
        """Return whether there may be more to do."""
        lease, now_s = uuid4(), clock.now_s()
        if not self._database.read(queue.has_due, now_s):
            return False
        jobs = self._database.write(queue.take, lease, now_s, JOBS_AT_ONCE)
        try:
            results, faults = self._call(match_batch, self._database.url, jobs)
        except (WorkerError, FormatError) as error:  # The jobs come again when their lease ends.
            self.problem = f"Trips are not being matched: {error}."
            return False
        self.problem = None
        for fault in faults:
            log.error("A vehicle's trips could not be matched. Please report this.\n%s", fault)
        untouched = [_unchanged(job, job.since_s) for job in jobs[len(results) :]]
        self._database.write(apply, lease, results + untouched, clock.now_s())
        return bool(jobs)


def match_batch(url: URL, jobs: Sequence[Job]) -> Batch:
    results: list[Changes] = []
    faults, deadline_s = [], time.monotonic() + BATCH_S
    with _reader(url).connect() as connection:
        versions = {simulated: timetables.newest_first(connection, simulated) for simulated in (False, True)}
        for job in jobs:
            try:
                results.append(rematch(connection, versions[job.fleet == SIMULATED], job))
            except (SQLAlchemyError, FormatError):
                raise
            except Exception:  # One vehicle's fault must not stop the matching of all the others.
                results.append(_unchanged(job, None))
                faults.append(f"{job}\n{traceback.format_exc()}")
            if time.monotonic() > deadline_s or sum(map(len, results)) > BATCH_ROWS:
                break
    return results, faults


def _unchanged(job: Job, next_s: float | None) -> Changes:
    return Changes(job.vehicle_id, {"taken_s": None} | {"review_s" if job.is_review else "taken_s": next_s})
