"""Opening the configured detector, and showing it a frame."""

from collections.abc import Iterable

import cv2
import numpy as np

from detectors.types import Detections, Detector, DetectorError, Image
from pipeline.cabin.looks import Observation, Region
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError
from pipeline.sources.frame import Frame

DIM_BELOW = 150
"""Of 255. A picture with darker highlights is brightened, since the detector loses faint people in it."""
MOST_GAIN = 3.0
"""More than this enlarges only noise."""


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
    image = np.rot90(_brightened(frame.image(region.size_px, region.box)), region.turns)
    detections = detector.detect(np.ascontiguousarray(image))
    for _ in range(region.turns % 4):
        detections = detections.turned_clockwise()
    return detections.placed(region.box, frame.aspect)


def _brightened(image: Image) -> Image:
    highlights = float(np.percentile(image[::8, ::8], 99))
    if highlights >= DIM_BELOW:
        return image
    return np.asarray(cv2.convertScaleAbs(image, alpha=min(255 / max(highlights, 1), MOST_GAIN)))
