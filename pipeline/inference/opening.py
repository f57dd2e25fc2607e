"""Opening the configured detector."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from detectors import known_answer, profiles
from detectors.accelerated import AcceleratedDetector, stepped_down
from detectors.downloads import DownloadError
from detectors.stages import Model, StagedDetector
from detectors.taught import TaughtModel, find_taught
from detectors.types import Detector, DetectorError, DetectorUnavailableError
from detectors.yolo_stages import Choice, open_yolo
from pipeline.config.cameras import Camera
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError, UnavailableError

log = logging.getLogger(__name__)


def open_detector(settings: DetectorSettings, *, patient: bool = False, proves: bool = False) -> Detector:
    """Unless `patient`, it starts without a person model that is slow to download.

    A GPU or NPU must always give the CPU's answer. With `proves`, the stock models must find a known figure.
    """
    try:
        detector = _open_on_working_device(settings, patient)
        if proves and settings == DetectorSettings(device=settings.device):
            known_answer.require_figure(detector)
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
    """Cameras that name one file share it. It runs on the CPU unless `device` is one of OpenVINO's, and gives
    the CPU's answer."""
    try:
        on_cpu = TaughtModel(path := find_taught(model), "CPU")
    except DetectorError as error:
        raise InputError(str(error)) from None
    if device == "CPU" or not device.isupper():
        return on_cpu
    try:
        fast, picture = TaughtModel(path, device), known_answer.picture()
        known_answer.require_agreement(fast.detect(picture), on_cpu.detect(picture), device)
    except (DetectorError, RuntimeError) as error:
        log.warning("%s: %s", model, stepped_down(device, error))
        return on_cpu
    return fast


def taught_names(cameras: Iterable[Camera], device: str) -> dict[str, str]:
    """By camera. It opens each model, so that a bad one is refused at the start."""
    return {camera.name: open_taught(camera.model, device).name for camera in cameras if camera.model}


def _open_on_working_device(settings: DetectorSettings, patient: bool) -> Detector:
    def on_cpu() -> Detector:
        return _open(settings.model_copy(update={"device": "cpu"}), patient)

    may_step_down = settings.device.lower() == "auto"
    try:
        detector = _open(settings, patient)
    except (DetectorError, RuntimeError) as error:
        if not may_step_down or isinstance(error.__context__, DownloadError):
            raise
        detector = on_cpu()  # If the model is at fault, this says so.
        detector.warnings = [*detector.warnings, stepped_down("the GPU", error)]
    if detector.device.lower() == "cpu":
        return detector
    return AcceleratedDetector(detector, on_cpu, may_step_down=may_step_down)


def _open(settings: DetectorSettings, patient: bool) -> Detector:
    pose = Choice(settings.model, settings.profile.model_dump(exclude_defaults=True))
    person = Choice(settings.person_model, settings.person_profile.model_dump(exclude_defaults=True))
    if settings.backend != "transformers":
        return open_yolo(settings.backend, settings.device, pose, person, patient=patient)
    from detectors.transformers_boxes import TransformersBoxes

    network = TransformersBoxes(settings.model, settings.device)
    profile = replace(profiles.TRANSFORMER, **pose.profile)
    return StagedDetector(Model(network, profile), Model(network, replace(profile, **person.profile)))
