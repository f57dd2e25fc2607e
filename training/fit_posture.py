"""Fit the posture classifier: `python -m training.fit_posture`. No photograph or footage is used."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from detectors.posture import classifier
from detectors.posture.features import describe
from detectors.types import Floats
from training.bodies import STANCES, make_bodies
from training.sightings import sight

SEED = 1
SKELETONS_PER_POSTURE = 60_000
HIDDEN_UNITS = (48, 24)
STEPS, BATCH = 6000, 256
LABEL_SMOOTHING = 0.03
"""Real skeletons differ from generated ones, so the classifier should never be certain."""


def make_examples(per_posture: int, seed: int) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """Boxes, keypoints and the index of each one's posture."""
    random = np.random.default_rng(seed)
    parts = []
    for stance in STANCES.values():
        shares = sum(other.share for other in STANCES.values() if other.posture == stance.posture)
        count = round(per_posture * stance.share / shares)
        boxes, keypoints = sight(make_bodies(stance, count, random), stance.posture, random)
        parts.append((boxes, keypoints, np.full(count, classifier.POSTURES.index(stance.posture))))
    boxes, keypoints, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
    return boxes, keypoints, labels


def fit(features: Floats, labels: NDArray[np.int64]) -> list[torch.nn.Linear]:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    sizes = [features.shape[1], *HIDDEN_UNITS, len(classifier.POSTURES)]
    layers = [torch.nn.Linear(*pair) for pair in pairwise(sizes)]
    network = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=0.01, total_steps=STEPS)
    inputs, targets = torch.from_numpy(features), torch.from_numpy(labels)
    for batch in torch.randint(len(labels), (STEPS, BATCH)):
        optimiser.zero_grad()
        scores = network(inputs[batch])
        torch.nn.functional.cross_entropy(scores, targets[batch], label_smoothing=LABEL_SMOOTHING).backward()
        optimiser.step()
        schedule.step()
    return layers


def main() -> None:
    boxes, keypoints, labels = make_examples(SKELETONS_PER_POSTURE, SEED)
    layers = [
        {
            name: values.detach().double().numpy().round(3).tolist()
            for name, values in layer.named_parameters()
        }
        for layer in fit(describe(boxes, keypoints), labels)
    ]
    path = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE)
    path.write_text(json.dumps(layers, separators=(",", ":")) + "\n")
    boxes, keypoints, labels = make_examples(SKELETONS_PER_POSTURE // 10, SEED + 1)
    right = classifier.classify(boxes, keypoints).argmax(axis=1) == labels
    print(f"Wrote {path}: right for {right.mean():.1%} of {len(right)} fresh skeletons")


if __name__ == "__main__":
    main()
