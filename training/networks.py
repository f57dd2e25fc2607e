"""Fitting and saving the small networks of `detectors.posture`."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from detectors.types import Floats

SEED = 1
BATCH = 256


def fit(
    features: Floats,
    labels: NDArray[np.int64],
    hidden_units: Sequence[int],
    *,
    steps: int,
    peak_rate: float,
    smoothing: float,
    fused: bool = False,
) -> list[torch.nn.Linear]:
    """A classifier with one group of outputs for each column of `labels`.

    Real skeletons differ from generated ones, so label `smoothing` keeps it from ever being certain.
    The `fused` optimiser is faster, and rounds differently.
    """
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    classes = int(labels.max()) + 1
    sizes = [features.shape[1], *hidden_units, classes * labels[0].size]
    layers = [torch.nn.Linear(*pair) for pair in pairwise(sizes)]
    network = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=fused)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=peak_rate, total_steps=steps)
    loss = torch.nn.CrossEntropyLoss(label_smoothing=smoothing)
    inputs, targets = torch.from_numpy(features), torch.from_numpy(labels)
    for batch in torch.randint(len(labels), (steps, BATCH)):
        optimiser.zero_grad()
        loss(network(inputs[batch]).reshape(-1, classes), targets[batch].ravel()).backward()
        optimiser.step()
        schedule.step()
    return layers


def save(layers: Sequence[torch.nn.Linear], path: Path) -> None:
    rounded = [
        {name: each.detach().double().numpy().round(3).tolist() for name, each in layer.named_parameters()}
        for layer in layers
    ]
    path.write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
