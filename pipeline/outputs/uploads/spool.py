"""The files that the depot does not have yet. They outlast dead zones and restarts, until they expire."""

import hashlib
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args
from uuid import UUID

from pydantic import BaseModel

from pipeline.config.base import Polygon
from pipeline.config.clips import ClipSettings
from pipeline.durable import write_durably
from pipeline.events.media import MediaFile, MediaKind

log = logging.getLogger(__name__)

FOLDER = "uploads"
MAX_STILLS = 200  # About 5 MB. Beyond it the oldest is dropped.
NOTICE_S = 3600
MAX_UNSAVED_BYTES = 20_000_000  # What waits in memory while the disk is full. Beyond it, a file is refused.


class SpoolFullError(Exception):
    """A clip that was asked for is not dropped for another, so there is no room."""


class _Header(BaseModel):
    """The first line of each file. The picture follows."""

    version: Literal[1] = 1
    file: MediaFile
    masks: tuple[Polygon, ...] = ()
    """Those that are known to be blacked out in it."""


class Spool:
    """For one thread."""

    def __init__(self, state_dir: Path, settings: ClipSettings) -> None:
        self.files: dict[UUID, MediaFile] = {}
        """Oldest first."""
        self._error: tuple[str | None, float] = None, 0.0
        self._folder, self._settings = state_dir / FOLDER, settings
        self._unsaved: dict[UUID, tuple[float, _Header, bytes]] = {}
        """Each with the monotonic time at which it expires."""

    @property
    def error(self) -> str | None:
        """Why a file could not be stored or read lately."""
        error, reported_s = self._error
        return error if time.monotonic() - reported_s < NOTICE_S else None

    def scan(self) -> None:
        """Take up what an earlier run left, and forget what has expired."""
        self._unsaved = {key: held for key, held in self._unsaved.items() if held[0] > time.monotonic()}
        paths = [path for kind in get_args(MediaKind) for path in self._folder.glob(f"{kind}s/*")]
        known = {self._path(file): file for file in self.files.values()}
        found = [known.get(path) or self._recover(path) for path in sorted(paths, key=_modified_s)]
        self.files = {file.id: file for file in (*found, *map(self.files.get, self._unsaved)) if file}

    def add(
        self, file: MediaFile, content: bytes, masks: tuple[Polygon, ...], made_s: float | None = None
    ) -> None:
        """`made_s` dates a copy like its original, so that the two expire together."""
        same_kind = [other for other in self.files.values() if other.kind == file.kind]
        if file.kind == "still" and len(same_kind) >= MAX_STILLS:
            self.remove(same_kind[0])
        waiting_bytes = sum(other.size_bytes for other in (*same_kind, file))
        if file.kind == "clip" and waiting_bytes > self._settings.max_megabytes * 1e6:
            raise SpoolFullError
        header = _Header(file=file, masks=masks)
        try:
            write_durably(
                self._path(file), header.model_dump_json().encode() + b"\n" + content, modified_s=made_s
            )
        except OSError as error:
            self._report(f"Pictures can't be saved in {self._folder} ({error.strerror}), and wait in memory.")
            if len(content) + sum(len(held) for *_, held in self._unsaved.values()) > MAX_UNSAVED_BYTES:
                raise SpoolFullError from None
            self._unsaved[file.id] = time.monotonic() + self._settings.retention_h * 3600, header, content
        self.files[file.id] = file

    def content(self, file: MediaFile) -> tuple[bytes, tuple[Polygon, ...]] | None:
        """With its masks. None for a file that has expired or is damaged, which is then no longer listed."""
        stored = self._unsaved[file.id][1:] if file.id in self._unsaved else self._read(self._path(file))
        if stored and stored[0].file == file:
            return stored[1], stored[0].masks
        self.remove(file)
        return None

    def made_s(self, file: MediaFile) -> float | None:
        """None for a file that is only in memory."""
        return _modified_s(self._path(file)) or None

    def remove(self, file: MediaFile) -> None:
        del self.files[file.id]
        self._unsaved.pop(file.id, None)
        with suppress(OSError):
            self._path(file).unlink()

    def _path(self, file: MediaFile) -> Path:
        return self._folder / f"{file.kind}s" / str(file.id)

    def _recover(self, path: Path) -> MediaFile | None:
        if (stored := self._read(path)) and self._path(stored[0].file) == path:
            return stored[0].file
        with suppress(OSError):
            path.unlink()  # The depot would turn it down for ever, and use up the budget.
        return None

    def _read(self, path: Path) -> tuple[_Header, bytes] | None:
        try:
            line, _, content = path.read_bytes().partition(b"\n")
            header = _Header.model_validate_json(line)
            if hashlib.sha256(content).hexdigest() == header.file.sha256:
                return header, content
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            pass
        self._report(f"{path} was damaged, and can't be sent.")
        return None

    def _report(self, error: str) -> None:
        self._error = error, time.monotonic()
        log.warning("%s", error)


def _modified_s(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0.0
