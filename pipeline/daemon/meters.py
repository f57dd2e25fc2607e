"""Rates and percentiles of the last few seconds, for `health`."""

import math
import time
from collections import deque

WINDOW_S = 10.0
MAX_SAMPLES = 1000
"""A window's worth at 100 a second. Older samples are dropped."""


class Recent:
    """One thread may add while another reads."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque(maxlen=MAX_SAMPLES)
        self._started_s = time.monotonic()

    def add(self, now_s: float, value: float = 0.0) -> None:
        self._samples.append((now_s, value))

    def rate(self, now_s: float) -> float:
        span_s = min(WINDOW_S, now_s - self._started_s)
        return round(len(self._values(now_s)) / span_s, 1) if span_s > 0 else 0.0

    def percentile(self, now_s: float, percent: int) -> float | None:
        values = sorted(self._values(now_s))
        return round(values[math.ceil(len(values) * percent / 100) - 1], 3) if values else None

    def _values(self, now_s: float) -> list[float]:
        return [value for time_s, value in self._samples.copy() if now_s - time_s <= WINDOW_S]
