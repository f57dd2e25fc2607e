"""How many trips are matched from positions alone.

    python -m benchmarks.matching FEED --recording DIR [--half 0|1]
    python -m benchmarks.matching FEED

`DIR` has `positions.csv` (vehicle, time, lat, lon, trip_id) and `whole-trips.csv` (vehicle, trip_id). Without
it, buses are driven along the feed's own shapes, late and with noise, and each is matched with no trip before
or after it. A trip is right if three of the stop visits during it, and half of them, carry its id.
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from fleet.clock import DAY_S
from fleet.ridership.journeys import Settled, find_journeys
from fleet.ridership.matching import find_all_options
from fleet.ridership.reports import History, Report
from fleet.timetable.files import Feed
from fleet.timetable.model import Run, Timetable, day_start_s
from fleet.timetable.reader import read_timetable
from fleet.timetable.shapes import Shapes

DRIVEN_TRIPS = 300
PIECE_S = 900


class Fix(NamedTuple):
    time_s: float
    lat: float
    lon: float
    trip_id: str


Case = tuple[list[Fix], list[str]]
"""Positions, and the trips among them that are scored."""


def score(timetable: Timetable, cases: list[Case]) -> str:
    results: Counter[str] = Counter()
    for fixes, trip_ids in cases:
        history = History([Report(fix.time_s, seq, fix.lat, fix.lon) for seq, fix in enumerate(fixes)])
        journeys = find_journeys(history, list(find_all_options(timetable, history)), Settled())
        visits = [(visit.departure_s, j.option.trip.id) for j in journeys if j.option for visit in j.visits]
        for trip_id in trip_ids:
            times_s = [fix.time_s for fix in fixes if fix.trip_id == trip_id]
            during = Counter(found for time_s, found in visits if times_s[0] <= time_s <= times_s[-1])
            is_right = during[trip_id] >= max(3, during.total() / 2)
            results[
                "right" if is_right else "wrong" if during.total() - during[trip_id] >= 3 else "unmatched"
            ] += 1
    counts = ", ".join(f"{results[name]} {name}" for name in ("right", "unmatched", "wrong"))
    return f"{results['right'] / results.total():4.0%}  {counts}"


def recorded(folder: Path, half: int | None) -> dict[str, list[Case]]:
    fixes, trip_ids = defaultdict(list), defaultdict(list)
    for row in csv.DictReader((folder / "positions.csv").read_text().splitlines()):
        time_s = datetime.fromisoformat(row["time"]).timestamp()
        fixes[row["vehicle"]].append(Fix(time_s, float(row["lat"]), float(row["lon"]), row["trip_id"]))
    for row in csv.DictReader((folder / "whole-trips.csv").read_text().splitlines()):
        trip_ids[row["vehicle"]].append(row["trip_id"])
    names = sorted(fixes) if half is None else sorted(fixes)[half::2]
    whole = [(sorted(fixes[name]), trip_ids[name]) for name in names]
    alone = [([fix for fix in found if fix.trip_id == one], [one]) for found, ids in whole for one in ids]
    pieces = [
        ([fix for fix in found if 0 <= fix.time_s - start_s < PIECE_S], ids)
        for found, ids in alone
        for start_s in np.arange(found[0].time_s + PIECE_S, found[-1].time_s - PIECE_S, PIECE_S)
    ]
    return {
        "as recorded": whole,
        "every fourth position": [(found[::4], ids) for found, ids in whole],
        "each trip alone": alone,
        "15 minutes from the middle": [piece for piece in pieces if piece[0]],
    }


def driven(feed: Feed, timetable: Timetable, first_day: date) -> dict[str, list[Case]]:
    random = np.random.default_rng(1)
    shapes = Shapes(feed, {trip.shape_id for pattern in timetable.patterns for trip in pattern.trips})

    def runs_of(days_in: int) -> list[tuple[int, Run]]:
        start_s = day_start_s(first_day + timedelta(days=days_in), timetable.zone)
        patterns = [(n, pattern) for n, pattern in enumerate(timetable.patterns) if len(pattern.stops) > 3]
        return [
            (n, run) for n, pattern in patterns for run in timetable.runs(pattern, start_s, start_s + DAY_S)
        ]

    def drive(number: int, run: Run, step_s: float) -> Iterator[Fix]:
        pattern, trip = timetable.patterns[number], run.trip
        stops = np.array([(timetable.stops[stop].lon, timetable.stops[stop].lat) for stop in pattern.stops])
        line = shapely.LineString(stops if (shape := shapes.points(trip.shape_id)) is None else shape)
        due_s = trip.times_s[1] + random.uniform(run.first_s, run.last_s) + run.day_start_s
        steps_s = np.diff(due_s, prepend=due_s[0])
        # Leaves 90 s late on average, and then loses or gains about 3 minutes in an hour.
        steps_s = np.maximum(steps_s + random.normal(0, 3 * np.sqrt(steps_s)), 10)
        times_s = due_s[0] + random.exponential(120) - 30 + np.cumsum(steps_s)
        moments_s = np.arange(times_s[0] - 120, times_s[-1] + 60, step_s)
        points = shapely.line_interpolate_point(line, np.interp(moments_s, times_s, _along(line, stops)))
        places = shapely.get_coordinates(points) + random.normal(0, 1e-4, (len(points), 2))  # About 10 m.
        return (Fix(time_s, lat, lon, trip.id) for time_s, (lon, lat) in zip(moments_s, places, strict=True))

    runs = max(map(runs_of, range(7)), key=len)
    runs = [runs[number] for number in random.integers(len(runs), size=DRIVEN_TRIPS)]
    return {
        f"a position every {step_s} s": [
            (list(drive(number, run, step_s)), [run.trip.id]) for number, run in runs
        ]
        for step_s in (10, 60)
    }


def _along(line: shapely.LineString, stops: np.ndarray) -> np.ndarray:
    """Where on the line each stop is, in order, so that a loop is driven once."""
    along = np.linspace(0, line.length, 3_000)
    points = shapely.get_coordinates(shapely.line_interpolate_point(line, along))
    costs = [np.zeros(len(along))]
    for stop in stops:
        costs.append(np.minimum.accumulate(costs[-1]) + np.hypot(*(points - stop).T))
    places = [len(along) - 1]
    for cost in costs[:0:-1]:
        places.append(int(cost[: places[-1] + 1].argmin()))
    return along[places[:0:-1]]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("feed", type=Path)
    parser.add_argument("--recording", type=Path)
    parser.add_argument(
        "--half", type=int, choices=(0, 1), help="every other vehicle; 0 chose the thresholds"
    )
    options = parser.parse_args()
    feed = Feed(options.feed)
    timetable, _, first_day, _ = read_timetable(feed)
    trials = (
        recorded(options.recording, options.half) if options.recording else driven(feed, timetable, first_day)
    )
    for name, cases in trials.items():
        print(f"{name:28}{score(timetable, cases)}")


if __name__ == "__main__":
    main()
