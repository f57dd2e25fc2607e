"""What was counted at each visit. A zero is given only if nobody could have passed a door unseen."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from fleet.ridership.reports import CabinCount, History, Report
from fleet.ridership.track import BREAK_S
from fleet.ridership.visits import Journey, Visit

CYCLE_DELAY_S = 10.0  # A vehicle sends a cycle up to 8 s after the last person has passed.
SETTLED_S = 60.0  # After a visit with no next one, the cabin's count of this long stands for its load.


def count(journey: Journey, history: History) -> None:
    has_counter = any(visit.cycles for visit in journey.visits)
    for visit, following in zip(journey.visits, [*journey.visits[1:], None], strict=True):
        if visit.call:
            visit.reasons = _doubts(visit, history, has_counter)
        _add_up(visit)
        if following or not journey.to_terminus:
            until_s = following.arrival_s if following else visit.departure_s + SETTLED_S
            left_s = max([visit.departure_s, *(cycle.closed_s for cycle in visit.cycles)])
            visit.cabin = _cabin_count(history.between(left_s, until_s))


def _add_up(visit: Visit) -> None:
    if any(cycle.is_counted for cycle in visit.cycles) or not (visit.cycles or visit.reasons):
        visit.boardings = sum(cycle.boardings for cycle in visit.cycles)
        visit.alightings = sum(cycle.alightings for cycle in visit.cycles)
    for cycle in visit.cycles:
        visit.reasons += (cycle.reasons or ["door_doubtful"]) if cycle.quality != "good" else []
        visit.reasons += ["time_uncertain"] if cycle.time_uncertain else []
    visit.reasons = sorted(set(visit.reasons))
    visit.quality = "none" if visit.boardings is None else "degraded" if visit.reasons else "good"


def _doubts(visit: Visit, history: History, has_counter: bool) -> list[str]:
    """Why someone may have passed a door here with no cycle to show for it."""
    reports = history.spanning(visit.arrival_s, visit.departure_s + CYCLE_DELAY_S)
    is_spanned = (
        reports and reports[0].time_s - 1 <= visit.departure_s and visit.arrival_s <= reports[-1].time_s + 1
    )
    if not is_spanned or any(later.time_s - earlier.time_s > BREAK_S for earlier, later in pairwise(reports)):
        return [] if visit.cycles else ["no_reports"]
    if not history.has_all_between(reports[0], reports[-1]):
        return ["missing_events"]
    doors = {report.doors for report in reports}
    is_signalled = all(report.doors_open is not None for report in reports)
    if visit.cycles:  # With a door signal, a door that opens unseen has a cycle that says so.
        return ["door_unseen"] if "none" in doors and not is_signalled else []
    if "absent" in doors:
        return ["no_door_counter"]
    if any(report.doors_open for report in history.between(visit.arrival_s, visit.departure_s)):
        return ["door_unseen"]
    if is_signalled:
        return []
    if doors - {"good", None}:
        return ["door_unseen"]
    return [] if has_counter or None not in doors else ["no_door_counter"]


def _cabin_count(reports: Sequence[Report]) -> CabinCount | None:
    """The median of the `good` counts if most are, and else of all."""
    counts = [report.cabin for report in reports if report.cabin]
    for chosen in ([count for count in counts if count.good], counts):
        if 2 * len(chosen) > len(reports):
            total, least, most, _ = map(median_low, zip(*chosen, strict=True))
            return CabinCount(total, least, most, good=all(count.good for count in chosen))
    return None
