"""A captioner that outlives its workers: each fault costs one caption, a pause and a smaller plan."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from vlm import choices, known_answer, wire
from vlm.process import WorkerLostError, WorkerProcess
from vlm.types import CaptionerError, Clip, Plan, Setup, UnsuitedError

logger = logging.getLogger(__name__)

_FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 300.0
"""A driver reset or a missing uplink may take minutes, and each try costs seconds of CPU."""
_LOADING_TIMEOUT_FACTOR = 5
"""Times `timeout_s`: reading and quantising 15 GB takes minutes."""
_FAULTS_IN_A_ROW = 3
"""A model that loads, but fails this often without an answer, is given up like one that can't load."""
_FIRST_QUIET_S, _LONGEST_QUIET_S = 900.0, 86_400.0
"""This long after the latest fault, the full plan is tried again. The wait doubles with each try."""


class CutShortError(CaptionerError):
    """The caller no longer wanted the caption."""


class Captioner:
    """For one thread, which must outlive it. Others may call `interrupt` and read the attributes."""

    def __init__(self, setup: Setup) -> None:
        self._asked, self._setup = setup, choices.first_choice(setup)
        self._faults = 0
        self._worker: WorkerProcess | None = None
        self._interrupted = False
        self._next_pause_s = _FIRST_PAUSE_S
        self._resume_s = -math.inf
        self._quiet_s, self._faulted_s = _FIRST_QUIET_S, -math.inf
        self.plan: Plan | None = None
        self.known_answer: str | None = None
        """What the loaded model said about the known picture."""
        self.ready = False
        self.has_been_ready = False
        self.restarts = 0
        self.error: str | None = None
        """Why the latest start or caption failed."""
        self.fallback: str | None = None
        """Why this is not the model or device that `auto` would have taken."""

    def __enter__(self) -> "Captioner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pause_s(self) -> float:
        """How long is left of the back-off after a fault."""
        return max(0.0, self._resume_s - time.monotonic())

    @property
    def pid(self) -> int | None:
        return self._worker.pid if self._worker else None

    def start(self) -> Plan:
        """Have a worker with its model loaded, sitting out the back-off first. Raises CaptionerError."""
        if not self.ready:
            time.sleep(self.pause_s)
            self.restarts += math.isfinite(self._resume_s)
            with self._watched(CaptionerError):
                self._start_best_worker()
        assert self.plan is not None
        return self.plan

    def check(self) -> None:
        """Raise CaptionerError if the worker has died while idle."""
        if self._worker:
            with self._watched(WorkerLostError):
                self._worker.check()

    def regain_full_plan(self) -> None:
        """Long enough after a setback, end the worker, so that the next start tries the best plan again."""
        is_reduced = self.fallback or self._setup.failed_workers
        if is_reduced and time.monotonic() - self._faulted_s >= self._quiet_s:
            logger.info("Trying the captioner's full plan again")
            self.close()
            self._setup, self._faults, self.fallback = choices.first_choice(self._asked), 0, None
            self._quiet_s, self._resume_s = min(2 * self._quiet_s, _LONGEST_QUIET_S), -math.inf

    def describe(
        self,
        clip: Clip,
        prompt: str,
        on_token: Callable[[str], None] | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> str:
        """The model's own words, which nothing has checked."""
        if not (text := self._ask(wire.encode_job(clip, prompt=prompt), on_token, is_wanted)):
            raise CaptionerError("the model said nothing")
        return str(text)

    def weigh(
        self, clip: Clip, questions: Sequence[str], is_wanted: Callable[[], bool] = lambda: True
    ) -> list[float | None]:
        """The corrected log-odds of yes for each question, or None where the model says neither."""
        return list(self._ask(wire.encode_job(clip, questions=questions), None, is_wanted))

    def _ask(self, job: bytes, on_token: Callable[[str], None] | None, is_wanted: Callable[[], bool]) -> Any:
        self.start()
        worker = self._worker
        assert worker is not None
        cancelled = False

        def cancel_if_unwanted() -> None:
            nonlocal cancelled
            if not cancelled and not is_wanted():
                cancelled = True
                worker.send(wire.encode("cancel"))

        with self._watched(WorkerLostError):
            worker.send(job)
            while (reply := worker.receive(self._setup.timeout_s, cancel_if_unwanted))["kind"] == "piece":
                if on_token and reply["text"]:
                    on_token(reply["text"])
        self._next_pause_s, self.error, self._faults = _FIRST_PAUSE_S, None, 0
        if reply["cancelled"]:
            raise CutShortError("cut short")
        return reply["answer"]

    def interrupt(self) -> None:
        """Make the call in progress, and every later one, fail at once."""
        self._interrupted = True
        if worker := self._worker:
            worker.kill()

    def close(self) -> None:
        worker, self._worker, self.ready = self._worker, None, False
        if worker:
            worker.close()

    def _start_best_worker(self) -> None:
        """A fallback holds once it has loaded. If nothing loads, the next start tries them all again."""
        setup, causes = self._setup, [self.fallback] if self.fallback else []
        if self._faults >= _FAULTS_IN_A_ROW and (
            lesser := choices.next_choice(self._asked, setup, self.plan)
        ):
            causes.append(self._failure(setup, str(self.error)))
            setup, self._faults = lesser, 0
        while True:
            try:
                self._start_worker(setup)
                break
            except CaptionerError as error:
                self.close()
                if self._interrupted or not (lesser := choices.next_choice(self._asked, setup, self.plan)):
                    before = "".join(f". Before that, {cause}" for cause in causes if str(error) not in cause)
                    raise type(error)(f"{error}{before}") from None
                if isinstance(error, UnsuitedError):
                    logger.info("Not %s: %s", setup.model, error)
                else:
                    causes.append(self._failure(setup, str(error)))
                setup = lesser
        if setup != self._setup:
            self._setup, self._faults, self.fallback = setup, 0, "; ".join(causes) or None
            if self.fallback:
                self._faulted_s = time.monotonic()
                logger.warning("The captioner fell back, since %s", self.fallback)

    def _failure(self, setup: Setup, error: str) -> str:
        return f"{setup.model} failed{f' on {self.plan.device}' if self.plan else ''}: {error}"

    def _start_worker(self, setup: Setup) -> None:
        self.plan = None
        self._worker = worker = WorkerProcess(setup)
        if self._interrupted:
            worker.kill()
        timeout_s = _LOADING_TIMEOUT_FACTOR * self._setup.timeout_s
        reply = worker.receive(timeout_s)
        while reply["kind"] == "downloading":
            logging.getLogger("vlm.downloads").info("Downloading %s", reply["progress"])
            reply = worker.receive(math.inf)  # The hub client has time-outs of its own.
        self.plan = Plan(**reply["plan"])
        logger.info("Captioner: %s", self.plan)
        if not self._setup.fetch_only:
            while worker.receive(timeout_s)["kind"] != "ready":
                pass
            if setup.needs_known_answer:
                self.known_answer = known_answer.require(worker, timeout_s)
            self.ready, self.has_been_ready, self.error = True, True, None

    @contextmanager
    def _watched(self, fatal: type[CaptionerError]) -> Iterator[None]:
        try:
            yield
        except CaptionerError as error:
            self.error = str(error)
            if isinstance(error, WorkerLostError):
                self._setup = replace(self._setup, failed_workers=self._setup.failed_workers + 1)
                self._faults, self._faulted_s = self._faults + 1, time.monotonic()
            if isinstance(error, fatal):
                self.close()
                self._resume_s = time.monotonic() + self._next_pause_s
                self._next_pause_s = min(2 * self._next_pause_s, _LONGEST_PAUSE_S)
            raise
