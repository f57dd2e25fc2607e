"""Opening the configured detector, and showing it a frame."""

from collections.abc import Iterable

import numpy as np

from detectors.types import Detections, Detector, DetectorError
from pipeline.cabin.looks import Observation, Region
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError
from pipeline.sources.frame import Frame


def open_detector(settings: DetectorSettings) -> Detector:
    try:
        match settings.backend:
            case "openvino":
                from detectors.openvino_pose import OpenVinoPose

                return OpenVinoPose(settings.model, settings.device)
            case "ultralytics":
                from detectors.ultralytics_pose import UltralyticsPose

                return UltralyticsPose(settings.model, settings.device)
            case "transformers":
                from detectors.transformers_boxes import TransformersBoxes

                return TransformersBoxes(settings.model, settings.device)
    except DetectorError as error:
        raise InputError(str(error)) from None
    except ImportError as error:
        raise InputError(
            f"the {settings.backend} detector lacks a package ({error}); reinstall cabinsight"
        ) from None


def observe(detector: Detector, frame: Frame, regions: Iterable[Region]) -> Observation:
    return Observation(frame.time_s, {region: _detect(detector, frame, region) for region in regions})


def _detect(detector: Detector, frame: Frame, region: Region) -> Detections:
    image = np.rot90(frame.image(region.size_px, region.box), region.turns)
    detections = detector.detect(np.ascontiguousarray(image))
    for _ in range(region.turns % 4):
        detections = detections.turned_clockwise()
    return detections.placed(region.box, frame.aspect)
