"""Whom the detector follows to the floor, and how closely."""

import math
from collections.abc import Sequence

from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.detection.close_ups import close_ups
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.cabin.passengers.parameters import FallEvidence, chance
from pipeline.cabin.passengers.track import Track

SINKING = 0.2
"""The share of a drop to the floor that draws a look-back out."""
UNLIKELY, UNLIKELY_STEP_S = 0.005, 0.5
"""Most who sink have sat down or gone behind someone. Below this probability of a fall, they get a close-up
only this often, which still finds a body that stays on the floor."""


class Following:
    def __init__(self, weights: FallEvidence) -> None:
        self._weights, self._close_up_s = weights, -math.inf
        self.stop()

    def stop(self) -> None:
        self.fall_chance = 0.0
        """Of whoever is likeliest to be going down, and is not yet known to be."""
        self.from_s = math.inf
        """The time of the next frame that is wanted for them, or infinity if nobody is sinking."""
        self.close_ups: tuple[Tile, ...] = ()
        self.counting_close_ups: tuple[Tile, ...] = ()
        """For a full pass: of figures that may be lying."""
        self.searching_close_ups: tuple[Tile, ...] = ()
        """For a search: of those known to be down, who stay counted in between."""

    def update(
        self,
        result: DetectionResult,
        tracks: Sequence[Track],
        look_backs: dict[Track, FallEvidence],
        model: CameraModel,
    ) -> None:
        chances = {
            track: chance(self._weights, evidence)
            for track, evidence in look_backs.items()
            if max(evidence.drop, evidence.descent / 2) >= SINKING and evidence.seat_fit <= 0.8
            if (track.missed or track.last.upright < 0.5) and not (track.down and track.down.fell)
        }
        if self.close_ups and result.found.keys() >= set(self.close_ups):
            self._close_up_s = result.time_s
        step_s = UNLIKELY_STEP_S if max(chances.values(), default=0) < UNLIKELY else 0
        self.from_s = self._close_up_s + step_s if chances else math.inf
        self.fall_chance = max((each for track, each in chances.items() if not track.down), default=0)
        self.close_ups = close_ups(sorted(chances, key=lambda track: -chances[track]), model)

        down = [track for track in tracks if track.down and track.down.was_seen]
        lying = [track for track in tracks if track.down or track.lying.probability * track.probability > 0.1]
        self.counting_close_ups = close_ups([track for track in lying if track not in down], model)
        self.searching_close_ups = close_ups(down, model)
