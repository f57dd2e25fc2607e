"""The cabin cameras' views fused into one `occupancy`, and when that is announced."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from detectors.types import Person
from pipeline.config.root import Config
from pipeline.events.cabin import Capacity, Counts, Occupancy, OccupancyStatus, Signals

FEW_SEATS_SHARE = 0.25
"""Of all seats. With this many free or fewer, a passenger has to look for one."""
CRUSH_SHARE = 0.7
"""Of the standing places. From here on standees touch, and hide each other from any camera."""

REPEAT_S = 10.0
SETTLE_S = 0.3
"""A change that is gone again this soon was flicker."""
LONGEST_UNSETTLED_S = 0.9
"""Counts that keep changing are announced all the same."""


@dataclass(frozen=True)
class Sight:
    """What one cabin camera contributes."""

    riders: tuple[Person, ...] | None
    """None when it can't see."""
    doubts: tuple[str, ...] = ()


def fuse(
    config: Config, sights: Mapping[str, Sight], signals: Signals, doubts: Sequence[str] = ()
) -> Occupancy:
    """`doubts` are those about the whole vehicle."""
    views = [sight.riders for sight in sights.values() if sight.riders is not None]
    seen = [rider for view in views for rider in view]
    seated = {rider.seat: rider for rider in seen if rider.seat is not None}
    counts = tally([*seated.values(), *(rider for rider in seen if rider.seat is None)] if views else None)

    reasons = [f"{doubt}:{camera}" for camera, sight in sights.items() for doubt in sight.doubts]
    reasons += doubts if sights else ["no_cabin_camera"]
    capacity = Capacity(seats=config.vehicle.seats, standing_places=config.vehicle.standing_places)
    mapped = {seat.name for camera in config.cameras for seat in camera.seats if seat.kind == "seat"}
    seats = capacity.seats if capacity.seats is not None else len(mapped) or None
    status = _status(counts.total, seats, capacity.standing_places)
    if status in ("CRUSHED_STANDING_ROOM_ONLY", "FULL") and capacity.standing_places:
        reasons.append("crowded")
    return Occupancy(
        **dict(counts),
        quality="none" if not views else "degraded" if reasons else "good",
        reasons=reasons,
        status="NO_DATA_AVAILABLE" if status == "EMPTY" and reasons else status,
        cameras={camera: tally(sight.riders) for camera, sight in sights.items()},
        seats_taken=sorted(seated),
        capacity=capacity,
        signals=signals,
    )


def tally(riders: Iterable[Person] | None) -> Counts:
    if riders is None:
        return Counts()
    postures = Counter(rider.posture for rider in riders)
    return Counts(
        sitting=postures["sitting"],
        standing=postures["standing"],
        lying=postures["lying"],
        unknown=postures["unknown"],
        total=postures.total(),
    )


def _status(total: int | None, seats: int | None, standing_places: int | None) -> OccupancyStatus:
    if total == 0:
        return "EMPTY"
    if total is None or seats is None:
        return "NO_DATA_AVAILABLE"
    if total < seats:
        return "FEW_SEATS_AVAILABLE" if seats - total <= FEW_SEATS_SHARE * seats else "MANY_SEATS_AVAILABLE"
    if standing_places is None or total - seats < CRUSH_SHARE * standing_places:
        return "STANDING_ROOM_ONLY"
    return "FULL" if total - seats >= standing_places else "CRUSHED_STANDING_ROOM_ONLY"


class Announcer:
    """Lets an occupancy through when it has changed and settled, and at intervals when it has not."""

    def __init__(self) -> None:
        self._announced: Occupancy | None = None
        self._latest: Occupancy | None = None
        self._announced_s = self._changed_s = self._same_s = -math.inf

    def update(self, now_s: float, occupancy: Occupancy, at_once: bool = False) -> list[Occupancy]:
        """`at_once` does not wait for a change to settle."""
        gist = occupancy.model_copy(update={"signals": Signals()})
        if gist != self._latest:
            if self._latest == self._announced:
                self._same_s = now_s if self._announced else -math.inf
            self._latest, self._changed_s = gist, now_s
        settled = now_s - self._changed_s >= SETTLE_S or now_s - self._same_s >= LONGEST_UNSETTLED_S
        if (gist != self._announced and (settled or at_once)) or now_s - self._announced_s >= REPEAT_S:
            self._announced, self._announced_s = gist, now_s
            return [occupancy]
        return []
