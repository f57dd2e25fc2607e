"""Conditions that hold from moment to moment become incidents, each with one start and one end."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal
from uuid import UUID, uuid4

from detectors.types import Box
from pipeline.cabin.incident_rules import RULES, Rule, is_shut, vehicle_conditions
from pipeline.cabin.signals import SignalState
from pipeline.config.root import Config
from pipeline.events.cabin import Counts, Incident, IncidentKind, Signals

EndReason = Literal["cleared", "interrupted"]

SAME_MOMENT_S = 3.0
"""Two cameras that report the same kind of trouble this close together are seeing one happening."""
RESUME_WITHIN_S = 30.0
"""After a restart, cameras and signals get this long to show that an open incident still holds."""
MOST_HAPPENINGS_OF_A_KIND = 32
"""Further people in the same trouble join the latest incident."""


@dataclass(frozen=True)
class Finding:
    """This holds now."""

    kind: IncidentKind
    camera: str | None = None
    track: int | None = None
    box: Box | None = None
    door: str | None = None
    """If given, it matters only while this door is not shut."""


@dataclass
class _Happening:
    kind: IncidentKind
    began_s: float
    held_s: float
    """When it was last known to hold."""
    views: dict[str | None, Finding] = field(default_factory=dict)
    """Each camera's latest finding. The first camera to see it names the incident."""
    incident_id: UUID | None = None
    """None until it has lasted long enough to be raised."""
    restored: bool = False
    """Open before a restart, and not seen since."""

    @property
    def rule(self) -> Rule:
        return RULES[self.kind]

    @property
    def first_view(self) -> Finding:
        return next(iter(self.views.values()))

    def is_seen_in(self, finding: Finding, now_s: float) -> bool:
        if self.restored and not self.rule.resumes:
            return False
        view = self.views.get(finding.camera)
        if not self.rule.of_a_person:
            return view is not None
        if view is None:
            return now_s - self.began_s <= SAME_MOMENT_S
        return self.restored or view.track == finding.track or _same_place(view.box, finding.box)

    def is_over(self, now_s: float) -> bool:
        if self.restored:
            return not self.rule.resumes or now_s - self.held_s > RESUME_WITHIN_S
        return now_s - self.held_s > (self.rule.hold_off_s if self.incident_id else self.rule.gap_s)

    def event(self, counts: Counts, signals: Signals, end_reason: EndReason | None = None) -> Incident:
        assert self.incident_id
        return Incident(
            incident_id=self.incident_id,
            kind=self.kind,
            phase="end" if end_reason else "start",
            end_reason=end_reason,
            severity=self.rule.severity,
            camera=self.first_view.camera,
            box=self.first_view.box,
            counts=counts,
            signals=signals,
        )


class Incidents:
    """The incidents of one vehicle."""

    def __init__(self, config: Config, now_s: float, open_incidents: Sequence[Incident] = ()) -> None:
        self._config = config
        self._now_s = now_s
        self._happenings = [
            _Happening(
                incident.kind,
                began_s=now_s - RESUME_WITHIN_S,
                held_s=now_s,
                views={incident.camera: Finding(incident.kind, incident.camera, box=incident.box)},
                incident_id=incident.incident_id,
                restored=True,
            )
            for incident in open_incidents
        ]

    def update(
        self,
        now_s: float,
        findings: Iterable[Finding],
        counts: Counts,
        signals: SignalState,
        blind: Collection[str] = (),
    ) -> list[Incident]:
        """Call with each look's findings, and without any as time passes. `blind` cameras see nothing."""
        now_s = self._now_s = max(now_s, self._now_s)
        live = signals.live(now_s)
        conditions = vehicle_conditions(self._config, counts, live, signals.braking_mps2(now_s))
        for finding in [*findings, *(Finding(kind) for kind, holds in conditions.items() if holds)]:
            silenced = live.in_service is False and not RULES[finding.kind].out_of_service
            if not silenced and not (finding.door and is_shut(signals.door_open(finding.door, now_s), live)):
                self._note(finding, now_s)

        incidents = []
        for happening in list(self._happenings):
            unknown = conditions.get(happening.kind, False) is None or (
                happening.kind == "person_down" and all(camera in blind for camera in happening.views)
            )
            if unknown and happening.incident_id:
                happening.held_s = now_s  # Losing sight of trouble does not end it.
            if happening.is_over(now_s):
                self._happenings.remove(happening)
                if happening.incident_id:
                    reason: EndReason = "interrupted" if happening.restored else "cleared"
                    incidents.append(happening.event(counts, signals.reported(now_s), reason))
            elif not happening.incident_id and happening.held_s - happening.began_s >= happening.rule.after_s:
                happening.incident_id = uuid4()
                incidents.append(happening.event(counts, signals.reported(now_s)))
        return incidents

    def finish(self, now_s: float, counts: Counts, signals: SignalState) -> list[Incident]:
        """End every open incident, because nothing more will be seen."""
        raised = [happening for happening in self._happenings if happening.incident_id]
        self._happenings = []
        return [happening.event(counts, signals.reported(now_s), "interrupted") for happening in raised]

    def _note(self, finding: Finding, now_s: float) -> None:
        of_its_kind = [happening for happening in self._happenings if happening.kind == finding.kind]
        happening = next((known for known in of_its_kind if known.is_seen_in(finding, now_s)), None)
        if happening is None and len(of_its_kind) >= MOST_HAPPENINGS_OF_A_KIND:
            happening = of_its_kind[-1]
        if happening is None:
            happening = _Happening(finding.kind, began_s=now_s, held_s=now_s)
            self._happenings.append(happening)
        happening.views[finding.camera] = finding
        happening.held_s = now_s
        happening.restored = False


def _same_place(one: Box | None, other: Box | None) -> bool:
    """Whether one box holds the other's centre. A track often breaks as its person goes down."""
    return one is not None and other is not None and (_holds_centre(one, other) or _holds_centre(other, one))


def _holds_centre(outer: Box, inner: Box) -> bool:
    x, y = (inner[0] + inner[2]) / 2, (inner[1] + inner[3]) / 2
    return outer[0] <= x <= outer[2] and outer[1] <= y <= outer[3]
