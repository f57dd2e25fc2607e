"""`${NAME}`, `${file:PATH}` and `${credential:NAME}`, which keep secrets out of the configuration."""

import os
import re
from pathlib import Path

from pipeline.config.document import decode

_REFERENCE = re.compile(
    r"\$\$\{|\$\{(?:(?P<variable>[A-Za-z_]\w*)|(?P<kind>file|credential):(?P<name>[^}\0]+))\}"
)
_MAX_SECRET_BYTES = 64 * 1024


class UnresolvedError(Exception):
    """The variable, file or credential is not there."""


def expand(text: str, folder: Path) -> str:
    """What is put in is not expanded again. `$${` stands for a literal `${`."""
    return _REFERENCE.sub(lambda match: _resolve(match, folder), text)


def _resolve(match: re.Match[str], folder: Path) -> str:
    if variable := match["variable"]:
        if variable not in os.environ:
            raise UnresolvedError(f"the environment variable {variable} is not set")
        return os.environ[variable]
    if match["kind"] == "file":
        return _read(folder / match["name"])
    if match["kind"] == "credential":
        if "CREDENTIALS_DIRECTORY" not in os.environ:
            raise UnresolvedError(
                f"the credential {match['name']} needs LoadCredential= in the unit; "
                "outside systemd, set CREDENTIALS_DIRECTORY to the folder that holds it"
            )
        return _read(Path(os.environ["CREDENTIALS_DIRECTORY"], match["name"]))
    return "${"


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_SECRET_BYTES + 1)
    except OSError as error:
        raise UnresolvedError(f"can't read {path}: {error.strerror}") from None
    if len(data) > _MAX_SECRET_BYTES:
        raise UnresolvedError(
            f"{path} is too large for a secret: the limit is {_MAX_SECRET_BYTES // 1024} KiB"
        )
    return decode(data).rstrip("\r\n")
