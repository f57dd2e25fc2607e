"""One camera's passengers: for each figure, how likely it is a person, still there, and in what posture.

Evidence only moves probabilities, by as much as the elapsed time allows. Nothing else adds or removes anyone.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from detectors.boxes import as_array, covered, overlaps
from detectors.posture.levels import Level
from detectors.types import CLEAR, FAINT, FAIR, Image, Posture
from pipeline.cabin.camera import zones
from pipeline.cabin.camera.descent import Descent
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.camera.motion import Motion, carried, changed_share
from pipeline.cabin.detection.merging import merge
from pipeline.cabin.detection.requests import DetectionResult
from pipeline.cabin.passengers import falls, heights, posture
from pipeline.cabin.passengers.association import associate
from pipeline.cabin.passengers.detectability import Scene, shadow
from pipeline.cabin.passengers.existence import (
    CHANGED_SHARES,
    SURE,
    place_change,
    replaced_share,
    stir,
    weigh_hit,
    weigh_miss,
)
from pipeline.cabin.passengers.parameters import FallEvidence, MissEvidence, Parameters, chance
from pipeline.cabin.passengers.sample import Sample, measure
from pipeline.cabin.passengers.seats import assign_seats
from pipeline.cabin.passengers.taught import TaughtEvidence
from pipeline.cabin.passengers.track import LIKELY, Down, Track
from pipeline.config.cameras import Camera

MOST_TRACKS = 256
"""More than any camera can show. Beyond it the least likely go."""
FORGOTTEN_BELOW, REMEMBERED_S = 0.05, 2.5
"""A track ends when it is this unlikely, and has not been found for this long."""
LONGEST_STEP_S = 3.0
"""A longer wait for a detection was spent blind, and is no evidence."""
QUICK_WORTH = 0.25
"""Of a detection by one model in a small picture, beside a full pass."""
APART = 0.5
"""Two boxes are two people if neither has this much of itself in the other."""
DOWN_FROM = 0.6
"""A look-back's verdict raises a critical incident, and is asked for five times a second."""
STAYS_DOWN_S = 2.0
POSTURE_MARGIN = 0.1
"""Another posture takes over when its probability leads by twice this."""


@dataclass
class Unseen:
    """The evidence for people whom the detector has not found."""

    like: dict[Track, MissEvidence] = field(default_factory=dict)
    """Someone who was hard to find stands for others like them."""
    in_seats: list[MissEvidence] = field(default_factory=list)
    coarseness: float = 0.0
    """From 0 to 1, as the camera has too few pixels to show far passengers."""
    in_shadow: float = 0.0
    """How many of those who were found are in deep shadow, where others are missed."""


