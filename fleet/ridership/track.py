"""Where a vehicle drove, and which stops it passed on the way."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import shapely

from fleet.timetable.model import Floats, Timetable

BREAK_S = 300.0  # With no position for longer, a bus may have been anywhere.
FASTEST_MPS = 50.0  # A jump that is faster, there and back, is the receiver's mistake.
JITTER_M = 12.0  # How far the positions of a standing bus wander.
NEAR_M = 50.0  # The street's width, the receiver's error and the feed's own together.
CORNER_SHARE = 0.25  # The line between two positions cuts corners, by up to about this much of its length.
MOST_CORNER_M = 200.0
AT_STOP_M = 25.0  # Two bus lengths. Within it, the bus has arrived and has not left.


class Passage(NamedTuple):
    """The vehicle came by a stop, whether it halted or not."""

    time_s: float
    """When it was closest."""
    stop: int
    arrival_s: float
    departure_s: float
    driven_m: float
    """Along the track."""
    offset_m: float


class Track:
    def __init__(self, times_s: Floats, places: Floats) -> None:
        """Positions in order of time, in the timetable's metres."""
        is_sound = ~_is_spike(times_s, places)
        self.times_s, self.places = times_s[is_sound], _without_jitter(places[is_sound])
        self._steps_m = np.hypot(*np.diff(self.places, axis=0).T)
        self._is_seen = np.diff(self.times_s) <= BREAK_S
        self._driven_m = np.concatenate([[0.0], np.cumsum(self._steps_m)])
        breaks = np.flatnonzero(~self._is_seen)
        moments = np.column_stack([self.times_s, self._driven_m])
        self._breaks_s: list[float] = self.times_s[breaks].tolist()
        firsts, lasts = moments[[0, *breaks + 1]].tolist(), moments[[*breaks, -1]].tolist()
        self._stretches = list(zip(firsts, lasts, strict=True))

    def stretch_at(self, time_s: float) -> tuple[list[float], list[float]]:
        """The time and the distance driven at both ends of the unbroken stretch that holds this moment."""
        return self._stretches[bisect_left(self._breaks_s, time_s - 1e-3)]

    def passages(self, timetable: Timetable) -> list[Passage]:
        """In order of time."""
        seen = np.flatnonzero(self._is_seen)
        starts, moves, lengths_m = self.places[seen], np.diff(self.places, axis=0)[seen], self._steps_m[seen]
        lines = np.asarray(shapely.linestrings(np.stack([starts, starts + moves + 1e-6], axis=1)))
        reach_m = NEAR_M + np.minimum(CORNER_SHARE * lengths_m, MOST_CORNER_M)
        line, stop = timetable.stop_tree.query(lines, "dwithin", reach_m)
        if not len(stop):
            return []
        order = np.lexsort((line, stop))
        line, stop, step = line[order], stop[order], seen[line[order]]
        points, lengths_m = timetable.stop_tree.geometries[stop], lengths_m[line]
        along_m = shapely.line_locate_point(lines[line], points)
        offset_m = shapely.distance(lines[line], points)

        # Consecutive steps near one stop are one passage.
        begins = (np.diff(stop, prepend=-1) != 0) | (np.diff(step, prepend=-2) != 1)
        firsts, passage = np.flatnonzero(begins), np.cumsum(begins) - 1
        closest = np.lexsort((offset_m.round(1), passage))[firsts]

        def time_at(metres: Floats, standing: float) -> Floats:
            share = np.where(lengths_m > 0, metres / np.maximum(lengths_m, 1e-9), standing).clip(0, 1)
            return np.asarray(self.times_s[step] + share * (self.times_s[step + 1] - self.times_s[step]))

        radius_m = np.hypot(AT_STOP_M, offset_m[closest])[passage]
        inside_m, is_inside = np.sqrt(np.maximum(radius_m**2 - offset_m**2, 0)), offset_m <= radius_m
        columns = (
            time_at(along_m, 0)[closest],
            stop[closest],
            np.minimum.reduceat(np.where(is_inside, time_at(along_m - inside_m, 0), np.inf), firsts),
            np.maximum.reduceat(np.where(is_inside, time_at(along_m + inside_m, 1), -np.inf), firsts),
            (self._driven_m[step] + along_m)[closest],
            offset_m[closest],
        )
        return sorted(map(Passage, *(column.tolist() for column in columns)))


def _is_spike(times_s: Floats, places: Floats) -> np.typing.NDArray[np.bool_]:
    is_jump = np.hypot(*np.diff(places, axis=0).T) > FASTEST_MPS * np.diff(times_s) + NEAR_M
    is_spike = np.zeros(len(times_s), bool)
    is_spike[1:-1] = is_jump[:-1] & is_jump[1:]
    return is_spike


def _without_jitter(places: Floats) -> Floats:
    """A standing bus stays in one place, so that it drives no distance."""
    steady = places[:, 0] + 1j * places[:, 1]
    held = complex(np.inf)
    for number, place in enumerate(steady.tolist()):
        if abs(place - held) < JITTER_M:
            steady[number] = held
        else:
            held = place
    return np.column_stack([steady.real, steady.imag])
