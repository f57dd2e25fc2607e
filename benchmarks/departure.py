"""How soon a subscriber no longer has `ready`, with the daemon on an RTSP camera and a broker on board.

In each turn of the video a man rises, sits down again as it plays backwards, and the lights go out. Times are
from when the camera sends the first frame of each. Each recorded frame is sent five times.
"""

import argparse
import contextlib
import json
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import yaml

from benchmarks.cameras import row, table
from benchmarks.footage import FOOTAGE, as_camera
from tests.support.broker import Mosquitto, Subscriber
from tests.support.daemon import running_daemon, write_config
from tests.support.media import ffmpeg
from tests.support.parts import CACHE, wait_for
from tests.support.rtsp import MediaMtx

FPS = 15
FROM_S, RISES_S, TO_S = 8, 35 / 3, 14
"""In cabin/quiet.mp4. At `RISES_S` he leans forward to get up, one frame before he is labelled as rising."""
TURN_FRAMES = 2 * (TO_S - FROM_S) * FPS - 1
"""Odd, since the daemon looks at every second frame."""
FIRST_FRAMES = {"Rising": round((RISES_S - FROM_S) * FPS), "Lights out": TURN_FRAMES - FPS // 2}


def turn():
    path = CACHE / "benchmarks" / "departure.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        filters = (
            f"trim={FROM_S}:{TO_S},setpts=PTS-STARTPTS,scale=-2:720,split[up][copy];[copy]reverse[down];"
            f"[up][down]concat,tpad=stop=1:stop_mode=clone,fps={FPS},trim=end_frame={TURN_FRAMES},"
            f"drawbox=thickness=fill:enable='gte(n,{FIRST_FRAMES['Lights out']})'"
        )
        partial = path.with_suffix(".partial.mp4")
        ffmpeg("-i", FOOTAGE / "cabin/quiet.mp4", "-vf", filters, "-preset", "veryfast", partial).rename(path)
    return as_camera(path, 720, FPS, 2)


def play(video, address, turns):
    """Returns when each frame was sent, which FFmpeg's own pacing would not tell."""
    sent_s = []
    with av.open(video) as source, av.open(address, "w", "rtsp", {"rtsp_transport": "tcp"}) as camera:
        stream = camera.add_stream_from_template(source.streams.video[0])
        frames = [bytes(packet) for packet in source.demux(video=0) if packet.size]
        assert len(frames) == TURN_FRAMES, f"{video} is out of date"
        camera.start_encoding()
        started_s = time.monotonic()
        for number, frame in enumerate(frames * turns):
            packet = av.Packet(frame)
            packet.stream, packet.time_base = stream, stream.time_base
            packet.pts = packet.dts = round(number / FPS / stream.time_base)
            time.sleep(max(0, started_s + number / FPS - time.monotonic()))
            sent_s.append(time.monotonic())
            camera.mux(packet)
    return sent_s


def measure(turns):
    """For each cause, the delay in each turn that came to it with `ready`. The first turn is to warm up."""
    video, [zones] = turn(), yaml.safe_load((FOOTAGE / "cabin/quiet.yaml").read_text())["cameras"]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        depot, on_board = (stack.enter_context(Mosquitto(folder)) for _ in range(2))
        subscriber = stack.enter_context(Subscriber(on_board.port, "cabinsight/v1/+/+/departure"))
        address = f"rtsp://127.0.0.1:{stack.enter_context(MediaMtx(folder)).port}/cabin"
        cameras = {"cabin": zones | {"source": address}}
        config = write_config(folder, depot.url, cameras, local_mqtt={"url": on_board.url})
        stack.enter_context(running_daemon(config))
        wait_for(lambda: subscriber.messages, 120)
        sent_s = play(video, address, 1 + turns)
        time.sleep(1)
        # paho stamps each message with the monotonic clock.
        states = [(each.timestamp, json.loads(each.payload)["state"]) for each in subscriber.messages]
    return {
        cause: [
            next(at_s for at_s, state in states if at_s > began_s and state != "ready") - began_s
            for began_s in sent_s[TURN_FRAMES + first :: TURN_FRAMES]
            if [state for at_s, state in states if at_s <= began_s][-1] == "ready"
        ]
        for cause, first in FIRST_FRAMES.items()
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.departure", description=__doc__)
    parser.add_argument("--turns", type=int, default=12, help="of 12 s each")
    turns = parser.parse_args().turns
    if not FOOTAGE.is_dir():
        parser.error(f"it needs the footage in {FOOTAGE}")
    measured = measure(turns)
    table("Until `ready` is withdrawn", "", "`ready` before", "Median", "95th percentile", "Longest")
    for cause, delays_s in measured.items():
        spread_s = np.percentile(delays_s or [np.nan], (50, 95, 100))
        row(cause, f"{len(delays_s)} of {turns}", *(f"{each_s:.2f} s" for each_s in spread_s))


if __name__ == "__main__":
    main()
