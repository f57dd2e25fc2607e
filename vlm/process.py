"""The daemon's end of one worker process. Nothing here can block for longer than a poll."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import psutil

from vlm import host, wire
from vlm.types import CaptionerError, Setup, UnsuitedError

_POLL_S = 0.1
_REAP_S = 1.0
"""A process stuck in a GPU driver may outlast SIGKILL, and the daemon must still be able to stop."""
_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "PYTHONWARNINGS": "ignore",
}
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE"}
"""A thread that spins for a pre-empted sibling takes the very core that the sibling could move to."""


class WorkerLostError(CaptionerError):
    """The worker crashed, hung or hit an error after which it can't be trusted."""


class WorkerProcess:
    """On Linux the worker dies with the thread that made this object."""

    def __init__(self, setup: Setup) -> None:
        python = setup.python or sys.executable
        quiet = {} if os.isatty(2) else {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        try:
            self._process = subprocess.Popen(
                [python, "-P", Path(__file__).with_name("launch.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=_ENVIRONMENT | quiet | (_NO_SPINNING if setup.low_priority else {}) | dict(os.environ),
                # Out of Ctrl-C's reach. A session of its own would also get its own share of the CPU.
                process_group=0,
            )
        except OSError as error:
            raise CaptionerError(f"captioner.python: can't run {python}: {error.strerror}") from error
        assert self._process.stdin is not None and self._process.stdout is not None  # noqa: PT018
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        os.set_blocking(self._stdin.fileno(), False)
        self._usage = psutil.Process(self._process.pid)
        self._received = b""
        self._unsent = wire.encode("setup", setup=asdict(replace(setup, host_free_bytes=host.free_bytes())))

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, message: bytes) -> None:
        """It leaves during the next `receive`."""
        self._unsent += message

    def receive(self, timeout_s: float, on_poll: Callable[[], None] = lambda: None) -> wire.Message:
        """The next message. The timeout leaves out the time that the worker spends waiting for a CPU."""
        clock_s, cpu_s, silent_s = time.monotonic(), self._cpu_s(), 0.0
        while b"\n" not in self._received:
            if silent_s > timeout_s:
                raise WorkerLostError(f"the worker hung: nothing from it for {timeout_s:g} s")
            on_poll()
            self._exchange()
            before_s, cpu_before_s, clock_s, cpu_s = clock_s, cpu_s, time.monotonic(), self._cpu_s()
            passed_s = clock_s - before_s
            silent_s += min(passed_s, cpu_s - cpu_before_s) if self._wants_cpu() else passed_s
        line, self._received = self._received.split(b"\n", 1)
        try:
            message = wire.decode(line)
        except ValueError:
            raise WorkerLostError(f"the worker sent something that is no message: {line[:80]!r}") from None
        if message["kind"] == "failed":
            raise WorkerLostError(message["error"])
        if message["kind"] == "refused":
            raise CaptionerError(message["error"])
        if message["kind"] == "unsuited":
            raise UnsuitedError(message["error"])
        return message

    def check(self) -> None:
        if self._process.poll() is not None:
            raise self._death()

    def kill(self) -> None:
        """Safe from any thread."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._reap()
        self._stdin.close()
        self._stdout.close()

    def _exchange(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            if self._unsent:
                selector.register(self._stdin, selectors.EVENT_WRITE)
            ready = [key.fileobj for key, _ in selector.select(_POLL_S)]
        if self._stdout in ready:
            if not (more := os.read(self._stdout.fileno(), 2**16)):
                raise self._death()
            self._received += more
        elif self._stdin in ready:
            with contextlib.suppress(BlockingIOError, BrokenPipeError):
                self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent) :]
        else:
            self.check()

    def _reap(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_REAP_S)
        return self._process.returncode

    def _death(self) -> WorkerLostError:
        status = self._reap()
        if status == -signal.SIGKILL:
            return WorkerLostError("the worker was killed, most likely for want of memory")
        if status is not None and status < 0:
            return WorkerLostError(f"the worker crashed ({signal.strsignal(-status)})")
        return WorkerLostError("the worker ended" + (f" with status {status}" if status else ""))

    def _cpu_s(self) -> float:
        try:
            times = self._usage.cpu_times()
        except psutil.Error:
            return 0.0
        return times.user + times.system

    def _wants_cpu(self) -> bool:
        try:
            return self._usage.status() == psutil.STATUS_RUNNING
        except psutil.Error:
            return False
