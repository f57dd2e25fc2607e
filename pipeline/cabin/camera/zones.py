"""Where people are, measured against the zones drawn on a camera's picture."""

import hashlib
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from detectors.types import Box, Person
from pipeline.config.base import Point
from pipeline.config.cameras import Camera

Mask = NDArray[np.bool_]

SHIN_HEIGHT = 0.85
"""How far down its box a standing person is placed. The very bottom is often a sill or the picture's edge."""
MASK_RIM_PX = 9
"""The edge of a privacy mask looks like detail for about this many thumbnail pixels across."""


def bounds(points: Iterable[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def centre(box: Box) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def corners(box: Box) -> tuple[Point, ...]:
    x1, y1, x2, y2 = box
    return (x1, y1), (x2, y1), (x2, y2), (x1, y2)


def depth(polygon: Sequence[Point], point: Point, aspect: float = 1.0) -> float:
    """How far inside the polygon the point lies, in picture heights. Negative outside it."""
    outline = np.array(polygon, np.float32) * np.array([aspect, 1], np.float32)
    return cv2.pointPolygonTest(outline, (point[0] * aspect, point[1]), measureDist=True)


def span(polygon: Sequence[Point], y: float) -> tuple[float, float]:
    """The polygon's left and right edge at a height between its top and its bottom."""
    edges = zip(polygon, (*polygon[1:], polygon[0]), strict=True)
    xs = [x1 + (x2 - x1) * (y - y1) / (y2 - y1) for (x1, y1), (x2, y2) in edges if (y1 <= y) != (y2 <= y)]
    return min(xs, default=0.0), max(xs, default=0.0)


def in_area(camera: Camera, person: Person) -> bool:
    """Standing people are where they stand, so that two cameras can divide the floor. Seats hide feet."""
    x1, y1, x2, y2 = person.box
    down = SHIN_HEIGHT if person.posture == "standing" else 0.5
    return camera.area is None or depth(camera.area, ((x1 + x2) / 2, y1 + (y2 - y1) * down)) >= 0


def mask(polygons: Iterable[Sequence[Point]], shape: tuple[int, ...]) -> Mask:
    """The pixels that any of the polygons covers, in a picture of this shape."""
    pixels = np.zeros(shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(pixels, [np.rint(np.multiply(polygon, shape[::-1])).astype(np.int32)], (1,))
    return pixels.astype(bool)


def unmasked(camera: Camera, shape: tuple[int, ...]) -> Mask:
    """The pixels that no privacy mask touches."""
    hidden = mask(camera.masks, shape).astype(np.uint8)
    return np.asarray(cv2.dilate(hidden, np.ones((MASK_RIM_PX, MASK_RIM_PX), np.uint8)) == 0)


def watched(camera: Camera, shape: tuple[int, ...]) -> Mask:
    """The pixels in which passengers are counted."""
    if camera.area is None:
        return np.ones(shape, bool)
    return mask([camera.area, *(seat.polygon for seat in camera.seats)], shape)


def digest(camera: Camera) -> str:
    """Changes with anything that is drawn on the picture, or that changes how it is read."""
    drawn = {"area", "seats", "doors", "floor", "masks", "rotate", "view", "lens"}
    return hashlib.sha256(camera.model_dump_json(include=drawn, exclude_defaults=True).encode()).hexdigest()[
        :16
    ]
