"""`occupancy` events against labelled counts: moment by moment, and at a file's end."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.evaluation.truth import CountLabels, Span
from pipeline.events.cabin import Occupancy

FIRST_MOMENT_S = 2.0
"""Counts get this long to settle."""
MOMENTS_PER_S = 10
COUNT_LAG_S = 1.5
"""A count may trail the labels by this much, since it waits for a change to settle."""
FAR_SHORT = 0.75
"""Of the least labelled total."""


@dataclass(frozen=True)
class Moment:
    """The latest `occupancy`, and the labels that it may agree with, the present one last."""

    occupancy: Occupancy | None
    labels: Sequence[CountLabels]

    def in_range(self, *fields: str) -> bool | None:
        """None unless all the fields are labelled."""
        if not all(getattr(self.labels[-1], field) for field in fields):
            return None
        return all(self._within(field) for field in fields)

    @property
    def is_good(self) -> bool:
        return self.occupancy is not None and self.occupancy.quality == "good"

    @property
    def keeps_promise(self) -> bool | None:
        """Whether every labelled count is within one person, or a tenth. None unless it is `good`."""
        if not self.is_good:
            return None
        return all(self._within(field, max(1, self._bounds(field)[1] // 10)) for field in self._fields)

    @property
    def ranges_overlap(self) -> bool:
        if self.occupancy is None or (ranges := self.occupancy.ranges) is None:
            return False
        pairs = [(getattr(ranges, field), self._bounds(field)) for field in self._fields]
        return all(given[0] <= true[1] and true[0] <= given[1] for given, true in pairs)

    @property
    def _fields(self) -> list[str]:
        return [field for field in CountLabels.model_fields if getattr(self.labels[-1], field)]

    def _bounds(self, field: str) -> tuple[int, int]:
        limits = [limit for labels in self.labels for limit in getattr(labels, field) or ()]
        return min(limits), max(limits)

    def _within(self, field: str, tolerance: int = 0) -> bool:
        count: int | None = getattr(self.occupancy, field, None)
        least, most = self._bounds(field)
        return count is not None and least - tolerance <= count <= most + tolerance


@dataclass(frozen=True)
class LastCount:
    """A picture's `occupancy`, or a video's last within its spans. None stands for what is not labelled."""

    counted: dict[str, int | None]
    true: dict[str, tuple[int, int]]
    quality: str
    total_right: bool | None
    sitting_right: bool | None
    standing_right: bool | None
    counts_right: bool | None
    total_right_none_lying: bool | None
    far_short_yet_good: bool | None
    good: bool
    promise_kept: bool | None
    ranges_overlap: bool
    total_range: tuple[int, int] | None


def moments(spans: Sequence[Span], occupancies: Sequence[tuple[float, Occupancy]]) -> Iterator[Moment]:
    times_s = [round(time_s, 3) for time_s, _ in occupancies]
    last_s = max((span.to_s for span in spans), default=0)
    for step in range(round(FIRST_MOMENT_S * MOMENTS_PER_S), int(last_s * MOMENTS_PER_S) + 1):
        moment_s = step / MOMENTS_PER_S
        since_s = round(moment_s - COUNT_LAG_S, 3)
        recent = [span for span in spans if span.from_s <= moment_s and span.to_s > since_s]
        if any(moment_s < span.to_s for span in recent):
            published = bisect_right(times_s, moment_s)
            latest = occupancies[published - 1][1] if published else None
            yield Moment(latest, sorted(recent, key=lambda span: span.to_s))


def last_count(labels: CountLabels, occupancy: Occupancy | None) -> LastCount:
    moment = Moment(occupancy, [labels])
    counted = {field: getattr(occupancy, field, None) for field in ("total", "sitting", "standing", "lying")}
    total_right = moment.in_range("total")
    return LastCount(
        counted=counted,
        true=labels.model_dump(include=set(CountLabels.model_fields), exclude_none=True),
        quality=occupancy.quality if occupancy else "none",
        total_right=total_right,
        sitting_right=moment.in_range("sitting"),
        standing_right=moment.in_range("standing"),
        counts_right=moment.in_range("sitting", "standing"),
        total_right_none_lying=total_right and not counted["lying"],
        far_short_yet_good=(
            moment.is_good and (counted["total"] or 0) < FAR_SHORT * labels.total[0] if labels.total else None
        ),
        good=moment.is_good,
        promise_kept=moment.keeps_promise,
        ranges_overlap=moment.ranges_overlap,
        total_range=occupancy.ranges.total if occupancy and occupancy.ranges else None,
    )
