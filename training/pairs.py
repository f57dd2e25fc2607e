"""One person twice, a few seconds apart, as a pose model reports them through one random camera."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from detectors.posture.features import HIPS
from detectors.posture.levels import Level, Pairs
from detectors.types import Floats, Posture
from training.bodies import STANCES, Array, Stance, make_bodies
from training.sightings import report

_REACHING: dict[str, Any] = {"reach": (30, 130), "elbow": (0, 80)}
_ON_THE_FLOOR = Stance("sitting", 1, (-50, 30), (85, 95), (0, 20), (-5, 25), sway=12, reach=(-60, 60))
LEVEL_STANCES = {
    Level.STANDING: [
        *(STANCES[name] for name in ("upright", "walking", "holding on")),
        replace(STANCES["stooping"], lean=(15, 45)),
    ],
    Level.SEATED: [
        *(STANCES[name] for name in ("on a seat", "hunched", "slouched")),
        replace(STANCES["hunched"], share=0.7, lean=(45, 85), sway=15),
    ],
    Level.CROUCHING: [
        Stance("standing", 3, (45, 125), (5, 60), (5, 80), (0, 20), **_REACHING),  # stooping
        Stance("sitting", 3, (10, 80), (65, 105), (110, 150), (0, 30), **_REACHING),  # squatting
        Stance("sitting", 1.5, (-5, 45), (-5, 30), (90, 125)),  # kneeling
        Stance("sitting", 1.5, (0, 55), (50, 75), (140, 155)),  # on the heels
        Stance("sitting", 1, (0, 60), (30, 60), (95, 125), stride=35),  # on one knee
    ],
    Level.PROPPED: [
        _ON_THE_FLOOR,
        replace(_ON_THE_FLOOR, hip=(105, 120), knee=(35, 65), stride=14),
        replace(_ON_THE_FLOOR, hip=(125, 145), knee=(80, 115), stride=14),
        # On a hip, and on all fours.
        Stance("sitting", 1, (-10, 30), (50, 100), (30, 120), stride=20, tip=(30, 60), roll=(60, 300)),
        Stance("lying", 2, (70, 110), (-40, 30), (55, 115), stride=14, reach=(70, 130), elbow=(0, 60)),
    ],
    Level.LYING: [STANCES[name] for name in ("stretched out", "curled up", "on an elbow")],
}
EARLIER_SHARES = 0.55, 0.3, 0.07, 0.03, 0.05
LATER_SHARES = 0.25, 0.22, 0.23, 0.12, 0.18
STILL_SHARE = 0.12
"""Of pairs in which nothing has changed but the pose model's mistakes."""
NEIGHBOUR_SHARE = 0.15
"""Of those who end standing or seated, the ones whose track has jumped to someone else."""
BOX_ONLY_SHARE = 0.08
FORCED_SHARE = 0.06
"""Of skeletons that belong to some other pose, pressed into the box."""
TILT_KNOWN_SHARE = 0.35
"""Fisheyes and cameras that look straight down. Of the rest, the tilt is unknown."""
SCREENED_SHARE = 0.4
"""Of pairs, those in which one edge hides the lower part of both: a seat's back, or the picture's bottom."""
LEAST_SHOWN = 0.2
"""Of a box's height. With less, nobody is detected."""
SEAT_M = 0.45, 0.65
"""The height of a sitter's hips. In a bus, many seats stand on a step."""
BODIES_PER_LEVEL = 20_000


@dataclass(frozen=True)
class Examples:
    pairs: Pairs
    levels: NDArray[np.int64]
    """N x (earlier, later)."""


def make_pairs(count: int, random: np.random.Generator) -> Examples:
    stock = np.stack([_make_level(level, random) for level in Level])
    levels = np.stack([random.choice(len(Level), count, p=p) for p in (EARLIER_SHARES, LATER_SHARES)], axis=1)
    bodies = stock[levels, random.integers(BODIES_PER_LEVEL, size=(count, 2))]
    bodies[:, 1] += _steps(levels, random)[:, None]
    still = random.random(count) < STILL_SHARE
    levels[still, 1], bodies[still, 1] = levels[still, 0], bodies[still, 0]

    jumped = (levels[:, 1] <= Level.SEATED) & (random.random(count) < NEIGHBOUR_SHARE)
    bodies[jumped, 1] *= random.uniform(0.8, 1.15, (jumped.sum(), 1, 1))
    bodies[jumped, 1] += random.normal(0, 1, (jumped.sum(), 1, 3)) * (0.4, 0.1, 0.7)
    bodies *= random.uniform(0.7, 1.12, (count, 1, 1, 1))

    is_known = random.random(count) < TILT_KNOWN_SHARE
    points, metre, dip = _project(bodies, is_known, random)
    # Where up is not the top of the picture, the detector's boxes lie askew to the body.
    askew = np.where(is_known, random.uniform(-np.pi, np.pi, count), 0)
    edge = _edges(points, random)
    earlier, later = (
        _sight(points[:, at], metre[:, at], levels[:, at], askew, edge, random) for at in (0, 1)
    )
    is_cropped = ~is_known & (random.random(count) < 0.6)
    is_cut = (points[..., 1].max(axis=2) > edge[:, None]) & is_cropped[:, None]
    tilt = np.where(is_known, random.normal(0, 0.12, count), dip * random.uniform(0.2, 1, count))
    given = dip - tilt + np.where(is_known, 0, random.normal(0, 0.15, count))
    camera_facts = (each.astype(np.float32) for each in (given, is_known, is_cut))
    return Examples(Pairs(earlier, later, *camera_facts), levels)


