"""Fitting the estimator's weights to labelled footage. `make fit` gathers the examples and calls this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from detectors.types import Floats
from pipeline.cabin.occupancy.distribution import UNSEEN_DISPERSION
from pipeline.cabin.passengers.parameters import MissEvidence, Parameters
from training.priors import HELD, HELD_SPREAD, PRIOR, SPREAD

Bounds = tuple[int, int] | None
Example = tuple[Floats, bool]
Weights = dict[str, Any]
"""A tensor for each kind of evidence."""

FALSE_ALARM_COSTS = {"fell": 1.5, "down": 4.0}
"""Beside a miss. A bus rides for hours without a fall, and whoever `down` misses is soon found lying."""
WRONG_LABEL = 0.01
"""The share of labels that no weights could explain."""


@dataclass
class Moment:
    """A camera's tracks at a moment whose counts are labelled."""

    person: list[Floats]
    present: list[float]
    standing: list[Floats]
    miss: list[MissEvidence | None]
    empty_seats: list[MissEvidence]
    total_bounds: Bounds
    sitting_bounds: Bounds
    standing_bounds: Bounds


@dataclass
class Examples:
    """Of one clip. An example of `down` or `fell` has a row for each look-back, of which one decides."""

    moments: list[Moment] = field(default_factory=list)
    person: list[Example] = field(default_factory=list)
    standing: list[Example] = field(default_factory=list)
    lying: list[Example] = field(default_factory=list)
    down: list[Example] = field(default_factory=list)
    fell: list[Example] = field(default_factory=list)


def fit(clips: Sequence[tuple[Examples, float]]) -> Parameters:
    """The likeliest weights near `PRIOR`. Each clip comes with how much it counts."""
    import torch

    weights = {
        name: torch.tensor([*values], dtype=torch.float64, requires_grad=True) for name, values in _priors()
    }
    spreads = {
        name: torch.tensor([HELD_SPREAD if each in HELD.get(name, ()) else SPREAD for each in values._fields])
        for name, values in _priors()
    }
    losses = [_count_loss(clips), *(_example_loss(clips, each.name) for each in fields(Examples)[1:])]
    optimiser = torch.optim.LBFGS(
        weights.values(), max_iter=150, tolerance_change=1e-5, line_search_fn="strong_wolfe"
    )

    def objective() -> Any:
        optimiser.zero_grad()
        strays = (((weights[name] - torch.tensor(values)) / spreads[name]) ** 2 for name, values in _priors())
        loss: Any = sum(each(weights) for each in losses) + sum(stray.sum() / 2 for stray in strays)
        loss.backward()
        return loss

    optimiser.step(objective)
    return PRIOR.with_weights(
        {
            name: dict(zip(values._fields, weights[name].detach().numpy().round(2).tolist(), strict=True))
            for name, values in _priors()
        }
    )


def _priors() -> Iterable[tuple[str, Any]]:
    return ((name, value) for name, value in vars(PRIOR).items() if isinstance(value, tuple))


def _example_loss(clips: Sequence[tuple[Examples, float]], kind: str) -> Callable[[Weights], Any]:
    import torch

    examples = [
        (np.atleast_2d(rows), holds, share * (1 if holds else FALSE_ALARM_COSTS.get(kind, 1)))
        for each, share in clips
        for rows, holds in getattr(each, kind)
        if len(rows)
    ]
    if not examples:
        return lambda _: 0
    rows = torch.tensor(np.vstack([rows for rows, _, _ in examples]), dtype=torch.float64)
    owners = torch.tensor(np.repeat(np.arange(len(examples)), [len(rows) for rows, _, _ in examples]))
    signs, shares = torch.tensor(
        [(2.0 * holds - 1, share) for _, holds, share in examples], dtype=torch.float64
    ).T

    def loss(weights: Weights) -> Any:
        surest = torch.zeros_like(signs).scatter_reduce(
            0, owners, rows @ weights[kind], "amax", include_self=False
        )
        return -(shares * torch.log(torch.sigmoid(signs * surest) + WRONG_LABEL)).sum()

    return loss


def _count_loss(clips: Sequence[tuple[Examples, float]]) -> Callable[[Weights], Any]:
    """How unlikely the labelled ranges are, with each count taken as normal."""
    import torch

    moments = [
        (moment, share / max(len(each.moments), 1) ** 0.5) for each, share in clips for moment in each.moments
    ]
    if not moments:
        return lambda _: 0

    def stacked(name: str, width: int) -> tuple[Any, Any]:
        lists = [getattr(moment, name) for moment, _ in moments]
        rows = [np.resize(0 if row is None else row, width) for each in lists for row in each]
        owners = np.repeat(np.arange(len(lists)), [len(each) for each in lists])
        return torch.tensor(np.reshape(rows, (-1, width)), dtype=torch.float64), torch.tensor(owners)

    person, owners = stacked("person", len(PRIOR.person))
    present, standing = stacked("present", 1)[0][:, 0], stacked("standing", len(PRIOR.standing))[0]
    miss, (seats, seat_owners) = stacked("miss", len(PRIOR.miss))[0], stacked("empty_seats", len(PRIOR.miss))
    shares = torch.tensor([share for _, share in moments])
    bounds = {
        name: torch.tensor([getattr(moment, f"{name}_bounds") or (-99, 999) for moment, _ in moments]).T
        for name in ("total", "sitting", "standing")
    }

    def summed(values: Any, by: Any = owners) -> Any:
        return torch.zeros(len(moments), dtype=torch.float64).index_add(0, by, values)

    def loss(weights: Weights) -> Any:
        there, stands = (
            present * torch.sigmoid(person @ weights["person"]),
            torch.sigmoid(standing @ weights["standing"]),
        )
        unseen = summed(there * miss[:, 0] * torch.exp(miss @ weights["miss"]))
        unseen = unseen + summed(torch.sigmoid(seats @ weights["empty_seat"]), seat_owners)
        afoot = PRIOR.unseen_standing_share
        parts = {
            "total": (there, unseen),
            "sitting": (there * (1 - stands), unseen * (1 - afoot)),
            "standing": (there * stands, unseen * afoot),
        }
        total = 0
        for name, (chances, extra) in parts.items():
            variance = summed(chances * (1 - chances)) + extra + extra**2 / UNSEEN_DISPERSION + 0.05
            normal = torch.distributions.Normal(summed(chances) + extra, variance.sqrt())
            least, most = bounds[name]
            total -= (
                shares * torch.log(normal.cdf(most + 0.5) - normal.cdf(least - 0.5) + WRONG_LABEL)
            ).sum()
        return total

    return loss
