"""The vehicle's speed and position, checked against each other and against time, for every source."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from pipeline.events.base import Location

BRAKING_WINDOW_S = (0.75, 2.5)
"""Speeds closer together than this differ mostly by noise; further apart, they hide a short stop."""
SAMPLE_S = 0.05
"""Faster speed signals are thinned to this, which bounds their history."""
MOVING_MPS = 1.0
"""A parked vehicle's satellite speed wanders below this."""
FASTEST_MPS = 70.0
"""Above any bus, and below the 0xFF values with which a CAN gateway says "not available"."""
HARDEST_BRAKING_MPS2 = 12.0
"""Tyres give about 1 g. A faster loss of speed is a receiver losing its fix."""
HARDEST_PULL_MPS2, SPEED_NOISE_MPS = 2.0, 0.2
"""No bus gains speed faster, so a dip or a peak that needs more is a false point."""
FIX_NOISE_M = 4.0
"""A position further than this from where the vehicle can have been is a false point."""
WRONG_UNIT_RATIOS = (1.7, 4.0)
"""Knots, mph and km/h give 1.9, 2.2 and 3.6 times the number in m/s."""
UNIT_SAMPLES = 9
METRES_PER_DEGREE = 111_195


@dataclass(frozen=True)
class Sample:
    time_s: float
    speed_mps: float = math.nan
    place: Location | None = None


def distance_m(first: Location, second: Location) -> float:
    east = math.remainder(second.lon - first.lon, 360) * math.cos(math.radians(first.lat))
    return math.hypot(second.lat - first.lat, east) * METRES_PER_DEGREE


def ground_speed_mps(first: Sample, second: Sample) -> float:
    """By their positions. NaN if one has none, or if they are too close in time to tell."""
    span_s = second.time_s - first.time_s
    if not (first.place and second.place) or span_s < BRAKING_WINDOW_S[0]:
        return math.nan
    return distance_m(first.place, second.place) / span_s


def without_false_points(
    samples: Sequence[Sample], error: Callable[[Sample, Sample, Sample], float]
) -> list[Sample]:
    """`error` judges a sample between its neighbours. Of adjacent suspects, only the worst is dropped."""
    errors = [0.0, *map(error, samples, samples[1:], samples[2:]), 0.0]
    return [
        sample
        for index, sample in enumerate(samples)
        if errors[index] <= max(errors[index - 1], 0) or errors[index] < errors[index + 1]
    ]


def time_error(before: Sample, sample: Sample, after: Sample) -> float:
    is_misplaced = before.time_s < after.time_s and not before.time_s < sample.time_s < after.time_s
    return abs(sample.time_s - before.time_s) if is_misplaced else 0.0


def speed_error(before: Sample, sample: Sample, after: Sample) -> float:
    """The depth of a dip, or the height of a peak, that no bus could drive."""
    if (depth := min(before.speed_mps, after.speed_mps) - sample.speed_mps) > 0:
        is_dropout = sample.speed_mps == 0 and depth >= MOVING_MPS
        return depth if is_dropout or _is_sudden_gain(sample, after) else 0.0
    height = sample.speed_mps - max(before.speed_mps, after.speed_mps)
    return height if _is_sudden_gain(before, sample) else 0.0


def place_error(before: Sample, sample: Sample, after: Sample) -> float:
    """How far it lies off the way between its neighbours, if no turn or stop explains that."""
    if not (before.place and sample.place and after.place):
        return 0.0
    since_s, until_s = sample.time_s - before.time_s, after.time_s - sample.time_s
    share = since_s / (since_s + until_s)
    lat = before.place.lat + share * (after.place.lat - before.place.lat)
    lon = before.place.lon + share * (after.place.lon - before.place.lon)
    off_m = distance_m(sample.place, Location(lat=lat, lon=lon))
    return off_m if off_m > FIX_NOISE_M * max(since_s * until_s, 1) else 0.0


def _is_sudden_gain(first: Sample, second: Sample) -> bool:
    most_mps = HARDEST_PULL_MPS2 * (second.time_s - first.time_s) + SPEED_NOISE_MPS
    return second.speed_mps - first.speed_mps > most_mps


class SpeedHistory:
    """The last few seconds of speed. A sample counts only once the next one has shown it to be possible."""

    def __init__(self) -> None:
        self.braking_mps2: float | None = None
        """How fast the vehicle lost speed in the second up to the last sample that counts."""
        self._samples: deque[Sample] = deque(maxlen=round(BRAKING_WINDOW_S[1] / SAMPLE_S))
        self._ratios: deque[float] = deque(maxlen=UNIT_SAMPLES)

    @property
    def unit_ratio(self) -> float:
        """The speed over what the positions give, if that points to a wrong unit. Otherwise 1."""
        ratio = median(self._ratios) if len(self._ratios) >= UNIT_SAMPLES // 2 else 1
        least, most = WRONG_UNIT_RATIOS
        return ratio if least <= max(ratio, 1 / ratio) <= most else 1

    def add(self, sample: Sample) -> None:
        if self._samples and abs(sample.time_s - self._samples[-1].time_s) < SAMPLE_S:
            return
        if self._samples and sample.speed_mps >= MOVING_MPS:
            last = self._samples[-1]
            if (ground_mps := ground_speed_mps(last, sample)) >= MOVING_MPS:
                self._ratios.append((last.speed_mps + sample.speed_mps) / 2 / ground_mps)
        self._samples.append(sample)
        self.braking_mps2 = self._braking_mps2(list(self._samples))

    def held_braking_mps2(self, age_s: float) -> float | None:
        """The same, for a speed that is known to have stayed as it was for `age_s`."""
        if len(self._samples) < 2 or age_s <= self._samples[-1].time_s - self._samples[-2].time_s:
            return self.braking_mps2
        last = self._samples[-1]
        return self._braking_mps2([*self._samples, Sample(last.time_s + age_s, last.speed_mps)])

    def _braking_mps2(self, samples: list[Sample]) -> float | None:
        samples = without_false_points(without_false_points(samples, time_error), speed_error)
        if len(samples) < 3:
            return None
        *earlier, end, witness = samples
        shortest_s, longest_s = BRAKING_WINDOW_S
        start = next((s for s in reversed(earlier) if shortest_s <= end.time_s - s.time_s <= longest_s), None)
        if start is None or witness.time_s - end.time_s > 2 * longest_s:
            return None
        lost_mps = start.speed_mps - end.speed_mps
        if abs(ground_speed_mps(end, witness) - start.speed_mps) < lost_mps / 4:
            return None  # The positions went on at the old pace.
        braking = lost_mps / (end.time_s - start.time_s) / self.unit_ratio
        return braking if braking <= HARDEST_BRAKING_MPS2 else None
