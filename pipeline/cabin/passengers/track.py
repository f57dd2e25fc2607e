"""One figure in one camera. Counts, doors and incidents read it, and only the estimator writes it."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from detectors.boxes import overlap
from detectors.types import Box, Floats, Image, Person, Posture
from pipeline.cabin.camera.floor import Spot
from pipeline.cabin.passengers.sample import Sample
from pipeline.config.cameras import Seat

HISTORY_S = 5.0
"""Long enough to see someone get down to the floor slowly."""
MOST_SAMPLES = 64
LIKELY = 0.3
"""The probability from which a figure is watched as a person, although it is not counted."""


@dataclass
class Belief:
    """A probability, and the fading mean of the evidence that it follows from."""

    probability: float = 0.0
    evidence: Floats = field(default_factory=lambda: np.zeros(1, np.float32))

    def add(self, evidence: tuple[float, ...] | Floats, share: float) -> None:
        self.evidence = self.evidence + share * (np.array(evidence, np.float32) - self.evidence)


@dataclass
class Down:
    """A stay on the floor."""

    since_s: float
    posture_before: Posture
    start: Sample | None = None
    """How they were before they went down, if that was seen."""
    was_seen: bool = False
    """They were seen to go down, or to stay down, so only seeing them upright ends it."""
    fell: bool = False


@dataclass(eq=False)
class Track:
    id: int
    born_s: float
    backdrop: Image
    """The camera's thumbnail when they were last found."""
    first_box: Box
    first_backdrop: Image
    history: deque[Sample] = field(default_factory=lambda: deque(maxlen=MOST_SAMPLES))
    missed: int = 0
    """Detections since the last one that found them."""
    shift: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    travelled: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    """How far the optical flow has carried them since they were last found, and since they were first."""

    apart_from: frozenset[int] = frozenset()
    """The tracks that were found beside them last time. Those can hide them, but can't be them."""

    human: Belief = field(default_factory=Belief)
    surest: tuple[float, Image] | None = None
    """Their highest score, and the camera's thumbnail at the time."""
    present: float = 1.0
    """The probability that they are still there."""
    was_likely: bool = False
    """To be a person. Furniture that flickers between two boxes never is, and so does not fall."""
    sure_s: float = -math.inf
    was_walking: bool = False
    """When there was last no doubt of them, and whether they were on their way somewhere then."""
    standing: Belief = field(default_factory=Belief)
    lying: Belief = field(default_factory=Belief)
    taught: Floats | None = None
    """The fading mean of `Figure.taught`, once a taught model has had a look at them."""
    travel: float = 0.0
    """As in `StandingEvidence`."""
    tallest: Sample | None = None
    """Of their samples since their feet came to this spot."""
    posture: Posture = "unknown"
    down: Down | None = None
    zone: Seat | None = None
    """The seat, bay or cab that they fit best."""
    in_area: bool = True
    counted_s: float = -math.inf
    """When they were last found in the counted area."""
    spot: Spot | None = None
    """Their place on the floor, in a camera with floor marks."""

    @property
    def last(self) -> Sample:
        return self.history[-1]

    @property
    def box(self) -> Floats:
        """Where they are thought to be now."""
        return np.asarray(np.clip(self.last.figure.box + np.tile(self.shift, 2), 0, 1))

    @property
    def probability(self) -> float:
        """That this is a person, and that they are there now."""
        return self.present * (1.0 if self.down and self.down.was_seen else self.human.probability)

    @property
    def is_present(self) -> bool:
        return self.probability > 0.5

    @property
    def shows_posture(self) -> bool:
        return self.last.postures is not None or self.taught is not None

    @property
    def stands(self) -> float:
        """The probability, if they are upright."""
        return self.standing.probability if self.shows_posture else float(self.posture == "standing")

    @property
    def seat(self) -> str | None:
        return self.zone.name if self.zone and self.posture == "sitting" else None

    @property
    def stays_put(self) -> bool:
        """Whoever sits or lies does not go along with what passes in front of them."""
        return self.posture in ("sitting", "lying")

    @property
    def has_walked(self) -> bool:
        return not overlap(self.first_box, self.last.box)

    @property
    def person(self) -> Person:
        last, probability = self.last, round(self.probability, 3)
        return Person(
            self.id, last.box, last.keypoints, probability, self.posture, self.seat, not self.missed
        )

    @property
    def torso(self) -> Box:
        return self.last.box if self.down else torso(self.last)

    def add(self, sample: Sample, thumbnail: Image) -> None:
        while self.history and sample.time_s - self.history[0].time_s > HISTORY_S:
            self.history.popleft()
        self.history.append(sample)
        self.missed, self.shift, self.backdrop = 0, np.zeros(2, np.float32), thumbnail


def torso(sample: Sample) -> Box:
    """The head and chest, without the windows that a box takes in round an arm or a leg."""
    x1, y1, x2, y2 = sample.box
    x = float(sample.neck[0]) / sample.aspect
    return x - (x2 - x1) / 4, y1, x + (x2 - x1) / 4, (y1 + y2) / 2
