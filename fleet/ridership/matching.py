"""Which trips a vehicle ran.

First the traversals that best explain its driving are chosen, none overlapping. Then each gets its trip, from
first to last, in the light of the one before and the one after. So a decision rests on nothing further away,
and matching can resume from any stored trip.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from fleet.ridership.options import CLAIM_NATS, Duty, Option, find_options
from fleet.ridership.reports import History
from fleet.ridership.track import Track
from fleet.ridership.traversals import find_traversals
from fleet.timetable.model import Timetable

LEAST_PROBABILITY = 2 / 3  # Twice as likely as all other trips together, or else it is unmatched.
SAME_BLOCK_NATS = 3.0  # Buses keep to their block nineteen times in twenty.
DUE_TOO_SOON_NATS = 2.0  # No plan has a bus leave before it has arrived, but controllers do swap buses.
LONGEST_LAYOVER_S = 3_600.0
SHARED_STOPS = 2  # Round a terminus, one trip's last stops may be the next one's first.


def find_all_options(timetable: Timetable, history: History) -> Iterator[Option]:
    if len(history.positions) > 1:
        times_s, lat, lon = np.array(history.positions).T
        for traversal in find_traversals(timetable, Track(times_s, timetable.project(lat, lon))):
            yield from find_options(timetable, traversal, history)


def choose_trips(options: Sequence[Option], previous: Duty | None = None) -> list[Option]:
    """In order of time. What is unsure is left out."""
    best = _best_without_overlap([option for option in options if option.score > 0])
    edges = [(-math.inf, -math.inf), *map(core_s, best), (math.inf, math.inf)]
    groups = [
        _rivals(option, options, after_s=edges[number][1], before_s=edges[number + 2][0])
        for number, option in enumerate(best)
    ]
    chosen = []
    for rivals, following in pairwise([*groups, []]):
        if sure := _sure_one(rivals, _scorer(previous, following)):
            chosen.append(sure)
            previous = sure.duty
    return chosen


def core_s(option: Option) -> tuple[float, float]:
    """The time that no other trip can share."""
    passages = option.traversal.passages
    shared = min(SHARED_STOPS, len(passages) // 4)
    start_s = passages[shared].departure_s
    return start_s, max(passages[-1 - shared].arrival_s, start_s + 1)


def _best_without_overlap(options: Iterable[Option]) -> list[Option]:
    """Weighted interval scheduling."""
    ends_s: list[float] = [-math.inf]
    plans: list[tuple[float, list[Option]]] = [(0.0, [])]
    for option in sorted(options, key=lambda option: core_s(option)[1]):
        start_s, end_s = core_s(option)
        score, plan = plans[bisect_right(ends_s, start_s) - 1]
        if score + option.score > plans[-1][0]:
            ends_s.append(end_s)
            plans.append((score + option.score, [*plan, option]))
    return plans[-1][1]


def _rivals(best: Option, options: Iterable[Option], after_s: float, before_s: float) -> list[Option]:
    """Those that could take its place, itself among them."""
    first_s, last_s = core_s(best)
    cores = ((option, *core_s(option)) for option in options)
    return [
        option
        for option, start_s, end_s in cores
        if after_s <= start_s < last_s and first_s < end_s <= before_s
    ]


def _scorer(previous: Duty | None, following: Sequence[Option]) -> Callable[[Option], float]:
    def score(option: Option) -> float:
        ahead = max((then.score + _continuity(option.duty, then) for then in following), default=0.0)
        return option.score + (_continuity(previous, option) if previous else 0.0) + ahead

    return score


def _continuity(before: Duty, option: Option) -> float:
    duty = option.duty
    if option.traversal.start_s - before.due_end_s > LONGEST_LAYOVER_S * 2 or not option.keeps_times:
        return 0.0
    if duty == before:  # Resumed after a break is likely. Begun again means a stale `trip` signal.
        return SAME_BLOCK_NATS if option.traversal.places[0] > SHARED_STOPS else -2 * option.score
    if option.source != "positions" and duty.due_end_s <= before.due_s:  # A stale claim, some trips later.
        return -CLAIM_NATS - DUE_TOO_SOON_NATS
    if duty.due_s < before.due_end_s:
        return -DUE_TOO_SOON_NATS
    is_same_block = (duty.block_id, duty.service_date) == (before.block_id, before.service_date)
    return SAME_BLOCK_NATS if duty.block_id and is_same_block else 0.0


def _sure_one(rivals: Sequence[Option], score: Callable[[Option], float]) -> Option | None:
    ranked = sorted(((score(option), option) for option in rivals), key=lambda scored: scored[0])
    by_trip = {(option.trip.id, option.duty.service_date, option.due_s): value for value, option in ranked}
    top, best = ranked[-1]
    odds = sum(math.exp(value - top) for value in by_trip.values())
    return best if best.score > 0 and 1 / odds >= LEAST_PROBABILITY else None
