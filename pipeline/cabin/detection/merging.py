"""The detections of all tiles and both stages, as one list with everyone in it once."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from detectors.boxes import covered, overlaps, same_person
from detectors.types import FAIR, Detections, Floats
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.camera.zones import Mask
from pipeline.cabin.detection.requests import DetectionResult, Tile

SAME_FROM_ABOVE = 0.6
"""Seen from above nobody hides anybody, so a box that is this much inside another is the same person."""
RIM = 0.02
"""A box this close to the side of its tile is cut off by it."""
CUT_PART = 0.35
"""A box that is cut off, and this much inside another, is the same person."""
TAUGHT_IOU = 0.3
"""A taught model's box and a stock figure that overlap this much can be one person."""
TAUGHT_SCALE = 0.5
"""Takes a taught model's probability to the common scale of confidence."""


@dataclass(frozen=True)
class Figure:
    """Something that the detector took for a person."""

    box: Floats
    keypoints: Floats
    scores: tuple[float, float]
    """The best and the second best, of different models or different turns of the picture."""
    turned_score: float
    upright_score: float
    """The pose model's best in turned tiles, and any model's best in the others."""
    part: float
    blend: float
    """The share of the box that lies in a surer figure's, and of a surer figure's that lies in it."""
    turns: int = 0
    """Of the tile that gave the skeleton."""
    taught: Floats | None = None
    """From a taught model: the probability of a passenger here who sits, who stands, and who lies."""

    @property
    def confidence(self) -> float:
        return 1 - (1 - self.scores[0]) * (1 - self.scores[1])


def merge(result: DetectionResult, model: CameraModel) -> list[Figure]:
    """The surest first, each with its surest skeleton."""
    stock = {tile: each for tile, each in result.found.items() if not tile.model}
    figures = _merge_stock(replace(result, found=stock), model)
    taught = next((each.people() for tile, each in result.found.items() if tile.model), None)
    return figures if taught is None else _with_taught(figures, taught)


def _with_taught(figures: list[Figure], taught: Detections) -> list[Figure]:
    """Each taught box is another person. The stock figures keep their boxes and skeletons, for falls."""
    assert taught.postures is not None
    boxes = np.array([figure.box for figure in figures], np.float32).reshape(-1, 4)
    overlap = overlaps(taught.boxes, boxes)
    worth = ((overlap >= TAUGHT_IOU) | same_person(taught.boxes, boxes)) * (
        overlap + taught.confidence[:, None]
    )
    pairs = {
        row: column for row, column in zip(*linear_sum_assignment(-worth), strict=True) if worth[row, column]
    }
    figures = list(figures)
    for row, (box, probability) in enumerate(zip(taught.boxes, taught.confidence.tolist(), strict=True)):
        if row not in pairs:
            figures.append(Figure(box, taught.keypoints[row], (0, 0), 0, 0, 0, 0))
        figure, score = figures[index := pairs.get(row, -1)], probability * TAUGHT_SCALE
        figures[index] = replace(
            figure,
            scores=(max(figure.scores[0], score), min(figure.scores[0], score)),
            upright_score=max(figure.upright_score, score),
            taught=probability * taught.postures[row],
        )
    return figures


def _merge_stock(result: DetectionResult, model: CameraModel) -> list[Figure]:
    tiles, parts = list(result.found), [found.people() for found in result.found.values()]
    boxes = np.clip(np.nan_to_num(np.concatenate([part.boxes for part in parts])), 0, 1)
    scores = np.concatenate([part.confidence for part in parts])
    keypoints = np.nan_to_num(np.concatenate([part.keypoints for part in parts]))
    tile = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    is_pose = np.array([each.stage == "pose" for each in tiles])[tile]
    is_turned = is_pose & np.array([bool(each.turns) or each.is_close_up for each in tiles])[tile]
    is_cut = np.concatenate([_is_cut(each, part.boxes) for each, part in zip(tiles, parts, strict=True)])
    usable = (boxes[:, 2:] > boxes[:, :2]).all(axis=1) & ~(is_turned & (is_cut | (scores < FAIR)))

    inside = covered(boxes, boxes)
    is_steep = np.array([not model.shows_posture((box[:2] + box[2:]) / 2) for box in boxes], bool)
    is_piece = (is_cut[:, None] & (inside >= CUT_PART)) | (is_steep & (inside > SAME_FROM_ABOVE))
    same = same_person(boxes, boxes, apart=tile[:, None] == tile) | is_piece | is_piece.T
    groups: dict[int, list[int]] = {}
    for index in filter(usable.__getitem__, np.lexsort((-scores, is_cut)).tolist()):
        groups.setdefault(next((first for first in groups if same[index, first]), index), []).append(index)

    voters = [(each.stage, each.turns * (each.stage != "pose")) for each in tiles]
    has_one_voter = len(set(voters)) == 1 or not result.has_second_opinion
    figures: list[Figure] = []
    for first, group in groups.items():
        pose = next((index for index in group if is_pose[index]), first)
        box = boxes[pose if scores[pose] >= FAIR and is_cut[pose] <= is_cut[first] else first]
        votes = {voters[tile[index]]: float(scores[index]) for index in reversed(group)}
        best, second, *_ = [*sorted(votes.values(), reverse=True), 0.0]
        surer = np.array([figure.box for figure in figures], np.float32).reshape(-1, 4)
        figures.append(
            Figure(
                box,
                keypoints[pose],
                (best, best**2 / 2 if has_one_voter else second),  # About what a second model would say.
                float(scores[group][is_turned[group]].max(initial=0)),
                float(scores[group][~is_turned[group]].max(initial=0)),
                float(covered(box[None], surer).max(initial=0)),
                float(covered(surer, box[None]).max(initial=0)),
                tiles[tile[pose]].turns,
            )
        )
    return figures


def _is_cut(tile: Tile, boxes: Floats) -> Mask:
    """By a side of its view or close-up. The picture's own edge does not count."""
    x1, y1, x2, y2 = boxes.T
    if tile.view:
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        middles = np.array([[x1, y], [x2, y], [x, y1], [x, y2]]).transpose(0, 2, 1)
        return np.asarray((np.abs(tile.view.from_picture(middles)[..., 0] - 0.5) > 0.5 - RIM).any(axis=0))
    margins = (boxes - tile.box) * (1, 1, -1, -1) / np.tile(np.subtract(tile.box[2:], tile.box[:2]), 2)
    return np.asarray(((margins <= RIM) & ~np.isin(tile.box, (0, 1))).any(axis=1))
