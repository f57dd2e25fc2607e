"""A counter's bias, for `evaluate` and the depot's ride checks. It needs only the standard library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist


@dataclass(frozen=True)
class Tally:
    counted: int
    true: int

    @property
    def error(self) -> int:
        return self.counted - self.true


@dataclass(frozen=True)
class Bias:
    """Too many counted, as a share of the true number. Negative when people are missed."""

    counted: int
    true: int
    bias: float | None
    interval_95: tuple[float, float] | None

    def is_within(self, margin: float) -> bool:
        """The test of equivalence. That the bias can't be told from zero would not be enough."""
        return self.interval_95 is not None and max(map(abs, self.interval_95)) < margin


def door_bias(samples: Sequence[Tally]) -> Bias:
    """A ratio estimate with Student's interval. Clips or stops are the samples: errors come in groups."""
    counted, true = sum(sample.counted for sample in samples), sum(sample.true for sample in samples)
    if true == 0:
        return Bias(counted, true, None, None)
    bias = (counted - true) / true
    if len(samples) < 2:
        return Bias(counted, true, bias, None)
    margin = _half_width(samples, bias, len(samples))
    return Bias(counted, true, bias, (max(-1.0, bias - margin), bias + margin))


def samples_needed(samples: Sequence[Tally], margin: float) -> int | None:
    """How many more, if they are like these, bring the interval inside the margin. None if no number does."""
    bias = door_bias(samples).bias
    if bias is None or len(samples) < 2 or abs(bias) >= margin:
        return None
    too_few, enough = len(samples) - 1, len(samples)
    while abs(bias) + _half_width(samples, bias, enough) >= margin:
        too_few, enough = enough, 2 * enough
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        is_enough = abs(bias) + _half_width(samples, bias, middle) < margin
        too_few, enough = (too_few, middle) if is_enough else (middle, enough)
    return enough - len(samples)


def student_975(freedom: int) -> float:
    """The 97.5% point of Student's t: exact for 1 and 2, then by Fisher's expansion, within 0.2%."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom == 1 else 0.95 * math.sqrt(2 / (1 - 0.95**2))
    z = NormalDist().inv_cdf(0.975)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92_160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))


def _half_width(samples: Sequence[Tally], bias: float, size: int) -> float:
    """For a sample of this size that is like the one in hand."""
    growth = size / len(samples)
    # One miss and one extra are added to the spread, or a small flawless sample would claim certainty.
    spread = growth * sum((sample.error - bias * sample.true) ** 2 for sample in samples) + 2
    true = growth * sum(sample.true for sample in samples)
    return student_975(size - 1) * math.sqrt(spread * size / (size - 1)) / true
