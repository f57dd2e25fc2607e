"""Opening the configured detector."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from detectors import profiles
from detectors.stages import Model, StagedDetector
from detectors.taught import TaughtModel, find_taught
from detectors.types import Detector, DetectorError, DetectorUnavailableError
from detectors.yolo_stages import Choice, open_yolo
from pipeline.config.cameras import Camera
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError, UnavailableError

log = logging.getLogger(__name__)


def open_detector(settings: DetectorSettings, *, patient: bool = False) -> Detector:
    """Unless `patient`, it starts without a person model that is slow to download."""
    try:
        detector = _open(settings, patient)
    except DetectorUnavailableError as error:
        raise UnavailableError(str(error)) from None
    except DetectorError as error:
        raise InputError(str(error)) from None
    except ImportError as error:
        raise InputError(
            f"the {settings.backend} detector lacks a package ({error}); reinstall cabinsight"
        ) from None
    for warning in detector.warnings:
        log.warning("%s", warning)
    return detector


@cache
def open_taught(model: str, device: str) -> TaughtModel:
    """Cameras that name one file share it. It runs on the CPU if `device` is not one of OpenVINO's."""
    try:
        return TaughtModel(find_taught(model), device if device.isupper() else "CPU")
    except DetectorError as error:
        raise InputError(str(error)) from None


def taught_names(cameras: Iterable[Camera], device: str) -> dict[str, str]:
    """By camera. It opens each model, so that a bad one is refused at the start."""
    return {camera.name: open_taught(camera.model, device).name for camera in cameras if camera.model}


def _open(settings: DetectorSettings, patient: bool) -> Detector:
    pose = Choice(settings.model, settings.profile.model_dump(exclude_defaults=True))
    person = Choice(settings.person_model, settings.person_profile.model_dump(exclude_defaults=True))
    if settings.backend != "transformers":
        return open_yolo(settings.backend, settings.device, pose, person, patient=patient)
    from detectors.transformers_boxes import TransformersBoxes

    network = TransformersBoxes(settings.model, settings.device)
    profile = replace(profiles.TRANSFORMER, **pose.profile)
    return StagedDetector(Model(network, profile), Model(network, replace(profile, **person.profile)))
