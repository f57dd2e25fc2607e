"""Finding the real programs and files that tests use."""

import os
import shutil
import socket
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"
CABINSIGHT = [sys.executable, "-m", "pipeline"]


def missing(reason):
    """In CI a missing part fails the run; elsewhere it skips."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    search = os.pathsep.join([str(CACHE / "tools" / "bin"), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=search) or missing(f"{name} is not installed; `make test` gets it")


def shared(relative):
    """Footage and published schemas, which can't be distributed with the project."""
    path = ROOT.parent / "shared" / relative
    return path if path.exists() else missing(f"{path} is not here")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, timeout_s=60):
    """Return the condition's first true value. The limit is generous: it ends a hang and times nothing."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"still waiting after {timeout_s} s"
        time.sleep(0.02)
    return value
