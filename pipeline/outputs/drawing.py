"""Drawing zones, skeletons and a headline on a picture."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import cv2
import numpy as np

from detectors.types import Image, Person, Posture
from pipeline.config.cameras import Camera

Colour = tuple[int, int, int]

POSTURE_COLOURS: dict[Posture, Colour] = {
    "sitting": (110, 200, 60),
    "standing": (255, 170, 50),
    "lying": (70, 70, 255),
    "unknown": (190, 190, 190),
}
AREA_COLOUR: Colour = (255, 255, 255)
SEAT_COLOUR: Colour = (150, 150, 150)
SILL_COLOUR: Colour = (0, 210, 255)
LIMBS = ((9, 7, 5, 6, 8, 10), (15, 13, 11, 12, 14, 16), (5, 11), (6, 12))
"""Chains of keypoints: from wrist to wrist, from ankle to ankle, and the trunk's sides."""
SHOWN_KEYPOINT_CONFIDENCE = 0.4
"""Fainter keypoints are the model's guess at a hidden limb."""
LINE_HEIGHT_PX = 22
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(image: Image, camera: Camera, people: Iterable[Person], headlines: Sequence[str] = ()) -> Image:
    canvas = image.copy()
    size = np.array(canvas.shape[1::-1])

    def outline(points: Sequence[Sequence[float]], colour: Colour, thickness: int) -> None:
        pixels = np.rint(np.array(points) * size).astype(np.int32)
        cv2.polylines(canvas, [pixels], True, colour, thickness, cv2.LINE_AA)

    if camera.area:
        outline(camera.area, AREA_COLOUR, 1)
    for seat in camera.seats:
        outline(seat.polygon, SEAT_COLOUR, 1)
    for door in camera.doors:
        outline(door.sill, SILL_COLOUR, 3)
    for person in people:
        colour = POSTURE_COLOURS[person.posture]
        x1, y1, x2, y2 = person.box
        outline([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], colour, 1)
        for bone in chain.from_iterable(map(pairwise, LIMBS)):
            ends = person.keypoints[list(bone)]
            if ends[:, 2].min() >= SHOWN_KEYPOINT_CONFIDENCE:
                outline(ends[:, :2].tolist(), colour, 2)
        label = f"{person.track} {person.posture} {person.confidence:.0%}"
        _label(canvas, label, round(x1 * size[0]), max(round(y1 * size[1]) - LINE_HEIGHT_PX, 0), colour)
    for row, headline in enumerate(headlines):
        _label(canvas, headline, 0, row * LINE_HEIGHT_PX, AREA_COLOUR)
    return canvas


def _label(canvas: Image, text: str, left: int, top: int, colour: Colour) -> None:
    (width, _), _ = cv2.getTextSize(text, _FONT, 0.5, 1)
    cv2.rectangle(canvas, (left, top), (left + width + 8, top + LINE_HEIGHT_PX), (30, 30, 30), cv2.FILLED)
    cv2.putText(canvas, text, (left + 4, top + LINE_HEIGHT_PX - 6), _FONT, 0.5, colour, 1, cv2.LINE_AA)
