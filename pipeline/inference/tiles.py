"""Showing the detector the tiles of a frame that the cabin logic asks for."""

import math
from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np

from detectors.taught import SOURCE_PX
from detectors.types import Detections, Detector, DetectorError, Floats, Image
from pipeline.cabin.camera.lens import View
from pipeline.cabin.detection.requests import DetectionResult, Tile
from pipeline.errors import UnavailableError
from pipeline.inference.opening import open_taught
from pipeline.sources.frame import Frame

DIM_BELOW = 150
"""Of 255. A picture with darker highlights is brightened, since the detector loses faint people in it."""
MOST_GAIN = 3.0
"""More than this enlarges only noise."""
MOST_ENLARGEMENT = 2
"""A small picture has no more to show."""
STRIDE_PX = 32
"""Detectors pad their input to a multiple of this."""
VIEW_SOURCE_PX = 1280
"""Views are cut from a picture of this size, which has about as much detail as they can show."""
_OVAL = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 16, endpoint=False)])
"""The outline of a body in its box, from -1 to 1."""


def detect_tiles(detector: Detector, frame: Frame, tiles: Iterable[Tile]) -> DetectionResult:
    found: dict[Tile, Detections] = {}
    for tile in tiles:
        size_px = max(1, round(tile.scale * detector.size_px(tile.stage) / STRIDE_PX)) * STRIDE_PX
        size_px = min(size_px, math.ceil(MOST_ENLARGEMENT * max(frame.size) / STRIDE_PX) * STRIDE_PX)
        if tile.model:
            picture = frame.image(min(SOURCE_PX, max(frame.size)))
            found[tile] = open_taught(tile.model, detector.device).detect(picture)
        elif tile.view:
            whole = frame.image(VIEW_SOURCE_PX)
            across, down = _view_map(tile.view, size_px, whole.shape[1], whole.shape[0])
            image = np.asarray(cv2.remap(whole, across, down, cv2.INTER_LINEAR), np.uint8)
            found[tile] = _in_picture(_detect(detector, image, tile), tile.view, frame.aspect)
        else:
            found[tile] = _detect(detector, frame.image(size_px, tile.box), tile).placed(
                tile.box, frame.aspect
            )
    return DetectionResult(frame.time_s, found, detector.has_second_opinion, frame.size[0])


def _detect(detector: Detector, image: Image, tile: Tile) -> Detections:
    turned = np.ascontiguousarray(np.rot90(_brightened(image), tile.turns))
    try:
        detections = detector.detect(turned, tile.stage)
    except DetectorError as error:
        raise UnavailableError(f"{error} on {detector.device}") from None
    for _ in range(tile.turns % 4):
        detections = detections.turned_clockwise()
    return detections


def _brightened(image: Image) -> Image:
    highlights = float(np.percentile(image[::8, ::8], 99))
    if highlights >= DIM_BELOW:
        return image
    return np.asarray(cv2.convertScaleAbs(image, alpha=min(255 / max(highlights, 1), MOST_GAIN)))


@lru_cache(maxsize=32)
def _view_map(view: View, size_px: int, width: int, height: int) -> tuple[Floats, Floats]:
    """For each pixel of the view, its place in the camera's picture, in OpenCV's compact form."""
    steps = (np.arange(size_px, dtype=np.float32) + 0.5) / size_px
    places = view.to_picture(np.stack(np.meshgrid(steps, steps), axis=-1)) * (width, height) - 0.5
    across, down = cv2.convertMaps(*places.astype(np.float32).transpose(2, 0, 1), cv2.CV_16SC2)  # type: ignore[call-overload]
    return across, down


def _in_picture(found: Detections, view: View, aspect: float) -> Detections:
    corners, opposites = found.boxes[:, None, :2], found.boxes[:, None, 2:]
    outlines = view.to_picture((corners + opposites + _OVAL * (opposites - corners)) / 2)
    boxes = np.clip(np.hstack([outlines.min(axis=1), outlines.max(axis=1)]), 0, 1)
    keypoints = np.dstack([view.to_picture(found.keypoints[..., :2]), found.keypoints[..., 2]])
    return Detections(boxes, found.confidence, keypoints, aspect, found.labels)
