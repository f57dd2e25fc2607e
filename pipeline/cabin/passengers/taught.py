"""A taught model's say on who is there and in what posture.

Its probabilities are calibrated, and frames are near copies of each other, so they are averaged and never
multiplied. The stock pose model keeps its say on anyone who may be down, or whom the taught model overlooks.
"""

import math
from collections.abc import Sequence

import numpy as np

from detectors.boxes import covered
from detectors.posture.classifier import LYING, SITTING, STANDING
from detectors.types import CLEAR, Floats
from pipeline.cabin.detection.requests import DetectionResult
from pipeline.cabin.passengers.detectability import Scene
from pipeline.cabin.passengers.track import Track

MEMORY_S = 0.7
"""Short, since people at the far end of a cabin change places faster than their tracks can follow."""
SUREST_AT_A_SEAT = 0.8
"""That someone who fits a mapped seat stands, on the taught model's word."""


class TaughtEvidence:
    def __init__(self) -> None:
        self.unseen_share: float | None = None
        """Of the people, those whom the model was measured to miss. None for an untaught camera."""
        self._updated_s = -math.inf

    def weigh(self, tracks: Sequence[Track], result: DetectionResult, scene: Scene) -> None:
        """Call once the stock models' evidence has set each track's probabilities. It replaces them."""
        for found in (each for tile, each in result.found.items() if tile.model):
            share = 1 - math.exp(-max(result.time_s - self._updated_s, 0) / MEMORY_S)
            self._updated_s, self.unseen_share = result.time_s, found.unseen_share
            people = found.people()
            for track in tracks:
                _average(track, people.boxes[people.confidence > 0.5], share, scene)
        for track in tracks:
            if track.taught is None:
                continue
            probability, upright = float(track.taught.sum()), float(track.taught[[SITTING, STANDING]].sum())
            may_be_down = track.down or track.lying.probability > 0.5
            track.human.probability = max(probability, track.human.probability if may_be_down else 0)
            if upright and not track.missed:  # Only then has the stock evidence been renewed.
                track.standing.probability = _stands(track, float(track.taught[STANDING]) / upright)
                track.lying.probability = max(
                    track.lying.probability, float(track.taught[LYING]) / probability
                )


def _stands(track: Track, taught: float) -> float:
    """The pictures may show only standees in front of a seat, so the stock evidence for sitting is added."""
    stock = track.standing.probability
    if track.zone is None or stock >= 0.5:
        return taught
    taught = min(taught, SUREST_AT_A_SEAT)
    return taught * stock / (taught * stock + (1 - taught) * (1 - stock))


def _average(track: Track, taught_boxes: Floats, share: float, scene: Scene) -> None:
    if not track.missed:
        chances = track.last.figure.taught
        chances = _overlooked(track, taught_boxes) if chances is None else chances
        track.taught = chances if track.taught is None else track.taught + share * (chances - track.taught)
    elif track.taught is not None and scene.is_well_lit:
        track.taught = track.taught * (1 - share * (1 - scene.hidden_share(track.torso)) ** 2)


def _overlooked(track: Track, taught_boxes: Floats) -> Floats:
    """Someone whom the pose model finds clearly, apart from the taught model's people, counts as it says."""
    box = track.last.figure.box[None]
    shared = max(covered(box, taught_boxes).sum(), covered(taught_boxes, box).max(initial=0))
    probability = track.human.probability * (track.last.confidence >= CLEAR) * max(1 - shared, 0)
    stands = track.standing.probability
    return np.array([(1 - stands) * probability, stands * probability, 0], np.float32)
