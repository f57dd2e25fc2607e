"""What the page asks of the running cabin logic, beyond its events."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from pipeline.cabin.doors.trial import TrialState
from pipeline.cabin.occupancy.fusion import Place


class Cabin(Protocol):
    """Any thread may call these. They take the lock under which events are published."""

    def visibility(self, camera: str) -> str: ...

    def accept_view(self, camera: str) -> None: ...

    def places(self) -> Sequence[Place]: ...

    def start_trial(self) -> None: ...

    def end_trial(self) -> None: ...

    def trial(self) -> TrialState | None: ...


def described(cabin: Cabin, cameras: Iterable[str]) -> dict[str, Any]:
    trial = cabin.trial()
    running, ended = (None, trial) if trial and trial.end_reason else (trial, None)
    return {
        "moved": [camera for camera in cameras if cabin.visibility(camera) == "moved"],
        "places": [
            {"metres": (place.x_m, place.y_m), "posture": place.posture, "seat": place.seat}
            for place in cabin.places()
        ],
        "trial": running and running.counts,
        "trial_left_s": running and round(running.left_s),
        "trial_ended": ended and {"reason": ended.end_reason, "counts": ended.counts},
    }
