"""Sitting or standing from the height of a head, since a bus hides legs.

A person's width gives their distance, and so their head's place in space. Seated heads lie in one plane and
standing heads in another above it. Seat maps, floor marks and the passengers themselves show where.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from detectors.types import Floats
from pipeline.cabin.camera import zones
from pipeline.cabin.camera.floor import HEIGHTS_M
from pipeline.cabin.camera.model import CameraModel
from pipeline.config.cameras import MAX_CAMERAS, Camera

Example = tuple[float, float, float, bool]
"""A head's place in metres (right of the camera, below it and ahead), and whether that person stood."""

RISE_M = 0.45
"""From a seated head to a standing one."""
STATURE_ERROR_M = 0.17
"""People differ by less, but hats, slouches and raised seats add to it."""
DISTANCE_ERROR = 0.2
"""As a share. Coats and elbows make people wider, and neighbours make them narrower."""
USUAL_PLANE = np.array([0.6, 0.0, -0.2])
"""How far seated heads are below the camera, and how much further with each metre to the right and ahead."""
USUAL_PLANE_ERROR = np.array([0.5, 0.1, 0.3])
STRAY_SHARE = 0.05
"""Of heads, for each metre of height, that are in neither plane: children, raised arms and wrong boxes."""
CELL_M = 0.5
"""One example is kept for each posture in a square of floor, so that one sleeper does not tilt the plane."""
MOST_EXAMPLES = 200
"""Twice the squares of a long bus. The oldest goes."""
ROUNDS = 5
"""Of expectation-maximisation."""
BELOW_CEILING_M = 0.9
"""Of a seated head. A camera that has a seat map is mounted up there."""
WIDTH_M = 0.5
"""Of a passenger's box."""


class Heights:
    def __init__(self, examples: Iterable[Example] = ()) -> None:
        self._examples: dict[tuple[int, int, bool], Example] = {}
        for *place, stands in examples:
            self.learn(np.array(place), bool(stands))

    def __len__(self) -> int:
        return len(self._examples)

    @property
    def examples(self) -> list[Example]:
        return list(self._examples.values())

    def learn(self, place: Floats, stands: bool) -> None:
        right, below, ahead = (round(float(metres), 2) for metres in place)
        cell = round(right / CELL_M), round(ahead / CELL_M), stands
        self._examples.pop(cell, None)
        self._examples[cell] = right, below, ahead, stands
        if len(self._examples) > MOST_EXAMPLES:
            del self._examples[next(iter(self._examples))]

    def evidence(self, heads: Floats, standing: Floats, given: Sequence[Example] = ()) -> Floats:
        """For each head, the log odds that its height adds for standing, judged by all the others.

        `standing` is the probability before the height is known. `given` follows from the camera's zones.
        """
        known = np.array([*self._examples.values(), *given], np.float32).reshape(-1, 4)
        places, prior = np.vstack([heads, known[:, :3]]), np.concatenate([standing, known[:, 3]])
        below, terms = places[:, 1], np.column_stack([np.ones(len(places)), places[:, 0], places[:, 2]])
        odds = np.column_stack([1 - prior, prior])
        shares, plane = odds, USUAL_PLANE
        for _ in range(ROUNDS):
            variance = STATURE_ERROR_M**2 + (DISTANCE_ERROR * (plane[0] - RISE_M * np.arange(2))) ** 2
            weights = (shares / variance).sum(axis=1)
            seated = below[:, None] + RISE_M * np.arange(2)
            pulls = (shares / variance * seated).sum(axis=1)
            covariance = np.linalg.inv(np.diag(USUAL_PLANE_ERROR**-2) + terms.T * weights @ terms)
            plane = covariance @ (USUAL_PLANE / USUAL_PLANE_ERROR**2 + terms.T @ pulls)
            # The plane under each head as the others alone would put it.
            spread = np.einsum("ni,ij,nj->n", terms, covariance, terms)
            expected = (terms @ plane - spread * pulls) / (1 - spread * weights)
            total = variance + (spread / (1 - spread * weights))[:, None]
            fits = np.exp(-((seated - expected[:, None]) ** 2) / total / 2) / np.sqrt(2 * np.pi * total)
            shares = odds * fits / (odds * fits + odds * STRAY_SHARE).sum(axis=1, keepdims=True)
        return np.asarray(np.log((fits[:, 1] + STRAY_SHARE) / (fits[:, 0] + STRAY_SHARE))[: len(heads)])


@lru_cache(MAX_CAMERAS)
def seated_heads(camera: Camera, model: CameraModel) -> list[Example]:
    """Where the seat map and the floor marks put the heads of people who sit."""
    heads = [np.array([0, BELOW_CEILING_M, 0])] if camera.seats else []
    for seat in camera.seats:
        left, top, right, _ = zones.bounds(seat.polygon)
        if seat.kind == "seat":
            heads.append(head(np.array([(left + right) / 2, top]), (right - left) * model.aspect, model))
    if floor := model.floor:
        below_m = floor.camera_height_m - HEIGHTS_M["sitting"][-1]
        for point in np.array([mark.at for mark in camera.floor]):
            heads.append(model.level_ray(point) * below_m / floor.descent(point))
    return [(float(right), float(below), float(ahead), False) for right, below, ahead in heads]


def head(crown: Floats, width: float, model: CameraModel) -> Floats:
    up = model.up(crown)
    half = np.array([-up[1] / model.aspect, up[0]]) * width / 2
    left, middle, right = model.level_ray(np.array([crown - half, crown, crown + half]))
    return np.asarray(middle * WIDTH_M / max(np.linalg.norm(right - left), 1e-3))
