"""Whether the vehicle may move off. `ready` needs evidence, and any doubt withholds it."""

import math
from collections.abc import Iterator, Sequence
from uuid import UUID

from pipeline.cabin.camera.visibility import Visibility
from pipeline.cabin.incidents.rule import Cabin
from pipeline.cabin.monitor import CameraMonitor
from pipeline.cabin.occupancy.distribution import Estimate
from pipeline.events.cabin import Departure

VALID_FOR_S = 1.0
REPEAT_S = 0.3
"""Two may be lost before a subscriber's copy expires."""
OLDEST_FRAME_S = 0.45
"""Frames of a camera with three a second are just young enough."""
NOBODY_STANDS = 0.8
"""The least probability, by the estimator alone. Movement and change in the aisle are checked besides."""
CLEAR_FOR_S = 0.6
"""`ready` comes back only after this long without a reason against it."""


class DepartureSignal:
    def __init__(self) -> None:
        self.latest: Departure | None = None
        self._withheld_s = -math.inf

    def update(
        self, cabin: Cabin, estimate: Estimate | None, open_incidents: Sequence[UUID]
    ) -> list[Departure]:
        """Returns the signal if it has changed."""
        watching = {name: each for name, each in cabin.cameras.items() if each.camera.role != "road"}
        may_stand = bool(cabin.config.vehicle.standing_places)
        waits = [f"{why}:{name}" for name, each in watching.items() for why in _waits(each, cabin, may_stand)]
        waits += ["on_floor"] * bool(cabin.occupancy.lying) + ["incident_open"] * bool(open_incidents)
        waits += ["standing"] * bool(cabin.occupancy.standing and not may_stand)
        doubts = [
            f"{why}:{name}"
            for name, each in watching.items()
            for why in _doubts(each, cabin.now_s, may_stand)
        ]
        # Doubt about how many sit does not matter, and `nobody_stands` has the rest of it.
        doubts += [
            why for why in cabin.occupancy.reasons if why not in doubts and not why.startswith("faint:")
        ]
        standees = estimate is None or estimate.nobody_stands < NOBODY_STANDS
        standees |= any(each.is_a_faint_figure_standing() for each in watching.values())
        doubts += ["may_be_standing"] * (estimate is not None and standees and not may_stand)

        before = self.latest
        if before is None and not (waits or doubts):
            doubts = ["starting"]
        if waits or doubts:
            self._withheld_s = cabin.now_s
        state, reasons = ("wait", waits) if waits else ("unknown", doubts) if doubts else ("ready", [])
        if before and state == "ready" and cabin.now_s - self._withheld_s < CLEAR_FOR_S:
            state, reasons = before.state, before.reasons
        age_s = max((cabin.now_s - each.frame_s for each in watching.values()), default=math.inf)
        self.latest = Departure.model_validate(
            {
                "state": state,
                "reasons": reasons,
                "standees": standees,
                "open_incidents": open_incidents,
                "frame_age_s": round(max(age_s, 0), 2) if math.isfinite(age_s) else None,
                "valid_for_s": VALID_FOR_S,
            }
        )
        is_same = before and before.model_copy(update={"frame_age_s": self.latest.frame_age_s}) == self.latest
        return [] if is_same else [self.latest]


def _waits(monitor: CameraMonitor, cabin: Cabin, may_stand: bool) -> Iterator[str]:
    """What this camera plainly sees against moving off."""
    if not monitor.visibility.has_picture:
        return
    if monitor.is_anyone_in_a_doorway():
        yield "doorway"
    if monitor.is_anyone_rising(cabin.now_s):
        yield "rising"
    if may_stand and monitor.is_anyone_walking():
        yield "walking"


def _doubts(monitor: CameraMonitor, now_s: float, may_stand: bool) -> Iterator[str]:
    if monitor.visibility is not Visibility.CLEAR:
        yield monitor.visibility.reason or monitor.visibility.value
    elif now_s - monitor.frame_s > OLDEST_FRAME_S:
        yield "old_frame"
    if monitor.camera.role != "cabin":
        return
    if not monitor.estimator.has_seat_map:
        yield "no_seat_map"
    elif monitor.aisle and monitor.aisle.is_moving:
        yield "aisle_movement"
    elif monitor.aisle and monitor.aisle.has_changed and not may_stand:
        yield "aisle_changed"
    if monitor.is_a_sitter_shifting(now_s):
        yield "seat_movement"
    if monitor.is_checking_a_fall:
        yield "checking_fall"
