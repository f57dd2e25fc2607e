"""Fetching a published file whose hash is known."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import httpx
from rich.console import Console
from rich.progress import DownloadColumn, Progress

STALL_TIMEOUT_S = 20
"""Long enough for a mobile link, short enough that a firewall which drops packets is soon reported."""


class DownloadError(Exception):
    """The file could not be had. The message gives its name, address, hash and folder."""


@dataclass(frozen=True)
class Published:
    name: str
    url: str
    sha256: str

    def fetch(self, folder: Path) -> Path:
        """The file in `folder`, downloaded first unless it is there. It appears whole or not at all."""
        path = folder / self.name
        if path.is_file():
            return path
        partial = folder / f".{self.name}.{os.getpid()}.partial"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                if self._download(partial) != self.sha256:
                    raise self._error(folder, "what arrived has another hash")
                return partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        except (httpx.HTTPError, OSError) as error:
            raise self._error(folder, str(error).partition("\n")[0] or type(error).__name__) from None

    def _download(self, path: Path) -> str:
        digest = hashlib.sha256()
        console = Console(stderr=True)
        columns = *Progress.get_default_columns(), DownloadColumn()
        with (
            httpx.stream("GET", self.url, follow_redirects=True, timeout=STALL_TIMEOUT_S) as response,
            Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
            path.open("wb") as file,
        ):
            response.raise_for_status()
            task = progress.add_task(self.name, total=int(response.headers.get("content-length", 0)) or None)
            for chunk in response.iter_bytes():
                file.write(chunk)
                digest.update(chunk)
                progress.advance(task, len(chunk))
            file.flush()
            os.fsync(file.fileno())
        return digest.hexdigest()

    def _error(self, folder: Path, reason: str) -> DownloadError:
        return DownloadError(
            f"{self.name} is missing and could not be downloaded ({reason}). "
            f"Get it from {self.url} (SHA-256 {self.sha256}) and put it in {folder}"
        )
