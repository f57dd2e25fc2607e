"""How many were on board on leaving each stop."""

from collections.abc import Sequence
from typing import NamedTuple

from fleet.ridership.balancing import balance
from fleet.ridership.reports import CabinCount, History
from fleet.ridership.visits import LAYOVER_S, Journey, Visit

# Variances, in people squared, for weighing the doors' load against the cabin's count.
START_VARIANCE = 0.25  # A bus is nearly always empty at its first stop.
PASSAGE_VARIANCE, DOUBTFUL_PASSAGE_VARIANCE = 0.15, 0.5  # The share of crossings that a door miscounts.
RANGE_SIGMAS = 3.29  # The width of a range that holds the truth nine times in ten.


class Carried(NamedTuple):
    """The load after the previous visit."""

    load: int | None
    time_s: float
    at_terminus: bool


def estimate_loads(journeys: Sequence[Journey], history: History, carried: Carried | None = None) -> None:
    for journey, following in zip(journeys, [*journeys[1:], None], strict=False):
        last = journey.visits[-1]
        if following and following.visits[0].arrival_s - last.departure_s > LAYOVER_S:
            following = None
        start = _start(journey, carried)
        end = _end(journey, start, following, history) if journey.to_terminus else None
        _fill(journey.visits, start, end)
        carried = Carried(last.load, last.departure_s, journey.to_terminus)


def _start(journey: Journey, carried: Carried | None) -> int | None:
    is_recent = carried is not None and journey.visits[0].arrival_s - carried.time_s <= LAYOVER_S
    if carried is None or not is_recent:
        carried = Carried(0, 0.0, at_terminus=False)
    needed = _needed(journey.visits)
    if journey.option is None:
        return 0 if carried.at_terminus and carried.load is None else carried.load
    if journey.from_origin and carried.at_terminus:
        return needed if carried.load is None else carried.load
    if journey.from_origin:  # What was counted off any trip has drifted, so it counts only if borne out.
        return min(carried.load or 0, needed)
    # A trip that is first seen on its way has an unknown load, until all have been counted off at its end.
    is_known = (is_recent and carried.load is not None) or (journey.to_terminus and _counts(journey.visits))
    return max(carried.load or 0, needed) if is_known else None


def _end(journey: Journey, start: int | None, following: Journey | None, history: History) -> int | None:
    """A surplus at a terminus is a miscount, unless something shows that those people rode on."""
    last = journey.visits[-1]
    last.cabin = _seen_staying(last, following, history)
    if last.cabin and (last.cabin.good or last.boardings is None):
        return last.cabin.total
    if last.boardings is None:
        return None
    boarded = max(last.boardings, last.cabin.least if last.cabin else 0)
    if following is None:
        return boarded
    needed, counts = _needed(following.visits), _counts(journey.visits)
    if start is None or counts is None:
        return max(boarded, needed)
    surplus = start + sum(on - off for on, off in counts)
    first, second = journey.visits[0].call, last.call
    is_circling = following.heading_for and first and second and first.stop == second.stop
    return max(boarded, surplus if is_circling else min(surplus, needed))


def _seen_staying(last: Visit, following: Journey | None, history: History) -> CabinCount | None:
    """The cabin's lowest count at the terminus, once those who leave have had their chance."""
    if not (last.cycles or following):
        return None
    until_s = following.started_s if following and following.option else last.departure_s + 60
    since_s = min((cycle.closed_s for cycle in last.cycles), default=last.arrival_s)
    counts = [report.cabin for report in history.between(since_s, until_s) if report.cabin]
    first = following.visits[0] if following and following.option else None
    if first and first.cabin and first.boardings is not None:  # They may board at once.
        gain = first.boardings - (first.alightings or 0)
        total, least, most = (max(0, people - gain) for people in first.cabin[:3])
        counts.append(CabinCount(total, least, most, first.cabin.good))
    surest = min(counts, key=lambda count: (not count.good, count), default=None)
    lowest = min(counts, key=lambda count: count.most, default=None)
    # A doubtful count shows that people have left if its whole range lies below the good one.
    return lowest if lowest and surest and lowest.most < surest.least else surest


def _needed(visits: Sequence[Visit]) -> int:
    """The fewest who must have been on board before these visits."""
    lowest = load = 0
    for visit in visits:
        if visit.boardings is None or visit.alightings is None:
            break
        lowest = min(lowest, load - visit.alightings)
        load += visit.boardings - visit.alightings
    return -lowest


def _counts(visits: Sequence[Visit]) -> list[tuple[int, int]] | None:
    counts = [(visit.boardings, visit.alightings or 0) for visit in visits if visit.boardings is not None]
    return counts if len(counts) == len(visits) else None


def _fill(visits: Sequence[Visit], start: int | None, end: int | None) -> None:
    """Forwards from the start and from each cabin count; then backwards, up to a stop that has no count."""
    gains = [
        None if visit.boardings is None else visit.boardings - (visit.alightings or 0) for visit in visits
    ]
    if start is not None and (counts := _counts(visits)):
        for number, (on, off) in enumerate(balance(counts, start, end)):
            visits[number].balanced_boardings, visits[number].balanced_alightings = on, off
            gains[number] = on - off
    # A camera makes the same error from stop to stop, so a doubtful count is not taken into `by_doors`.
    load, by_doors, variance = start, start, START_VARIANCE
    for visit, gain in zip(visits, gains, strict=True):
        load, by_doors = (
            None if before is None or gain is None else max(0, before + gain) for before in (load, by_doors)
        )
        passages = (visit.boardings or 0) + (visit.alightings or 0)
        variance += passages * (PASSAGE_VARIANCE if visit.quality == "good" else DOUBTFUL_PASSAGE_VARIANCE)
        if cabin := visit.cabin:
            if cabin.good:
                by_doors, variance = cabin.total, _variance(cabin)
            load, is_by_cabin = _weighed(cabin, by_doors, variance)
            visit.cabin_count = cabin.total if is_by_cabin else None
        visit.load = load
    if end is not None:
        last = visits[-1]
        last.load, last.cabin_count = end, last.cabin_count if last.load == end else None
    for number in range(len(visits) - 1, 0, -1):
        load, gain = visits[number].load, gains[number]
        if visits[number - 1].load is None and load is not None and gain is not None:
            visits[number - 1].load = max(0, load - gain)


def _weighed(cabin: CabinCount, by_doors: int | None, variance: float) -> tuple[int, bool]:
    """The load, and whether the cabin's count decided it."""
    if cabin.good or by_doors is None:
        return cabin.total, True
    weight = variance / (variance + _variance(cabin))
    mean = round(by_doors + weight * (cabin.total - by_doors))
    load = min(max(mean, cabin.least), cabin.most)
    return load, weight > 0.5 or load != mean


def _variance(cabin: CabinCount) -> float:
    return ((cabin.most - cabin.least + 1) / RANGE_SIGMAS) ** 2
