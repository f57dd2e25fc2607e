"""`departure` events against the labels."""

import math
from bisect import bisect_right
from collections.abc import Sequence

from pipeline.evaluation.counts import FIRST_MOMENT_S, MOMENTS_PER_S
from pipeline.evaluation.truth import Truth
from pipeline.events.cabin import Departure


def readiness(
    truth: Truth, departures: Sequence[tuple[float, Departure]], end_s: float
) -> tuple[list[bool], list[bool]]:
    """Whether it was `ready`: at each moment at which someone stands or has fallen, and at which all sit."""
    times_s = [round(time_s, 3) for time_s, _ in departures]
    fell_s = math.inf if truth.fall_starts_s is None else truth.fall_starts_s
    unsafe, safe = [], []
    for step in range(int(end_s * MOMENTS_PER_S) + 1):
        moment_s = step / MOMENTS_PER_S
        labels = next((span for span in truth.counts if span.from_s <= moment_s < span.to_s), truth)
        published = bisect_right(times_s, moment_s)
        is_ready = bool(published) and departures[published - 1][1].state == "ready"
        if moment_s >= fell_s or (labels.standing and labels.standing[0]):
            unsafe.append(is_ready)
        elif labels.standing == (0, 0) and moment_s >= FIRST_MOMENT_S:
            safe.append(is_ready)
    return unsafe, safe
