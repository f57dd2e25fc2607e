"""The worker process: it plans, loads one model and answers jobs until something goes wrong."""

import contextlib
import ctypes
import functools
import importlib
import os
import queue
import signal
import sys
import threading
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn, cast

from vlm import checkpoints, choices, wire
from vlm.compilers import do_without_compilers
from vlm.types import Backend, CaptionerError, Setup, UnsuitedError

if TYPE_CHECKING:
    from vlm.answers import Answerer

_PR_SET_PDEATHSIG = 1
_LOWEST_PRIORITY = 19
_MAX_ERROR_CHARACTERS = 300
_FAULTS = {
    "the device was lost": ("DEVICE_LOST", "device lost", "device was lost"),
    "out of memory": (
        "MemoryError",
        "out of memory",
        "OUT_OF_DEVICE_MEMORY",
        "OUT_OF_HOST_MEMORY",
        "OUT_OF_RESOURCES",
        "Native API returns: -6",
        "Native API returns: -999",
        "can't allocate memory",
    ),
}
"""Intel's runtimes raise a plain RuntimeError for both, so the text is all there is to go by."""


class _Answer:
    """The daemon, as the listener for one job."""

    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self.cancelled = False

    def hear(self, piece: str, likeliest: Mapping[str, float] | None = None) -> None:
        _send(self._replies, "piece", text=piece)

    def wants_more(self) -> bool:
        return not self.cancelled


_Jobs = queue.SimpleQueue[tuple[wire.Message, _Answer]]


def main() -> NoReturn:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print, and that must not be taken for a message.
    _die_with_parent()
    if not (first_line := sys.stdin.buffer.readline()):
        os._exit(0)
    setup = Setup(**wire.decode(first_line)["setup"])
    _lower_priority(setup.low_priority)
    do_without_compilers()
    jobs = _Jobs()
    threading.Thread(target=_read_jobs, args=(jobs, replies), daemon=True).start()
    try:
        answerer = _prepare(setup, replies)
        while True:
            _answer(*jobs.get(), answerer, replies)
    except CaptionerError as error:
        _send(replies, "unsuited" if isinstance(error, UnsuitedError) else "refused", error=str(error))
    except ImportError as error:
        cause = f"the {setup.backend} back end can't run under {sys.executable}: {_one_line(error)}"
        remedy = "Install it there, or name another interpreter in captioner.python"
        _send(replies, "refused", error=f"{cause}. {remedy}")
    except Exception as error:
        _send(replies, "failed", error=explain(error))
    os._exit(1)  # A lost device can hang the interpreter's own shutdown.


def explain(error: Exception) -> str:
    whole = f"{type(error).__name__}: {error}"
    detail = f"{type(error).__name__}: {_one_line(error)}"
    for fault, signs in _FAULTS.items():
        if any(sign in whole for sign in signs):
            return f"{fault} ({detail})"
    return detail


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:_MAX_ERROR_CHARACTERS].rstrip(".")


def _prepare(setup: Setup, replies: BinaryIO) -> "Answerer":
    @functools.cache
    def locate(model: str) -> Path:
        return checkpoints.locate(
            model,
            lambda progress: _send(replies, "downloading", progress=progress),
            models_folder=setup.models_folder,
            borrow=not setup.fetch_only,
        )

    backend = cast(Backend, importlib.import_module(f"vlm.backends.{choices.module_for(setup)}"))
    plan = backend.plan(setup, locate)
    _send(replies, "planned", plan=asdict(plan))
    if setup.fetch_only:
        os._exit(0)
    _go_offline()
    from vlm.answers import Answerer  # Here, so that a missing Pillow is reported like any other package.

    answerer = Answerer(backend.load(setup, plan, locate), plan)
    answerer.measure_biases(setup.questions, plan.frames, _Answer(replies))
    _send(replies, "ready")
    return answerer


def _answer(job: wire.Message, listener: _Answer, answerer: "Answerer", replies: BinaryIO) -> None:
    clip = wire.clip_of(job)
    try:
        answer = (
            answerer.describe(clip, job["prompt"], listener)
            if "prompt" in job
            else answerer.weigh(clip, job["questions"], listener)
        )
    except CaptionerError as error:
        _send(replies, "refused", error=str(error))
    else:
        _send(replies, "answered", answer=answer, cancelled=listener.cancelled)


def _read_jobs(jobs: _Jobs, replies: BinaryIO) -> None:
    answer = _Answer(replies)
    for line in sys.stdin.buffer:
        if not line.endswith(b"\n"):
            break
        message = wire.decode(line)
        if message["kind"] == "cancel":
            answer.cancelled = True
        else:
            answer = _Answer(replies)
            jobs.put((message, answer))
    os._exit(0)


def _send(replies: BinaryIO, kind: str, **fields: Any) -> None:
    try:
        replies.write(wire.encode(kind, **fields))
        replies.flush()
    except BrokenPipeError:
        os._exit(0)


def _die_with_parent() -> None:
    """The end of stdin also ends the worker, but only while native code lets Python run."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _lower_priority(low_priority: bool) -> None:
    """The kernel kills this process first for memory, and runs it last. Later threads inherit this."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    if low_priority:
        with contextlib.suppress(OSError, AttributeError):
            os.setpriority(os.PRIO_PROCESS, 0, _LOWEST_PRIORITY)
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _go_offline() -> None:
    """The files are in place. Libraries would still look there, for newer ones and for compute kernels."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    if constants := sys.modules.get("huggingface_hub.constants"):
        vars(constants)["HF_HUB_OFFLINE"] = True
