"""Deleting clips by age and total size, under a clock that may be wrong."""

import os
from datetime import datetime
from pathlib import Path

from pipeline.config.clips import ClipSettings
from pipeline.stamps import EARLIEST_PLAUSIBLE

_CLOCK_SLACK_S = 60
"""A file may be dated this far ahead before its date is disbelieved."""


class Retention:
    """A clip goes when either the calendar or the time that this process has known it says so."""

    def __init__(self, folder: Path, settings: ClipSettings) -> None:
        self._folder = folder
        self._retention_s = settings.retention_h * 3600
        self._max_bytes = settings.max_megabytes * 1e6
        self._known_since_s: dict[Path, float] = {}

    def prune(self, now: datetime, now_s: float) -> None:
        paths = [path for path in self._folder.glob("*") if path.is_file()]
        self._known_since_s = {path: self._known_since_s.get(path, now_s) for path in paths}
        ages_s = {path: max(_dated_age_s(path, now), now_s - self._known_since_s[path]) for path in paths}
        kept_bytes = 0
        for path in sorted(paths, key=ages_s.__getitem__):
            kept_bytes += path.stat().st_size
            if ages_s[path] >= self._retention_s or kept_bytes > self._max_bytes:
                path.unlink()


def _dated_age_s(path: Path, now: datetime) -> float:
    """A file dated by an unset or runaway clock is dated anew, so that it expires after a restart too."""
    if now < EARLIEST_PLAUSIBLE:
        return 0.0
    if not EARLIEST_PLAUSIBLE.timestamp() <= path.stat().st_mtime <= now.timestamp() + _CLOCK_SLACK_S:
        os.utime(path, (now.timestamp(), now.timestamp()))
    return now.timestamp() - path.stat().st_mtime