def _make_level(level: Level, random: np.random.Generator) -> Array:
    """Bodies with their hips over the origin."""
    stances = LEVEL_STANCES[level]
    shares = np.array([stance.share for stance in stances])
    counts = random.multinomial(BODIES_PER_LEVEL, shares / shares.sum())
    bodies = np.concatenate([make_bodies(*each, random) for each in zip(stances, counts, strict=True)])
    hips = bodies[:, HIPS].mean(axis=1)
    hips[:, 1] = hips[:, 1] - random.uniform(*SEAT_M, len(hips)) if level is Level.SEATED else 0
    return np.asarray(bodies - hips[:, None])


def _steps(levels: NDArray[np.int64], random: np.random.Generator) -> Array:
    """How far the hips move over the floor. Whoever stood may have been walking."""
    walked = (levels == Level.STANDING).sum(axis=1)
    stays_seated = (levels == Level.SEATED).all(axis=1)
    spread_m = np.where(stays_seated, 0.12, 0.42 + 0.15 * walked)
    return random.normal(0, 1, (len(levels), 3)) * spread_m[:, None] * (1, 0, 1)


def _project(
    bodies: Array, is_known: NDArray[np.bool_], random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Through a camera aimed at the earlier body: each point, how long a metre is there, and the dip."""
    count = len(bodies)
    is_high = is_known | (random.random(count) < 0.7)
    height_m = np.where(is_high, random.uniform(2.0, 3.0, count), random.uniform(0.6, 1.9, count))
    away_m = np.where(is_known, random.gamma(1.5, 1.1, count), 1.1 + random.gamma(1.8, 1.4, count))
    placed = bodies + np.stack([0 * height_m, -height_m, away_m], axis=1)[:, None, None]
    centre = placed[:, 0].mean(axis=1)
    dip = np.arctan2(-centre[:, 1], centre[:, 2])
    roll = random.normal(0, np.where(is_known, 0.18, 0.05 + 0.25 * np.abs(dip)))
    camera = Rotation.from_euler("XZ", np.stack([dip, roll], axis=1))
    seen = np.einsum("nji,ntkj->ntki", camera.as_matrix(), placed)
    distance_m = np.maximum(np.linalg.norm(seen, axis=-1), 0.4)
    zoom = random.lognormal(0, np.where(is_known, 0.1, 0.3))[:, None, None]  # The focal length is a guess.
    metre = zoom * 2 / (distance_m + np.maximum(seen[..., 2], 0))
    return -seen[..., :2] * metre[..., None], metre, dip


def _edges(points: Array, random: np.random.Generator) -> Array:
    """How far down the picture each pair is hidden from."""
    tops, bottoms = points[..., 1].min(axis=2), points[..., 1].max(axis=2)
    highest = (tops + LEAST_SHOWN * (bottoms - tops)).max(axis=1)
    edges = random.uniform(highest, bottoms.max(axis=1))
    return np.where(random.random(len(points)) < SCREENED_SHARE, edges, np.inf)


def _sight(
    points: Array,
    metre: Array,
    levels: NDArray[np.int64],
    askew: Array,
    edge: Array,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    count = len(points)
    boxes, keypoints = np.zeros((count, 4), np.float32), np.zeros((count, 17, 3), np.float32)
    is_flat = levels == Level.LYING
    groups: dict[Posture, NDArray[np.bool_]] = {"lying": is_flat, "sitting": ~is_flat}
    for posture, group in groups.items():
        boxes[group], keypoints[group] = report(points[group], metre[group], posture, random, edge[group])

    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, np.abs(boxes[:, 2:] - boxes[:, :2]) / 2
    forced = np.flatnonzero(
        random.random(count) < FORCED_SHARE * np.where(levels >= Level.CROUCHING, 1.5, 0.5)
    )
    others = random.integers(count, size=len(forced))
    shares = (keypoints[others, :, :2] - centres[others, None]) / (halves[others, None] + 1e-4)
    keypoints[forced, :, :2] = centres[forced, None] + np.clip(shares, -1, 1) * halves[forced, None]
    keypoints[random.random(count) < BOX_ONLY_SHARE] = 0

    mixed = np.sin(2 * askew)[:, None] ** 2 / 2
    halves = np.sqrt((1 - mixed) * halves**2 + mixed * halves[:, ::-1] ** 2)
    return np.hstack([centres - halves, centres + halves]).astype(np.float32), keypoints
