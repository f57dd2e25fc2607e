"""What waits to be captioned: triggers, their windows, and the bounded queue by severity."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal
from uuid import UUID

from detectors.boxes import overlap
from pipeline.captions.motion import union
from pipeline.captions.statements import Tracked
from pipeline.events.cabin import Counts, Signals
from pipeline.events.caption import Nearby, Trigger
from vlm.types import Box, Shot

BEFORE_S = 4.0
"""A fall is confirmed up to 3 s after it starts, and the window should open before that."""
AFTER_S = 1.5
"""Enough to show how an incident turned out. Each second is added to the caption's delay."""
LONGEST_WINDOW_S = 12.0
"""Merging stops here: eight frames over a longer time could miss a fall altogether."""
SAME_PERSON_IOU = 0.5
QUEUE_LENGTH = 8
"""A full queue is more than a minute of work on a CPU."""
FALLEN = ("fall", "person_down")
OF_A_PERSON = (*FALLEN, "slumped")
"""The incidents whose caption says how one person is."""


class Urgency(IntEnum):
    TIMER = 0
    OCCUPANCY = 1
    INFO = 2
    ASK = 3
    WARNING = 4
    CRITICAL = 5


@dataclass(frozen=True)
class Cause:
    """One reason to look at one camera. An incident or a question always gets a `caption` event."""

    trigger: Trigger
    urgency: Urgency
    camera: str | None
    time_s: float
    incident_id: UUID | None = None
    box: Box | None = None
    request_id: str | None = None
    question: str | None = None
    on_token: Callable[[str], None] | None = None
    phase: Literal["start", "follow-up", "end"] = "start"

    @property
    def is_routine(self) -> bool:
        return not (self.incident_id or self.request_id)

    def can_share_words(self, other: "Cause") -> bool:
        """Whether one text is true of both incidents. What is said of one person must not go to another."""
        if self.trigger not in OF_A_PERSON or other.trigger not in OF_A_PERSON:
            return self.trigger not in OF_A_PERSON and other.trigger not in OF_A_PERSON
        is_same_person = bool(self.box and other.box and overlap(self.box, other.box) >= SAME_PERSON_IOU)
        return is_same_person and (self.phase == "end") == (other.phase == "end")

    @property
    def end_s(self) -> float:
        return self.time_s + (AFTER_S if self.incident_id else 0.0)


@dataclass(frozen=True)
class Job:
    """One run of the model. The shots and what was measured are filled in when its window closes."""

    causes: tuple[Cause, ...]
    """The most urgent first: it chooses the prompt."""
    start_s: float
    end_s: float
    shots: tuple[Shot, ...] = ()
    counts: Counts = field(default_factory=Counts)
    signals: Signals = field(default_factory=Signals)
    nearby: Nearby | None = None
    person: Tracked | None = None

    @classmethod
    def of(cls, cause: Cause) -> "Job":
        return cls((cause,), cause.time_s - BEFORE_S, cause.end_s)

    @property
    def lead(self) -> Cause:
        return self.causes[0]

    @property
    def box(self) -> Box | None:
        """Round everyone concerned, or None if any cause is about the whole picture."""
        boxes = [cause.box for cause in self.causes if cause.box]
        if len(boxes) < len(self.causes):
            return None
        return union(*boxes)

    def merged(self, later: "Job") -> "Job | None":
        """One job for both, if their windows overlap on one camera. A question is always its own job."""
        start_s, end_s = min(self.start_s, later.start_s), max(self.end_s, later.end_s)
        if (
            self.lead.camera != later.lead.camera
            or "ask" in (self.lead.trigger, later.lead.trigger)
            or max(self.start_s, later.start_s) > min(self.end_s, later.end_s)
            or end_s - start_s > LONGEST_WINDOW_S
        ):
            return None
        if not (self.lead.incident_id and later.lead.incident_id):
            # A routine description adds nothing, and must not widen an incident's window.
            return max(later, self, key=lambda job: job.lead.urgency)
        if not all(one.can_share_words(other) for one in self.causes for other in later.causes):
            return None
        older, newer = sorted((self, later), key=lambda job: job.end_s)
        by_incident = {cause.incident_id: cause for cause in (*newer.causes, *older.causes)}
        causes = sorted(by_incident.values(), key=lambda cause: (-cause.urgency, cause.time_s))
        shots = sorted({*self.shots, *later.shots}, key=lambda shot: shot.time_s)
        return replace(newer, causes=tuple(causes), start_s=start_s, end_s=end_s, shots=tuple(shots))


class JobQueue:
    """The most urgent first, then the oldest. When it is full, the oldest of the least urgent is dropped."""

    def __init__(self, length: int = QUEUE_LENGTH) -> None:
        self._length = length
        self._jobs: list[Job] = []

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, job: Job) -> Job | None:
        """Returns the job that was dropped to make room, which may be this one."""
        for index, waiting in enumerate(self._jobs):
            if both := waiting.merged(job):
                self._jobs[index] = both
                return None
        self._jobs.append(job)
        if len(self._jobs) <= self._length:
            return None
        dropped = min(self._jobs, key=lambda waiting: (waiting.lead.urgency, waiting.end_s))
        self._jobs.remove(dropped)
        return dropped

    def take(self) -> Job:
        job = min(self._jobs, key=lambda waiting: (-waiting.lead.urgency, waiting.end_s))
        self._jobs.remove(job)
        return job

    def take_ended(self, now_s: float = float("inf")) -> list[Job]:
        ended = [job for job in self._jobs if job.end_s <= now_s]
        self._jobs = [job for job in self._jobs if job.end_s > now_s]
        return ended

    def outranks(self, running: Job) -> bool:
        """Whether to cut this job short. A timer's job yields to any other, and any job to a critical one."""
        most = max((job.lead.urgency for job in self._jobs), default=Urgency.TIMER)
        return most > running.lead.urgency and (
            most == Urgency.CRITICAL or running.lead.urgency == Urgency.TIMER
        )
