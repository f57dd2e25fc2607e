"""Everything that is known through one camera. Nothing here is shared with another."""

import math
from dataclasses import dataclass, replace

from detectors.types import FAIR, Box, Image, Person
from pipeline.cabin.camera import zones
from pipeline.cabin.camera.aisle import Aisle
from pipeline.cabin.camera.descent import Descent
from pipeline.cabin.camera.floor import Floor
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.camera.motion import Motion, part
from pipeline.cabin.camera.reference import ReferenceView
from pipeline.cabin.camera.visibility import Visibility, VisibilityMonitor
from pipeline.cabin.detection.activity import Activity
from pipeline.cabin.detection.following import Following
from pipeline.cabin.detection.requests import DetectionRequest, DetectionResult
from pipeline.cabin.detection.schedule import AFTER_S, AT_A_DOOR, BEFORE_S, CALM, LONGEST_AFTER_S, Schedule
from pipeline.cabin.detection.tiles import TilePlan, plan_tiles
from pipeline.cabin.doors.crossings import Crossings
from pipeline.cabin.doors.passage import Crossing
from pipeline.cabin.memory import CameraMemory
from pipeline.cabin.occupancy.bays import Bays
from pipeline.cabin.passengers.estimator import Estimator
from pipeline.cabin.passengers.existence import place_change
from pipeline.cabin.passengers.heights import Heights
from pipeline.cabin.passengers.parameters import FITTED, Parameters
from pipeline.cabin.passengers.track import LIKELY, Track
from pipeline.config.cameras import Camera
from pipeline.events.cabin import Bay

NOT_ANALYSED_AFTER_S = 5.0
"""Frames still come but the detector has not answered for this long, so the count is no longer known."""
LATE_S, LATE_AT_A_DOOR_S = 1.0, 0.35
"""A frame that waits longer for the detector is out of date. At a door someone may have crossed."""
LEAST_PROBABILITY = 0.1
"""Every picture has figures below this, which are left out of the count."""
SUSPECTED = 0.05
"""The probability of a fall from which the vehicle is held until it is known."""
THROWN_S = 1.5
"""After harsh braking, a standee who staggers has started to fall by then."""
RISING_HEIGHTS = 0.04
"""Of a seated passenger's box."""
SHIFTED, SHIFT_OVER_S = 0.7, 0.5
"""A sitter's place changes this much, this fast, when they lean forward to get up. Fidgeting changes less."""
MOVING_SHARE = 0.15
"""Of a standee's box. Less is a hand or a sway."""
LEAVING_S = 4.0
"""Long enough to go down the steps. Whoever is outside the counted area for longer is not on board."""
NEW_S = 3.0
"""A figure is looked at often for this long, to settle whether it is a person."""
CROWD = 10
RECENT_S = 1.5
POOR_LIGHT = Visibility.DARK, Visibility.GLARE, Visibility.CHANGING


@dataclass
class _Setup:
    """What follows from the camera's settings and the shape of its picture."""

    model: CameraModel
    tiles: TilePlan
    activity: Activity
    descent: Descent
    aisle: Aisle
    crossings: Crossings

    @staticmethod
    def of(camera: Camera, thumbnail: Image, motion: Motion, door_areas: dict[str, list[float]]) -> "_Setup":
        model, shape = CameraModel(camera, thumbnail), thumbnail.shape
        return _Setup(
            model,
            plan_tiles(camera, model),
            Activity(camera, model.aspect, shape),
            Descent(model, zones.watched(camera, shape)),
            Aisle(camera, shape),
            Crossings(camera, model, motion, door_areas),
        )


