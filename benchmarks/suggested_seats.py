"""How the labelled rides score with suggested seats in place of the drawn ones.

    python -m benchmarks.suggested_seats [DIR]

DIR is a folder as for `cabinsight evaluate`. Each ride keeps its `area` and loses its seats. Seats are then
suggested from that same ride and all accepted unmoved.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.footage import FOOTAGE
from detectors.types import Detector
from pipeline.analysis import analyse
from pipeline.analysis.job import for_camera
from pipeline.cabin.passengers.suggestions import SeatFinder
from pipeline.config.cameras import Seat
from pipeline.config.root import Config
from pipeline.evaluation.runner import load_settings
from pipeline.evaluation.scores import score_file
from pipeline.evaluation.truth import Truth, locate, read_truth
from pipeline.inference.opening import open_detector
from pipeline.sources.recording import read_recording


def ride(
    path: Path, truth: Truth, config: Config, detector: Detector, seats: Sequence[Seat]
) -> tuple[float, list[Seat]]:
    """The share of moments that are right with these seats, and the seats that the ride suggests besides."""
    camera = config.cameras[0].model_copy(update={"seats": tuple(seats)})
    finder, events = SeatFinder(), []
    for step in analyse(
        read_recording(path, camera), config.model_copy(update={"cameras": (camera,)}), detector
    ):
        events += [(step.frame.time_s, report) for report in step.reports]
        if step.people is not None:
            finder.update(step.people, step.frame.time_s, step.frame.aspect)
    score = score_file(truth, events).counts
    return score.hits / score.of, finder.seats(camera)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=FOOTAGE)
    folder = parser.parse_args().folder
    if not (folder / "truth.json").is_file():
        parser.error(f"{folder} has no truth.json")
    detector = open_detector(load_settings([]).detector)
    for name, truth in read_truth(folder).items():
        if not (truth.counts and truth.config):
            continue
        config = for_camera(load_settings([locate(folder, truth.config)]), truth.camera)
        score = partial(ride, locate(folder, name), truth, config, detector)
        unmapped, suggested = score(())
        print(f"{name}, no seats: {unmapped:.0%} right")
        for label, seats in (("suggested", suggested), ("drawn", config.cameras[0].seats)):
            print(f"{name}, {len(seats)} {label} seats: {score(seats)[0]:.0%} right", flush=True)


if __name__ == "__main__":
    main()
