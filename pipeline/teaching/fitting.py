"""Training in rounds, so that one run also gives boxes on pictures that the network has not yet seen.

The training pictures are cut into stretches of time. Each round trains on the stretches so far, and is then
tried on the next. The last round trains on them all and is tried on the validation pictures, which are never
trained on. What these trials found calibrates the model.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import log_softmax

from detectors.boxes import as_array, overlaps
from detectors.taught import CLASSES, POSTURES, Calibration, Card, Proposals, propose
from detectors.types import Box, Floats, Image
from pipeline.teaching.dataset import Labelled, Picture
from pipeline.teaching.view import describe_view

ROUNDS = ((0.5, 0.2), (0.75, 0.2), (1.0, 0.6))
"""For each: the share of the training pictures that it sees, and its share of the steps."""
EARLY_WEIGHT = 0.4
"""In calibration, of a trial before the last. Its network was not yet the one that is written."""
MATCH_IOU = 0.3


@dataclass(frozen=True, eq=False)
class Sample:
    picture: Picture
    image: Image
    labels: Sequence[Labelled]

    @property
    def people(self) -> list[Labelled]:
        return [each for each in self.labels if each.name in POSTURES]


@dataclass(frozen=True)
class Fit:
    card: Card
    trials: Mapping[Sample, Proposals]
    export: Callable[[], tuple[bytes, bytes]]


def fit(samples: Sequence[Sample], stock: Path, device: str, steps: int, on_step: Callable[[], None]) -> Fit:
    """`samples` are in order of time."""
    from pipeline.teaching.training import Example, Trainer, fit_warp

    training = [each for each in samples if not each.picture.is_validation]
    height, width = training[0].image.shape[:2]
    warp = fit_warp(as_array([label.box for each in training for label in each.labels]), width / height)
    examples = [Example.of(each.image, each.labels, warp) for each in training]
    trainer, trials = Trainer(stock, device), {}
    ends = [max(round(share * len(training)), 1) for share, _ in ROUNDS]
    stretches = [training[start:end] for start, end in pairwise(ends)]
    stretches.append([each for each in samples if each.picture.is_validation])
    for end, (_, share), stretch in zip(ends, ROUNDS, stretches, strict=True):
        count = round(share * steps)
        for step in range(count):
            trainer.step(examples[:end], (step + 0.5) / count)
            on_step()
        for each in stretch:
            trials[each] = propose(trainer.output(warp.image(each.image)), warp, _places(training[:end]))
    view = describe_view(each.image for each in training)
    card = Card(warp=warp, places=_places(training), calibration=calibrate(trials), view=view)
    return Fit(card, trials, lambda: trainer.export(warp))


def _places(samples: Sequence[Sample]) -> dict[str, tuple[Box, ...]]:
    labels = [label for each in samples for label in each.labels]
    return {name: tuple(label.box for label in labels if label.name == name) for name in CLASSES}


def calibrate(trials: Mapping[Sample, Proposals]) -> Calibration:
    """The weights that explain the trials best. With few pictures they stay near the defaults."""
    truths, weights, existence, posture = [], [], [], []
    for sample, proposals in trials.items():
        is_person = proposals.kinds == "person"
        scores = proposals.existence[is_person] @ Calibration().existence
        truths += _true_postures(proposals.boxes[is_person], scores, sample.people)
        weights += [1 if sample.picture.is_validation else EARLY_WEIGHT] * len(scores)
        existence.append(proposals.existence[is_person])
        posture.append(proposals.posture[is_person])
    truth, weight, evidence = np.array(truths, int), np.array(weights), np.concatenate(existence)
    is_real, prior = truth >= 0, Calibration()
    either = np.stack([np.zeros_like(evidence), evidence], axis=1)
    fitted = Calibration(
        existence=_regress(either, is_real.astype(int), weight, prior.existence),
        posture=_regress(np.concatenate(posture)[is_real], truth[is_real], weight[is_real], prior.posture),
    )
    people = sum(len(each.people) * (1 if each.picture.is_validation else EARLY_WEIGHT) for each in trials)
    unseen_share = (people - weight[is_real].sum() + 0.5) / (people + 1)
    return fitted.model_copy(update={"unseen_share": float(unseen_share)})


def _true_postures(boxes: Floats, scores: Floats, people: Sequence[Labelled]) -> list[int]:
    """For each box the posture of the person that it found, or -1. A surer box has the first claim."""
    overlap = overlaps(boxes, as_array([each.box for each in people]))
    worth = (overlap >= MATCH_IOU) * (overlap + 1 + np.tanh(scores / 4)[:, None])
    postures = [-1] * len(boxes)
    for box, person in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
        postures[box] = POSTURES.index(people[person].name) if worth[box, person] else -1
    return postures


def _regress(evidence: Floats, truth: Any, weight: Any, prior: Sequence[float]) -> Any:
    """A logistic regression with a normal prior. `evidence` is cases x answers x features."""

    def cost(weights: Floats) -> float:
        likelihoods = log_softmax(evidence @ weights, axis=1)[np.arange(len(truth)), truth]
        return float(np.sum((weights - prior) ** 2) - weight @ likelihoods)

    return tuple(minimize(cost, prior).x.tolist())
