"""Who is signed in to a site. Only a digest of each cookie is kept."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from fastapi import Request
from pydantic import BaseModel

from pipeline.durable import write_durably

log = logging.getLogger(__name__)

SIGNED_IN_S = 30 * 24 * 3600
MAX_SESSIONS = 1_000  # In a file. The oldest is signed out.


class _Saved(BaseModel):
    version: Literal[1] = 1
    digests: list[str]
    """Oldest first."""


class Accounts:
    """A site's `app.state.accounts`. Its methods may block, and may raise HTTPException.

    This class knows only the token's sessions. They outlast a restart if there is a `path`, and a damaged
    file signs everyone out. A vehicle's clock jumps, so the browser drops a cookie after `SIGNED_IN_S`.
    The depot's subclass adds users, and keeps all in its database.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._lock = path, threading.Lock()
        self._digests: list[str] = []
        if path:
            with suppress(OSError, ValueError):
                self._digests = _Saved.model_validate_json(path.read_bytes()).digests

    def identify(self, request: Request, key: str, cookie: str) -> object | None:
        """Whoever it returns is let in without the token, and becomes `request.state.user`."""
        return None

    def has_passwords(self) -> bool:
        return False

    def sign_in(self, name: str, password: str) -> str | None:
        """The secret for a cookie, if the password is right."""
        return None

    def open(self, digest: str) -> None:
        with self._lock:
            self._digests = [*self._digests, digest][-MAX_SESSIONS:]
            self._save()

    def is_open(self, digest: str) -> bool:
        return digest in self._digests

    def sign_out(self, cookie: str, digest: str) -> None:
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
            log.warning("Can't save %s: %s. A restart will sign everyone out", self._path, error.strerror)
            with suppress(OSError):  # The old file would bring back a session that has been closed.
                self._path.unlink()
