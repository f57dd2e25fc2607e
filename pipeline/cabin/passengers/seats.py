"""Who fits which seat of the seat map.

A seat's polygon outlines a seated head and torso, so it gives the passenger's size as well as their place. A
standee whose head passes in front of a far seat is too long for it, and one who stands behind a near seat
starts too high.
"""

import math
from collections.abc import Sequence

from detectors.boxes import as_array, covered
from detectors.posture.features import SHOULDERS
from detectors.types import Box, Floats
from pipeline.cabin.camera import zones
from pipeline.cabin.passengers.sample import Sample
from pipeline.config.cameras import Seat

NECK_DEPTH = 0.4
LENGTHS = (0.8, 1.8)
"""How far down a passenger's shoulders are, and where their box ends, in heights of the polygon."""
STRAY, STRAY_SIDEWAYS = 0.27, 0.45
"""How far those stray with height and slouch, in heights and in widths of the polygon."""
SHOULDER_CONFIDENCE = 0.3
SNUG, LOOSE = 1.0, 2.5
"""The misfits up to which a seat is plainly someone's, and may be."""
IN_BAY_SHARE = 0.6
"""Prams, wheelchairs and cabs come in all shapes, so a box that is mostly inside is enough."""
UPRIGHT_WITHIN_DEG = 30.0
"""Where people lean further in the picture, as at a fisheye's rim, it is enough to be inside the polygon."""


def misfit(seat: Seat, box: Box, keypoints: Floats) -> float:
    """How unlike this seat's passenger someone is. 1 is as far as passengers stray."""
    left, top, right, bottom = zones.bounds(seat.polygon)
    height = bottom - top
    if box[2] < left or box[0] > right or height <= 0:
        return math.inf
    x, y = (box[0] + box[2]) / 2, box[1] + NECK_DEPTH * height
    if keypoints[SHOULDERS, 2].max() >= SHOULDER_CONFIDENCE:
        x, y = keypoints[SHOULDERS, :2].mean(axis=0).tolist()
    left, right = zones.span(seat.polygon, min(max(y, top + height / 4), bottom - height / 4))
    sideways = (x - (left + right) / 2) / max(right - left, 1e-6) / STRAY_SIDEWAYS
    neck, crown, length = ((each - top) / height for each in (y, box[1], box[3]))
    overhang = max(LENGTHS[0] - length, length - LENGTHS[1], 0)
    return math.hypot(sideways, math.hypot(neck - NECK_DEPTH, crown, overhang) / STRAY)


def assign_seats(seats: Sequence[Seat], samples: Sequence[Sample]) -> dict[Sample, Seat]:
    """Also sets each sample's `seat_fit`. Sure and snug fits go first, and only a bay is shared."""
    fits = [(_misfit(seat, sample), sample, seat) for sample in samples for seat in seats]
    taken: dict[Sample, Seat] = {}
    for stray, sample, seat in sorted(fits, key=lambda fit: fit[0] - fit[1].confidence):
        if stray <= LOOSE and sample not in taken and (seat.kind == "bay" or seat not in taken.values()):
            taken[sample] = seat
            if seat.kind != "bay":  # People also stand in a bay, and fall there.
                sample.seat_fit = min((LOOSE - stray) / (LOOSE - SNUG), 1)
    return taken


def _misfit(seat: Seat, sample: Sample) -> float:
    if sample.postures is None or sample.up[1] > -math.cos(math.radians(UPRIGHT_WITHIN_DEG)):
        return SNUG if zones.depth(seat.polygon, zones.centre(sample.box)) >= 0 else math.inf
    stray = misfit(seat, sample.box, sample.keypoints)
    if seat.kind == "seat":
        return stray
    share = covered(as_array([sample.box]), as_array([zones.bounds(seat.polygon)])).item()
    return min(stray, SNUG) if share >= IN_BAY_SHARE else stray if stray <= SNUG else math.inf
