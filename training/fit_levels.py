"""Fit the network that tells how low someone has got: `python -m training.fit_levels`. No footage is used."""

from pathlib import Path

import numpy as np

from detectors.posture import levels
from detectors.posture.levels import Level, describe_pairs
from training.networks import SEED, fit, save
from training.pairs import make_pairs

BATCHES, PAIRS_PER_BATCH = 12, 60_000
"""Made a part at a time, to bound the memory."""
HIDDEN_UNITS = (112, 56, 32)


def main() -> None:
    random = np.random.default_rng(SEED)
    made = (make_pairs(PAIRS_PER_BATCH, random) for _ in range(BATCHES))
    parts = [(describe_pairs(each.pairs), each.levels) for each in made]
    features, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
    path = Path(levels.__file__).with_name(levels.WEIGHTS_FILE)
    save(fit(features, labels, HIDDEN_UNITS, steps=26_000, peak_rate=0.006, smoothing=0.02, fused=True), path)

    fresh = make_pairs(PAIRS_PER_BATCH // 4, random)
    answers = levels.estimate(fresh.pairs)[:, 1].argmax(axis=1)
    print(f"Wrote {path}. Fresh pairs of each level were taken for:")
    for level in Level:
        taken = np.bincount(answers[fresh.levels[:, 1] == level], minlength=len(Level))
        print(f"{level.name.lower():10}", *(f"{share:4.0%}" for share in taken / taken.sum()))


if __name__ == "__main__":
    main()
