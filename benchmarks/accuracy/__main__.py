"""Score the labelled footage and its altered copies, each source with weights that were fitted without it.

Detections are kept in .cache/accuracy, so only the first run is slow. The exit status is 1 if a figure is
worse than the committed one.
"""

import argparse
import json
import logging
import re
import sys
from pathlib import Path

from benchmarks.accuracy import figures, gate
from benchmarks.accuracy.clips import find_clips, is_in_part
from pipeline.cabin.passengers import parameters
from pipeline.evaluation.summary import problems
from tests.support.parts import ROOT


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add(
        "folder", nargs="?", type=Path, default=ROOT.parent / "shared", help="holds footage, field and cabins"
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--part", action="store_true", help="only the part that CI runs, with today's weights")
    modes.add_argument(
        "--only", metavar="REGEX", help="only these clips, with today's weights, and what went wrong"
    )
    modes.add_argument("--fit", action="store_true", help="fit the weights to everything, and write them")
    add(
        "--every-copy", action="store_true", help="alter each clip in every way; it takes three times as long"
    )
    add("--commit", action="store_true", help="write the figures as the ones to hold")
    options = parser.parse_args()
    if not (options.folder / "footage").is_dir():
        parser.error(f"{options.folder} has no labelled footage. `cabinsight evaluate` scores your own")
    logging.disable(logging.WARNING)

    clips = [
        clip
        for clip in find_clips(options.folder, options.every_copy)
        if re.search(options.only or "", clip.name)
    ]
    results = gate.replay_all([clip for clip in clips if is_in_part(clip)] if options.part else clips)
    if options.fit:
        weights = {
            name: each._asdict()
            for name, each in vars(gate.fit_to(results)).items()
            if isinstance(each, tuple)
        }
        Path(parameters.__file__).with_suffix(".json").write_text(json.dumps(weights, indent=2) + "\n")
        return 0
    if not (options.part or options.only):
        results = gate.replay_all(clips, gate.leave_one_out(results))
    measured = figures.figures(results)
    print(*figures.lines(measured), sep="\n")
    if options.only:
        for result in results:
            if wrong := [problem for _, size, problem in problems(result.score) if size]:
                print(f"{result.clip.name}: {'; '.join(wrong)}")
        return 0
    section = "part" if options.part else "whole"
    if options.commit:
        figures.commit(section, measured)
    worse = sorted(figures.regressions(measured, figures.committed(section)))
    print(*worse, sep="\n", file=sys.stderr)
    return bool(worse)


if __name__ == "__main__":
    sys.exit(main())
