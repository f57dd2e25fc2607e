"""Everything that is known through one camera. Nothing here is shared with another."""

import math

from detectors.posture import Postures
from detectors.tracking import Tracker
from detectors.types import Image, Person
from pipeline.cabin import crops, zones
from pipeline.cabin.crossings import Crossing, Crossings
from pipeline.cabin.falls import Falls
from pipeline.cabin.incidents import Finding
from pipeline.cabin.looks import Look, Observation, Region
from pipeline.cabin.occupancy import Sight
from pipeline.cabin.pace import FAST_S, Pace
from pipeline.cabin.picture import Picture
from pipeline.cabin.riders import Riders
from pipeline.cabin.seats import seat_people
from pipeline.config.cameras import Camera

CROP_INTERVAL_S = 1.5


class Watch:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.picture = Picture(camera)
        self.crossings = Crossings(camera)
        self.people: tuple[Person, ...] = ()
        self._pace = Pace(camera)
        self._tracker = Tracker()
        self._postures = Postures(seat_map=bool(camera.seats))
        self._falls = Falls(camera)
        self._riders = Riders()
        self._far: Region | None = None
        self._looked_s = self._cropped_s = -math.inf

    def glance(self, time_s: float, thumbnail: Image) -> None:
        self.picture.update(time_s, thumbnail)
        self._pace.glance(time_s, thumbnail, self.people)
        self._far = crops.far_region(self.camera, thumbnail.shape[1] / thumbnail.shape[0])

    def next_look(self, doors_shut: bool) -> Look:
        if self.camera.role == "road":
            return Look(math.inf)
        interval_s = self._pace.interval_s(self._falls.urgent, self.crossings.urgent, doors_shut)
        due_s = self._looked_s + interval_s
        if self._far and due_s >= self._cropped_s + CROP_INTERVAL_S:
            return Look(due_s, interval_s <= FAST_S, (Region(), self._far))
        return Look(due_s, interval_s <= FAST_S)

    def observe(self, observation: Observation) -> tuple[list[Finding], list[Crossing]]:
        time_s = self._looked_s = observation.time_s
        if len(observation.found) > 1:
            self._cropped_s = time_s
        detections = crops.merge(observation.found)
        aspect = detections.aspect
        people = seat_people(self.camera.seats, self._tracker.update(detections, time_s), aspect)
        if self.camera.view == "angled":
            people = self._postures.update(people, time_s, aspect)
        self.people = tuple(people)
        crossings = self.crossings.update(people, time_s, aspect)
        findings = list(self.crossings.findings)
        if self.camera.role == "cabin":
            findings += self._falls.update(people, time_s, aspect)
            self._riders.update([p for p in people if p.seat or zones.in_area(self.camera, p)], time_s)
        return findings, crossings

    def observe_still(self, observation: Observation) -> None:
        self.observe(observation)

    def sight(self, now_s: float) -> Sight:
        condition = self.picture.condition(now_s)
        if condition in ("offline", "blocked", "frozen") or self._looked_s == -math.inf:
            return Sight(None, (condition,))
        return Sight(tuple(self._riders.present), () if condition == "clear" else (condition,))

    def rezone(self, camera: Camera) -> None:
        self.camera = camera
