"""Who is in which seat of the seat map.

A seat's polygon outlines a seated head and torso, so it is also a ruler. A standee whose head passes in
front of a far seat is too long for it, and one who stands behind a near seat starts too high.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detectors.boxes import covered
from detectors.posture import Postures
from detectors.tracking import FORGET_AFTER_S
from detectors.types import Box, Detections, Floats, Person
from pipeline.cabin import zones
from pipeline.config.cameras import Camera, Seat

# In heights of the polygon, down from its top: where each part of a passenger is, and how far it strays.
CROWN = (0.0, 0.25)
NECK = (0.4, 0.3)
LONGEST = (1.8, 0.25)
"""The box ends anywhere between the lap and the feet, since seats hide legs."""
SHORTEST = (0.8, 0.25)
SIDEWAYS = 0.45
"""How far the neck strays from the polygon's middle, in widths of the polygon."""
SNUG = 1.0
"""A misfit up to here is sitting, whatever legs the model has invented."""
LOOSE = 1.7
"""Up to here the seat is only evidence, or keeps the passenger that it has."""
OWN_SEAT_BONUS = 0.4
"""Neighbouring polygons overlap, and a passenger must not flit between them."""
SETTLE_S = 0.7
"""Someone who came walking must stay this long to have sat down."""
IN_BAY_SHARE = 0.6
SHOULDER_CONFIDENCE = 0.3
_SHOULDERS = slice(5, 7)


def misfit(seat: Seat, box: Box, keypoints: Floats) -> float:
    """How unlike a passenger of this seat someone looks: 0 is exact, and 1 is as far as passengers stray."""
    left, top, right, bottom = zones.bounds(seat.polygon)
    if box[2] < left or box[0] > right or bottom <= top:
        return math.inf
    height = bottom - top
    shoulders = keypoints[_SHOULDERS]
    if shoulders[:, 2].max() >= SHOULDER_CONFIDENCE:
        x, y = shoulders[:, :2].mean(axis=0).tolist()
    else:
        x, y = (box[0] + box[2]) / 2, box[1] + NECK[0] * height
    left, right = zones.span(seat.polygon, min(max(y, top + height / 4), bottom - height / 4))
    length = (box[3] - top) / height
    return math.hypot(
        ((box[1] - top) / height - CROWN[0]) / CROWN[1],
        ((y - top) / height - NECK[0]) / NECK[1],
        max(length - LONGEST[0], 0) / LONGEST[1],
        max(SHORTEST[0] - length, 0) / SHORTEST[1],
        (x - (left + right) / 2) / (SIDEWAYS * max(right - left, 1e-6)),
    )


@dataclass(frozen=True)
class _Stay:
    """Where a track has been."""

    seat: str | None
    settled_s: float
    """From when a snug fit means sitting."""
    seen_s: float
    seated: bool


class Seating:
    """Gives one camera's tracked people their seats and postures."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._postures = Postures(seat_map=any(seat.kind == "seat" for seat in camera.seats))
        self._stays: dict[int, _Stay] = {}

    def expected(self, detections: Detections, taken: Collection[str | None]) -> list[int]:
        """The detections that are people however faint they are, because they fit a seat that is taken."""
        seats = [seat for seat in self._camera.seats if seat.name in taken]
        return [
            index
            for index, box in enumerate(detections.boxes.tolist())
            if any(misfit(seat, box, detections.keypoints[index]) <= SNUG for seat in seats)
        ]

    def update(
        self, people: Sequence[Person], time_s: float, aspect: float, fallen: Collection[int | None] = ()
    ) -> list[Person]:
        """Only those who sit have a seat, but for the driver, who has it in any posture."""
        self._stays = {
            track: stay for track, stay in self._stays.items() if time_s - stay.seen_s <= FORGET_AFTER_S
        }
        fits = self._assign(people)
        placed = [
            replace(person, seat=fits[person.track][0].name) if person.track in fits else person
            for person in people
        ]
        if self._camera.view == "angled":
            placed = self._postures.update(placed, time_s, aspect)
        return [
            self._settle(person, fits.get(person.track), time_s, person.track in fallen) for person in placed
        ]

    def _assign(self, people: Sequence[Person]) -> dict[int, tuple[Seat, float]]:
        """Each track's seat and misfit, the best fit first. Only a bay holds more than one."""
        pairs = []
        for person in people:
            stay = self._stays.get(person.track)
            for seat in self._camera.seats:
                if (fit := self._misfit(seat, person)) <= LOOSE:
                    own = stay is not None and stay.seated and stay.seat == seat.name
                    pairs.append((fit - OWN_SEAT_BONUS * own, fit, person.track, seat))
        fits: dict[int, tuple[Seat, float]] = {}
        for _, fit, track, seat in sorted(pairs, key=lambda pair: pair[0]):
            free = seat.kind == "bay" or all(seat is not taken for taken, _ in fits.values())
            if free and track not in fits:
                fits[track] = seat, fit
        return fits

    def _misfit(self, seat: Seat, person: Person) -> float:
        if self._camera.view == "overhead":
            x1, y1, x2, y2 = person.box
            return SNUG if zones.depth(seat.polygon, ((x1 + x2) / 2, (y1 + y2) / 2)) >= 0 else math.inf
        fit = misfit(seat, person.box, person.keypoints)
        if seat.kind == "seat":
            return fit
        # Prams, wheelchairs and cabs come in all shapes, so being mostly inside is enough.
        inside = covered(
            np.array([person.box], np.float32), np.array([zones.bounds(seat.polygon)], np.float32)
        )
        return min(fit, LOOSE) if inside.item() >= IN_BAY_SHARE else fit

    def _settle(
        self, person: Person, place: tuple[Seat, float] | None, time_s: float, fallen: bool
    ) -> Person:
        if place is None or fallen:
            self._stays[person.track] = _Stay(None, time_s, time_s, seated=False)
            return replace(person, seat=None)
        seat, fit = place
        stay = self._stays.get(person.track, _Stay(seat.name, time_s, time_s, seated=False))
        if stay.seat != seat.name:
            stay = _Stay(seat.name, time_s + SETTLE_S, time_s, seated=False)
        if seat.kind == "bay" and self._camera.view == "angled":
            seated = person.posture != "standing"  # People also stand in a bay; a reclining infant sits.
        else:
            seated = person.posture == "sitting" or stay.seated or (fit <= SNUG and time_s >= stay.settled_s)
        self._stays[person.track] = replace(stay, seen_s=time_s, seated=seated)
        if seated:
            return replace(person, posture="sitting")
        return person if seat.kind == "driver" else replace(person, seat=None)
