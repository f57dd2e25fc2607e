"""One file's events against its labels."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from detectors.boxes import overlaps
from detectors.types import Person
from pipeline.evaluation.truth import LabelledPerson, Span, Truth
from pipeline.events.cabin import Door, Incident, Occupancy

FIRST_MOMENT_S = 2.0
"""Counts get this long to settle."""
MOMENTS_PER_S = 10
COUNT_LAG_S = 1.5
"""A count may trail the labels by this much, since it waits for a change to settle."""
FALL_WINDOW_S = (-0.5, 3.0)
"""When a `fall` must start, from the labelled start of the fall."""
SAME_PERSON_IOU = 0.3

Body = TypeVar("Body")
Timed = tuple[float, Occupancy | Door | Incident]
"""An event's body, and the media time at which it was decided."""


@dataclass(frozen=True)
class Share:
    hits: int
    of: int


@dataclass(frozen=True)
class Tally:
    counted: int
    true: int

    @property
    def error(self) -> int:
        return self.counted - self.true


@dataclass(frozen=True)
class Alarms:
    label: Literal["yes", "no", "lies_down"]
    right: bool
    raised: list[tuple[str, float]]
    """The kind and time of each `fall` and `person_down`."""


@dataclass(frozen=True)
class FileScore:
    """None stands for what the file has no labels for."""

    counts: Share | None = None
    people: Share | None = None
    boardings: Tally | None = None
    alightings: Tally | None = None
    fall: Alarms | None = None


def score_file(truth: Truth, events: Sequence[Timed], people: Sequence[Person] = ()) -> FileScore:
    doors = [door for _, door in _only(Door, events)]
    return FileScore(
        counts=score_counts(truth.counts, _only(Occupancy, events)) if truth.counts else None,
        people=None if truth.people is None else score_people(truth.people, people),
        boardings=_tally((door.boardings for door in doors), truth.boardings),
        alightings=_tally((door.alightings for door in doors), truth.alightings),
        fall=score_alarms(truth, _only(Incident, events)),
    )


def score_counts(spans: Sequence[Span], occupancies: Sequence[tuple[float, Occupancy]]) -> Share:
    """The labelled moments at which the latest sitting and standing counts are both right."""
    times_s = [round(time_s, 3) for time_s, _ in occupancies]
    verdicts = []
    last_s = max(span.to_s for span in spans)
    for step in range(round(FIRST_MOMENT_S * MOMENTS_PER_S), int(last_s * MOMENTS_PER_S) + 1):
        moment_s = step / MOMENTS_PER_S
        since_s = round(moment_s - COUNT_LAG_S, 3)
        recent = [span for span in spans if span.from_s <= moment_s and span.to_s > since_s]
        if not any(moment_s < span.to_s for span in recent):
            continue
        published = bisect_right(times_s, moment_s)
        latest = occupancies[published - 1][1] if published else None
        verdicts.append(
            latest is not None
            and _within(latest.sitting, [span.sitting for span in recent])
            and _within(latest.standing, [span.standing for span in recent])
        )
    return Share(sum(verdicts), len(verdicts))


def score_people(labelled: Sequence[LabelledPerson], found: Sequence[Person]) -> Share:
    """The labelled people who were found with the right posture."""
    unused = list(found)
    right = 0
    for label in labelled:
        if not unused:
            break
        boxes = np.array([person.box for person in unused], np.float32)
        overlap = overlaps(np.array([label.box], np.float32), boxes)[0]
        if overlap.max() >= SAME_PERSON_IOU:
            right += unused.pop(int(overlap.argmax())).posture == label.posture
    return Share(right, len(labelled))


def score_alarms(truth: Truth, incidents: Sequence[tuple[float, Incident]]) -> Alarms | None:
    if truth.fall is None:
        return None
    raised: list[tuple[str, float]] = [
        (incident.kind, round(time_s, 3))
        for time_s, incident in incidents
        if incident.phase == "start" and incident.kind in ("fall", "person_down")
    ]
    falls_s = [time_s for kind, time_s in raised if kind == "fall"]
    if truth.fall_starts_s is not None:
        earliest_s, latest_s = (round(truth.fall_starts_s + offset_s, 3) for offset_s in FALL_WINDOW_S)
        right = any(earliest_s <= time_s <= latest_s for time_s in falls_s)
    else:
        right = not (raised if truth.fall == "no" else falls_s)
    return Alarms(truth.fall, right, raised)


def _only(kind: type[Body], events: Sequence[Timed]) -> list[tuple[float, Body]]:
    return [(time_s, body) for time_s, body in events if isinstance(body, kind)]


def _tally(counted: Iterable[int], true: int | None) -> Tally | None:
    return None if true is None else Tally(sum(counted), true)


def _within(count: int | None, bounds: Sequence[tuple[int, int]]) -> bool:
    return count is not None and min(low for low, _ in bounds) <= count <= max(high for _, high in bounds)