class Estimator:
    def __init__(
        self, camera: Camera, motion: Motion, parameters: Parameters, learnt: Sequence[heights.Example] = ()
    ) -> None:
        self.tracks: list[Track] = []
        self.unseen = Unseen()
        self._taught = TaughtEvidence()
        self.heights = heights.Heights(learnt)
        self.look_backs: dict[Track, FallEvidence] = {}
        """Of the latest detection."""
        self.camera = camera
        self._motion, self._parameters = motion, parameters
        self._ids, self._lost = count(1), 0.0
        self._updated_s = self._full_pass_s = self._newcomer_s = -math.inf

    @property
    def has_seat_map(self) -> bool:
        return any(seat.kind == "seat" for seat in self.camera.seats)

    @property
    def expected_unseen(self) -> float:
        if (share := self._taught.unseen_share) is not None:
            return sum(track.probability for track in self.tracks if track.in_area) * share / (1 - share)
        miss, empty_seat = self._parameters.miss, self._parameters.empty_seat
        like = sum(
            track.probability * math.exp(np.dot(miss, each)) for track, each in self.unseen.like.items()
        )
        return like + sum(chance(empty_seat, each) for each in self.unseen.in_seats)

    @property
    def is_anyone_unaccounted(self) -> bool:
        """Whether someone vanished without walking away, and nobody has turned up since."""
        return self._lost > 0.15 or any(map(self._is_unaccounted, self.tracks))

    def _is_unaccounted(self, track: Track) -> bool:
        return (
            track.in_area
            and not (track.is_present or track.was_walking)
            and track.sure_s >= self._newcomer_s > -math.inf
        )

    def rezone(self, camera: Camera) -> None:
        self.camera = camera
        for track in self.tracks:
            track.zone = track.zone if track.zone in camera.seats else None

    def update(
        self,
        result: DetectionResult,
        model: CameraModel,
        descent: Descent,
        is_well_lit: bool,
        is_full_pass: bool,
    ) -> None:
        time_s, thumbnail = result.time_s, self._motion.thumbnail(result.time_s)
        elapsed_s = min(time_s - self._updated_s, LONGEST_STEP_S)
        self._carry(time_s)
        changes = {track: place_change(track.backdrop, thumbnail, track) for track in self.tracks}
        found = self._associate(measure(merge(result, model), time_s, model), changes, thumbnail, time_s)
        standees = [each.last.box for each in found if each.is_present and not each.stays_put]
        people = sum(track.last.confidence for track in found)
        scene = Scene(
            time_s,
            elapsed_s,
            min(time_s - self._full_pass_s, LONGEST_STEP_S) if is_full_pass else elapsed_s * QUICK_WORTH,
            is_first=self._updated_s == -math.inf,
            standees=as_array(standees),
            people=people,
            width_px=result.width_px,
            is_mapped=self.has_seat_map,
            is_well_lit=is_well_lit,
            is_full_pass=is_full_pass,
        )

        self._assign_seats(found)
        _note_apart(found)
        for track in self.tracks:
            if not track.missed:
                weigh_hit(track, scene, changes.get(track, 1), self._motion, self._parameters)
                if track.is_present and track.born_s > self._newcomer_s:
                    self._newcomer_s, self._lost = track.born_s, 0.0
            elif (
                is_full_pass or track.taught is None
            ):  # The pose model can't find all that a taught one does.
                weigh_miss(track, scene, changes[track], found, self._newcomer_s, self._parameters)
        if self.camera.role == "cabin":
            self._judge_postures(found, model, changes)
            self._taught.weigh(self.tracks, result, scene)
            self._judge_falls(time_s, descent, is_well_lit)
            for track in found:
                self._place(track, model)
        self.tracks = [track for track in self.tracks if not self._is_masked(track)]
        self._forget(time_s, elapsed_s)
        self._updated_s = time_s
        if is_full_pass:
            self._full_pass_s = time_s
            self._weigh_unseen(scene)

    def _carry(self, time_s: float) -> None:
        moving = [track for track in self.tracks if not track.stays_put and track.last.confidence > 2 * FAINT]
        for flow in self._motion.flows(self._updated_s, time_s) if moving else ():
            for track in moving:
                step = carried(track.box, flow)
                track.shift, track.travelled = track.shift + step, track.travelled + step

    def _associate(
        self, samples: list[Sample], changes: dict[Track, float], thumbnail: Image, time_s: float
    ) -> list[Track]:
        """Returns the tracks that were found."""
        matches = associate(self.tracks, samples, [changes[track] > 0.5 for track in self.tracks])
        for track in self.tracks:
            track.missed += 1
        for index, sample in enumerate(samples):
            if index not in matches:
                self.tracks.append(Track(next(self._ids), time_s, thumbnail, sample.box, thumbnail))
            matches.setdefault(index, self.tracks[-1]).add(sample, thumbnail)
        return list(matches.values())

    def _assign_seats(self, found: list[Track]) -> None:
        seats = assign_seats(self.camera.seats, [track.last for track in found])
        for track in found:
            track.zone = seats.get(track.last)

    def _judge_postures(self, found: list[Track], model: CameraModel, changes: dict[Track, float]) -> None:
        parameters = self._parameters
        likely = [
            track for track in found if track.probability > 0.2 or track.down or track.last.confidence >= FAIR
        ]
        posture.judge_levels(likely, model)
        head_heights = self._weigh_heads([track for track in likely if not track.down], model)
        for track in found:
            earlier_s = track.history[-2].time_s if len(track.history) > 1 else self._updated_s
            elapsed_s, change = min(track.last.time_s - earlier_s, LONGEST_STEP_S), changes.get(track, 1)
            change = max(change, _box_change(track))
            track.tallest = posture.tallest_here(track.tallest, track.last)
            fading = math.exp(-elapsed_s / parameters.travel_memory_s)
            track.travel = (change > 0.5 and posture.movement(track)) or track.travel * fading
            earlier = self._motion.thumbnail(track.last.time_s - 1)
            restless = 0 if earlier is track.backdrop else stir(earlier, track.backdrop, track) - 0.5
            share = replaced_share(
                track, change, elapsed_s, (parameters.posture_memory_s, parameters.unchanged_memory_s)
            )
            # A faint box is often only a part of someone, so it does not outvote a sure one.
            share *= (
                min(track.last.confidence / min(max(old.confidence for old in track.history), FAIR), 1) ** 2
            )
            track.standing.add(
                posture.standing_evidence(track, self.has_seat_map, head_heights.get(track, 0), restless),
                share,
            )
            track.standing.probability = chance(parameters.standing, track.standing.evidence)
            track.lying.add(posture.lying_evidence(track.last), share)
            track.lying.probability = chance(parameters.lying, track.lying.evidence)

    def _weigh_heads(self, tracks: list[Track], model: CameraModel) -> dict[Track, float]:
        """The log-odds for standing that each head's height adds."""
        heads = {track: heights.head(track.last.crown, float(track.last.sides[0]), model) for track in tracks}
        given = heights.seated_heads(self.camera, model)
        for track, head in heads.items():
            last = track.last
            if last.confidence >= CLEAR and not last.is_cut_beside and last.postures is not None:
                if track.travel > 0.95 and track.posture == "standing":
                    self.heights.learn(head, stands=True)
                elif track.posture == "sitting" and track.standing.probability < 0.05:
                    self.heights.learn(head, stands=False)
        if not heads:
            return {}
        weights = self._parameters.standing
        before = [chance(weights, posture.standing_evidence(track, False, 0, 0)) for track in heads]
        log_odds = self.heights.evidence(np.array([*heads.values()]), np.clip(before, 0.05, 0.95), given)
        return dict(zip(heads, log_odds.tolist(), strict=True))

    def _judge_falls(self, time_s: float, descent: Descent, is_well_lit: bool) -> None:
        """Only in a well-lit picture does it mean anything that someone has vanished."""
        self.look_backs = {}
        for track in self.tracks:
            last = track.last
            is_in_question = is_well_lit if track.missed else last.upright < 0.8 or last.confidence < FAIR
            start = falls.start_of_descent(track, time_s) if is_in_question else None
            if start and track.was_likely and self._is_inside(start):
                others = [each.last for each in self.tracks if each is not track and not each.missed]
                self.look_backs[track] = falls.look_back(
                    track, start, time_s, others, self.camera, self._motion, descent
                )
                fell = chance(self._parameters.fell, self.look_backs[track]) > DOWN_FROM
                if fell or chance(self._parameters.down, self.look_backs[track]) > DOWN_FROM:
                    down = track.down or Down(
                        time_s, "standing" if start.levels[Level.STANDING] > 0.5 else "sitting"
                    )
                    down.start, down.was_seen, down.fell = down.start or start, True, down.fell or fell
                    track.down, track.present = down, 1.0
            self._judge_lying(track, time_s)
            track.posture = _posture(track)

    def _judge_lying(self, track: Track, time_s: float) -> None:
        """In a bay a reclining infant is not down, unless they were seen to fall."""
        is_in_bay = track.zone is not None and track.zone.kind == "bay"
        lies = track.lying.probability > 0.5 and track.is_present and track.in_area and not is_in_bay
        if track.down and track.down.was_seen:
            if not track.missed and falls.is_up_again(track):
                track.down, track.history = None, deque([track.last], track.history.maxlen)
        elif lies:
            track.down = track.down or Down(time_s, track.posture)
            track.down.was_seen = track.last.time_s - track.down.since_s >= STAYS_DOWN_S
        else:
            track.down = None

    def _is_masked(self, track: Track) -> bool:
        """Lost under a privacy mask, where nobody is counted. A mask clears no fall."""
        middle, masks = zones.centre(track.last.box), self.camera.masks
        return bool(track.missed) and not track.down and any(zones.depth(mask, middle) >= 0 for mask in masks)

    def _is_inside(self, sample: Sample) -> bool:
        camera = self.camera
        outlines = [camera.area, *(seat.polygon for seat in camera.seats)] if camera.area else []
        return not outlines or any(
            zones.depth(outline, zones.centre(sample.box)) >= 0 for outline in outlines
        )

    def _place(self, track: Track, model: CameraModel) -> None:
        if track.zone and track.zone.kind == "driver":
            track.in_area = False
        else:
            track.in_area = bool(track.seat) or zones.in_area(self.camera, track.person)
        if track.in_area and track.is_present:
            track.counted_s = track.last.time_s
        if model.floor:
            track.spot = model.floor.place(track.last.crown, track.last.keypoints, track.posture)

    def _forget(self, time_s: float, elapsed_s: float) -> None:
        for track in self.tracks:
            track.was_likely |= track.probability > LIKELY
            if track.probability >= SURE and not track.missed:
                track.sure_s, track.was_walking = time_s, track.travel > 0.5 and track.posture != "sitting"
                track.was_walking |= track.last.is_cut_beside and track.posture != "sitting"
        gone = [
            track
            for track in self.tracks
            if track.probability < FORGOTTEN_BELOW and time_s - track.last.time_s >= REMEMBERED_S
        ]
        self._lost *= math.exp(-elapsed_s / self._parameters.unaccounted_memory_s)
        self._lost = max(self._lost, any(map(self._is_unaccounted, gone)))
        self.tracks = [track for track in self.tracks if track not in gone]
        if len(self.tracks) > MOST_TRACKS:
            self.tracks = sorted(self.tracks, key=lambda track: -track.probability)[:MOST_TRACKS]

    def _weigh_unseen(self, scene: Scene) -> None:
        counted = [track for track in self.tracks if track.in_area]
        self.unseen.like = {
            track: scene.evidence(
                track.last.box, float(track.human.evidence[1]), stands=track.posture == "standing"
            )
            for track in counted
        }
        earlier, now = self._motion.thumbnail(self._updated_s - 1), self._motion.thumbnail(self._updated_s)
        self.unseen.coarseness = scene.coarseness
        self.unseen.in_shadow = sum(
            track.probability * shadow(now, track.torso)
            for track in counted
            if track.is_present and track.shows_posture
        )
        taken = {track.seat for track in counted if track.is_present}
        self.unseen.in_seats = [
            scene.evidence(box, 1, changed_share(earlier, now, box) * (1 - scene.hidden_share(box)))
            for seat in self.camera.seats
            for box in [zones.bounds(seat.polygon)]
            if seat.kind == "seat" and seat.name not in taken and any(track.is_present for track in counted)
        ]


def _note_apart(found: list[Track]) -> None:
    boxes, ids = as_array([track.last.box for track in found]), np.array([track.id for track in found])
    inside = covered(boxes, boxes)
    for track, is_apart in zip(found, np.maximum(inside, inside.T) < APART, strict=True):
        track.apart_from = frozenset(ids[is_apart].tolist())


def _box_change(track: Track) -> float:
    """The same by their box, which also shows movement in a dark corner."""
    recent = as_array([old.box for old in track.history if track.last.time_s - old.time_s <= posture.PAST_S])
    return float(np.interp(1 - overlaps(recent, recent[-1:]).min(), CHANGED_SHARES, (0, 1)))


def _posture(track: Track) -> Posture:
    if track.down:
        return "lying"
    if not track.shows_posture:
        return "sitting" if track.zone else "standing" if track.travel > 0.5 else "unknown"
    margin = {"standing": POSTURE_MARGIN, "sitting": -POSTURE_MARGIN}.get(track.posture, 0)
    return "standing" if track.standing.probability + margin > 0.5 else "sitting"
