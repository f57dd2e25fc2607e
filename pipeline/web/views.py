"""Each camera's latest analysed frame. Viewers pull, so a slow one skips frames and holds nothing up."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from detectors.types import Person
from pipeline.config.base import Polygon
from pipeline.privacy.heads import Cover, covered
from pipeline.sources.frame import Frame

PICTURE_SIZE_PX = 1280
"""Enough to draw the far seats of a 12 m bus."""
UNSEARCHED_SIZE_PX = 128
"""Nobody looks for heads in a road camera's picture. This coarse, it shows the aim but no faces or plates."""
JPEG_QUALITY = 70
SEATED_STILL_DRAWN_S = 3.0
"""Far people are not searched for in every frame, and their skeletons must not blink in between."""


@dataclass(frozen=True)
class View:
    frame: Frame
    people: Sequence[Person]
    cover: Cover | None
    """None if the detector did not look for people in this frame."""
    missed: Sequence[tuple[float, Person]] = ()
    """Seated people of earlier frames who are not in this one, each with the time when they last were."""

    def followed_by(self, frame: Frame, people: Sequence[Person], cover: Cover | None) -> "View":
        tracks = {person.track for person in people}
        missed = [
            (seen_s, person)
            for seen_s, person in (*self.missed, *((self.frame.time_s, person) for person in self.people))
            if person.seat
            and person.track not in tracks
            and 0 <= frame.time_s - seen_s <= SEATED_STILL_DRAWN_S
        ]
        return View(frame, people, cover, missed)

    def under(self, masks: tuple[Polygon, ...]) -> "View":
        """A mask that was saved after this frame arrived covers it too: the camera may send no other."""
        if set(masks) <= set(self.frame.masks):
            return self
        return replace(self, frame=replace(self.frame, masks=(*self.frame.masks, *masks)))

    @property
    def stamp(self) -> str:
        return f"{self.frame.time_s!r}-{hash(self.frame.masks)}"

    def described(self, with_picture: bool) -> dict[str, Any]:
        return {
            "aspect": self.frame.aspect,
            "picture": self._picture if with_picture else None,
            "people": [
                {
                    "posture": person.posture,
                    "box": _rounded(person.box),
                    "keypoints": _rounded(person.keypoints),
                }
                for person in self._drawn
            ],
        }

    @property
    def _drawn(self) -> list[Person]:
        lately = {person.seat: person for _, person in self.missed}
        taken = {person.seat for person in self.people}
        return [*self.people, *(person for seat, person in lately.items() if seat not in taken)]

    @cached_property
    def _picture(self) -> str:
        """Encoded for the first viewer who asks, and shared with the others."""
        size_px = min(PICTURE_SIZE_PX if self.cover else UNSEARCHED_SIZE_PX, max(self.frame.size))
        image = covered(self.frame.image(size_px), [self.cover] if self.cover else [])
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def _rounded(numbers: Any) -> Any:
    return np.asarray(numbers, np.float64).round(4).tolist()
