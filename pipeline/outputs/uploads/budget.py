"""How much of the data plan pictures may still use today."""

import math
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pipeline.durable import write_durably
from pipeline.events.media import MediaKind
from pipeline.outputs.stamps import EARLIEST_PLAUSIBLE

DAY_S = 86_400
KEPT_FOR_STILLS = 0.1
"""The share that clips leave, so that requests for clips can't use up the data for a fall's still."""
SAVE_EVERY_BYTES = 50_000
"""Use is saved rounded up to this, which spares the flash card and survives a power cut."""


class _Saved(BaseModel):
    version: Literal[1] = 1
    day: date | None = None
    used_bytes: int = 0


class Budget:
    """A day is a UTC date. Under an unset clock it is 24 hours of running."""

    def __init__(self, path: Path, daily_bytes: float) -> None:
        self._path, self._daily_bytes = path, daily_bytes
        self._saved = _Saved()
        with suppress(OSError, ValueError):
            self._saved = _Saved.model_validate_json(path.read_bytes())
        self._day, self._used_bytes = self._saved.day, self._saved.used_bytes
        self._day_began_s: float | None = None

    @property
    def left_bytes(self) -> float:
        return max(0.0, self._daily_bytes - self._used_bytes)

    def allows(self, kind: MediaKind, size_bytes: int) -> bool:
        return size_bytes <= self.left_bytes - KEPT_FOR_STILLS * self._daily_bytes * (kind == "clip")

    def tick(self, now: datetime, now_s: float) -> bool:
        """Return whether a new day has begun."""
        if self._day_began_s is None:
            self._day_began_s = now_s
        day = now.date() if now >= EARLIEST_PLAUSIBLE else self._day
        if is_new := day != self._day or now_s - self._day_began_s > DAY_S:
            self._day, self._day_began_s, self._used_bytes = day, now_s, 0
        return is_new

    def spend(self, size_bytes: int) -> None:
        self._used_bytes += size_bytes
        rounded = _Saved(
            day=self._day, used_bytes=math.ceil(self._used_bytes / SAVE_EVERY_BYTES) * SAVE_EVERY_BYTES
        )
        if rounded != self._saved:
            self._saved = rounded
            with suppress(OSError):  # A full disk must not stop the picture of a fall.
                write_durably(self._path, rounded.model_dump_json().encode())
