"""The rules' answers from moment to moment become incidents, each with one start and one end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal
from uuid import UUID, uuid4

from detectors.boxes import overlap
from detectors.types import Box
from pipeline.cabin.incidents.kinds import KINDS
from pipeline.cabin.incidents.rule import Answer, Cabin, Verdict
from pipeline.cabin.incidents.summary import summarise
from pipeline.cabin.passengers.track import Track
from pipeline.events.cabin import Counts, Incident, IncidentKind

EndReason = Literal["cleared", "interrupted"]
Subject = tuple[str | None, Track | None]

RESUME_WITHIN_S = 30.0
"""After a restart, a camera that can see gets this long to show that an open incident still holds."""
MOST_OF_A_KIND = 32
"""Further people in the same trouble join the latest incident."""


@dataclass(eq=False)
class _Episode:
    """An incident, or what may last long enough to become one."""

    kind: IncidentKind
    camera: str | None
    box: Box | None
    began_s: float
    held_s: float
    """When it last held or, once raised, could not be told."""
    verdicts: dict[Subject, Verdict | None] = field(default_factory=dict)
    """The latest for each of its subjects. None for one that was lost before it was seen to be clear.
    Empty while an incident from before a restart has not been seen again."""
    incident_id: UUID | None = None
    summary: str | None = None

    def update(self, answers: dict[Subject, Answer], cabin: Cabin) -> None:
        for subject, before in self.verdicts.items():
            gone = Verdict.CLEAR if before is Verdict.CLEAR else None
            self.verdicts[subject] = answers[subject].verdict if subject in answers else gone
        verdicts = set(self.verdicts.values()) or {self._verdict_after_restart(cabin)}
        if Verdict.HOLDS in verdicts or (Verdict.UNKNOWN in verdicts and self.incident_id):
            self.held_s = cabin.now_s

    def end_reason(self, now_s: float) -> EndReason | None:
        kind = KINDS[self.kind]
        limit_s = (
            RESUME_WITHIN_S if not self.verdicts else kind.hold_off_s if self.incident_id else kind.gap_s
        )
        if now_s - self.held_s <= limit_s:
            return None
        return "cleared" if set(self.verdicts.values()) == {Verdict.CLEAR} else "interrupted"

    def takes_in(self, answer: Answer, cabin: Cabin) -> bool:
        """Whether a new subject is known to be this one's: seen again after a restart, or by a second
        camera."""
        if not self.verdicts:
            is_there = not (answer.track and self.box) or overlap(answer.track.last.box, self.box) > 0
            return KINDS[self.kind].resumes and answer.camera == self.camera and is_there
        return any(
            answer.track in passenger.tracks.values()
            and not self.verdicts.keys().isdisjoint(passenger.tracks.items())
            for passenger in cabin.passengers
        )

    def event(self, cabin: Cabin, end_reason: EndReason | None = None) -> Incident:
        assert self.incident_id
        return Incident(
            incident_id=self.incident_id,
            kind=self.kind,
            phase="end" if end_reason else "start",
            end_reason=end_reason,
            severity=KINDS[self.kind].severity,
            summary=self.summary,
            camera=self.camera,
            box=self.box,
            counts=Counts.model_validate(dict(cabin.occupancy)),
            signals=cabin.occupancy.signals,
            recent_speeds=[] if end_reason else cabin.signals.recent_speeds(cabin.now_s),
        )

    def _verdict_after_restart(self, cabin: Cabin) -> Verdict | None:
        monitor = cabin.cameras.get(self.camera or "")
        if monitor:
            return Verdict.UNKNOWN if monitor.visibility.reason else None
        is_blind = KINDS[self.kind].resumes and cabin.occupancy.cameras and not cabin.is_in_full_view
        return Verdict.UNKNOWN if self.camera is None and is_blind else None


class Incidents:
    """The incidents of one vehicle."""

    def __init__(self, now_s: float, open_incidents: Sequence[Incident] = ()) -> None:
        self._episodes = [
            _Episode(old.kind, old.camera, old.box, now_s, now_s, {}, old.incident_id, old.summary)
            for old in open_incidents
        ]

    @property
    def is_anyone_down(self) -> bool:
        """Whether a critical incident about one person is open, and has not been seen to be over."""
        return any(
            episode.incident_id and set(episode.verdicts.values()) != {Verdict.CLEAR}
            for episode in self._episodes
            if episode.box and KINDS[episode.kind].severity == "critical"
        )

    @property
    def open_critical(self) -> list[UUID]:
        return [
            episode.incident_id
            for episode in self._episodes
            if episode.incident_id and KINDS[episode.kind].severity == "critical"
        ]

    def update(self, cabin: Cabin) -> list[Incident]:
        return [
            event for name, kind in KINDS.items() for event in self._follow(name, kind.rule(cabin), cabin)
        ]

    def finish(self, cabin: Cabin) -> list[Incident]:
        """End every open incident, because nothing more will be seen."""
        return [
            self._end(episode, cabin, "interrupted")
            for episode in list(self._episodes)
            if episode.incident_id
        ]

    def _follow(self, kind: IncidentKind, given: Iterable[Answer], cabin: Cabin) -> list[Incident]:
        answers = {(answer.camera, answer.track): answer for answer in given}
        holding = {
            self._episode_for(kind, answer, cabin): answer
            for answer in answers.values()
            if answer.verdict is Verdict.HOLDS
        }
        events = []
        for episode in [episode for episode in self._episodes if episode.kind == kind]:
            episode.update(answers, cabin)
            if end_reason := episode.end_reason(cabin.now_s):
                if episode.incident_id:
                    events.append(self._end(episode, cabin, end_reason))
                else:
                    self._episodes.remove(episode)
            elif not episode.incident_id and episode.held_s - episode.began_s >= KINDS[kind].after_s:
                events.append(self._start(episode, holding[episode], cabin))
        return events

    def _episode_for(self, kind: IncidentKind, answer: Answer, cabin: Cabin) -> _Episode:
        subject = answer.camera, answer.track
        episodes = [episode for episode in self._episodes if episode.kind == kind]
        episode = next((known for known in episodes if subject in known.verdicts), None)
        episode = episode or next((known for known in episodes if known.takes_in(answer, cabin)), None)
        if episode is None and len(episodes) >= MOST_OF_A_KIND:
            episode = episodes[-1]
        if episode is None:
            episode = _Episode(kind, answer.camera, None, cabin.now_s, cabin.now_s)
            self._episodes.append(episode)
        episode.verdicts[subject] = answer.verdict
        if answer.camera == episode.camera:
            episode.box = answer.track.last.box if answer.track else answer.box
        return episode

    def _start(self, episode: _Episode, answer: Answer, cabin: Cabin) -> Incident:
        episode.incident_id = uuid4()
        episode.summary = summarise(answer, cabin)
        return episode.event(cabin)

    def _end(self, episode: _Episode, cabin: Cabin, end_reason: EndReason) -> Incident:
        self._episodes.remove(episode)
        return episode.event(cabin, end_reason)
