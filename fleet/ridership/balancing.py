"""Correcting boardings and alightings so that they lead from one known load to another."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple


class _Flow(NamedTuple):
    sign: int
    people: int


def balance(counts: Sequence[tuple[int, int]], start: int, end: int | None) -> list[tuple[int, int]]:
    """Takes and gives each stop's boardings and alightings. People get off first, and only if they are on.

    With no `end`, only those who were never on board are left out.
    """
    flows = [flow for on, off in counts for flow in (_Flow(-1, off), _Flow(1, on))]
    if end is None:
        loads = accumulate(flows, lambda load, flow: max(0, load + flow.sign * flow.people), initial=start)
        people = [abs(later - earlier) for earlier, later in pairwise(loads)]
    else:
        people = _balanced(flows, start, end)
    return list(zip(people[1::2], people[::2], strict=True))


def _balanced(flows: Sequence[_Flow], start: int, end: int) -> list[int]:
    """Where the load would be most negative, the bus is taken as empty, and each side balanced alone."""
    people = _scaled(flows, end - start)
    loads = list(
        accumulate((flow.sign * moved for flow, moved in zip(flows, people, strict=True)), initial=start)
    )
    if min(loads) >= 0:
        return people
    empty = loads.index(min(loads))
    return _balanced(flows[:empty], start, 0) + _balanced(flows[empty:], 0, end)


def _scaled(flows: Sequence[_Flow], gain: int) -> list[int]:
    """Boardings and alightings share the error equally, and each stop takes a part in proportion."""
    ons, offs = ([flow.people for flow in flows if flow.sign == sign] for sign in (1, -1))
    if not sum(ons) or not offs:
        boardings = 0
    elif not sum(offs):
        boardings = sum(ons)
    else:
        boardings = (sum(ons) + sum(offs) + gain + 1) // 2
    boardings = max(boardings, gain, 0)
    shares = {1: iter(apportion(boardings, ons, 0)), -1: iter(apportion(boardings - gain, offs, -1))}
    return [next(shares[flow.sign]) for flow in flows]


def apportion(total: int, weights: list[int], fallback: int) -> list[int]:
    """Whole numbers that add up, by rounding the running sum. With no weight, all goes to one place."""
    if weights and not (whole := sum(weights)):
        weights[fallback] = whole = 1
    running = [(2 * total * so_far + whole) // (2 * whole) for so_far in accumulate(weights)]
    return [later - earlier for earlier, later in pairwise([0, *running])]
