"""Choosing which Ultralytics model serves each stage, and on which runtime."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from detectors import profiles
from detectors.downloads import DownloadError
from detectors.stages import Model, Network, StagedDetector
from detectors.types import DetectorUnavailableError
from detectors.weights import PERSON_CHECKPOINT, converted, find_checkpoint, find_person_model, is_export

Runtime = Literal["openvino", "ultralytics"]


@dataclass(frozen=True)
class Choice:
    """What the operator says about one model."""

    name: str | None
    profile: Mapping[str, Any]
    """The fields of its profile that are overridden."""


def open_yolo(
    runtime: Runtime, device: str, pose: Choice, person: Choice, *, patient: bool
) -> StagedDetector:
    warnings: list[str] = []

    @cache
    def load(path: Path, named: bool) -> Network:
        if runtime == "ultralytics" and not is_export(path):
            from detectors.torch_yolo import TorchYolo

            return TorchYolo(path, device)
        from detectors.openvino_yolo import OpenVinoYolo

        if runtime == "openvino":
            return OpenVinoYolo(path, device, trusted=not named)
        from detectors.torch_device import choose_torch_device

        kind = choose_torch_device(device).partition(":")[0]
        network = OpenVinoYolo(path, "auto" if kind == "xpu" else "CPU", trusted=not named)
        if kind != "cpu" and network.device == "CPU":
            warnings.append(
                f"torch can't run {path.name}, so it runs on the CPU. Use its .pt file for {kind}."
            )
        return network

    first = load(find_checkpoint(pose.name), pose.name is not None)
    pose_model = Model(
        first, replace(profiles.POSE if first.has_skeletons else profiles.PERSON, **pose.profile)
    )
    if not first.has_skeletons:
        warnings.append(
            f"{first.name} gives no COCO skeletons, so posture and falls are judged from boxes alone. "
            "To keep skeletons, name it as `detector.person_model`, and not as `detector.model`."
        )
        if person.name is None:
            return StagedDetector(
                pose_model, Model(first, replace(pose_model.profile, **person.profile)), warnings
            )
    try:
        path = find_person_model(person.name, patient=patient)
        if runtime == "openvino" and not is_export(path):
            converted(path)
    except (DownloadError, DetectorUnavailableError) as error:
        if person.name not in (None, PERSON_CHECKPOINT.name):
            raise
        warnings.append(
            f"The pose model stands in for the person model, and misses people in a crowd: {error}."
        )
        enlarged_px = pose_model.profile.size_px * profiles.STAND_IN_ENLARGEMENT
        stand_in = replace(pose_model.profile, size_px=enlarged_px, nms_iou=profiles.PERSON.nms_iou)
        return StagedDetector(pose_model, Model(first, stand_in), warnings)
    second = load(path, person.name is not None)
    return StagedDetector(pose_model, Model(second, replace(profiles.PERSON, **person.profile)), warnings)
