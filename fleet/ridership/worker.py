"""A low-priority process for long calculations, which on a thread would hold up alerts."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from pipeline.errors import InputError

Result = TypeVar("Result")
NICENESS = 10


class WorkerError(Exception):
    """The process failed or died, or the service is stopping."""


class Worker:
    """It starts at the first call, and again after it has died. It serves one thread."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._running: tuple[Any, Connection] | None = None

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """An InputError is raised as it is, and any other failure as a WorkerError."""
        _, pipe = self._running = self._running or _start()
        try:
            pipe.send((function, arguments))
            while not pipe.poll(0.1):
                if self._stop.is_set():
                    raise EOFError
            failure, result = pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise WorkerError("its process ended, perhaps for lack of memory") from None
        if failure:
            raise failure
        return result  # type: ignore[no-any-return]

    def close(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].join()


def _start() -> tuple[Any, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the parent too, which ends this.
    with suppress(PermissionError):  # A sandbox may forbid even this.
        os.nice(NICENESS)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_outcome(*pipe.recv()))


def _outcome(
    function: Callable[..., object], arguments: tuple[object, ...]
) -> tuple[Exception | None, object]:
    try:
        return None, function(*arguments)
    except InputError as error:
        return error, None
    except Exception as error:
        return WorkerError("".join(traceback.format_exception_only(error)).partition("\n")[0]), None
