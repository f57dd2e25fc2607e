"""Everything that is known through one camera. Nothing here is shared with another."""

import math
from dataclasses import dataclass

from detectors.types import FAIR, Image, Person
from pipeline.cabin.camera import zones
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.camera.motion import Motion
from pipeline.cabin.camera.reference import ReferenceView
from pipeline.cabin.camera.visibility import Visibility, VisibilityMonitor
from pipeline.cabin.detection.close_ups import close_ups, with_best_close_ups
from pipeline.cabin.detection.rate import CALM_S, UNCHANGED_S, WALKING_S, DetectionRate
from pipeline.cabin.detection.requests import DetectionRequest, DetectionResult, Tile
from pipeline.cabin.detection.surveys import Surveys
from pipeline.cabin.detection.tiles import TilePlan, plan_tiles
from pipeline.cabin.doors.crossings import Crossings
from pipeline.cabin.doors.passage import Crossing
from pipeline.cabin.memory import CameraMemory
from pipeline.cabin.occupancy.quality import Doubts
from pipeline.cabin.passengers.falls import is_sinking, judge_falls, needs_close_up
from pipeline.cabin.passengers.pipeline import Passengers
from pipeline.cabin.passengers.posture import add_level
from pipeline.cabin.passengers.track import Track
from pipeline.config.cameras import Camera

NOT_ANALYSED_AFTER_S = 5.0
"""Frames still come but the detector has not answered for this long, so the count is no longer known."""


@dataclass
class _Setup:
    """What follows from the camera's settings and the shape of its picture."""

    model: CameraModel
    tiles: TilePlan
    rate: DetectionRate
    crossings: Crossings

    @staticmethod
    def of(camera: Camera, thumbnail: Image, motion: Motion, door_areas: dict[str, list[float]]) -> "_Setup":
        model = CameraModel(camera, thumbnail)
        rate = DetectionRate(camera, model, thumbnail.shape)
        return _Setup(model, plan_tiles(camera, model), rate, Crossings(camera, model, motion, door_areas))


