"""Fit the posture classifier: `python -m training.fit_posture`. No photograph or footage is used."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detectors.posture import classifier
from detectors.posture.features import describe
from detectors.types import Floats
from training.bodies import STANCES, make_bodies
from training.networks import SEED, fit, save
from training.sightings import sight

SKELETONS_PER_POSTURE = 60_000
HIDDEN_UNITS = (48, 24)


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


def main() -> None:
    boxes, keypoints, labels = make_examples(SKELETONS_PER_POSTURE, SEED)
    features = describe(boxes, keypoints)
    path = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE)
    save(fit(features, labels, HIDDEN_UNITS, steps=6000, peak_rate=0.01, smoothing=0.03), path)
    boxes, keypoints, labels = make_examples(SKELETONS_PER_POSTURE // 10, SEED + 1)
    right = classifier.classify(boxes, keypoints).argmax(axis=1) == labels
    print(f"Wrote {path}: right for {right.mean():.1%} of {len(right)} fresh skeletons")


if __name__ == "__main__":
    main()
