"""The detector: one network for each stage, behind one scale of confidence."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from detectors.classes import label_classes
from detectors.profiles import Profile
from detectors.types import Detections, Floats, Image, Label, Stage

MAX_DETECTIONS = 150
"""More than one camera can see of a full bus. The faintest go."""
ROAD_SIZE_PX = 640
"""Only what is near matters on the road, and that is large. A bigger picture would only cost more."""


@dataclass(frozen=True)
class Candidates:
    """What a network proposes, in the image's pixels, before duplicates are suppressed."""

    boxes: Floats
    scores: Floats
    classes: Sequence[int]
    keypoints: Floats | None


class Network(Protocol):
    """One model on one runtime."""

    name: str
    fingerprint: str
    """Its name, and what tells two models of that name apart."""
    device: str
    parallelism: int
    class_names: Mapping[int, str]
    has_skeletons: bool
    fixed_size_px: int | None
    """The longer side of its input, if it takes only one shape."""

    def propose(self, image: Image, classes: Sequence[int], least_score: float) -> Candidates: ...


class Model:
    """A network, read through its profile."""

    def __init__(self, network: Network, profile: Profile) -> None:
        self.network, self.profile = network, profile
        self.size_px = min(profile.size_px, network.fixed_size_px or profile.size_px)
        self._labels = label_classes(
            network.name, network.class_names, profile.classes, all_human=network.has_skeletons
        )
        self._people = [number for number, label in self._labels.items() if label == "person"]
        self.knows_traffic = {"bicycle", "vehicle"} <= set(self._labels.values())

    def detect(self, image: Image, *, labelled: bool) -> Detections:
        classes = list(self._labels) if labelled else self._people
        found = self.network.propose(image, classes, self.profile.faint)
        labels = [self._labels[number] for number in found.classes]
        kept = _suppress(found, labels, self.profile.nms_iou)
        return Detections.from_pixels(
            found.boxes[kept],
            self.profile.confidence(found.scores[kept]),
            None if found.keypoints is None else found.keypoints[kept],
            width=image.shape[1],
            height=image.shape[0],
            labels=np.array(labels, np.str_)[kept] if labelled else None,
        )


def _suppress(found: Candidates, labels: Sequence[Label], nms_iou: float) -> list[int]:
    """The best first. It goes by label and not by class, so a van is not both a car and a truck."""
    corners_and_sizes = np.hstack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]]).tolist()
    groups = np.unique(labels, return_inverse=True)[1].tolist()
    kept = cv2.dnn.NMSBoxesBatched(corners_and_sizes, found.scores.tolist(), groups, 0, nms_iou)
    return list(kept)[:MAX_DETECTIONS]


class StagedDetector:
    def __init__(self, pose: Model, person: Model, warnings: Sequence[str] = ()) -> None:
        self._models: dict[Stage, Model] = {"pose": pose, "person": person, "road": person, "things": person}
        self.warnings = warnings
        self.has_second_opinion = (person.network, person.size_px) != (pose.network, pose.size_px)
        self.device = pose.network.device
        self.parallelism = min(pose.network.parallelism, person.network.parallelism)
        second = "" if person.network is pose.network else f"+{person.network.name}"
        rest = hashlib.sha256(repr((person.network.fingerprint, pose.profile, person.profile)).encode())
        self.model = f"{pose.network.fingerprint}{second}@{rest.hexdigest()[:6]}"

    def size_px(self, stage: Stage) -> int:
        size_px = self._models[stage].size_px
        return min(size_px, ROAD_SIZE_PX) if stage == "road" else size_px

    def detect(self, image: Image, stage: Stage = "pose") -> Detections:
        model = self._models[stage]
        return model.detect(image, labelled=stage == "things" or (stage == "road" and model.knows_traffic))
