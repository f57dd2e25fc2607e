"""One file's events against its labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from detectors.boxes import as_array, overlaps
from detectors.types import Person
from pipeline.cabin.vehicle import Report
from pipeline.evaluation.bias import Tally
from pipeline.evaluation.counts import COUNT_LAG_S, LastCount, last_count, moments
from pipeline.evaluation.departures import readiness
from pipeline.evaluation.truth import LabelledPerson, RoadLabels, Truth
from pipeline.events.cabin import Departure, Door, Incident, Occupancy
from pipeline.events.surroundings import Surroundings

FALL_WINDOW_S = (-0.5, 3.0)
"""When a `fall` must start, from the labelled start of the fall."""
SAME_PERSON_IOU = 0.3

Body = TypeVar("Body")
Timed = tuple[float, Report]
"""An event's body, and the media time at which it was decided."""


@dataclass(frozen=True)
class Share:
    hits: int
    of: int


@dataclass(frozen=True)
class Alarms:
    label: Literal["yes", "no", "lies_down"]
    right: bool
    raised: list[tuple[str, float]]
    """The kind and time of each `fall` and `person_down`."""
    footage_s: float


@dataclass(frozen=True)
class Road:
    counted: dict[str, int | None] | None
    true: dict[str, tuple[int, int]]
    right: bool


@dataclass(frozen=True)
class FileScore:
    """None stands for what the file has no labels for."""

    counts: Share | None = None
    people: Share | None = None
    boardings: Tally | None = None
    alightings: Tally | None = None
    fall: Alarms | None = None
    total: Share | None = None
    sitting: Share | None = None
    standing: Share | None = None
    good: Share | None = None
    last: LastCount | None = None
    road: Road | None = None
    promise_kept: Share | None = None
    ranges_overlap: Share | None = None
    wrongly_ready: Share | None = None
    rightly_ready: Share | None = None


def score_file(
    truth: Truth, events: Sequence[Timed], people: Sequence[Person] = (), footage_s: float = 0.0
) -> FileScore:
    doors = [door for _, door in _only(Door, events)]
    occupancies = _only(Occupancy, events)
    judged = list(moments(truth.counts, occupancies))

    unsafe, safe = readiness(truth, _only(Departure, events), footage_s)

    def in_range(*fields: str) -> Share | None:
        if not any(all(getattr(span, field) for field in fields) for span in truth.counts):
            return None
        return share(moment.in_range(*fields) for moment in judged) or Share(0, 0)

    return FileScore(
        counts=in_range("sitting", "standing"),
        people=None if truth.people is None else score_people(truth.people, people),
        boardings=_tally((door.boardings for door in doors), truth.boardings),
        alightings=_tally((door.alightings for door in doors), truth.alightings),
        fall=score_alarms(truth, _only(Incident, events), footage_s),
        total=in_range("total"),
        sitting=in_range("sitting"),
        standing=in_range("standing"),
        good=share(moment.is_good for moment in judged),
        last=score_last(truth, occupancies),
        road=score_road(truth.road, events) if truth.road else None,
        promise_kept=share(moment.keeps_promise for moment in judged),
        ranges_overlap=share(moment.ranges_overlap for moment in judged),
        wrongly_ready=share(unsafe),
        rightly_ready=share(safe),
    )


def share(verdicts: Iterable[bool | None]) -> Share | None:
    """Of the verdicts that are not None."""
    given = [verdict for verdict in verdicts if verdict is not None]
    return Share(sum(given), len(given)) if given else None


def score_last(truth: Truth, occupancies: Sequence[tuple[float, Occupancy]]) -> LastCount | None:
    if truth.has_counts:
        return last_count(truth, occupancies[-1][1] if occupancies else None)
    if not truth.counts:
        return None
    span = max(truth.counts, key=lambda span: span.to_s)
    within = [occupancy for time_s, occupancy in occupancies if time_s <= span.to_s + COUNT_LAG_S]
    return last_count(span, within[-1] if within else None)


def score_road(labels: RoadLabels, events: Sequence[Timed]) -> Road:
    true = labels.model_dump()
    reports = _only(Surroundings, events)
    if not reports:
        return Road(None, true, right=False)
    counted = reports[-1][1].model_dump(include=set(true))
    right = all(
        count is not None and true[kind][0] <= count <= true[kind][1] for kind, count in counted.items()
    )
    return Road(counted, true, right)


def score_people(labelled: Sequence[LabelledPerson], found: Sequence[Person]) -> Share:
    """The labelled people who were found with the right posture."""
    unused = list(found)
    right = 0
    for label in labelled:
        if not unused:
            break
        overlap = overlaps(as_array([label.box]), as_array([person.box for person in unused]))[0]
        if overlap.max() >= SAME_PERSON_IOU:
            right += unused.pop(int(overlap.argmax())).posture == label.posture
    return Share(right, len(labelled))


def score_alarms(
    truth: Truth, incidents: Sequence[tuple[float, Incident]], footage_s: float
) -> Alarms | None:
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
    return Alarms(truth.fall, right, raised, round(footage_s, 3))


def _only(kind: type[Body], events: Sequence[Timed]) -> list[tuple[float, Body]]:
    return [(time_s, body) for time_s, body in events if isinstance(body, kind)]


def _tally(counted: Iterable[int], true: int | None) -> Tally | None:
    return None if true is None else Tally(sum(counted), true)
