"""What to blur at each detection: the heads found, and wherever someone who was lost may still be.

A timer alone would uncover a passenger in a frozen picture, or one who lies undetected on the floor. So a
lost person is given up only when the picture shows that they have gone.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from detectors.types import Box, Floats, Image, Person
from pipeline.cabin.detection.requests import THUMBNAIL_SIZE_PX
from pipeline.privacy.blur import Cells, blur_cells, blur_heads, head_box, widened
from pipeline.sources.frame import Frame

MISSED_S = 3.0
"""The detector misses a person now and then, so a head stays blurred this long whatever the picture shows."""
GONE_AFTER_S = 30.0
"""With no sign of a lost person for this long, they have left."""
LONGEST_GUESS_S = 3600.0
"""Moved luggage and changed light look like someone at rest, so only an unchanged head is blurred longer."""
BRIDGED_S = 0.7
"""Between detections this close, a head stays within the box round its two places."""
MAX_LOST = 32
"""Beyond this, the one lost longest ago is given up, and those who were lying last."""
_PIXELS, _GRID = (160, 120), (40, 30)
_CHANGED = 0.1
"""A cell's mean difference in log brightness. Noise and compression stay under it."""
_BLACK_LEVEL = 24
"""Added before the logarithm, so that noise in the dark is no change."""
_BODY_SHARE = 0.15
"""Of the cells in someone's box. With more than this at rest nearby, they may be lying there."""


@dataclass(frozen=True)
class Cover:
    """What hides everyone known in one analysed frame."""

    time_s: float
    people: tuple[Person, ...]
    """Those found, and lost ones whose heads may still be where they were."""
    cells: Cells
    """Where lost people may have moved to."""
    is_complete: bool
    """False just after losing someone who may have moved. The detector often loses a person in mid-fall."""

    def leads_to(self, later: "Cover") -> bool:
        """Whether the two show where every head was in between."""
        return (
            later.time_s - self.time_s <= BRIDGED_S
            and {person.track for person in later.people} <= {person.track for person in self.people}
            and later.is_complete
        )


def covered(image: Image, covers: Sequence[Cover]) -> Image:
    """A blurred copy. For a frame between two detections, give both."""
    if covers:
        image = blur_cells(image, np.any([cover.cells for cover in covers], axis=0))
    return blur_heads(image, [person for cover in covers for person in cover.people])


@dataclass
class _Sighting:
    person: Person
    time_s: float
    picture: Floats
    background: Floats
    sign_s: float
    """When the picture last suggested that they are still there."""


class HeadTracker:
    """For one camera and one thread at a time."""

    def __init__(self) -> None:
        self._sightings: dict[int, _Sighting] = {}
        self._picture = self._background = np.zeros(0, np.float32)

    def update(self, frame: Frame, people: Sequence[Person]) -> Cover:
        now_s, picture = frame.time_s, _log_brightness(frame)
        if not self._picture.size:
            self._picture = self._background = picture
        at_rest, self._picture = ~_changed(picture, self._picture), picture
        # The cabin logic repeats the last box of someone who is still counted but no longer detected.
        found = [one for one in people if one.box != self._last_box(one.track)]
        taken = _within(one.box for one in found)
        for one in found:
            self._sightings[one.track] = _Sighting(one, now_s, picture, self._background, now_s)

        hidden = {one.track: one for one in people}
        cells, is_complete = _within([]), True
        for track, last in self._lost({one.track for one in found}):
            person, age_s = last.person, now_s - last.time_s
            head, body = _within([head_box(person, frame.aspect)]), _within([person.box])
            is_unchanged = _is_most(~_changed(picture, last.picture), head)
            if is_unchanged or track in hidden or (person.posture == "lying" and _is_most(taken, body)):
                last.sign_s = now_s
            is_complete &= age_s > MISSED_S or (is_unchanged and person.posture == "sitting")
            if not is_unchanged:
                moved_to = _changed(picture, last.background) & _reach(person.box, frame.aspect) & ~taken
                cells |= moved_to
                if age_s < LONGEST_GUESS_S and (moved_to & at_rest).sum() > _BODY_SHARE * body.sum():
                    last.sign_s = now_s
            if now_s - last.sign_s > GONE_AFTER_S:
                del self._sightings[track]
            elif is_unchanged or age_s <= MISSED_S or person.posture in ("sitting", "lying"):
                hidden.setdefault(track, person)

        occupied = widened(cells | _within(one.box for one in hidden.values()))
        is_kept = cv2.resize(occupied.astype(np.uint8), _PIXELS, interpolation=cv2.INTER_NEAREST)
        self._background = np.where(is_kept, self._background, picture)
        return Cover(now_s, tuple(hidden.values()), widened(cells), is_complete)

    def _last_box(self, track: int) -> Box | None:
        return self._sightings[track].person.box if track in self._sightings else None

    def _lost(self, found: set[int]) -> list[tuple[int, _Sighting]]:
        lost = [(track, last) for track, last in self._sightings.items() if track not in found]
        lost.sort(key=lambda item: (item[1].person.posture == "lying", item[1].time_s))
        for track, _ in lost[:-MAX_LOST]:
            del self._sightings[track]
        return lost[-MAX_LOST:]


def _log_brightness(frame: Frame) -> Floats:
    """Relative to the picture's median, so that a change of exposure is no change."""
    grey = cv2.resize(frame.grey(THUMBNAIL_SIZE_PX), _PIXELS).astype(np.float32)
    levels = np.log(grey + _BLACK_LEVEL)
    return np.asarray(levels - np.median(levels[::4, ::4]), np.float32)


def _changed(picture: Floats, other: Floats) -> Cells:
    return np.asarray(cv2.resize(cv2.absdiff(picture, other), _GRID, interpolation=cv2.INTER_AREA) > _CHANGED)


def _within(boxes: Iterable[Box]) -> Cells:
    cells = np.zeros(_GRID[::-1], bool)
    for box in boxes:
        left, top, right, bottom = np.clip(box, 0, 1) * (_GRID * 2)
        cells[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
    return cells


def _reach(box: Box, aspect: float) -> Cells:
    """Where a fall or a roll can end: one body's length to each side and down, and a third of it up."""
    left, top, right, bottom = box
    length = max((right - left) * aspect, bottom - top)
    return _within([(left - length / aspect, top - length / 3, right + length / aspect, bottom + length)])


def _is_most(cells: Cells, of: Cells) -> bool:
    return bool(3 * (cells & of).sum() > 2 * of.sum())
