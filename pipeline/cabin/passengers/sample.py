"""One detection of one person, measured the right way up. Lengths are in picture heights."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from detectors.boxes import as_box
from detectors.posture.body import SEEN, Body
from detectors.posture.classifier import STANDING, classify
from detectors.posture.features import ANKLES, HIPS
from detectors.posture.levels import Level
from detectors.types import KEYPOINT_COUNT, Box, Floats
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.detection.merging import Figure

EDGE = 0.015
"""A box this close to the picture's edge is cut by it."""
SEATED_TRUNKS, STANDING_TRUNKS = 1.8, 2.3
"""The neck is at least this far above the floor, even where a seat hides the legs."""


@dataclass(eq=False)
class Sample:
    time_s: float
    figure: Figure
    aspect: float
    up: Floats
    upright_box: Floats
    body: Body
    """With `upright_box`, turned about the box's centre until `up` is at the top."""
    postures: Floats | None
    """The probability of each, from this skeleton alone. None where the camera looks down too steeply."""
    levels: Floats = field(default_factory=lambda: np.zeros(len(Level), np.float32))
    """The probability of each, beside their earlier samples. Zeros for a figure that is too faint to tell."""
    seat_fit: float = 0.0

    @cached_property
    def box(self) -> Box:
        return as_box(self.figure.box)

    @property
    def keypoints(self) -> Floats:
        return self.figure.keypoints

    @property
    def confidence(self) -> float:
        return self.figure.confidence

    @cached_property
    def neck(self) -> Floats:
        """Where the base of the neck is in the picture."""
        centre = (self.figure.box[:2] + self.figure.box[2:]) / 2 * (self.aspect, 1)
        across, above = self.body.x - centre[0], centre[1] - self.body.y
        return np.asarray(centre + across * self.right + above * self.up)

    @property
    def crown(self) -> Floats:
        """The top of the head, in fractions of the picture."""
        corner, opposite = self.figure.box[:2], self.figure.box[2:]
        return np.asarray((corner + opposite + self.up * (opposite - corner)) / 2)

    @cached_property
    def right(self) -> Floats:
        return np.array([-self.up[1], self.up[0]])

    def offset_from(self, earlier: "Sample") -> tuple[float, float]:
        """How far the neck has gone across and down."""
        step = self.neck - earlier.neck
        return float(step @ earlier.right), float(-step @ earlier.up)

    @cached_property
    def sides(self) -> Floats:
        """The upright box's width and height."""
        return np.asarray(np.maximum(self.upright_box[2:] - self.upright_box[:2], 1e-3))

    @property
    def clearance(self) -> float:
        """From the neck down to the lowest part of the body."""
        return max(float(self.upright_box[3]) - self.body.y, 1e-3)

    @cached_property
    def height(self) -> float:
        """From the neck down to the floor, for someone upright."""
        standing = 0.0 if self.postures is None else float(self.postures[STANDING])
        trunks = SEATED_TRUNKS + (STANDING_TRUNKS - SEATED_TRUNKS) * standing
        return max(self.clearance, trunks * self.body.trunk)

    @property
    def upright(self) -> float:
        return float(self.levels[: Level.CROUCHING].sum())

    @property
    def on_floor(self) -> float:
        return float(self.levels[Level.PROPPED :].sum())

    @cached_property
    def shows_hips(self) -> bool:
        hips = self.keypoints[HIPS]
        return bool(((hips[:, 2] >= SEEN) & (hips[:, 1] < 1 - EDGE)).any())

    @cached_property
    def shows_feet(self) -> bool:
        return bool(self.keypoints[ANKLES, 2].max() >= SEEN)

    @property
    def is_cut_below(self) -> bool:
        return self.box[3] > 1 - EDGE

    @property
    def is_cut_beside(self) -> bool:
        return self.box[0] < EDGE or self.box[2] > 1 - EDGE


def measure(figures: list[Figure], time_s: float, model: CameraModel) -> list[Sample]:
    turned = [model.upright(figure.box, figure.keypoints) for figure in figures]
    boxes = np.array([box for box, _ in turned], np.float32).reshape(-1, 4)
    skeletons = np.array([skeleton for _, skeleton in turned], np.float32).reshape(-1, KEYPOINT_COUNT, 3)
    samples = []
    for figure, box, skeleton, postures in zip(
        figures, boxes, skeletons, classify(boxes, skeletons), strict=True
    ):
        centre = (figure.box[:2] + figure.box[2:]) / 2
        shown = postures if model.shows_posture(centre) else None
        body = Body.measure(box, skeleton)
        samples.append(Sample(time_s, figure, model.aspect, model.up(centre), box, body, shown))
    return samples
