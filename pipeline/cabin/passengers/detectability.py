"""How likely a camera is to find someone at a place. Misses, and the people never found, both go by this."""

from dataclasses import dataclass
from math import log, log1p

import numpy as np

from detectors.boxes import as_array, covered
from detectors.types import Box, Floats, Image
from pipeline.cabin.camera.motion import part
from pipeline.cabin.passengers.parameters import MissEvidence, chance

PERSON_WIDTHS_PX, PICTURE_WIDTHS_PX = (20, 120), (320, 720)
"""From hard to easy, in the camera's own pixels."""
HIDING_AREA = 0.35
"""Of the picture."""
SHADOW_LEVELS = 25, 50
"""Of 255: a body that is nearly black in the picture, and one that only wears dark clothes."""
FULL_CROWD = 20
POOR_LIGHT_SHARE = 0.02
QUICK_SHARE = 0.5
"""What is left of the chance in darkness or glare, and when only one model looked."""


@dataclass(frozen=True)
class Scene:
    """The conditions of one detection."""

    time_s: float
    elapsed_s: float
    evidence_s: float
    """The time that its scores stand for. A full pass stands for all of it since the last one."""
    is_first: bool
    standees: Floats
    """The boxes of people who can hide others."""
    people: float
    """How many were found."""
    width_px: int
    is_mapped: bool
    is_well_lit: bool
    is_full_pass: bool

    @property
    def crowd(self) -> float:
        return log1p(max(self.people - 1, 0)) / log1p(FULL_CROWD)

    def hidden_share(self, box: Box) -> float:
        """Behind standees whose feet are nearer to the camera."""
        nearer = self.standees[self.standees[:, 3] > box[3]]
        return min(float(covered(as_array([box]), nearer).sum()), 1.0)

    @property
    def coarseness(self) -> float:
        return float(np.interp(log(self.width_px), np.log(PICTURE_WIDTHS_PX), (1, 0)))

    def evidence(self, box: Box, score: float, stirs: float = 0, stands: bool = False) -> MissEvidence:
        """`score` is what people usually get there."""
        width, height = box[2] - box[0], box[3] - box[1]
        small = np.interp(log(max(width * self.width_px, 1)), np.log(PERSON_WIDTHS_PX), (1, 0))
        hides = stands * min(width * height / HIDING_AREA, 1)
        return MissEvidence(
            faint=1 - score,
            small=float(small),
            coarse=self.coarseness,
            hidden=self.hidden_share(box),
            crowd=self.crowd,
            hides=hides,
            unmapped=not self.is_mapped,
            stirs=stirs,
        )

    def chance_of_finding(self, weights: MissEvidence, box: Box, hidden: float, score: float) -> float:
        """`hidden` is the share of their head and chest that is behind others."""
        in_view = (1 - hidden) ** 2
        conditions = (1 if self.is_well_lit else POOR_LIGHT_SHARE) * (1 if self.is_full_pass else QUICK_SHARE)
        return (1 - chance(weights, self.evidence(box, score))) * min(2 * score, 0.9) * in_view * conditions


def shadow(thumbnail: Image, box: Box) -> float:
    """From 0 where there is light to see by to 1 where there is hardly any."""
    return float(np.interp(np.median(part(thumbnail, box)), SHADOW_LEVELS, (1, 0)))
