"""The passengers of all cabin cameras as one `occupancy`."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from detectors.types import FAINT
from pipeline.cabin.monitor import CameraMonitor
from pipeline.cabin.occupancy.distribution import Candidate, Estimate, estimate
from pipeline.cabin.occupancy.fusion import Passenger, fuse
from pipeline.cabin.passengers.existence import weakness
from pipeline.cabin.passengers.parameters import Parameters
from pipeline.cabin.passengers.track import Track
from pipeline.config.root import Config
from pipeline.events.cabin import Bay, Capacity, Counts, Occupancy, Quality, Ranges, Signals
from pipeline.events.crowding import occupancy_status

GOOD_FROM, GOOD_UNTIL = 0.8, 0.68
"""The probability that the counts are within tolerance, to become `good` and to stay so."""
IN_DOUBT_OF_EMPTY = 0.15, 0.85
"""One person too many or too few is within tolerance, but not if it is the only one."""
UNRESOLVED_IF_COARSE, UNRESOLVED_WITH_NO_MAP = 4.0, 2.0
"""People, for each hint of them, in the worst of three cases."""
UNRESOLVED_IF_FAINT = 1.5
"""The same for each faint figure beyond the two that any picture has."""
UNRESOLVED_IN_SHADOW = 2.5
"""The same for each passenger in deep shadow, beyond the one who may just wear black."""
UNRESOLVED_IF_HIDDEN = 3.0
"""The same behind a standee who fills a third of the picture."""
MOST_HINTS = 4
"""More say nothing new, and a crowd's own probabilities already give a wide range."""
CROWD = 8
CHANGES_PER_S = 0.5
"""How fast a cabin can fill or empty while a camera's count is not renewed."""


@dataclass(frozen=True)
class Census:
    """What the cameras' estimators add up to."""

    passengers: Sequence[Passenger]
    cameras: Mapping[str, Counts]
    estimate: Estimate | None
    """None if no cabin camera can see."""
    doubts: Sequence[str]


def take_census(
    monitors: Mapping[str, CameraMonitor], parameters: Parameters, last: Census | None, changed: Set[str]
) -> Census:
    """`changed` names the cameras that have had a detection, or another view, since the `last` one."""
    seen = {name: tracks for name, monitor in monitors.items() if (tracks := monitor.candidates) is not None}
    unseen = {name: monitors[name].estimator.expected_unseen for name in seen}
    cameras = dict.fromkeys(monitors, Counts())
    if not seen:
        return Census([], cameras, None, [])
    floors = {name: floor for name in seen if (floor := monitors[name].floor)}
    share, passengers = parameters.unseen_standing_share, fuse(seen, floors)

    def together(people: Mapping[str, float]) -> float:
        """Cameras with floor marks fill each other's blind spots."""
        marked = [people[name] for name in floors]
        return sum(people.values()) - sum(marked) + min(marked, default=0) / max(len(marked), 1)

    before = last.estimate.counts if last and last.estimate else None
    unresolved = {name: _unresolved(monitors[name], tracks) for name, tracks in seen.items()}
    possibly = together({name: sum(each.values()) for name, each in unresolved.items()})
    candidates = [_candidate(each.best, each.probability) for each in passengers]
    whole = estimate(candidates, together(unseen), share, before, possibly)
    for name, tracks in seen.items():
        own = [_candidate(track, track.probability) for track in tracks]
        before = last.cameras.get(name) if last else None
        if len(seen) == 1:
            cameras[name] = whole.counts
        elif before and name not in changed:
            cameras[name] = before
        else:
            cameras[name] = estimate(own, unseen[name], share, before).counts

    needed = GOOD_UNTIL if last and last.estimate and not last.doubts else GOOD_FROM
    doubts = []
    if whole.within_tolerance < needed or IN_DOUBT_OF_EMPTY[0] < whole.empty < IN_DOUBT_OF_EMPTY[1]:
        spreads = {
            f"{why}:{name}": size
            for name in seen
            for why, size in _spreads(seen[name], unseen[name], unresolved[name]).items()
        }
        doubts.append(max(spreads, key=spreads.__getitem__))
    if not whole.counts.total:
        doubts += [f"unaccounted:{name}" for name in seen if monitors[name].estimator.is_anyone_unaccounted]
        doubts += [
            f"faint:{name}" for name in seen if _uncounted(monitors[name]) and f"faint:{name}" not in doubts
        ]
    return Census([each for each in passengers if each.probability > 0.5], cameras, whole, doubts)


