"""A closer look at someone who is going down.

Pose models learn from upright people. They miss a body on the floor or force an upright skeleton on it, and
read it well once the picture is turned so that its head is at the top. So the place is cut out and shown at
each quarter turn. Together these cost as much as one whole picture.
"""

from collections.abc import Sequence

import numpy as np

from detectors.boxes import as_box
from detectors.types import CLEAR, WHOLE_PICTURE, Box
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.detection.requests import Tile
from pipeline.cabin.passengers.track import Track

SCALE = 0.4
LENGTHS = 1.6
"""Its side, in the longest that the person has lately been. They can end up stretched out to either side."""
GRID = 1 / 6
"""Of the picture's height. A close-up that stays where it is can be replayed from a record."""
WIDEST = 0.9
"""Of the picture's height. Someone wider fits in no square."""
MOST = 2
"""At a time."""


def close_ups(tracks: Sequence[Track], model: CameraModel) -> tuple[Tile, ...]:
    tiles = (
        Tile("pose", SCALE, _place(track, model.aspect), turns, is_close_up=True)
        for track in tracks[:MOST]
        for turns in _turns(track, model)
    )
    return tuple(dict.fromkeys(tiles))


def _turns(track: Track, model: CameraModel) -> Sequence[int]:
    """Once a turn has shown them clearly, the others are left out."""
    figure = track.last.figure
    if not track.missed and figure.turns and figure.turned_score >= CLEAR:
        return [figure.turns]
    return range(4) if model.is_tilt_known else range(1, 4)


def _place(track: Track, aspect: float) -> Box:
    if track.last.sides[0] > WIDEST:
        return WHOLE_PICTURE
    size = np.array([aspect, 1])
    side = np.ceil(LENGTHS * max(float(sample.sides.max()) for sample in track.history) / GRID) * GRID
    side = min(side, size.min())
    centre = np.round((track.box[:2] + track.box[2:]) / 2 * size / GRID) * GRID
    corner = np.clip(centre - side / 2, 0, size - side)
    return as_box(np.concatenate([corner / size, (corner + side) / size]).round(4))
