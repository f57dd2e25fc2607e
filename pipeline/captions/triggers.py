"""Deciding when a camera is worth describing."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from pipeline.cabin.incidents.kinds import KINDS
from pipeline.captions.jobs import Cause, Urgency
from pipeline.config.cameras import Camera
from pipeline.config.captioner import CaptionerSettings
from pipeline.events.cabin import Incident, Occupancy
from pipeline.events.caption import Nearby
from pipeline.events.surroundings import Surroundings
from vlm.types import Box

_CHANGE_WITHIN_S = 60.0
"""About the length of a long stop."""
_SETTLING_S = 5.0
"""When a camera comes or goes the total jumps, although nobody has moved."""
_REMEMBERED_TOTALS = 256


class Triggers:
    def __init__(self, settings: CaptionerSettings, cameras: Sequence[Camera]) -> None:
        self._settings = settings
        self._roles = {camera.name: camera.role for camera in cameras}
        self._timer_due_s: float | None = None
        self._occupancy: Occupancy | None = None
        self._settled_s = 0.0
        self._totals: deque[tuple[float, int]] = deque(maxlen=_REMEMBERED_TOTALS)
        self._has_fired = False
        self.nearby: dict[str, Nearby] = {}
        """The latest counts of each road camera that can see."""

    def update(
        self, now_s: float, reports: Iterable[object], seen_s: Mapping[str, float] | None = None
    ) -> list[Cause]:
        causes = []
        for report in reports:
            if isinstance(report, Occupancy):
                causes += self._on_occupancy(report, now_s)
            elif isinstance(report, Surroundings):
                self.nearby[report.camera] = Nearby(
                    people=report.people, cyclists=report.cyclists, vehicles=report.vehicles
                )
            elif isinstance(report, Incident) and report.phase == "start":
                causes += self._on_incident(report, (seen_s or {}).get(report.camera or "", now_s))
        if self._timer_due_s is None or now_s >= self._timer_due_s:
            causes += self._on_timer(now_s) if self._timer_due_s is not None else []
            self._timer_due_s = now_s + self._settings.interval_s
        self._has_fired |= bool(causes)
        return causes

    def finish(self, now_s: float) -> list[Cause]:
        """A recording in which nothing was described gets one routine look at its end."""
        return [] if self._has_fired else self._on_timer(now_s)

    def busiest_camera(self) -> str | None:
        """The one that stands for the whole vehicle: a cabin camera that can see, with the most people."""
        counts = self._occupancy.cameras if self._occupancy else {}

        def rank(name: str) -> tuple[int, bool]:
            total = counts[name].total if name in counts else None
            return -1 if total is None else total, self._roles[name] == "cabin"

        return max(self._cameras("cabin", "door"), key=rank, default=None)

    def _cameras(self, *roles: str) -> list[str]:
        return [name for name, role in self._roles.items() if role in roles]

    def _on_timer(self, now_s: float) -> list[Cause]:
        cameras = self._cameras("cabin", "road") if self._settings.interval_s else []
        return [Cause("timer", Urgency.TIMER, camera, now_s) for camera in cameras]

    def _on_incident(self, incident: Incident, time_s: float) -> list[Cause]:
        if incident.kind == "camera_blocked":
            self.nearby.pop(incident.camera or "", None)
        inside = incident.camera or self.busiest_camera()
        by_subject: dict[str, list[tuple[str, Box | None]]] = {
            "road": [(camera, None) for camera in self._cameras("road")],
            "cabin": [(inside, incident.box)] if inside else [],
        }
        views = [view for subject in KINDS[incident.kind].captions for view in by_subject[subject]]
        urgency = Urgency[incident.severity.upper()]
        return [
            Cause(incident.kind, urgency, camera, time_s, incident.incident_id, box) for camera, box in views
        ]

    def _on_occupancy(self, occupancy: Occupancy, now_s: float) -> list[Cause]:
        before, self._occupancy = self._occupancy, occupancy
        if before is None or _seeing(before) != _seeing(occupancy):
            self._settled_s = now_s + _SETTLING_S
        if occupancy.total is None or now_s < self._settled_s:
            self._totals.clear()
        if occupancy.total is None:
            return []
        recent = [total for time_s, total in self._totals if now_s - time_s <= _CHANGE_WITHIN_S]
        change = max((abs(occupancy.total - total) for total in recent), default=0)
        is_large = 0 < self._settings.occupancy_change <= change
        if is_large:
            self._totals.clear()
        self._totals.append((now_s, occupancy.total))
        camera = self.busiest_camera()
        return [Cause("occupancy_change", Urgency.OCCUPANCY, camera, now_s)] if is_large and camera else []


def _seeing(occupancy: Occupancy) -> set[str]:
    return {name for name, counts in occupancy.cameras.items() if counts.total is not None}
