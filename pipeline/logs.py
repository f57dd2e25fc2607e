"""Logging to stderr, in a form that suits journald and can't flood it."""

import logging
import os
import time
from collections import Counter

PERIOD_S = 600.0
MAX_REPEATS = 20
"""Lines that one place in the code may write in a period. The rest are dropped."""
_SYSLOG_PRIORITY = {"DEBUG": 7, "INFO": 6, "WARNING": 4, "ERROR": 3, "CRITICAL": 2}


class RepeatLimit(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._lines: Counter[tuple[str, int]] = Counter()
        self._since_s = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._since_s > PERIOD_S:
            self._lines, self._since_s = Counter(), time.monotonic()
        place = record.pathname, record.lineno
        self._lines[place] += 1
        if self._lines[place] == MAX_REPEATS:
            record.msg = f"{record.msg} (more lines like this are dropped for some minutes)"
        return self._lines[place] <= MAX_REPEATS


class JournalFormatter(logging.Formatter):
    """journald adds the time itself, and reads each line's priority from a prefix."""

    def format(self, record: logging.LogRecord) -> str:
        priority = _SYSLOG_PRIORITY.get(record.levelname, 6)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(RepeatLimit())
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
    handler.setFormatter(JournalFormatter() if "JOURNAL_STREAM" in os.environ else plain)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("pipeline", "detectors", "vlm", "fleet"):
        logging.getLogger(package).setLevel(logging.INFO)
