"""Deleting what the vehicle has stored, by age and total size, under a clock that may be wrong."""

import logging
import math
import os
import time
from datetime import UTC, datetime
from pathlib import Path

from pipeline.config.root import Config
from pipeline.outputs.stamps import EARLIEST_PLAUSIBLE

log = logging.getLogger(__name__)

INTERVAL_S = 60.0
_CLOCK_SLACK_S = 60
"""A file may be dated this far ahead before its date is disbelieved."""


class Retention:
    """A file expires by its date, or by how long this process has known it, whichever is sooner."""

    def __init__(self, folder: Path, pattern: str, retention_s: float, max_bytes: float = math.inf) -> None:
        self.retention_s = retention_s
        self._folder, self._pattern, self._max_bytes = folder, pattern, max_bytes
        self._known_since_s: dict[tuple[Path, int], float] = {}

    def prune(self, now: datetime, now_s: float) -> None:
        paths = [path for path in self._folder.glob(self._pattern) if path.is_file()]
        dated_s = {path: _dated_age_s(path, now) for path in paths}
        # With its date, so that a file which was written anew under the same name starts afresh.
        files = [(path, path.stat().st_mtime_ns) for path in paths]
        self._known_since_s = {file: self._known_since_s.get(file, now_s) for file in files}
        ages_s = {
            path: max(dated_s[path], now_s - since_s) for (path, _), since_s in self._known_since_s.items()
        }
        kept_bytes = 0
        for path in sorted(paths, key=ages_s.__getitem__):
            kept_bytes += path.stat().st_size
            if ages_s[path] >= self.retention_s or kept_bytes > self._max_bytes:
                path.unlink(missing_ok=True)


class Pruner:
    """Applies every retention in `state_dir`, also to the files of a feature that has been turned off."""

    def __init__(self, config: Config) -> None:
        folder, clips_s = config.state_dir, config.clips.retention_h * 3600
        self._retentions = (
            Retention(folder, "clips/*", clips_s, config.clips.max_megabytes * 1e6),
            Retention(folder, "uploads/*/*", clips_s),
            Retention(folder, "uploads/unfinished", clips_s),  # A picture whose writing was cut short.
            Retention(folder, "incidents.json*", clips_s),
            Retention(folder, "outbox-damaged-*", config.outbox.max_days * 86_400),
            Retention(folder, "outbox-unfinished.*", config.outbox.max_days * 86_400),
        )
        self._interval_s = min(INTERVAL_S, *(max(1, each.retention_s / 10) for each in self._retentions))
        self._due_s = 0.0

    def prune(self, at_once: bool = False) -> None:
        """Call it often. It looks at the disk only when that is due."""
        if at_once or time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + self._interval_s
            for retention in self._retentions:
                try:
                    retention.prune(datetime.now(UTC), time.monotonic())
                except (
                    FileNotFoundError
                ):  # Another thread deleted it first. The next round deletes the others.
                    pass
                except OSError as error:
                    log.warning("An expired file can't be deleted: %s", error)


def _dated_age_s(path: Path, now: datetime) -> float:
    """A file dated by an unset or runaway clock is dated anew, so that it expires after a restart too."""
    if now < EARLIEST_PLAUSIBLE:
        return 0.0
    if not EARLIEST_PLAUSIBLE.timestamp() <= path.stat().st_mtime <= now.timestamp() + _CLOCK_SLACK_S:
        os.utime(path, (now.timestamp(), now.timestamp()))
    return now.timestamp() - path.stat().st_mtime
