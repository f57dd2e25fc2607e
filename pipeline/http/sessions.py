"""The browsers that have signed in with the token. Only a digest of each cookie is kept."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel

from pipeline.durable import write_durably

log = logging.getLogger(__name__)

SIGNED_IN_S = 30 * 24 * 3600
MAX_SESSIONS = 1_000  # In a file. The oldest is signed out.


class Sessions(Protocol):
    """A site keeps one in `app.state.sessions`. Its methods may block, and may raise HTTPException."""

    def open(self, digest: str) -> None: ...

    def is_open(self, digest: str) -> bool: ...

    def close(self, digest: str) -> None: ...


class _Saved(BaseModel):
    version: Literal[1] = 1
    digests: list[str]
    """Oldest first."""


class SessionFile:
    """Sessions that outlast a restart, if there is a `path`. A damaged file signs everyone out.

    A vehicle's clock jumps, so it is left to the browser to drop a cookie after `SIGNED_IN_S`.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, threading.Lock()
        self._digests: list[str] = []
        if path:
            with suppress(OSError, ValueError):
                self._digests = _Saved.model_validate_json(path.read_bytes()).digests

    def open(self, digest: str) -> None:
        with self._lock:
            self._digests = [*self._digests, digest][-MAX_SESSIONS:]
            self._save()

    def is_open(self, digest: str) -> bool:
        return digest in self._digests

    def close(self, digest: str) -> None:
        with self._lock:
            if digest in self._digests:
                self._digests.remove(digest)
                self._save()

    def _save(self) -> None:
        if self._path is None:
            return
        try:
            write_durably(self._path, _Saved(digests=self._digests).model_dump_json().encode(), mode=0o600)
        except OSError as error:
            log.warning(
                "Can't save %s: %s. Browsers must sign in after a restart", self._path, error.strerror
            )
            with suppress(OSError):  # The old file would bring back a session that has been closed.
                self._path.unlink()
