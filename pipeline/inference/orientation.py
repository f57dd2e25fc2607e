"""Noticing a camera that is upside down or on its side, from which way its people stand.

The picture is never turned here: turned until people are upright, it would hide a real fall.
"""

import math
from collections import deque

import numpy as np

from detectors.posture.body import SEEN
from detectors.types import CLEAR, Detections, Detector, Floats
from pipeline.cabin.detection.requests import Tile
from pipeline.config.cameras import Camera
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.frame import Frame

TURNS = 4
MOST_LEAN_DEG = 35
"""A corner camera's perspective tilts standing people by less than this."""
ENOUGH_CONFIDENCE = 1.5
"""Summed over the upright people of one turn: two sure sightings, or three fair ones."""
MARGIN = 2.0
"""The right turn must outscore every other this many times. The model also finds some people upside down."""
SEPARATE_PLACES = 3
"""One person must be seen in this many. Someone who has fallen stays in one, or rolls into a second."""
SAMPLES_KEPT = 12
FIRST_INTERVAL_S, INTERVAL_GROWTH, LONGEST_INTERVAL_S = 0.5, 1.4, 30.0
"""A few samples come at once, and an empty bus then costs four detections in half a minute."""

_HEAD, _SHOULDERS, _HIPS = slice(0, 5), slice(5, 7), slice(11, 13)
_UP = ((0, -1), (1, 0), (0, 1), (-1, 0))
"""Where heads point in a picture that needs this many quarter turns anticlockwise."""

_Sample = list[Detections]
"""For each turn of one frame, the people who are upright in it."""


class OrientationCheck:
    """Give it a camera's frames from one thread. Another may ask for the warning."""

    def __init__(self, camera: Camera, detector: Detector) -> None:
        self.camera = camera
        """Replaced when its mounting or lens is saved."""
        self._detector = detector
        self._settled = False
        self._samples: deque[_Sample] = deque(maxlen=SAMPLES_KEPT)
        self._frame: Frame | None = None
        self._sample: _Sample = []
        self._due_s, self._interval_s = -math.inf, FIRST_INTERVAL_S

    def update(self, frame: Frame, most_detections: int = TURNS) -> None:
        """It picks the frames that it needs, and costs nothing once people have been seen upright."""
        is_due = self._frame is not None or frame.time_s >= self._due_s
        if self._settled or not is_due or not _has_one_way_up(self.camera):
            return
        self._frame = self._frame or frame
        for turns in range(len(self._sample), TURNS)[:most_detections]:
            tile = Tile("pose", turns=turns)
            found = detect_tiles(self._detector, self._frame, [tile]).found[tile]
            self._sample.append(_upright(found, turns))
            gives_no_skeletons = len(found) > 0 and not found.keypoints.any()
            if gives_no_skeletons or self._sample[0].confidence.sum() >= ENOUGH_CONFIDENCE:
                self._settle()
                return
        if len(self._sample) == TURNS:
            if any(map(len, self._sample)):
                self._samples.append(self._sample)
            self._frame, self._sample = None, []
            self._due_s = frame.time_s + self._interval_s
            self._interval_s = min(self._interval_s * INTERVAL_GROWTH, LONGEST_INTERVAL_S)
            if _leading_turn(list(self._samples), ENOUGH_CONFIDENCE) == 0:
                self._settle()

    def warning(self, final: bool = False) -> str | None:
        """With `final` no more frames will come, so a little evidence is all that there is."""
        samples = list(self._samples.copy())
        turns = _leading_turn(samples, 0 if final else ENOUGH_CONFIDENCE)
        if not (turns and _has_one_way_up(self.camera)):
            return None
        if not _is_more_than_one_fall([sample[turns] for sample in samples]):
            return None
        fault, rotate = (
            "upside down" if turns == 2 else "on its side",
            (self.camera.rotate - 90 * turns) % 360,
        )
        return (
            f"The picture seems to be {fault}, so people are missed. "
            f"Set the camera's `rotate: {rotate}`, and draw its zones after that."
        )

    def _settle(self) -> None:
        self._settled, self._frame = True, None
        self._samples.clear()


def _has_one_way_up(camera: Camera) -> bool:
    return camera.view != "overhead" and camera.lens != "fisheye"


def _upright(found: Detections, turns: int) -> Detections:
    keep = np.array(
        [_points_along(keypoints, found.aspect, _UP[turns]) for keypoints in found.keypoints], bool
    )
    keep &= found.confidence >= CLEAR
    return Detections(found.boxes[keep], found.confidence[keep], found.keypoints[keep], found.aspect)


def _points_along(keypoints: Floats, aspect: float, up: tuple[int, int]) -> bool:
    """By the line from hips to shoulders, or from shoulders to head where a seat hides the hips."""
    seen, points = keypoints[:, 2] > SEEN, keypoints[:, :2] * (aspect, 1)
    if not (seen[_SHOULDERS].all() and (seen[_HIPS].all() or seen[_HEAD].any())):
        return False
    shoulders = points[_SHOULDERS].mean(0)
    if seen[_HIPS].all():
        spine = shoulders - points[_HIPS].mean(0)
    else:
        spine = points[_HEAD][seen[_HEAD]].mean(0) - shoulders
    return bool(spine @ up > np.linalg.norm(spine) * math.cos(math.radians(MOST_LEAN_DEG)))


def _leading_turn(samples: list[_Sample], least_confidence: float) -> int | None:
    scores = [sum(float(sample[turns].confidence.sum()) for sample in samples) for turns in range(TURNS)]
    second, best = sorted(scores)[-2:]
    return scores.index(best) if best > max(least_confidence, MARGIN * second) else None


def _is_more_than_one_fall(sightings: list[Detections]) -> bool:
    """Two people at once, or one who moves about."""
    everyone = np.concatenate([sighting.boxes for sighting in sightings])
    return any(_places(sighting.boxes) >= 2 for sighting in sightings) or _places(everyone) >= SEPARATE_PLACES


def _places(boxes: Floats) -> int:
    """Boxes share a place if either holds the other's centre, as two detections of one body do."""
    kept: list[Floats] = []
    for box in boxes:
        if not any(_holds_centre(box, other) or _holds_centre(other, box) for other in kept):
            kept.append(box)
    return len(kept)


def _holds_centre(box: Floats, other: Floats) -> bool:
    centre = (other[:2] + other[2:]) / 2
    return bool(((box[:2] <= centre) & (centre <= box[2:])).all())
