"""Running the system's own programs."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from pipeline.errors import InputError

LAST_LINES = 6  # pip gives its reason in the last few.


def run(
    *command: str | Path, given: bytes = b"", failure: str | None = None, variables: Mapping[str, str] = {}
) -> str:
    """Return what it printed. If it fails, the error is `failure` and the program's last lines."""
    try:
        done = subprocess.run(
            command, input=given, env=os.environ | dict(variables), capture_output=True, check=False
        )
    except FileNotFoundError:
        raise InputError(f"{command[0]} is needed, and is not installed") from None
    if done.returncode:
        words = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()[-LAST_LINES:]
        raise InputError(f"{failure or f'{command[0]} failed'}: " + "\n".join(words))
    return done.stdout.decode(errors="replace")
