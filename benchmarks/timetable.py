"""Loading a large city's feed, against merely reading its stop times with Python's `csv`.

    python -m benchmarks.timetable [--stop-times 5000000]

The feed is made up: a grid of 14,400 stops, with 500 routes of 40 stops in each direction, and their shapes.
"""

import argparse
import csv
import io
import resource
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from fleet.timetable.files import Feed
from fleet.timetable.reader import WEEKDAYS
from fleet.timetable.storage import from_bytes, timetable_row
from fleet.timetable.values import gtfs_time

GRID, ROUTES, STOPS_OF_A_TRIP, POINTS_BETWEEN_STOPS = 120, 500, 40, 10


def place(row: float, column: float) -> str:
    return f"{48 + row * 0.003:.6f},{11 + column * 0.0045:.6f}"


def write_city(path: Path, stop_times: int) -> None:
    random, lines = Random(1), []
    for _ in range(ROUTES):
        stops = [(random.randrange(GRID - STOPS_OF_A_TRIP), random.randrange(GRID - STOPS_OF_A_TRIP))]
        while len(stops) < STOPS_OF_A_TRIP:
            north = random.randrange(2)
            stops.append((stops[-1][0] + north, stops[-1][1] + 1 - north))
        lines += [stops, stops[::-1]]
    trips = [(f"trip-{n:08}-winter", n % len(lines)) for n in range(stop_times // STOPS_OF_A_TRIP)]

    def calls() -> Iterator[str]:
        for trip_id, line in trips:
            time_s = random.randrange(5 * 3_600, 25 * 3_600)
            for sequence, (row, column) in enumerate(lines[line]):
                due = gtfs_time(time_s := time_s + random.randrange(40, 120))
                yield f"{trip_id},{due},{due},{row}-{column},{sequence},0,0,{sequence * 333.6:.1f}"

    def points() -> Iterator[str]:
        for number, stops in enumerate(lines):
            for step in range((STOPS_OF_A_TRIP - 1) * POINTS_BETWEEN_STOPS):
                before, share = divmod(step / POINTS_BETWEEN_STOPS, 1)
                ends = zip(*stops[int(before) : int(before) + 2], strict=True)
                yield f"{number},{place(*(a + (b - a) * share for a, b in ends))},{step}"

    grid = [(row, column) for row in range(GRID) for column in range(GRID)]
    files = {
        "agency": ("agency_timezone", ["Europe/Berlin"]),
        "calendar": (
            f"service_id,start_date,end_date,{','.join(WEEKDAYS)}",
            ["all,20200101,20991231" + ",1" * 7],
        ),
        "routes": ("route_id", map(str, range(ROUTES))),
        "stops": ("stop_id,stop_lat,stop_lon", ("{}-{},{}".format(*stop, place(*stop)) for stop in grid)),
        "trips": ("trip_id,route_id,service_id,shape_id", (f"{t},{n // 2},all,{n}" for t, n in trips)),
        "shapes": ("shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence", points()),
        "stop_times": (
            "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type,drop_off_type,"
            "shape_dist_traveled",
            calls(),
        ),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, (header, rows) in files.items():
            with io.TextIOWrapper(archive.open(f"{name}.txt", "w")) as file:
                file.write(f"{header}\n")
                file.writelines(f"{row}\n" for row in rows)


def read_rows(path: Path) -> None:
    with zipfile.ZipFile(path) as archive, io.TextIOWrapper(archive.open("stop_times.txt")) as file:
        for _ in csv.reader(file):
            pass


def load(path: Path) -> None:
    """What the depot does with a new feed, and then what matching does with the result."""
    timetable = from_bytes(timetable_row(Feed(path))["content"])
    assert timetable.stop_tree
    assert all(timetable.patterns[number].trips for number in range(len(timetable.patterns)))


def measure(work, path: Path) -> tuple[float, float]:
    started_s = time.process_time()
    work(path)
    return time.process_time() - started_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1_000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--stop-times", type=int, default=5_000_000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        write_city(path := Path(folder, "city.zip"), options.stop_times)
        with zipfile.ZipFile(path) as archive:
            size_gib = sum(member.file_size for member in archive.infolist()) / 1024**3
        (peer_s, _), (own_s, peak_mb) = (
            pool.submit(measure, work, path).result() for work in (read_rows, load)
        )
    print(f"{options.stop_times:,} stop times, {size_gib:.2f} GiB: {own_s:.0f} CPU-seconds, {peak_mb:.0f} MB")
    print(f"that is {own_s / peer_s:.1f} times as long as csv.reader takes for stop_times.txt")


if __name__ == "__main__":
    main()
