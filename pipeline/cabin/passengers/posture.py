"""What one sample says about sitting, standing and lying."""

from collections.abc import Sequence
from math import hypot, log

import numpy as np

from detectors.posture.classifier import LYING, SITTING, STANDING
from detectors.posture.levels import Level, Pairs, estimate
from detectors.types import FAIR, Floats
from pipeline.cabin.camera.lens import unit
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.passengers.parameters import LyingEvidence, StandingEvidence
from pipeline.cabin.passengers.sample import EDGE, Sample
from pipeline.cabin.passengers.track import Track

SUREST = 4.0
"""In log-odds. The networks were fitted on generated bodies, and are no surer than this of real ones."""
STRAIGHT_LEGS = 0.005, 0.05
"""The network's probability of sitting, between which legs stop being plainly straight."""
SURE_SCORES = 0.5, 0.85
"""Of the less sure model, between which a person comes to be in plain view."""
SHORTER = 0.8, 0.92
"""Of the height from feet to neck. Sitting down takes a quarter off it, or less as a high camera sees it."""
STEP_TRUNKS, REST_TRUNKS = 0.5, 0.3
"""Feet that go this far up or down the picture are at another distance. A neck this steady is at rest."""
SEATED_BOX, STANDING_BOXES = 1.6, (2.0, 3.0)
"""A box's height over its width: where both postures are as likely, and where sitting stops being so."""
PAST_S = 2.0
"""Long enough to hold a whole rise from a seat."""
WALKED_TRUNKS = 1.2
"""Further than anyone leans across from a seat."""
HEIGHT_CHANGE_TRUNKS = 0.6
"""Standing up lifts the shoulders by a thigh's length, 0.8 trunks, or less as a high camera sees it."""
REFERENCE_STEP_S = 0.8
"""Earlier samples that are closer together than this show the same thing."""
_DOWN = np.array([0, 1, 0])
_OVAL = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(16) * np.pi / 8])
"""The outline of a body in its box, from -1 to 1."""


def standing_evidence(
    track: Track, has_seat_map: bool, head_height: float, restless: float
) -> StandingEvidence:
    sample = track.last
    if sample.postures is None:
        return StandingEvidence(seat_fit=sample.seat_fit, travel=track.travel)
    skeleton = _lead(sample.postures[STANDING], sample.postures[SITTING]) * sample.body.jointed
    width, height = sample.sides
    tall = float(np.clip(log(height / width / SEATED_BOX), -0.7, 0.7))
    in_doubt = 1 - max(skeleton, 0) ** 2 * sample.shows_feet  # Plainly straight legs stand, however still.
    shorter = float(np.interp(sample.clearance / (track.tallest or sample).clearance, SHORTER, (1, 0)))
    straight = float(np.interp(sample.postures[SITTING], STRAIGHT_LEGS, (1, 0)))
    sure = float(np.interp(sample.figure.scores[1], SURE_SCORES, (0, 1)))
    return StandingEvidence(
        skeleton=skeleton * sample.shows_feet,
        sure_skeleton=skeleton * sample.shows_feet * sure * (1 - shorter),
        straight_legs=sample.shows_feet * straight * (1 - shorter),
        at_rest=_rest(track) * in_doubt,
        shorter=shorter,
        skeleton_without_feet=skeleton * (not sample.shows_feet),
        feet_seen=sample.shows_feet,
        tall_box=tall,
        tall_box_alone=float(np.interp(height / width, STANDING_BOXES, (0, 1)))
        * sample.confidence**2
        * (not sample.body.jointed),
        seat_fit=sample.seat_fit,
        off_the_seats=has_seat_map * (1 - sample.seat_fit),
        head_height=head_height / SUREST,
        head_height_without_feet=head_height / SUREST * (not sample.shows_feet),
        restless=restless * in_doubt,
        score=sample.confidence - 0.5,
        travel=track.travel,
    )


def lying_evidence(sample: Sample) -> LyingEvidence:
    lying = 0.0 if sample.postures is None else float(sample.postures[LYING])
    width, height = sample.sides
    return LyingEvidence(
        skeleton=_lead(lying, 1 - lying),
        plain_skeleton=lying * sample.shows_hips * min(sample.confidence / 0.7, 1),
        level=_lead(sample.on_floor, 1 - sample.on_floor),
        wide_box=float(np.clip(log(width / height), -0.7, 0.7)),
        hips_seen=sample.shows_hips,
        turned=max(sample.figure.turned_score - sample.figure.upright_score, 0),
        score=sample.confidence,
        seat_fit=sample.seat_fit,
        part=sample.figure.part,
        cut_off=sample.is_cut_below or sample.box[1] < EDGE,
    )


