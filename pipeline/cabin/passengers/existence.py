"""What one detection says about whether a figure is a person, and whether they are still there."""

import math
from collections.abc import Sequence

import numpy as np

from detectors.boxes import NESTED, areas, as_array, covered, same_person
from detectors.types import CLEAR, FAINT, Image
from pipeline.cabin.camera.motion import Motion, changed_share, likeness
from pipeline.cabin.passengers.detectability import Scene
from pipeline.cabin.passengers.parameters import Parameters, PersonEvidence, chance
from pipeline.cabin.passengers.track import Track

CHANGED_SHARES = 0.05, 0.25
"""Of a head and torso's pixels: what noise changes, and what leaving does."""
LIKENESSES = 0.4, 0.75
"""Of a seat with and without its passenger, and of one passenger who fidgets."""
SAME_PLACE = 0.7, 0.85
"""Likenesses. A whole body takes more than this away."""
UNCHANGED, WATCHED_S = (0.95, 0.995), (2.0, 30.0)
"""The likenesses of someone who sits still and of furniture, and the times to judge them over."""
WEAK_SCORES = 0.45, 0.7
"""On the scale of `_strength`: scores of about 0.3 and 0.65."""
SECOND_OPINION = 0.6
"""On the same scale: a score of about 0.45, with which the other model plainly agrees."""
NEAR_AREA = 0.08
"""Of the picture."""
NEWCOMER_MISSED = 0.6
"""At a start anyone may be anywhere. A figure that turns up later has been missed until then."""
SURE = 0.8
"""No chair or coat gets this score, or this probability."""
_MISSED = PersonEvidence._fields.index("missed")


def replaced_share(track: Track, change: float, elapsed_s: float, memories_s: tuple[float, float]) -> float:
    """How much of a track's evidence a detection replaces. A young track takes the plain mean.

    `memories_s` are for a place that has changed, and for one that has not.
    """
    fading = 1 - math.exp(-elapsed_s * (change / memories_s[0] + (1 - change) / memories_s[1]))
    age_s = track.last.time_s - track.born_s
    return max(fading, elapsed_s / (age_s + elapsed_s)) if age_s else 1.0


def weigh_hit(track: Track, scene: Scene, change: float, motion: Motion, parameters: Parameters) -> None:
    sample, figure, now = track.last, track.last.figure, track.backdrop
    best, second = (_strength(score) for score in figure.scores)
    surest, then = track.surest or (0, now)
    surest *= math.exp(-scene.elapsed_s * place_change(then, now, track) / parameters.changed_memory_s)
    surest, _ = track.surest = (best, now) if best >= surest else (surest, then)
    nearness = min(float(areas(figure.box[None])[0]) / NEAR_AREA, 1)
    turned_doubt = float(np.interp(figure.turned_score, (CLEAR, SURE), (1, 0)))
    faint, second_ago = max(1 - best, 0), motion.thumbnail(scene.time_s - 1)
    by_one_model = max(1 - second / SECOND_OPINION, 0)
    evidence = PersonEvidence(
        best_score=best,
        other_score=second,
        surest_score=surest,
        part=figure.part**2 * (1 - sample.seat_fit / 2),
        blend=figure.blend**2 * (1 - sample.seat_fit),
        seat_fit=sample.seat_fit,
        near_seat_fit=sample.seat_fit * nearness * by_one_model,
        faint_and_near=nearness * max(1 - surest / SURE, 0),
        crowd=scene.crowd,
        from_above=sample.postures is None,
        only_turned=0 if figure.upright_score else turned_doubt,
        missed=NEWCOMER_MISSED * (sample.time_s == track.born_s and not scene.is_first),
        faint_and_motionless=0 if second_ago is now else faint * (1 - stir(second_ago, now, track)),
        faint_and_unchanged=max(1 - surest, 0) * by_one_model * _unchanged(track, motion),
        faint_and_unwatched=faint * by_one_model * (1 - scene.crowd) * (second_ago is now),
    )
    memories_s = parameters.changed_memory_s, parameters.unchanged_memory_s
    share = replaced_share(track, change, scene.evidence_s, memories_s)
    # A detection where someone may have left is as much a new figure as the old one.
    track.human.add(evidence, max(share, 1 - track.present))
    track.human.probability = chance(parameters.person, track.human.evidence)
    track.present = 1 - _jumped_to_furniture(track)


