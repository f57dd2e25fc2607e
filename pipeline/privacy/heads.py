"""What to blur at each detection: the heads found, and wherever someone who was lost may still be.

A timer alone would uncover a passenger in a frozen picture, or one who lies undetected on the floor. So a
lost person is given up only when the picture shows that they have gone.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from detectors.types import Box, Floats, Image, Person
from pipeline.cabin.detection.requests import THUMBNAIL_SIZE_PX
from pipeline.privacy.blur import Cells, blur_cells, blur_heads, head_box, widened
from pipeline.sources.frame import Frame

MISSED_S = 3.0
"""The detector misses a person now and then, so a head stays blurred this long whatever the picture shows."""
LANDING_S = 5.0
"""A fall in which the detector loses someone is over this soon."""
GONE_AFTER_S = 30.0
"""With no sign of a lost person for this long, they have left."""
LONGEST_GUESS_S = 1800.0
"""Moved luggage and changed light look like someone at rest, so only an unchanged head is blurred longer."""
BRIDGED_S = 0.7
"""Between detections this close, a head stays within the box round its two places."""
MAX_LOST = 32
"""Beyond this, the one lost longest ago is given up, and those who were lying last."""
_MISSED_S_BY_POSTURE = {"sitting": GONE_AFTER_S, "lying": math.inf}
_PIXELS, _GRID = (160, 120), (40, 30)
_CHANGED = 0.15
"""A cell's mean difference in log brightness. Noise and compression stay under it."""
_LIGHT_PX = 31
"""Wider than a near passenger's head."""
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
    """Someone's latest detection, and what the picture has shown of them since."""

    person: Person
    time_s: float
    picture: Floats
    background: Floats
    sign_s: float
    """When the picture last suggested that they are still there."""
    resting_place: Cells = field(default_factory=lambda: _within([]))
    """Where something arrived, below their shoulders, just after they were lost."""
    is_replaced: bool = False
    """A new track began in their place, which is most likely the same person."""

    def moved_to(self, picture: Floats, now_s: float, aspect: float) -> Cells:
        left, top, right, bottom = self.person.box
        length = max((right - left) * aspect, bottom - top)  # A fall or a roll ends within it.
        reach = left - length / aspect, top - length / 3, right + length / aspect, bottom + length
        cells = _changed(picture, self.background) & _within([reach])
        if self.person.posture == "lying":
            return cells
        arrived, age_s = cells & _changed(picture, self.picture), now_s - self.time_s
        if age_s <= LANDING_S or not self.resting_place.any():
            self.resting_place |= widened(arrived & _within([(0, top + (bottom - top) / 4, 1, 1)]))
        return (cells & self.resting_place) | (arrived & (age_s <= MISSED_S))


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
        lost = self._lose_all_but(found, now_s)
        self._sightings |= {
            one.track: _Sighting(one, now_s, picture, self._background, now_s) for one in found
        }

        hidden = {one.track: one for one in people}
        taken, cells, is_complete = _within(one.box for one in found), _within([]), True
        for last in lost:
            person, age_s, body = last.person, now_s - last.time_s, _within([last.person.box])
            head = _within([head_box(person, frame.aspect)])
            same = ~_changed(picture, last.picture)
            is_unchanged = _is_most(same, head)
            has_moved = not (is_unchanged and _is_most(same, body & ~taken))
            is_complete &= age_s > MISSED_S or (not has_moved and person.posture == "sitting")
            moved_to = _within([])
            if has_moved and not last.is_replaced:
                moved_to = last.moved_to(picture, now_s, frame.aspect) & ~taken
            cells |= moved_to
            is_behind_someone = person.posture == "lying" and _is_most(taken, body)
            may_rest = age_s < LONGEST_GUESS_S and (moved_to & at_rest).sum() > _BODY_SHARE * body.sum()
            if is_unchanged or is_behind_someone or may_rest or person.track in hidden:
                last.sign_s = now_s
            if now_s - last.sign_s > GONE_AFTER_S:
                del self._sightings[person.track]
            elif is_unchanged or age_s <= _MISSED_S_BY_POSTURE.get(person.posture, MISSED_S):
                hidden.setdefault(person.track, person)

        occupied = widened(cells | _within(one.box for one in hidden.values()))
        is_kept = cv2.resize(occupied.astype(np.uint8), _PIXELS, interpolation=cv2.INTER_NEAREST)
        self._background = np.where(is_kept, self._background, picture)
        return Cover(now_s, tuple(hidden.values()), widened(cells), is_complete)

    def _last_box(self, track: int) -> Box | None:
        return self._sightings[track].person.box if track in self._sightings else None

    def _lose_all_but(self, found: Sequence[Person], now_s: float) -> list[_Sighting]:
        tracks = {one.track for one in found}
        lost = [last for track, last in self._sightings.items() if track not in tracks]
        lost.sort(key=lambda last: (last.person.posture == "lying", last.time_s))
        for last in lost[:-MAX_LOST]:
            del self._sightings[last.person.track]
        for new in (one for one in found if one.track not in self._sightings):
            for last in reversed(lost):
                is_recent = now_s - last.time_s <= LANDING_S and last.person.posture != "lying"
                if (
                    is_recent
                    and not last.is_replaced
                    and _is_most(_within([last.person.box]), _within([new.box]))
                ):
                    last.is_replaced = True
                    break
        return lost[-MAX_LOST:]


def _log_brightness(frame: Frame) -> Floats:
    grey = cv2.resize(frame.grey(THUMBNAIL_SIZE_PX), _PIXELS).astype(np.float32)
    return np.asarray(cv2.blur(np.log(grey + _BLACK_LEVEL), (3, 3)), np.float32)  # The camera shakes.


def _changed(picture: Floats, other: Floats) -> Cells:
    """What the neighbourhood shares is taken out first, since that is a change of light."""
    difference = picture - other
    local = np.abs(difference - cv2.blur(difference, (_LIGHT_PX, _LIGHT_PX)))
    return np.asarray(cv2.resize(local, _GRID, interpolation=cv2.INTER_AREA) > _CHANGED)


def _within(boxes: Iterable[Box]) -> Cells:
    cells = np.zeros(_GRID[::-1], bool)
    for box in boxes:
        left, top, right, bottom = np.clip(box, 0, 1) * (_GRID * 2)
        cells[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
    return cells


def _is_most(cells: Cells, of: Cells) -> bool:
    return bool(4 * (cells & of).sum() >= 3 * of.sum())
