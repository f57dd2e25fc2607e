"""The thread that feeds queued jobs to the worker. Every job that enters is reported exactly once."""

import logging
import threading
import time
from collections.abc import Callable

from pipeline.captions.composing import Composer, Words
from pipeline.captions.follow_ups import LONGEST_GAP_S
from pipeline.captions.jobs import Job, JobQueue
from pipeline.events.caption import CaptionerHealth
from vlm.profiles import DEFAULT, Profile
from vlm.supervisor import Captioner, CutShortError
from vlm.types import CaptionerError, Setup

logger = logging.getLogger(__name__)

_IDLE_CHECK_S = 0.5
_STOP_WAIT_S = 1.5
_RELOAD_AFTER_S = 2 * LONGEST_GAP_S
"""A reload costs captions, so it waits until no incident or question has come for this long."""
_STOPPED = "cabinsight stopped before the caption was made"

Report = Callable[[Job, Words | None, str | None], None]
"""Takes a job, and its words or its error. It has neither if there was nothing to say."""


class Runner:
    def __init__(
        self, setup: Setup, compose: Callable[[Composer, Job], Words | None], report: Report
    ) -> None:
        self._captioner = Captioner(setup)
        self._compose, self._report = compose, report
        self._idle_since_s = time.monotonic()
        self._changed = threading.Condition()
        self._queue = JobQueue()
        self._unreported = 0
        """Jobs that have left the queue."""
        self._busy_since_s: float | None = None
        self._refusal: str | None = None
        """While set, jobs get this error at once, since no worker is on its way."""
        self._stopping = False
        self._dropped = 0
        self._thread = threading.Thread(target=self._run, name="captions", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def submit(self, job: Job) -> None:
        with self._changed:
            refusal = self._refusal
            dropped = None if refusal else self._queue.add(job)
            self._dropped += dropped is not None
            self._changed.notify_all()
        if refusal:
            self._report(job, None, refusal)
        elif dropped:
            self._report(dropped, None, "dropped: the queue was full")

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._queue and not self._unreported)

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._captioner.interrupt()
        self._refuse_all(_STOPPED)
        if self._thread.is_alive():
            self._thread.join(_STOP_WAIT_S)

    @property
    def busy_s(self) -> float:
        since_s = self._busy_since_s
        return 0.0 if since_s is None else time.monotonic() - since_s

    @property
    def profile(self) -> Profile:
        plan = self._captioner.plan
        return plan.profile if plan else DEFAULT

    @property
    def fallback(self) -> str | None:
        return self._captioner.fallback

    def health(self) -> CaptionerHealth:
        captioner, plan = self._captioner, self._captioner.plan
        waiting = "failed" if self._refusal or captioner.pause_s else "loading"
        return CaptionerHealth(
            state=("busy" if self.busy_s else "ready") if captioner.ready else waiting,
            model=plan.model if plan else None,
            device=plan.device if plan else None,
            queued=len(self._queue),
            dropped=self._dropped,
            restarts=captioner.restarts,
            error=captioner.error or self._refusal,
        )

    def _run(self) -> None:
        try:
            while not self._stopping:
                if not self._captioner.ready:
                    self._load()
                elif job := self._next_job():
                    self._answer(job)
                elif time.monotonic() - self._idle_since_s >= _RELOAD_AFTER_S:
                    self._captioner.regain_full_plan()
        finally:
            self._refuse_all(_STOPPED if self._stopping else "the captioner's thread failed; see the log")
            self._captioner.close()

    def _load(self) -> None:
        with self._changed:
            if self._changed.wait_for(lambda: self._stopping, self._captioner.pause_s):
                return
            self._refusal = None
        try:
            self._captioner.start()
        except CaptionerError as error:
            if not self._stopping:
                logger.error("No captions, next try in %.0f s: %s", self._captioner.pause_s, error)
                self._refuse_all(str(error))

    def _next_job(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._stopping, _IDLE_CHECK_S)
        try:
            self._captioner.check()
        except CaptionerError as error:
            if not self._stopping:
                logger.warning("Restarting the captioner: %s", error)
            return None
        with self._changed:
            if not self._queue:
                return None
            self._unreported += 1
            return self._queue.take()

    def _answer(self, job: Job) -> None:
        def is_wanted() -> bool:
            with self._changed:
                return not self._queue.outranks(job)

        self._busy_since_s = time.monotonic()
        if not job.lead.is_routine:
            self._idle_since_s = time.monotonic()
        try:
            words = self._compose(Composer(self._captioner, is_wanted), job)
        except CutShortError:
            if job.lead.incident_id:
                self.submit(job)
            else:
                with self._changed:
                    self._dropped += 1
                self._report(job, None, "dropped: cut short for something more urgent")
        except CaptionerError as error:
            if not self._stopping:
                logger.warning("No caption for %s: %s", job.lead.trigger, error)
            self._report(job, None, _STOPPED if self._stopping else str(error))
        else:
            self._report(job, words, None)
        finally:
            self._busy_since_s = None
            self._settle(1)

    def _refuse_all(self, reason: str) -> None:
        with self._changed:
            self._refusal = reason
            jobs = self._queue.take_ended()
            self._unreported += len(jobs)
        try:
            for job in jobs:
                self._report(job, None, reason)
        finally:
            self._settle(len(jobs))

    def _settle(self, count: int) -> None:
        with self._changed:
            self._unreported -= count
            self._changed.notify_all()
