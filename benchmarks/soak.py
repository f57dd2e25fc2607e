"""Whether memory stays flat: in the live daemon while cameras restart, and through a day of logic."""

import argparse
import random
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks import live
from benchmarks.footage import as_camera, cabin_recording
from benchmarks.memory import resident_megabytes
from pipeline.analysis.job import for_camera
from pipeline.analysis.steps import dating_from
from pipeline.cabin.detection.requests import THUMBNAIL_SIZE_PX, DetectionResult, Tile
from pipeline.cabin.signals import Reading
from pipeline.cabin.vehicle import Vehicle
from pipeline.config.cameras import DoorZone
from pipeline.config.detector import DetectorSettings
from pipeline.config.loader import load_config
from pipeline.inference.opening import open_detector
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.recording import read_recording
from tests.support.daemon import running_daemon

RESTART_INTERVAL_S = 30
STEP_S = 4 / 3
STOP_INTERVAL_S = 120
DOORS_OPEN_S = 15


def report(name, megabytes):
    """The first sixth is warm-up. The next sixth is compared with the last."""
    parts = [np.median(part) for part in np.array_split(megabytes, 6)]
    sixths = ", ".join(f"{part:.0f}" for part in parts)
    print(f"{name}: {sixths} MB by sixths; {parts[-1] / parts[1] - 1:+.1%} after warm-up")


def soak_daemon(cabin, minutes):
    video, choose = as_camera(cabin.video, 720, 15, 2), random.Random(0)
    megabytes = []
    with (
        live.vehicle(video, cabin.zones, 2) as (config, subscriber, server),
        running_daemon(config) as daemon,
    ):
        for _ in range(round(minutes * 60 / RESTART_INTERVAL_S)):
            camera, gone_s = choose.choice(sorted(server.publishers)), choose.uniform(0, 8)
            server.unplug(camera)
            time.sleep(gone_s)
            server.publish(camera, video)
            time.sleep(RESTART_INTERVAL_S - gone_s)
            megabytes.append(resident_megabytes(daemon.pid))
        counted = [count for count in subscriber.events("occupancy") if count["total"]]
    report(f"{minutes} minutes, {len(megabytes)} camera restarts, {len(counted)} counts", megabytes)


def soak_logic(cabin, hours):
    """One recording's real detections, again and again, with stops and a door that is walked through."""
    config = for_camera(load_config([cabin.zones] if cabin.zones else [], live=False), None)
    door = DoorZone(name="door", sill=((0.5, 0.7), (0.8, 0.7)), inside=(0.6, 0.2))
    camera = config.cameras[0].model_copy(update={"doors": (door,)})
    detector, ride = open_detector(DetectorSettings()), []
    for frame in read_recording(cabin.video, camera):
        if frame.time_s >= len(ride) * STEP_S - 0.01:
            ride.append((frame.grey(THUMBNAIL_SIZE_PX), detect_tiles(detector, frame, [Tile()]).found))
    vehicle = Vehicle(config.model_copy(update={"cameras": (camera,)}), 0.0, dating_from(datetime.now(UTC)))
    megabytes, events = [], 0
    for step in range(round(hours * 3600 / STEP_S)):
        now_s, (thumbnail, found) = step * STEP_S, ride[step % len(ride)]
        at_stop = now_s % STOP_INTERVAL_S < DOORS_OPEN_S
        reports = vehicle.signal(Reading(now_s, "any_door", at_stop))
        reports += vehicle.signal(Reading(now_s, "speed", 0.0 if at_stop else 8.0))
        vehicle.add_thumbnail(camera.name, now_s, thumbnail)
        while request := vehicle.next_request(camera.name):
            tiles = dict.fromkeys(request.tiles, found[Tile()])
            reports += vehicle.add_detections(camera.name, DetectionResult(request.time_s, tiles))
        events += len(reports + vehicle.tick(now_s))
        if step % 1000 == 0:
            megabytes.append(resident_megabytes())
    report(f"{hours} simulated hours, {events} events", megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", nargs="?", type=Path)
    parser.add_argument("--minutes", type=int, default=30, help="of the live daemon; 0 leaves it out")
    parser.add_argument("--hours", type=int, default=20, help="of simulated logic; 0 leaves it out")
    arguments = parser.parse_args()
    cabin = cabin_recording(arguments.video)
    if arguments.minutes:
        soak_daemon(cabin, arguments.minutes)
    if arguments.hours:
        soak_logic(cabin, arguments.hours)


if __name__ == "__main__":
    main()