def movement(track: Track) -> int:
    """1 if they have just walked or risen, -1 if they have sunk, and else 0. A faint box shows neither."""
    *earlier, sample = track.history
    alike = [
        old
        for old in earlier
        if sample.time_s - old.time_s <= PAST_S and old.body.jointed == sample.body.jointed
        if min(old.confidence, sample.confidence) >= FAIR
    ]
    if not alike:
        return 0
    starts = alike[: len(alike) // 2 + 1]
    across, down, trunk = np.median([(*sample.offset_from(old), old.body.trunk) for old in starts], axis=0)
    if abs(across) > WALKED_TRUNKS * trunk or hypot(across, down) > 2 * WALKED_TRUNKS * trunk:
        return 1
    return -int(np.sign(down)) if abs(down) > HEIGHT_CHANGE_TRUNKS * trunk else 0


def tallest_here(tallest: Sample | None, sample: Sample) -> Sample | None:
    """Perspective changes a height, so it is measured anew wherever the feet go."""
    if sample.confidence < FAIR or not sample.body.jointed or not sample.shows_feet:
        return tallest
    if tallest is None or sample.clearance > tallest.clearance:
        return sample
    stepped = abs(sample.upright_box[3] - tallest.upright_box[3]) > STEP_TRUNKS * tallest.body.trunk
    walked = abs(sample.offset_from(tallest)[0]) > WALKED_TRUNKS * tallest.body.trunk
    return sample if stepped or walked else tallest


def judge_levels(tracks: Sequence[Track], model: CameraModel) -> None:
    """Set the `levels` of each track's latest sample, by the earlier samples in which it was upright."""
    references = [_references(track) for track in tracks]
    pairs = [(old, track.last) for track, each in zip(tracks, references, strict=True) for old in each]
    answers = iter(estimate(_aimed(pairs, model)) if pairs else ())
    for track, each in zip(tracks, references, strict=True):
        levels = np.array([next(answers) for _ in each])
        weights = levels[:, 0, : Level.CROUCHING].sum(axis=1) ** 4 + 1e-9
        track.last.levels = weights @ levels[:, 1] / weights.sum()


def _rest(track: Track) -> float:
    """From -1 for a neck that has moved to 1 for one that has stayed a while, and 0 if unknown."""
    *earlier, sample = track.history
    if not earlier:
        return 0.0
    strayed = np.median([hypot(*sample.offset_from(old)) for old in earlier]) / sample.body.trunk
    watched = min((sample.time_s - earlier[0].time_s) / PAST_S, 1)
    return watched * float(np.clip(1 - strayed / REST_TRUNKS, -1, 1))


def _lead(one: float, other: float) -> float:
    """From -1 to 1."""
    return float(np.clip(log((one + 1e-6) / (other + 1e-6)) / SUREST, -1, 1))


def _references(track: Track) -> list[Sample]:
    chosen = [track.down.start] if track.down and track.down.start else []
    for old in track.history:
        if old.confidence >= FAIR and (not chosen or old.time_s - chosen[-1].time_s >= REFERENCE_STEP_S):
            chosen.append(old)
    return chosen or [track.last]


def _aimed(pairs: Sequence[tuple[Sample, Sample]], model: CameraModel) -> Pairs:
    """Each pair as a camera aimed at its earlier sample would see it."""
    boxes = np.array([[sample.box for sample in pair] for pair in pairs])
    keypoints = np.array([[sample.keypoints for sample in pair] for pair in pairs])
    centres, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    ahead = model.level_ray(centres[:, 0])
    right = unit(np.cross(_DOWN, ahead) + np.array([1e-6, 0, 0]))  # Straight down, any side will do.
    axes = np.stack([right, np.cross(ahead, right), ahead], axis=-1)[:, None]

    def seen(points: Floats) -> Floats:
        rays = model.level_ray(points) @ axes
        return np.asarray(2 * rays[..., :2] / (1 + np.maximum(rays[..., 2:], 0)))

    outlines = seen(centres[:, :, None] + _OVAL * halves[:, :, None])
    boxes = np.concatenate([outlines.min(axis=2), outlines.max(axis=2)], axis=-1)
    keypoints = np.concatenate([seen(keypoints[..., :2]), keypoints[..., 2:]], axis=-1)
    is_cut = np.array([[sample.is_cut_below for sample in pair] for pair in pairs], np.float32)
    return Pairs(
        earlier=(boxes[:, 0], keypoints[:, 0]),
        later=(boxes[:, 1], keypoints[:, 1]),
        dip=np.arcsin(np.clip(ahead @ _DOWN, -1, 1)),
        is_tilt_known=np.full(len(pairs), model.is_tilt_known, np.float32),
        is_cut=is_cut * (not model.is_tilt_known),
    )
