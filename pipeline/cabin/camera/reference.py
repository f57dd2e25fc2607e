"""Where a camera's edges usually are, to notice when it is knocked or partly covered.

Across a restart only a signature is kept: a 32-bit hash of each cell that stays alike for alike edges, and
from which no picture can be made.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from detectors.types import Floats
from pipeline.cabin.camera import detail

Change = Literal["changing", "obstructed", "moved"]
Signature = Sequence[int | None]
"""For each cell; None for one without detail."""

OBSTRUCTED_BELOW = 0.5
"""The share of the cells that usually show detail and still do."""
FAMILIAR_CORRELATION = 0.6
FAMILIAR_BITS = 24
"""Of 32. Cells with alike edges agree on this many, or disagree if light and dark have swapped."""
MOVED_BELOW = 0.12
"""The share of cells whose edges are where they usually are. Even a full cabin leaves its ceiling."""
HASH_CHANCE = 0.08
"""The share of cells whose hashes seem familiar in a knocked view, since a cabin's edges run alike."""
MEMORY_S = 60.0
"""Long enough for passengers to average out, short enough to follow dusk."""
CHANGED_AFTER_S = 4.0
"""Someone passing close to the lens is gone sooner."""
LONGEST_STEP_S = 1.0
"""A longer wait for the next thumbnail was spent in the dark or offline, and says nothing about the view."""
_PLANES = np.random.RandomState(0).standard_normal(
    (detail.CELL_PX**2, 32)
)  # Stored signatures depend on these.


class ReferenceView:
    def __init__(self, signature: Signature = (), moved: bool = False) -> None:
        self.change: Change | None = "moved" if moved else None
        self._stored = signature
        self._edges: Floats | None = None
        self._samples = 0
        self._updated_s = -math.inf
        self._unusual_for_s = CHANGED_AFTER_S if moved else 0.0

    @property
    def signature(self) -> Signature:
        if self._edges is None:
            return self._stored
        hashes = zip(_hashes(self._edges).tolist(), detail.detailed(self._edges), strict=True)
        return [value if is_landmark else None for value, is_landmark in hashes]

    def accept(self) -> None:
        """Take whatever comes next as the usual view."""
        self._stored, self._edges, self._samples = (), None, 0
        self.change, self._unusual_for_s = None, 0.0

    def update(self, time_s: float, edges: Floats) -> None:
        """`edges` has a row for each cell."""
        elapsed_s, self._updated_s = min(time_s - self._updated_s, LONGEST_STEP_S), time_s
        if change := self._compare(edges):
            self._unusual_for_s += elapsed_s
            if self.change != "moved":
                self.change = change if self._unusual_for_s >= CHANGED_AFTER_S else "changing"
            return
        self._samples += 1
        weight = max(1 / self._samples, elapsed_s / MEMORY_S)
        self._edges = edges if self._edges is None else self._edges + (edges - self._edges) * weight
        self.change, self._unusual_for_s = None, 0.0

    def _compare(self, edges: Floats) -> Change | None:
        """Edges count whatever their sign, because infrared turns some surfaces from dark to light."""
        if self._edges is not None and self._edges.shape != edges.shape:
            return "moved"
        detailed, least = detail.detailed(edges), MOVED_BELOW
        if self._edges is not None:
            landmarks = detail.detailed(self._edges)
            strength = np.sqrt(detail.products(edges, edges) * detail.products(self._edges, self._edges))
            familiar = np.abs(detail.products(edges, self._edges)) > FAMILIAR_CORRELATION * strength
        elif len(self._stored) == len(detailed):
            landmarks = np.array([value is not None for value in self._stored])
            stored = np.array([value or 0 for value in self._stored], np.uint32)
            differing = np.bitwise_count(_hashes(edges) ^ stored)
            familiar = np.maximum(differing, 32 - differing) >= FAMILIAR_BITS
            least += HASH_CHANCE
        else:
            return "moved" if self._stored else None
        if not landmarks.any():
            return None
        if detailed[landmarks].mean() < OBSTRUCTED_BELOW:
            return "obstructed"
        return "moved" if familiar[landmarks].mean() < least else None


def _hashes(edges: Floats) -> NDArray[np.uint32]:
    return np.packbits(edges @ _PLANES > 0, axis=1).view("<u4")[:, 0]
