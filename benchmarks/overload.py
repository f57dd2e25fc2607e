"""Falls on a computer that is short of CPU: four live cameras, reniced beside a busy loop on one core.

Two cameras show a bus ride. The other two show staged falls, each played forwards and then backwards, so that
the person is up again before the next. It runs once unhindered and once beside the loop.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import yaml

from benchmarks.cameras import row, table
from benchmarks.footage import FOOTAGE, SENSOR_NOISE, as_camera, cabin_recording
from pipeline.evaluation.truth import read_truth
from tests.support.broker import Mosquitto, Subscriber
from tests.support.daemon import running_daemon, write_config
from tests.support.media import ffmpeg
from tests.support.parts import CACHE, wait_for
from tests.support.rtsp import MediaMtx

FALLS_PER_CAMERA = 6
FPS = 15
TURN_S = 20
"""For one fall, with the time that its incident takes to end."""
LEAD_S, FALL_S = 4, 2.5
"""Of each turn: before the fall starts, and from then until the clip is played backwards."""
WITHIN_S = 15
WARM_UP_S = 8


def reels(folder):
    """Two videos of the folder's first falls, in the order of their names."""
    truths = read_truth(folder)
    falls = [
        (folder / name, truth.fall_starts_s) for name, truth in sorted(truths.items()) if truth.fall == "yes"
    ]
    if len(falls) < 2 * FALLS_PER_CAMERA:
        sys.exit(f"{folder} has {len(falls)} falls in its truth.json, and {2 * FALLS_PER_CAMERA} are needed")
    return [_reel(falls[first:][:FALLS_PER_CAMERA]) for first in (0, FALLS_PER_CAMERA)]


def _reel(falls):
    path = CACHE / "benchmarks" / f"falls-{falls[0][0].stem}-{falls[-1][0].stem}.mp4"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    fit = "scale=640:480:force_original_aspect_ratio=decrease,pad=640:480:-1:-1,setsar=1"
    turns = [
        f"[{number}]fps={FPS},{fit},tpad=start_duration={LEAD_S}:start_mode=clone:stop=-1:stop_mode=clone,"
        f"trim=start={starts_s}:duration={LEAD_S + FALL_S},setpts=PTS-STARTPTS,"
        f"split[down{number}][copy{number}];"
        f"[copy{number}]reverse[up{number}];[down{number}][up{number}]concat,fps={FPS},"
        f"tpad=stop=-1:stop_mode=clone,trim=end_frame={TURN_S * FPS}[turn{number}];"
        for number, (_, starts_s) in enumerate(falls)
    ]
    joined = (
        "".join(f"[turn{number}]" for number in range(len(falls))) + f"concat={len(falls)},{SENSOR_NOISE}"
    )
    inputs = [part for video, _ in falls for part in ("-i", video)]
    codec = "-c:v", "libx264", "-preset", "veryfast", "-b:v", "1M", "-bf", 0, "-g", 2 * FPS, "-r", FPS
    partial = path.with_suffix(".partial.mp4")
    return ffmpeg(*inputs, "-filter_complex", "".join(turns) + joined, "-an", *codec, partial).rename(path)


@contextlib.contextmanager
def beside_a_busy_loop(daemon, nice):
    process = psutil.Process(daemon.pid)
    core = process.cpu_affinity()[-1:]
    loop = psutil.Popen([sys.executable, "-c", "while True: pass"], stdin=subprocess.DEVNULL)
    try:
        loop.cpu_affinity(core)
        for thread in (psutil.Process(thread.id) for thread in process.threads()):
            thread.cpu_affinity(core)
            thread.nice(loop.nice() + nice)
        yield
    finally:
        loop.kill()
        loop.wait()


def measure(videos, nice):
    """With `nice` None there is no busy loop."""
    cabin, loop_s = cabin_recording(None), FALLS_PER_CAMERA * TURN_S
    ride = as_camera(cabin.video, 720, FPS, 2)
    zones = yaml.safe_load(cabin.zones.read_text())["cameras"][0] if cabin.zones else {}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder))
        subscriber, server = (
            stack.enter_context(Subscriber(broker.port)),
            stack.enter_context(MediaMtx(folder)),
        )
        cameras, published_s = {}, {}
        for number, video in enumerate(videos):
            name = f"ride-{number}"
            seats = [seat | {"name": f"{name}-{seat['name']}"} for seat in zones.get("seats", [])]
            cameras[name] = zones | {"name": name, "seats": seats, "source": server.publish(name, ride)}
            time.sleep(number * TURN_S / 2)
            cameras[f"falls-{number}"] = server.publish(f"falls-{number}", video)
            published_s[f"falls-{number}"] = time.monotonic()
        daemon = stack.enter_context(running_daemon(write_config(folder, broker.url, cameras)))
        wait_for(lambda: subscriber.events("occupancy"), 120)
        time.sleep(WARM_UP_S)
        if nice is not None:
            stack.enter_context(beside_a_busy_loop(daemon, nice))
        started_s, cpu_s = time.monotonic(), _cpu_s(daemon)
        time.sleep(loop_s + WITHIN_S)
        cores = (_cpu_s(daemon) - cpu_s) / (time.monotonic() - started_s)
        # paho stamps each message with the monotonic clock.
        events = [(each.timestamp, json.loads(each.payload)) for each in subscriber.messages]
        log = (folder / "daemon.log").read_text()

    delays_s = []
    for camera, first_s in published_s.items():
        alarms_s = [at_s for at_s, event in events if _is_fall(event) and event["camera"] == camera]
        for turn in range(FALLS_PER_CAMERA):
            falls_s = started_s + (first_s + LEAD_S + turn * TURN_S - started_s) % loop_s
            raised_s = [at_s - falls_s for at_s in alarms_s if -0.5 <= at_s - falls_s <= WITHIN_S]
            delays_s += raised_s[:1]
            if not raised_s:
                print(f"Missed: fall {turn + 1} of camera {camera}", file=sys.stderr)
    counts = [(at_s, event["reasons"]) for at_s, event in events if event["type"] == "occupancy"]
    moments = [
        [reasons for at_s, reasons in counts if at_s <= started_s + second][-1] for second in range(loop_s)
    ]
    return (
        f"{cores:.2f}",
        f"{len(delays_s)} of {2 * FALLS_PER_CAMERA}",
        f"{np.median(delays_s):.1f} s, {max(delays_s):.1f} s" if delays_s else "",
        sum(_is_fall(event) and event["camera"] not in published_s for _, event in events),
        f"{np.mean(['overloaded' in reasons for reasons in moments]):.0%}",
        log.count("is overloaded"),
    )


def _is_fall(event):
    return event["type"] == "incident" and (event["kind"], event["phase"]) == ("fall", "start")


def _cpu_s(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.overload", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FOOTAGE, help="falls, with a truth.json")
    parser.add_argument(
        "--nice", type=int, default=10, help="how much nicer than the loop the daemon is made"
    )
    parser.add_argument("--only", choices=["unhindered", "hindered"])
    options = parser.parse_args()
    if not (options.folder / "truth.json").is_file():
        parser.error(f"{options.folder} has no truth.json: name a folder of labelled falls")
    videos = reels(options.folder)
    columns = (
        f"Raised within {WITHIN_S} s",
        "Median and longest delay",
        "False",
        "Time `overloaded`",
        "Log lines",
    )
    table("Four cameras", "", "Cores", *columns)
    for name, nice in {"unhindered": None, "hindered": options.nice}.items():
        if options.only in (None, name):
            row(name, *measure(videos, nice))


if __name__ == "__main__":
    main()
