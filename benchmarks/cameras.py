"""`make bench`: what a camera costs against its peers, and how many one computer can watch live."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from benchmarks import contenders, live
from benchmarks.footage import FOOTAGE, as_camera, cabin_recording, moving_cabins, still_cabin
from pipeline.evaluation.truth import read_truth
from tests.support.parts import CACHE

CAMERA_COUNTS = (1, 4, 8)
LIVE_S = 40
"""One playing of the ride, with its busy and its calm half."""
CAPTIONING_S = 120


def table(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def measure(name, clips):
    command = [sys.executable, "-m", "benchmarks.contenders", name, json.dumps(clips, default=str)]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def compare(title, clips, names=tuple(contenders.CONTENDERS)):
    contenders.export_for(clips[0][0])
    table(title, "", "Cores", "Against cabinsight", "Peak MB", "Against cabinsight", "Accuracy")
    ours = None
    for name in names:
        result = measure(name, clips)
        ours = ours or result
        cores, megabytes = result["cores"], result["megabytes"]
        cost = f"{cores:.2f}", f"{cores / ours['cores']:.1f}x"
        row(name, *cost, f"{megabytes:.0f}", f"{megabytes / ours['megabytes']:.1f}x", result["accuracy"])
    print("\nOf cabinsight's:", ", ".join(f"{stage} {cores:.3f}" for stage, cores in ours["profile"].items()))


def costs(cabin):
    compare(
        "A cabin camera at 1080p and 25 fps",
        [(as_camera(cabin.video, 1080, 25, 4), cabin.zones, cabin.label)],
    )
    if cabin.label and (moving := moving_cabins()):
        clips = [(as_camera(each.video, 1080, 25, 4, blend=True), each.zones, None) for each in moving]
        compare("The same with movement in every frame", clips)
    if cabin.label:
        still = still_cabin()
        clips = [(as_camera(still.video, 1080, 25, 4), still.zones, None)]
        compare("The same while everyone sits still", clips, ("cabinsight", "decoding"))
        doors = read_truth(FOOTAGE, ["doors/"])
        compare("Door cameras", [(FOOTAGE / name, FOOTAGE / doors[name].config, name) for name in doors])


def road_cost(cabin):
    video, zones = as_camera(cabin.video, 720, 15, 2), CACHE / "benchmarks" / "road.yaml"
    zones.write_text("cameras: [{role: road}]")
    road, inside = (measure("cabinsight", [(video, each, None)])["cores"] for each in (zones, cabin.zones))
    print(f"\nOn one video at 720p and 15 fps, a road camera costs {road / inside:.2f} of a cabin camera")


def live_cameras(cabin, other_release=None):
    video = as_camera(cabin.video, 720, 15, 2)
    columns = (
        "Cores",
        "Peak MB",
        "Decoded/s",
        "Detections/s",
        "Dropped/s",
        "Overloaded",
        "Frame age",
        "To subscriber",
    )
    table(
        "Live at 720p and 15 fps. Rates are for each camera; times are 95th percentiles", "Cameras", *columns
    )
    for count in CAMERA_COUNTS:
        live_row(count, live.measure(video, cabin.zones, count, LIVE_S))
    if other_release:
        result = live.measure(video, cabin.zones, 4, LIVE_S, source=other_release.resolve())
        live_row(f"4, from {other_release.name}", result)
    result = live.measure(video, cabin.zones, 4, CAPTIONING_S, captioning=True)
    live_row(f"4, captioning {result['captioning']:.0%} of the time", result)
    times_s = live.restart_s(video, cabin.zones)
    print(f"\nRestart to first count, four cameras: {', '.join(f'{time_s:.1f}' for time_s in times_s)} s")


def live_row(name, result):
    row(
        name,
        f"{result['cores']:.2f}",
        f"{result['megabytes']:.0f}",
        *(f"{result[rate]:.1f}" for rate in ("decoded_fps", "detections_per_s", "dropped_per_s")),
        f"{result['overloaded']:.0%}",
        f"{1000 * result['age_s']:.0f} ms",
        f"{1000 * result['delay_s']:.0f} ms ({result['events']} events)",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "video", nargs="?", type=Path, help="a cabin recording to use instead of the usual one"
    )
    parser.add_argument("--only", choices=["costs", "live"])
    parser.add_argument(
        "--against", type=Path, metavar="DIR", help="another release's source, to run live too"
    )
    arguments = parser.parse_args()
    if arguments.video and not arguments.video.is_file():
        parser.error(f"{arguments.video} is not a file")
    cabin = cabin_recording(arguments.video)
    print(f"Video: {cabin.video.name}")
    if arguments.only != "live":
        costs(cabin)
        road_cost(cabin)
    if arguments.only != "costs":
        live_cameras(cabin, arguments.against)


if __name__ == "__main__":
    main()