def weigh_miss(
    track: Track,
    scene: Scene,
    change: float,
    found: Sequence[Track],
    newcomer_s: float,
    parameters: Parameters,
) -> None:
    """Nobody leaves without changing their place, and a miss counts as much as a hit was likely.

    `newcomer_s` is when the latest person turned up.
    """
    last, elapsed_s = track.last, scene.elapsed_s
    behind_others = 1.0 if _is_behind_a_neighbour(track, found) else scene.hidden_share(track.torso)
    hidden = behind_others if scene.is_well_lit else 1.0
    if track.down and track.down.was_seen:
        may_have_risen = change > 0.5 and not hidden and newcomer_s > last.time_s
        leaving_hz = parameters.seated_leaving_hz / 4 if may_have_risen else parameters.down_leaving_hz
        lying = as_array([other.last.box for other in found if other.down and other.down.was_seen])
        if same_person(as_array([last.box]), lying).any():
            leaving_hz = parameters.afoot_leaving_hz  # The same body has another track.
        track.present *= math.exp(-leaving_hz * elapsed_s * scene.is_well_lit)
        return
    if _is_replaced(track, [other for other in found if other.is_present]):
        leaving_hz, change = parameters.afoot_leaving_hz, 1.0
    elif track.stays_put or not scene.is_well_lit:
        leaving_hz = hidden * parameters.hidden_seated_leaving_hz
        leaving_hz += (1 - hidden) ** 2 * change * parameters.seated_leaving_hz
    else:
        leaving_hz = change * parameters.afoot_leaving_hz * (1 - hidden / 2)
    stayed = track.present * math.exp(-leaving_hz * elapsed_s)
    findable = scene.chance_of_finding(parameters.miss, last.box, behind_others, last.confidence)
    likelihood = (1 - findable * change) ** min(elapsed_s / parameters.miss_interval_s, 1)
    track.present = stayed * likelihood / (stayed * likelihood + 1 - stayed)

    if scene.is_full_pass:
        evidence = track.human.evidence.copy()
        evidence[_MISSED] = 1 - track.human.probability**2  # A miss does not make a sure person a coat.
        memory_s = min(scene.time_s - track.born_s, 2 * parameters.changed_memory_s) + 1
        track.human.add(evidence, min(scene.evidence_s / memory_s, 0.5) * (1 - hidden) ** 2)
        track.human.probability = chance(parameters.person, track.human.evidence)


def weakness(track: Track) -> float:
    """From 0 for someone whom both models find with ease to 1 for someone who is only just found."""
    evidence = PersonEvidence(*track.human.evidence)
    return float(np.interp((evidence.best_score + evidence.other_score) / 2, WEAK_SCORES, (1, 0)))


def _unchanged(track: Track, motion: Motion) -> float:
    """From 0 for a place that has changed since they were first found to 1 for one that is just the same.

    It says nothing against a figure that may be lying, since an unconscious body does not change either.
    """
    age_s, (least_s, most_s) = track.last.time_s - track.born_s, WATCHED_S
    earlier = motion.thumbnail(max(track.born_s, track.last.time_s - most_s))
    sameness = np.interp(likeness(earlier, track.backdrop, track.torso), UNCHANGED, (0, 1))
    return float(sameness) * min(age_s / least_s, 1) * (not track.down)


def _jumped_to_furniture(track: Track) -> float:
    """The chance of it: the track has walked to a place that looks as it did before they came."""
    last = track.last
    if not track.has_walked or last.figure.upright_score >= CLEAR or (track.down and track.down.was_seen):
        return 0.0
    return float(np.interp(likeness(track.first_backdrop, track.backdrop, last.box), SAME_PLACE, (0, 0.9)))


def _is_behind_a_neighbour(track: Track, found: Sequence[Track]) -> bool:
    """Whether a sitter who was beside them now covers them, as by leaning across or starting to get up."""
    beside = [each for each in found if each.id in track.apart_from and each.is_present and each.stays_put]
    inside = covered(as_array([track.last.box]), as_array([each.last.box for each in beside]))
    return track.posture == "sitting" and bool((inside >= NESTED).any())


def _is_replaced(track: Track, others: list[Track]) -> bool:
    """Whether someone who was just found is this very person, in another box."""
    if track.seat and any(other.seat == track.seat for other in others):
        return True
    others = [other for other in others if other.id not in track.apart_from]
    own, seated = as_array([track.last.box]), [other for other in others if other.stays_put]
    is_piece = (
        not track.seat and (covered(own, as_array([other.last.box for other in seated])) >= NESTED).any()
    )
    return bool(is_piece or same_person(own, as_array([other.last.box for other in others])).any())


def _strength(score: float) -> float:
    """A detector's score on a scale from 0 to about 1 that follows its log-odds."""
    odds = np.clip([score, FAINT / 2, 0.9], FAINT / 2, 0.9)
    given, least, most = np.log(odds / (1 - odds))
    return float((given - least) / (most - least))


def stir(earlier: Image, later: Image, track: Track) -> float:
    """From 0 where nothing in their place has moved to 1 where it plainly has."""
    return float(np.interp(changed_share(earlier, later, track.torso), CHANGED_SHARES, (0, 1)))


def place_change(earlier: Image, later: Image, track: Track) -> float:
    """From 0 where their place shows the same thing, in whatever light, to 1 where it plainly does not."""
    stirred = stir(earlier, later, track)
    return stirred and min(
        stirred, float(np.interp(likeness(earlier, later, track.torso), LIKENESSES, (1, 0)))
    )
