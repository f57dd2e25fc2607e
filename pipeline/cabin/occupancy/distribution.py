"""Counts, their ranges and how sure they are, from each figure's probability and the people likely unseen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from detectors.types import Floats, Posture
from pipeline.events.cabin import Counts, Ranges

TAIL = 0.1
"""Of the probability, left out at each end of a range. Rounding to whole people halves it."""
SHARED_ERROR = 0.8
"""In log-odds. One camera's doubts, of who is a person and who stands, tend to go the same way."""
MOST_IN_A_RANGE = 1.5
"""Of the people who are only possibly there. More would make a range useless."""
UNSEEN_DISPERSION = 4.0
"""Of the negative binomial. Whatever hides one person hides others, so it is wider than a Poisson."""
SHARPNESS, PIVOT = 1.8, 0.35
"""For the count, but not its range, the log-odds are stretched about this probability. So a few very faint
figures don't add up to a person."""
STICKINESS = 0.3
"""In log-odds: how much likelier another count must be to replace the last one."""


@dataclass(frozen=True)
class Candidate:
    probability: float
    posture: Posture
    stands: float
    """The probability that they stand, if they are upright."""
    is_taught: bool = False
    """A taught model's probabilities were measured on this very camera, and are taken as they are."""


@dataclass(frozen=True)
class Estimate:
    counts: Counts
    ranges: Ranges
    within_tolerance: float
    """The probability that the least sure count is within one person, or a tenth."""
    empty: float
    nobody_stands: float


def estimate(
    candidates: Sequence[Candidate],
    unseen: float,
    unseen_standing_share: float,
    last: Counts | None = None,
    possibly_unseen: float = 0.0,
) -> Estimate:
    """`possibly_unseen` more people lower the quality and widen the ranges a little, but are not counted."""
    lying = sum(each.posture == "lying" for each in candidates)
    others = [each for each in candidates if each.posture != "lying"]
    chances = np.array([each.probability for each in others])
    is_upright = np.array([each.posture != "unknown" for each in others], bool)
    stands = np.array([each.stands for each in others]) * is_upright
    upright_share = float(is_upright.mean()) if others else 1.0

    def counts(error: float, missing: float, chances: Floats = chances) -> list[Floats]:
        """The distributions of those who sit, stand and show neither, and of them all."""
        there, afoot = (_shifted(each, error) for each in (chances, stands))
        upright = missing * upright_share
        return [
            distribution(there * (is_upright - afoot), upright * (1 - unseen_standing_share)),
            distribution(there * afoot, upright * unseen_standing_share),
            distribution(there * ~is_upright, missing - upright),
            np.concatenate([np.zeros(lying), distribution(there, missing)]),
        ]

    _, standing, unknown, total = likely = counts(0, unseen)
    fewer = counts(-SHARED_ERROR, unseen)

    def any_case(more_unseen: float) -> list[Floats]:
        return [
            _mixed(each)
            for each in zip(likely, fewer, counts(SHARED_ERROR, unseen + more_unseen), strict=True)
        ]

    any_sitting, any_standing, _, any_total = any_case(min(possibly_unseen / 2, MOST_IN_A_RANGE))
    worst_sitting, worst_standing, _, worst_total = any_case(possibly_unseen)

    neither, spare = _quantile(unknown, 0.5), _quantile(unknown, 1 - TAIL)
    sharpened = np.where([each.is_taught for each in others], chances, _sharpened(chances))
    sitters, standees, _, everyone = counts(0, unseen, sharpened)
    sit, stand = _likeliest(sitters, standees, everyone[lying + neither :], last)
    count = sit + stand + lying + neither
    return Estimate(
        Counts(sitting=sit, standing=stand, lying=lying, unknown=neither, total=count),
        Ranges(
            total=_range(any_total, count),
            sitting=_range(any_sitting, sit, spare),
            standing=_range(any_standing, stand, spare),
        ),
        min(_near(worst_total, count), _near(worst_sitting, sit), _near(worst_standing, stand)),
        float(total[0]),
        float(standing[0] * unknown[0]),
    )


def distribution(probabilities: Iterable[float], unseen: float = 0.0) -> Floats:
    """The probability of each number of people, from 0."""
    numbers = np.arange(1, 3 + round(5 * unseen))
    ratio = unseen / (unseen + UNSEEN_DISPERSION)
    chances = np.cumprod([1, *((numbers + UNSEEN_DISPERSION - 1) / numbers * ratio)])
    for probability in filter(None, probabilities):
        chances = np.convolve(chances, [1 - probability, probability])
    return np.asarray(chances / chances.sum())


def _likeliest(sitting: Floats, standing: Floats, together: Floats, last: Counts | None) -> tuple[int, int]:
    """The pair that is nearest to the middle of all three, so that the counts add up."""

    def centrality(chances: Floats) -> Floats:
        at_most = np.cumsum(chances)
        return np.asarray(np.log(np.minimum(at_most, 1 - at_most + chances).clip(1e-9)))

    sums = np.add.outer(np.arange(len(sitting)), np.arange(len(standing)))
    scores = np.add.outer(centrality(sitting), centrality(standing))
    scores += centrality(np.append(together, 0))[sums.clip(max=len(together))]
    if last and last.sitting is not None and last.standing is not None:
        scores[last.sitting : last.sitting + 1, last.standing : last.standing + 1] += STICKINESS
    sits, stands = np.unravel_index(scores.argmax(), scores.shape)
    return int(sits), int(stands)


def _shifted(chances: Floats, log_odds: float) -> Floats:
    odds = np.exp(log_odds)
    return np.asarray(chances * odds / (chances * odds + 1 - chances))


def _sharpened(chances: Floats) -> Floats:
    there, absent = (
        PIVOT * (chances / PIVOT) ** SHARPNESS,
        (1 - PIVOT) * ((1 - chances) / (1 - PIVOT)) ** SHARPNESS,
    )
    return np.asarray(there / (there + absent))


def _mixed(cases: Sequence[Floats]) -> Floats:
    mixed = np.zeros(max(map(len, cases)), np.float32)
    for chances in cases:
        mixed[: len(chances)] += chances / len(cases)
    return mixed


def _quantile(chances: Floats, share: float) -> int:
    return int(np.searchsorted(np.cumsum(chances), share))


def _range(chances: Floats, count: int, spare: int = 0) -> tuple[int, int]:
    return min(_quantile(chances, TAIL), count), max(_quantile(chances, 1 - TAIL), count) + spare


def _near(chances: Floats, count: int) -> float:
    tolerance = max(1, count // 10)
    return float(chances[max(count - tolerance, 0) : count + tolerance + 1].sum())
