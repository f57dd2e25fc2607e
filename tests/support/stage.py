"""Scripted passengers in front of scripted cameras, for the cabin logic. No model is involved.

Each passenger is a skeleton, which the detector finds, and a textured patch, which moves in the thumbnails.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache

import cv2
import numpy as np

from detectors.types import FAINT, FAIR, Detections
from pipeline.analysis.steps import dating_from
from pipeline.cabin.detection.requests import DetectionResult
from pipeline.cabin.signals import Reading
from pipeline.cabin.vehicle import Vehicle
from pipeline.config.cameras import Camera
from pipeline.config.root import Config

ROWS, COLUMNS = 90, 160
ASPECT = COLUMNS / ROWS
START = datetime(2026, 3, 2, 7, tzinfo=UTC)


def _skeleton(head, shoulder, elbow, wrist, hip, knee, ankle):
    """17 joints seen from the side, in body heights from the spot on the floor. Up is negative."""
    face = np.add(head, [(0.05, 0), (0.04, -0.02), (0.03, -0.02), (0, -0.01), (-0.02, -0.01)])
    pairs = [
        np.add(joint, (side, 0)) for joint in (shoulder, elbow, wrist, hip, knee, ankle) for side in SIDES
    ]
    return np.vstack([face, pairs])


SIDES = 0.04, -0.04
STANDS = _skeleton((0, -0.93), (0, -0.81), (0, -0.64), (0.02, -0.5), (0, -0.52), (0, -0.28), (0, -0.04))
SITS = _skeleton((0, -0.7), (0, -0.58), (0.02, -0.42), (0.15, -0.36), (0, -0.3), (0.24, -0.3), (0.22, -0.04))
KNEELS = _skeleton(
    (0.14, -0.6), (0.1, -0.5), (0.14, -0.36), (0.18, -0.24), (-0.08, -0.24), (0.06, -0.04), (-0.18, -0.04)
)
LIES = np.stack([-STANDS[:, 1] - 0.3, STANDS[:, 0] - 0.08], axis=1)


@cache
def texture(seed):
    coarse = np.random.default_rng(seed).integers(30, 220, (ROWS // 4, COLUMNS // 4), np.uint8)
    return cv2.resize(coarse, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)


def detections(*people, confidence=0.8):
    """From pairs of a box and keypoints."""
    boxes = np.array([box for box, _ in people], np.float32).reshape(-1, 4)
    keypoints = np.array([joints for _, joints in people], np.float32).reshape(-1, 17, 3)
    return Detections(boxes, np.full(len(people), confidence, np.float32), keypoints, ASPECT)


def figure(pose, x, height=0.5, floor=0.85):
    joints = pose * height / (ASPECT, 1) + (x, floor)
    margin = 0.06 * height / np.array([ASPECT, 1])
    box = np.clip([*(joints.min(axis=0) - margin), *(joints.max(axis=0) + margin)], 0, 1)
    return box, np.column_stack([joints, np.full(17, 0.9)])


def seat(name, x, height=0.5, floor=0.85, kind="seat"):
    """The polygon round the head and torso of someone who sits at `x`."""
    left, right = x - 0.13 * height / ASPECT, x + 0.13 * height / ASPECT
    top, bottom = floor - 0.78 * height, floor - 0.28 * height
    return {
        "name": name,
        "kind": kind,
        "polygon": [[left, top], [right, top], [right, bottom], [left, bottom]],
    }


@dataclass
class Passenger:
    script: dict
    """`{time_s: (pose, x)}`. They move evenly between these, and are gone outside them."""
    height: float = 0.5
    floor: float = 0.85
    unfound: tuple = (0, 0)
    """The times between which the detector misses them."""
    confidence: object = 0.8
    """A number, or a function of the time."""

    def score(self, time_s):
        return self.confidence(time_s) if callable(self.confidence) else self.confidence

    def at(self, time_s):
        times_s = list(self.script)
        if not times_s[0] <= time_s <= times_s[-1]:
            return None
        index = max(bisect_left(times_s, time_s), 1)
        before, after = times_s[index - 1 : index + 1]
        share = (time_s - before) / (after - before)
        pose, x = (a + share * (b - a) for a, b in zip(self.script[before], self.script[after], strict=True))
        return figure(pose, x, self.height, self.floor)


def falls_at(at_s, x=0.5, pose=STANDS, takes_s=0.8, **options):
    return Passenger({0: (pose, x), at_s: (pose, x), at_s + takes_s: (LIES, x), 1e6: (LIES, x)}, **options)


def between(from_s, to_s, spoil):
    """A lens that spoils the picture for a while."""
    return lambda time_s, picture: spoil(picture) if from_s <= time_s < to_s else picture


def dead(_picture):
    return None


def covered(picture):
    return picture % 2 + 90


def knocked(picture):
    return np.roll(picture, (7, 23), (0, 1))


def stays(pose, x, **options):
    return Passenger({0: (pose, x), 1e6: (pose, x)}, **options)


@dataclass
class View:
    passengers: list
    lens: object = lambda _time_s, picture: picture
    """What the camera makes of the scene. None is no frame."""
    jointed: bool = True
    noise: int = 2
    """The most that the sensor adds to a pixel."""
    _noise: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def picture(self, time_s):
        picture = texture(0).copy()
        for seed, passenger in enumerate(self.passengers, start=1):
            if found := passenger.at(time_s):
                x1, y1, x2, y2 = np.rint(found[0] * (COLUMNS, ROWS, COLUMNS, ROWS)).astype(int)
                picture[y1:y2, x1:x2] = texture(seed)[: y2 - y1, : x2 - x1]
        return self.lens(time_s, picture + self._noise.integers(0, self.noise + 1, picture.shape, np.uint8))

    def found(self, time_s, tile):
        """Upright tiles of the whole picture find everyone, but the person model misses faint people."""
        sought = [] if tile.turns or tile.is_close_up or tile.view else self.passengers
        seen = [one for one in sought if one.at(time_s) and not one.unfound[0] <= time_s < one.unfound[1]]
        seen = [one for one in seen if one.score(time_s) >= (FAINT if tile.stage == "pose" else FAIR)]
        figures = [
            (box, joints * (self.jointed and tile.stage == "pose"))
            for box, joints in (one.at(time_s) for one in seen)
        ]
        return detections(*figures, confidence=[one.score(time_s) for one in seen])


class Ride:
    """Plays the views to a `Vehicle`, which asks for detections when it wishes to.

    `actions` is `{time_s: function of this ride}`, for signals, restarts and saved zones. `detects` says at
    which times the detector has time for one request, where it does not for all.
    """

    def __init__(self, duration_s, cameras, views, actions=None, detects=None, **sections):
        self.config = Config.model_validate({"cameras": cameras, **sections})
        self.vehicle = Vehicle(self.config, 0.0, dating_from(START))
        self.reports, self.detections_s, self.requests, self._detects = [], [], [], detects
        for self.now_s in np.arange(0, duration_s, 0.1).round(1).tolist():
            if action := (actions or {}).get(self.now_s):
                action(self)
            for camera, view in zip(self.config.cameras, views, strict=True):
                self._play(camera.name, view)
            self._note(self.vehicle.tick(self.now_s))

    def _play(self, camera, view):
        if (picture := view.picture(self.now_s)) is None:
            return
        self.vehicle.add_thumbnail(camera, self.now_s, picture)
        if self._detects and not self._detects(self.now_s):
            return
        while request := self.vehicle.next_request(camera):
            assert request.time_s in self.vehicle.kept_frames(camera)
            found = {tile: view.found(request.time_s, tile) for tile in request.tiles}
            self._note(self.vehicle.add_detections(camera, DetectionResult(request.time_s, found)))
            self.detections_s.append(request.time_s)
            self.requests.append(request)
            if self._detects:
                break

    def _note(self, reports):
        self.reports += [(self.now_s, report) for report in reports]

    def say(self, **signals):
        for signal, value in signals.items():
            self._note(self.vehicle.signal(Reading(self.now_s, signal, value)))

    def lose_frames(self, camera):
        self._note(self.vehicle.note_lost_frames(camera))

    def restart(self):
        """As after a power cut: only what was stored is left."""
        ended = {incident.incident_id for incident in self.events("incident") if incident.phase == "end"}
        self.vehicle = Vehicle(
            self.config,
            self.now_s,
            dating_from(START),
            open_incidents=[start for start in self.events("incident") if start.incident_id not in ended],
            memories=self.vehicle.memories(),
        )

    def save(self, **zones):
        """New zones for every camera."""
        cameras = [Camera.model_validate(camera.model_dump() | zones) for camera in self.config.cameras]
        self.config = self.config.model_copy(update={"cameras": tuple(cameras)})
        self.vehicle.rezone(cameras)

    def events(self, event_type):
        return [report for _, report in self.reports if report.type == event_type]

    def story(self, *kinds):
        incidents = [incident for incident in self.events("incident") if not kinds or incident.kind in kinds]
        return [(incident.kind, incident.end_reason or incident.phase) for incident in incidents]

    def occupancies(self, since_s=0):
        """The one in force at that time, and all later ones."""
        timed = [(time_s, report) for time_s, report in self.reports if report.type == "occupancy"]
        earlier = [report for time_s, report in timed if time_s <= since_s]
        return earlier[-1:] + [report for time_s, report in timed if time_s > since_s]

    def occupancy(self, time_s):
        return self.occupancies(time_s)[0]

    def departure(self, time_s):
        return [report for at_s, report in self.reports if report.type == "departure" and at_s <= time_s][-1]

    def incidents(self, phase="start"):
        return [
            (report.kind, time_s)
            for time_s, report in self.reports
            if report.type == "incident" and report.phase == phase
        ]


def ride(duration_s, *passengers, lens=View.lens, jointed=True, actions=None, **camera):
    return Ride(duration_s, [{"name": "cabin", **camera}], [View(list(passengers), lens, jointed)], actions)
