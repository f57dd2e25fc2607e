"""Running the demo from its first download to its annotated video."""

import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from paho.mqtt.client import Client
from rich.console import Console

from pipeline.config.root import Config
from pipeline.config.saved_zones import with_saved_zones
from pipeline.daemon.service import Daemon
from pipeline.demo.broker import HOST, embedded_broker, subscriber
from pipeline.demo.parts import CLIPS, CREDIT, Parts, gather
from pipeline.demo.replay import Replay
from pipeline.demo.stepper import Stepper
from pipeline.demo.transcript import Transcript
from pipeline.events import EVENT
from pipeline.events.base import topic
from vlm.checkpoints import SMOLVLM

FLEET, VEHICLE = "demo", "bus-1"
VIDEO_NAME = "cabinsight-demo.mp4"
QUESTION = "Is anyone standing?"
TOO_SLOW = "This computer is too slow or busy for real time, so the clips are stepped through in turn."
POLL_S = 0.1


def run_demo(videos: Sequence[Path], *, stay: bool, blur: bool = True, caption_model: str = SMOLVLM) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    with tempfile.TemporaryDirectory(prefix="cabinsight-demo-") as scratch:
        console.print("Getting the clips and models ready. The first run downloads about 2 GB.", style="dim")
        parts = gather(videos, Path(scratch), caption_model)
        if parts.swaps:
            console.print(parts.swaps, style="yellow")
        elif not parts.real_time:
            console.print(TOO_SLOW, style="yellow")
        if parts.videos.keys() == CLIPS.keys():
            console.print(CREDIT, style="dim")
        replay = Replay(parts.videos)
        payloads: SimpleQueue[bytes] = SimpleQueue()
        with embedded_broker() as port, subscriber(port, payloads) as client:
            config = _configuration(parts, Path(scratch), port, loop=stay)
            console.print(f"Broker: mqtt://{HOST}:{port}, topics {topic(FLEET, VEHICLE, '#')}")
            _Show(config, parts, replay, console).run(client, payloads)
        path = _video_path(videos)
        if replay.render(path, with_saved_zones(config).cameras, blur):
            console.print(f"Annotated video: {path}")


def _configuration(parts: Parts, state_dir: Path, port: int, *, loop: bool) -> Config:
    return Config.model_validate(
        {
            "vehicle": {"fleet": FLEET, "id": VEHICLE, "seats": 12, "standing_places": 8},
            "state_dir": state_dir,
            "cameras": [
                {"name": name, "source": str(path), "loop": loop} for name, path in parts.videos.items()
            ],
            "detector": parts.detector_settings,
            "captioner": parts.captioner,
            "mqtt": {"url": f"mqtt://{HOST}:{port}", "protocol": "3.1.1"},
            "web": {"listen": f"{HOST}:0"},
        }
    )


def _video_path(inputs: Sequence[Path]) -> Path:
    """Here, unless that can't be written or would replace an input."""
    path = Path(VIDEO_NAME)
    is_an_input = path.exists() and any(map(path.samefile, inputs))
    if is_an_input or not os.access(path if path.exists() else path.parent, os.W_OK):
        return Path(tempfile.mkdtemp(prefix="cabinsight-"), VIDEO_NAME)
    return path


class _Show:
    """Runs the pipeline on a thread, and prints what the subscriber gets until the last caption has come."""

    def __init__(self, config: Config, parts: Parts, replay: Replay, console: Console) -> None:
        self._player = (
            Daemon(config, parts.detector, [replay])
            if parts.real_time
            else Stepper(config, parts.videos, parts.detector, replay)
        )
        self._stays = config.cameras[0].loop
        self._has_captioner = config.captioner.backend != "none"
        self._console = console
        self._transcript = Transcript()
        self._started_s = time.monotonic()
        self._playing = list(parts.videos)
        self._last_camera = self._playing[0]

    def run(self, client: Client, payloads: "SimpleQueue[bytes]") -> None:
        stop = threading.Event()

        def follow(done: Callable[[], object]) -> None:
            while not (done() or playing.done()):
                with suppress(Empty):
                    self._print(payloads.get(timeout=POLL_S))

        with ThreadPoolExecutor(1) as pool, suppress(KeyboardInterrupt):
            playing: Future[None] = pool.submit(self._player.run, stop)
            try:
                while not (self._player.page_url or playing.done()):
                    time.sleep(POLL_S)
                hint = "Ctrl-C ends the demo" if self._stays else "`cabinsight demo --stay` keeps it up"
                self._console.print(f"Page:   {self._player.page_url} ({hint})")
                with self._console.status("Playing") as status:
                    follow(self._has_played)
                    status.update("Waiting for the captioner, which takes a while on a CPU")
                    self._ask_if_nothing_happened(client)
                    follow(self._has_its_captions)
            finally:
                stop.set()
        playing.result()
        with suppress(Empty):
            while True:
                self._print(payloads.get(timeout=3 * POLL_S))

    def _print(self, payload: bytes) -> None:
        with suppress(ValueError):  # Anyone on this computer may publish to the broker.
            if line := self._transcript.line(
                EVENT.validate_json(payload), time.monotonic() - self._started_s
            ):
                self._console.print(line)

    def _has_played(self) -> bool:
        if isinstance(self._player, Stepper):
            if self._player.playing not in (None, self._last_camera):
                self._last_camera = str(self._player.playing)
                self._console.print(f"{'':10}Next is the clip of camera {self._last_camera}.", style="dim")
            return self._player.played
        playing = [name for name, feed in self._player.feeds.items() if feed.state != "ended"]
        for name in self._playing:
            if name not in playing:
                self._console.print(f"{'':10}The clip of camera {name} is over.", style="dim")
                self._last_camera = name
        self._playing = playing
        return not playing

    def _ask_if_nothing_happened(self, client: Client) -> None:
        if not self._has_captioner or self._transcript.captions or self._transcript.uncaptioned:
            return
        self._console.print(f"{'':10}Asking camera {self._last_camera}: {QUESTION}", style="dim")
        if isinstance(self._player, Stepper):
            self._player.ask("demo", self._last_camera, QUESTION, 0, None)
        else:
            question = {"request_id": "demo", "camera": self._last_camera, "text": QUESTION}
            client.publish(topic(FLEET, VEHICLE, "cmd/ask"), json.dumps(question), qos=1)

    def _has_its_captions(self) -> bool:
        if not self._has_captioner:
            return True
        return self._transcript.captions > 0 and not self._transcript.uncaptioned