class CameraMonitor:
    def __init__(self, camera: Camera, memory: CameraMemory) -> None:
        self.camera = camera
        self.visibility = Visibility.OFFLINE
        if memory.zones != zones.digest(camera):
            memory = CameraMemory()
        self.picture = VisibilityMonitor(camera, ReferenceView(memory.signature, memory.moved))
        self._motion = Motion()
        self._passengers = Passengers(camera, self._motion, memory)
        self._door_areas = {door: list(areas) for door, areas in memory.door_areas.items()}
        self._setup: _Setup | None = None
        self._shape: tuple[int, ...] = ()
        self._moves = 0
        self.has_lost_frames = False
        self._detected_s = -math.inf
        self._surveys = Surveys()
        self._surveyed_in = Visibility.CHANGING
        self._someone_sinks = False
        self._close_ups: tuple[Tile, ...] = ()
        self._doubts = Doubts()

    @property
    def tracks(self) -> list[Track]:
        return self._passengers.tracks

    @property
    def people(self) -> tuple[Person, ...]:
        """Everyone found at the last detection, counted or not."""
        found = [track for track in self.tracks if not track.missed] if self.visibility.has_picture else []
        return tuple(track.person for track in found if track.is_present or track.last.confidence >= FAIR)

    @property
    def counted(self) -> list[Track] | None:
        """None if the camera can't tell. A poor picture can keep a count, but can't give a zero."""
        tracks = [track for track in self.tracks if track.is_counted]
        is_unproven = not tracks and self.visibility in (Visibility.BLANK, Visibility.DARK)
        return None if self.visibility.is_blind or is_unproven else tracks

    @property
    def doubts(self) -> list[str]:
        """Why its count may be wrong."""
        if self.visibility.is_blind:
            return [self.visibility.reason] if self.visibility.reason else []
        # The count is as good as the view it came from.
        reason = self.visibility.reason or self._surveyed_in.reason
        if not self.counted and Visibility.CHANGING in (self.visibility, self._surveyed_in):
            # A count can be held for a moment, but a zero needs a view.
            reason = reason or Visibility.CHANGING.value
        return [reason, *self._doubts.reasons] if reason else self._doubts.reasons

    @property
    def still_tiles(self) -> tuple[Tile, ...]:
        return self._setup.tiles.still if self._setup else ()

    def memory(self) -> CameraMemory:
        reference = self.picture.reference
        memory = CameraMemory(
            zones=zones.digest(self.camera),
            signature=list(reference.signature),
            moved=reference.change == "moved",
            door_areas=self._door_areas,
        )
        return self._passengers.remember(memory)

    def door_doubts(self, door: str) -> list[str]:
        own = self._setup.crossings.doubts(door) if self._setup else []
        return [self.visibility.reason, *own] if self.visibility.reason else own

    def obstructing(self) -> list[tuple[Track, str]]:
        return self._setup.crossings.obstructing() if self._setup else []

    def rezone(self, camera: Camera) -> None:
        """The tracks go on, so nobody is lost. Whoever draws zones has seen the view as it is."""
        if self.picture.reference.change == "moved" or camera.masks != self.camera.masks:
            self.accept_view()
        if camera.doors != self.camera.doors:
            self._door_areas = {}
        self.camera = camera
        self.picture.rezone(camera)
        self._shape = ()
        self._passengers.rezone(camera)

    def accept_view(self) -> None:
        self.picture.reference.accept()

    def assess(self, now_s: float, is_all_dark: bool, is_moving: bool) -> None:
        """Work out `visibility`.

        Cameras that all go black together have lost the light, and are not covered.
        """
        visibility = self.picture.condition(now_s)
        if (
            visibility is Visibility.BLOCKED
            and self.picture.is_dark
            and (is_all_dark or self.camera.role == "road")
        ):
            visibility = Visibility.UNLIT
        elif not visibility.is_blind and now_s - self._detected_s > NOT_ANALYSED_AFTER_S:
            visibility = Visibility.NOT_ANALYSED
        elif visibility is Visibility.CLEAR and self.picture.freeze.is_still and (is_moving or self.counted):
            visibility = Visibility.STILL
        self.visibility = visibility

    def add_thumbnail(self, time_s: float, thumbnail: Image, doors_shut: bool) -> None:
        self.picture.update(time_s, thumbnail)
        self._motion.update(time_s, thumbnail)
        if self._moves != self.picture.reference.moves:
            self._moves, self._setup = self.picture.reference.moves, None
            self._passengers.forget_view()
        if self._setup is None or thumbnail.shape != self._shape:
            self._setup = _Setup.of(self.camera, thumbnail, self._motion, self._door_areas)
            self._shape = thumbnail.shape
        if not doors_shut:
            self._setup.crossings.watch()
        self._setup.rate.update(time_s, self._motion, self.people)

    def next_request(self, doors_shut: bool, braked_s: float, is_overloaded: bool) -> DetectionRequest:
        if self._setup is None:
            return DetectionRequest(math.inf)
        tiles = self._setup.tiles
        if not self.picture.condition(self._motion.latest_s).has_picture:
            return DetectionRequest(self._detected_s + CALM_S, tiles=tiles.quick)
        rate = self._setup.rate
        interval_s = rate.interval_s(self._someone_sinks, bool(self._close_ups), doors_shut, braked_s)
        if self._motion.stirred_s <= self._detected_s and not rate.may_be_thrown(braked_s):
            interval_s = max(interval_s, UNCHANGED_S)
        due_s, urgent = self._detected_s + interval_s, interval_s < WALKING_S
        quick, full = tiles.quick + self._close_ups, tiles.full + self._close_ups
        low_s = self._detected_s if self._someone_sinks or self._close_ups else -math.inf
        keep_every_s = rate.keep_every_s(low_s, braked_s, is_overloaded)
        least = full if self._surveys.is_overdue(due_s) else quick
        wanted = full if self._surveys.is_due(due_s, urgent) and not is_overloaded else least
        return DetectionRequest(due_s, urgent, wanted, keep_every_s, least)

    def add_detections(self, result: DetectionResult) -> list[Crossing]:
        time_s = self._detected_s = result.time_s
        self.picture.freeze.note_people(time_s, result.found.values())
        setup, condition = self._setup, self.picture.condition(time_s)
        if setup is None or self.camera.role == "road" or not condition.has_picture:
            self._someone_sinks, self._close_ups = False, ()
            return []
        shown = {tile for tile in result.found if not tile.is_close_up}
        is_full = result.is_still or shown != set(setup.tiles.quick) or setup.tiles.quick == setup.tiles.full
        self._passengers.update(with_best_close_ups(result), setup.model, condition, is_full)
        if self.camera.role == "cabin":
            judge_falls(self.camera, setup.model, self.tracks, time_s, is_clear=condition is Visibility.CLEAR)
            for track in self.tracks if result.is_still else ():
                add_level(track)
            self._someone_sinks = any(is_sinking(track, time_s) for track in self.tracks)
            self._close_ups = close_ups(
                [track for track in self.tracks if needs_close_up(track, time_s)], setup.model
            )
        self._surveys.update(time_s, self.tracks, is_full)
        if is_full:
            self._surveyed_in = condition
            self._doubts.update(self.tracks, is_clear=condition is Visibility.CLEAR)
        return setup.crossings.update(self.tracks, time_s)

    def finish(self) -> list[Crossing]:
        return self._setup.crossings.finish() if self._setup else []
