"""Blurring the heads of the people found. When unsure where a head is, it blurs more."""

from collections import defaultdict
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from detectors.types import Box, Floats, Image, Person

_FACE, _SHOULDERS = slice(0, 5), slice(5, 7)
_SEEN_CONFIDENCE = 0.3
"""Below this, a keypoint is the model's guess."""
_REACH_OF_FACE_SPAN = 1.1
"""Face keypoints span at most ear to ear, so this reaches past hair and chin."""
_REACH_OF_NECK = 0.85
"""Of the distance from face to shoulders, which holds in profile, when the face's span shrinks."""
_REACH_OF_BOX = 0.13
"""Of the box's longer side: a standing person is about seven heads tall."""
_UPRIGHT_RATIO = 1.5
"""A box this much taller than wide has its head at the top. Any other may have it anywhere."""
_UPRIGHT_HEAD_SHARE = 0.4
_CELLS = 4
"""A head is reduced to this many cells each way: too few to recognise or to sharpen."""
_CABIN_CELLS = 40
"""Across a 90 degree view, this leaves a head 1 m away four cells wide."""
_CHANGED_LEVELS = 10
"""A cell's mean difference, of 255. Noise and JPEG stay under it, and a face that has moved does not."""
_ROAD_CELLS = 128
"""Across a 90 degree view, this leaves a head 3 m away about four cells wide, and no plate readable."""

Cells = NDArray[np.bool_]
"""A coarse grid over the whole picture."""


def blur_heads(image: Image, people: Iterable[Person]) -> Image:
    """A copy of the whole upright picture with each person's head blurred.

    A track that is given twice, from before and after the picture, is blurred all the way between.
    """
    blurred = image.copy()
    size_px = np.array(image.shape[1::-1], np.float32)
    corners: defaultdict[int, list[Floats]] = defaultdict(list)
    for person in people:
        corners[person.track].extend(_head_corners_px(person, size_px))
    for found in corners.values():
        low, high = np.clip([np.min(found, axis=0), np.max(found, axis=0)], 0, size_px)
        head = blurred[int(low[1]) : int(np.ceil(high[1])), int(low[0]) : int(np.ceil(high[0]))]
        if head.size:
            # Cells stay as large as for the head alone, so that a long way blurs no more than it must.
            head_px = np.maximum(np.max(np.subtract(found[1::2], found[::2]), axis=0), 1)
            columns, rows = np.maximum(_CELLS, _CELLS * (high - low) // head_px).astype(int)
            cells = cv2.resize(head, (columns, rows), interpolation=cv2.INTER_AREA)
            head[:] = cv2.resize(cells, head.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return blurred


def blur_road(image: Image) -> Image:
    """The whole picture, blurred. People cross it between two detections, so no box can be trusted."""
    return _enlarged(_cells(image, _ROAD_CELLS), image)


def blur_changes(image: Image, searched: Image | None) -> Image:
    """Blur whatever differs from a picture in which the heads are known; with no such picture, everything."""
    if searched is None or searched.shape != image.shape:
        return blur_cells(image, np.ones((1, 1), bool))
    changed = _cells(np.asarray(cv2.absdiff(image, searched)), _CABIN_CELLS).max(axis=2) > _CHANGED_LEVELS
    return blur_cells(image, widened(changed))


def blur_cells(image: Image, cells: Cells) -> Image:
    if not cells.any():
        return image
    mask = cv2.resize(cells.astype(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.copyTo(_enlarged(_cells(image, _CABIN_CELLS), image), mask, image.copy()))


def widened(cells: Cells) -> Cells:
    return np.asarray(cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8)), bool)


def head_box(person: Person, aspect: float) -> Box:
    """What `blur_heads` blurs, in fractions of the picture."""
    size = np.array([aspect, 1], np.float32)
    (left, top), (right, bottom) = (_head_corners_px(person, size) / size).tolist()
    return left, top, right, bottom


def _cells(image: Image, across: int) -> Image:
    scale = across / max(image.shape[:2])
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def _enlarged(cells: Image, like: Image) -> Image:
    return np.asarray(cv2.resize(cells, like.shape[1::-1], interpolation=cv2.INTER_LINEAR))


def _head_corners_px(person: Person, size_px: Floats) -> Floats:
    corners = np.array(person.box, np.float32).reshape(2, 2) * size_px
    width, height = corners[1] - corners[0]
    face, shoulders = (_seen(person.keypoints[part]) * size_px for part in (_FACE, _SHOULDERS))
    if not len(face):
        if height >= _UPRIGHT_RATIO * width:
            corners[1, 1] = corners[0, 1] + _UPRIGHT_HEAD_SHARE * height
        return corners
    centre = (face.min(axis=0) + face.max(axis=0)) / 2
    neck = np.linalg.norm(shoulders.mean(axis=0) - centre) if len(shoulders) else 0.0
    reach = max(
        _REACH_OF_FACE_SPAN * float(np.linalg.norm(np.ptp(face, axis=0))),
        _REACH_OF_NECK * float(neck),
        _REACH_OF_BOX * float(max(width, height)),
    )
    return np.array([centre - reach, centre + reach], np.float32)


def _seen(keypoints: Floats) -> Floats:
    return keypoints[keypoints[:, 2] >= _SEEN_CONFIDENCE, :2]