class CameraMonitor:
    def __init__(self, camera: Camera, memory: CameraMemory, parameters: Parameters = FITTED) -> None:
        self.camera = camera
        self.visibility = Visibility.OFFLINE
        if memory.zones not in ("", zones.digest(camera)):
            memory = CameraMemory()
        self.picture = VisibilityMonitor(camera, ReferenceView(memory.signature, memory.moved))
        self._motion = Motion()
        self.estimator = Estimator(camera, self._motion, parameters, memory.heights)
        self.schedule = Schedule()
        self.frame_s = self._rose_s = self._shifted_s = self._late_at_door_s = -math.inf
        self._bays = Bays()
        self._door_areas = {door: list(areas) for door, areas in memory.door_areas.items()}
        self._setup: _Setup | None = None
        self._shape: tuple[int, ...] = ()
        self._counted_in = Visibility.CHANGING
        self._following = Following(parameters.fell)

    # What is known now.

    @property
    def tracks(self) -> list[Track]:
        return self.estimator.tracks

    @property
    def people(self) -> tuple[Person, ...]:
        """Everyone who is counted, and whoever else was fairly found at the last detection."""
        tracks = self.tracks if self.visibility.has_picture else []
        return tuple(
            track.person
            for track in tracks
            if track.is_present or (not track.missed and track.last.confidence >= FAIR)
        )

    @property
    def candidates(self) -> list[Track] | None:
        """None if the camera can't tell. A poor picture can keep a count, but can't give a zero."""
        tracks = [
            track
            for track in self.tracks
            if (track.is_present if track.down else track.in_area and track.probability >= LEAST_PROBABILITY)
        ]
        is_poor = self.visibility in (Visibility.BLANK, Visibility.DARK)
        return None if self.visibility.is_blind or (is_poor and not self._counts_anyone) else tracks

    @property
    def doubts(self) -> list[str]:
        """What about its view may make its count wrong."""
        if self.visibility.is_blind:
            return [self.visibility.reason] if self.visibility.reason else []
        # The count is as good as the view it came from.
        reason = self.visibility.reason or self._counted_in.reason
        if not self._counts_anyone and Visibility.CHANGING in (self.visibility, self._counted_in):
            # A count can be held for a moment, but a zero needs a view.
            reason = reason or Visibility.CHANGING.value
        return [reason] if reason else []

    @property
    def is_late(self) -> bool:
        return self.schedule.late_s > LATE_S and self.schedule.analysed_s > -math.inf

    @property
    def has_lost_frames(self) -> bool:
        return self.frame_s - self.schedule.overflowed_s <= LATE_S

    @property
    def is_checking_a_fall(self) -> bool:
        return self._following.fall_chance >= SUSPECTED

    @property
    def floor(self) -> Floor | None:
        return self._setup.model.floor if self._setup else None

    @property
    def aisle(self) -> Aisle | None:
        return self._setup.aisle if self._setup else None

    @property
    def bays(self) -> dict[str, Bay]:
        is_clear = self.visibility is self._counted_in is Visibility.CLEAR and not self.is_late
        return self._bays.states(self.camera, self.candidates or [], is_clear)

    def is_anyone_rising(self, now_s: float) -> bool:
        return now_s - self._rose_s <= RECENT_S / 2

    def is_a_sitter_shifting(self, now_s: float) -> bool:
        """Getting up towards the camera shows no rise."""
        return now_s - self._shifted_s <= SHIFT_OVER_S / 2

    def is_anyone_walking(self) -> bool:
        afoot = [track for track in self.tracks if track.is_present and track.in_area and not track.stays_put]
        return any(part(self._motion.changed, track.last.box).mean() > MOVING_SHARE for track in afoot)

    def is_a_faint_figure_standing(self) -> bool:
        """One that walked to its place, which no coat does."""
        upright = [track for track in self.tracks if track.in_area and not track.stays_put]
        return any(track.present > 0.5 and track.has_walked for track in upright)

    def is_anyone_in_a_doorway(self) -> bool:
        """Also whoever has just walked out of the counted area and is still in view, as on the steps."""
        outside = [track for track in self.tracks if not (track.in_area or track.stays_put)]
        is_anyone_leaving = any(
            track.probability > LIKELY and self.frame_s - track.counted_s <= LEAVING_S for track in outside
        )
        return is_anyone_leaving or bool(self._setup and self._setup.crossings.is_occupied(self.tracks))

    def memory(self) -> CameraMemory:
        reference = self.picture.reference
        return CameraMemory(
            zones=zones.digest(self.camera),
            signature=list(reference.signature),
            moved=reference.change == "moved",
            heights=self.estimator.heights.examples,
            door_areas=self._door_areas,
        )

    def door_doubts(self, door: str) -> list[str]:
        doubts = [self.visibility.reason] if self.visibility.reason else []
        doubts += ["overloaded"] * (self.frame_s - self._late_at_door_s <= RECENT_S)
        return doubts + (self._setup.crossings.doubts(door) if self._setup else [])

    def obstructing(self) -> list[tuple[Track, str]]:
        return self._setup.crossings.obstructing() if self._setup else []

    def next_request(self) -> DetectionRequest | None:
        if self._setup is None:
            return None
        tiles = self._setup.tiles
        if not self.picture.condition(self.frame_s).has_picture and not self.schedule.is_looking_back:
            tiles = TilePlan(tiles.quick, tiles.quick)
        elif sum(track.is_present for track in self.tracks) >= CROWD:
            tiles = tiles.for_a_crowd()
        following = self._following
        full, search = tiles.full + following.counting_close_ups, tiles.search + following.searching_close_ups
        request = self.schedule.request(
            TilePlan(tiles.quick, full, search), following.close_ups, following.from_s
        )
        return request and replace(request, fall_chance=following.fall_chance)

    # What the installer does.

    def rezone(self, camera: Camera) -> None:
        """The tracks go on, so nobody is lost. Whoever draws zones has seen the view as it is."""
        if self.picture.reference.change == "moved" or camera.masks != self.camera.masks:
            self.accept_view()
        if camera.doors != self.camera.doors:
            self._door_areas = {}
        self.camera = camera
        self.picture.rezone(camera)
        self.estimator.rezone(camera)
        self._shape = ()

    def accept_view(self) -> None:
        if self.picture.reference.change == "moved":
            self._shape = ()
        self.picture.reference.accept()

    # What happens.

    def assess(self, now_s: float, is_all_dark: bool, is_moving: bool) -> None:
        """Work out `visibility`. Cameras that all go black together are unlit, and not covered."""
        visibility = self.picture.condition(now_s)
        is_unlit = self.picture.is_dark and (is_all_dark or self.camera.role == "road")
        if visibility is Visibility.BLOCKED and is_unlit:
            visibility = Visibility.UNLIT
        elif not visibility.is_blind and now_s - self.schedule.analysed_s > NOT_ANALYSED_AFTER_S:
            visibility = Visibility.NOT_ANALYSED
        elif (
            visibility is Visibility.CLEAR
            and self.picture.freeze.is_still
            and (is_moving or self._counts_anyone)
        ):
            visibility = Visibility.STILL
        self.visibility = visibility

    def add_thumbnail(
        self,
        time_s: float,
        thumbnail: Image,
        doors_shut: bool,
        is_driving: bool | None = None,
        braked_s: float = -math.inf,
    ) -> None:
        self.frame_s = time_s
        self.picture.update(time_s, thumbnail)
        self._motion.update(time_s, thumbnail)
        if self._setup is None or thumbnail.shape != self._shape:
            self._setup = _Setup.of(self.camera, thumbnail, self._motion, self._door_areas)
            self._shape = thumbnail.shape
        setup, condition = self._setup, self.picture.condition(time_s)
        if condition is Visibility.MOVED:
            self.estimator.heights = Heights()
        if not doors_shut:
            setup.crossings.watch()
        if self.camera.role == "road" or not condition.has_picture:
            self.schedule.add_frame(time_s, CALM, is_cue=False)
            return

        known = [track for track in self.tracks if track.probability > LIKELY]
        is_cue = False
        if self.camera.role == "cabin":
            self._watch(setup, time_s, known, bool(is_driving))
            is_thrown = time_s - braked_s <= THROWN_S and not _all_sit(known)
            is_cue = is_thrown or self._has_dropped(setup, time_s, time_s)
        is_settled = _all_sit(known) and condition is self._counted_in and not self._is_in_question(time_s)
        pace = setup.activity.pace(self._motion, is_settled, not self._counts_anyone, doors_shut, is_driving)
        self.schedule.add_frame(time_s, pace, is_cue)
        if pace is AT_A_DOOR and self.schedule.late_s > LATE_AT_A_DOOR_S:
            self._late_at_door_s = time_s

    def add_detections(self, result: DetectionResult) -> list[Crossing]:
        time_s, setup = result.time_s, self._setup
        self.picture.freeze.note_people(time_s, result.found.values())
        condition = self.picture.condition(time_s)
        is_blank = not condition.has_picture and not self.schedule.is_looking_back
        if setup is None or self.camera.role == "road" or is_blank:
            self._following.stop()
            self.schedule.add_result(time_s, was_full_pass=False, was_search=False, is_cue=False)
            return []
        is_full_pass = result.found.keys() >= set(setup.tiles.full)
        is_well_lit = condition.has_picture and condition not in POOR_LIGHT
        self.estimator.update(result, setup.model, setup.descent, is_well_lit, is_full_pass)
        if is_full_pass:
            self._counted_in = condition
            self._bays.update(self.camera, result)
        self._following.update(result, self.tracks, self.estimator.look_backs, setup.model)
        is_search = is_full_pass and result.found.keys() >= set(setup.tiles.search)
        self.schedule.add_result(time_s, is_full_pass, is_search, is_cue=self._following.from_s < math.inf)
        until_s = time_s + LONGEST_AFTER_S
        if self._just_fallen(time_s) and not self._has_dropped(setup, time_s - AFTER_S, until_s + BEFORE_S):
            self.schedule.call_off(until_s)
        return setup.crossings.update(self.tracks, time_s)

    def finish(self) -> list[Crossing]:
        return self._setup.crossings.finish() if self._setup else []

    @property
    def _counts_anyone(self) -> bool:
        return any(track.is_present and track.in_area for track in self.tracks)

    def _has_dropped(self, setup: _Setup, from_s: float, to_s: float) -> bool:
        known = [track.last.box for track in self.tracks if track.probability > LIKELY]
        return setup.descent.has_dropped(known, self._just_fallen(from_s), from_s, to_s)

    def _just_fallen(self, time_s: float) -> list[Box]:
        """The way down of each whose fall has just been decided, which needs no more looking at."""
        return [
            zones.bounds([*zones.corners(down.start.box), *zones.corners(track.last.box)])
            for track in self.tracks
            if (down := track.down) and down.fell and down.start and time_s - down.since_s <= LONGEST_AFTER_S
        ]

    def _is_in_question(self, time_s: float) -> bool:
        """Whether another detection could soon change the count, or the departure signal."""
        tracks = [track for track in self.tracks if track.in_area]
        return (
            any(track.probability > LIKELY and time_s - track.born_s < NEW_S for track in tracks)
            or sum(track.probability * track.stands for track in tracks) >= LEAST_PROBABILITY
            or bool(self.aisle and self.aisle.is_moving)
            or self.is_anyone_rising(time_s)
            or self.is_a_sitter_shifting(time_s)
        )

    def _watch(self, setup: _Setup, time_s: float, known: list[Track], is_driving: bool) -> None:
        """What can be told with no detection."""
        setup.descent.update(time_s, self._motion)
        if not self.camera.seats:
            return
        explained = [track for track in known if track.is_present or track.stays_put]
        lately = [
            old.box
            for track in explained
            for old in track.history
            if track.last.time_s - old.time_s <= RECENT_S
        ]
        setup.aisle.update(time_s, self._motion, lately, is_driving)
        before, now = self._motion.thumbnail(time_s - SHIFT_OVER_S), self._motion.thumbnail(time_s)
        for track in (each for each in known if each.posture == "sitting" and each.in_area):
            x1, y1, x2, y2 = track.last.box
            head = x1, y1 - (y2 - y1) / 4, x2, (y1 + y2) / 2
            if setup.descent.rise_in(head) > RISING_HEIGHTS * (y2 - y1):
                self._rose_s = time_s
            if place_change(before, now, track) > SHIFTED:
                self._shifted_s = time_s


def _all_sit(tracks: list[Track]) -> bool:
    return all(track.posture == "sitting" for track in tracks if track.in_area)
