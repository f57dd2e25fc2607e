"""A closer look at the far seats, whose passengers are too small for one pass over the whole picture."""

from collections.abc import Mapping

import numpy as np

from detectors.boxes import overlaps
from detectors.types import WHOLE_PICTURE, Detections
from pipeline.cabin import zones
from pipeline.cabin.looks import Region
from pipeline.config.cameras import Camera

FAR_SEAT_PX = 80
"""A seat less tall than this in the detector's input is where it starts to miss people."""
CROP_SIZE_PX = 320
"""A quarter to a half of a whole look's cost."""
LEAST_ZOOM = 1.3
"""A crop that enlarges less than this finds nobody new."""
MOST_ZOOM = 3.0
"""Beyond this a passenger no longer fits, and cameras have no more pixels to give."""
EDGE = 0.01
"""A box this close to a crop's edge was cut by it."""
SAME_OVERLAP = 0.45
SAME_INSIDE = 0.8


def far_region(camera: Camera, aspect: float) -> Region | None:
    """The crop that holds the small seats and the legs of their passengers, if one is worth taking."""
    whole_px = Region().size_px / max(aspect, 1.0)
    boxes = [zones.bounds(seat.polygon) for seat in camera.seats if seat.kind != "driver"]
    far = sorted(
        (box for box in boxes if (box[3] - box[1]) * whole_px < FAR_SEAT_PX), key=lambda b: b[3] - b[1]
    )
    while far:
        tallest = far[-1][3] - far[-1][1]
        x1, y1, x2, y2 = zones.bounds(corner for box in far for corner in zones.corners(box))
        side = max((x2 - x1) * aspect + tallest / 2, y2 - y1 + tallest, CROP_SIZE_PX / whole_px / MOST_ZOOM)
        if CROP_SIZE_PX / side / whole_px >= LEAST_ZOOM and side <= min(aspect, 1.0):
            left = min(max((x1 + x2 - side / aspect) / 2, 0.0), 1 - side / aspect)
            top = min(max(y1 - tallest / 4, 0.0), 1 - side)
            return Region((left, top, left + side / aspect, top + side), CROP_SIZE_PX)
        far.pop()
    return None


def merge(found: Mapping[Region, Detections]) -> Detections:
    """Everyone once, from the whole picture and its crop."""
    parts = [_uncut(region, detections) for region, detections in found.items()]
    boxes = np.concatenate([part.boxes for part in parts])
    confidence = np.concatenate([part.confidence for part in parts])
    keypoints = np.concatenate([part.keypoints for part in parts])
    same = overlaps(boxes, boxes) > SAME_OVERLAP
    kept: list[int] = []
    for index in np.argsort(-confidence, kind="stable").tolist():
        if not same[index, kept].any():
            kept.append(index)
    return Detections(boxes[kept], confidence[kept], keypoints[kept], parts[0].aspect)


def _uncut(region: Region, detections: Detections) -> Detections:
    edges = np.array(region.box, np.float32)
    inner = edges != np.array(WHOLE_PICTURE)
    whole = ~((np.abs(detections.boxes - edges) < EDGE) & inner).any(axis=1)
    return Detections(
        detections.boxes[whole], detections.confidence[whole], detections.keypoints[whole], detections.aspect
    )