def count(
    config: Config,
    census: Census,
    doubts: Sequence[str],
    stale_s: float,
    *,
    bays: Mapping[str, Bay],
    doors: Mapping[str, Quality],
    signals: Signals,
) -> Occupancy:
    """`stale_s` is how long a camera's count has been overdue, or held without a view."""
    counts = census.estimate.counts if census.estimate else Counts()
    reasons = [*doubts, *census.doubts] if census.cameras else ["no_cabin_camera"]
    capacity = Capacity(seats=config.vehicle.seats, standing_places=config.vehicle.standing_places)
    mapped = {seat.name for camera in config.cameras for seat in camera.seats if seat.kind == "seat"}
    seats = capacity.seats if capacity.seats is not None else len(mapped) or None
    status = occupancy_status(counts.total, seats, capacity.standing_places)
    if status in ("CRUSHED_STANDING_ROOM_ONLY", "FULL") and capacity.standing_places:
        reasons.append("crowded")
    room = (seats or CROWD) + (capacity.standing_places or 0)
    is_doubtful_zero = bool(census.doubts) and not counts.total  # What looks like furniture may be asleep.
    drift = max(math.ceil(min(stale_s * CHANGES_PER_S, room)), bool(doubts), is_doubtful_zero)
    return Occupancy(
        **dict(counts),
        quality="none" if not census.estimate else "degraded" if reasons else "good",
        ranges=_widened(census.estimate.ranges, drift) if census.estimate else None,
        reasons=reasons,
        status="NO_DATA_AVAILABLE" if status == "EMPTY" and reasons else status,
        cameras=dict(census.cameras),
        seats_taken=sorted({each.seat for each in census.passengers if each.seat})[: counts.total],
        bays=dict(bays),
        doors=dict(doors),
        capacity=capacity,
        signals=signals,
    )


def _candidate(track: Track, probability: float) -> Candidate:
    return Candidate(probability, track.posture, track.stands, track.taught is not None)


def _uncounted(monitor: CameraMonitor) -> int:
    """Faint figures that were just found. Each is unlikely, but a camera that is weak makes them all so."""
    found = [track for track in monitor.tracks if track.in_area and not (track.missed or track.is_present)]
    return sum(track.last.confidence >= 2 * FAINT for track in found)


def _unresolved(monitor: CameraMonitor, tracks: Sequence[Track]) -> dict[str, float]:
    """By cause, how many people may be missed with no sign of it.

    What hides legs hides people too, and whoever is only just found stands for others who are not.
    """
    people = sum(track.probability for track in tracks)
    barely_found = sum(track.probability * weakness(track) for track in tracks if track.is_present)
    half_hidden = sum(track.probability * (not track.last.shows_feet) for track in tracks)
    hints = min(max(half_hidden + people / 4, 2 * barely_found), max(people - 0.7, 0), MOST_HINTS)
    camera = monitor.camera
    is_unmapped = not (monitor.estimator.has_seat_map or camera.view == "overhead")
    causes = {
        "faint": is_unmapped * min(max(_uncounted(monitor) - 2, 0), MOST_HINTS) * UNRESOLVED_IF_FAINT,
        "shadow": min(max(monitor.estimator.unseen.in_shadow - 1, 0), MOST_HINTS) * UNRESOLVED_IN_SHADOW,
        "hidden": sum(each.hides**4 for each in monitor.estimator.unseen.like.values())
        * UNRESOLVED_IF_HIDDEN,
        "low_resolution": hints * UNRESOLVED_IF_COARSE * monitor.estimator.unseen.coarseness,
        "no_seat_map": is_unmapped * hints * UNRESOLVED_WITH_NO_MAP,
    }
    return dict.fromkeys(causes, 0) if camera.model else causes  # What a taught camera misses was measured.


def _spreads(tracks: Sequence[Track], unseen: float, unresolved: Mapping[str, float]) -> dict[str, float]:
    """How much of the counts' variance has each cause."""
    spreads = {why: people / 3 for why, people in unresolved.items()}
    spreads["faint"] += sum(track.probability * (1 - track.probability) for track in tracks)
    spreads["hidden"] += unseen
    spreads["postures"] = sum(track.probability * track.stands * (1 - track.stands) for track in tracks)
    is_crowd = sum(track.probability for track in tracks) >= CROWD
    return {"crowded": sum(spreads.values())} if is_crowd else spreads


def _widened(ranges: Ranges, by: int) -> Ranges:
    return (
        Ranges(**{name: (max(least - by, 0), most + by) for name, (least, most) in ranges}) if by else ranges
    )
