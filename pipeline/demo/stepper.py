"""Replaces the daemon when the detector is slow: it steps through each clip in turn, by its timestamps."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from detectors.types import Detector
from pipeline.analysis import analyse
from pipeline.analysis.job import for_camera
from pipeline.captions.service import Captions
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.config.saved_zones import SavedZones
from pipeline.daemon.health import configuration_digest
from pipeline.daemon.service import Viewer
from pipeline.events import Body
from pipeline.events.health import CameraHealth, DetectorHealth, Health, Versions
from pipeline.outputs.delivery import Delivery
from pipeline.outputs.stamps import Stamper
from pipeline.sources.recording import read_recording
from pipeline.version import software_version
from pipeline.web.page import Page

HEALTH_INTERVAL_S = 2.0
_NOT_REAL_TIME = "The demo steps through its clips by their timestamps, so no rates are measured."


class Stepper:
    def __init__(
        self, config: Config, videos: Mapping[str, Path], detector: Detector, viewer: Viewer
    ) -> None:
        self.page_url: str | None = None
        self.playing: str | None = None
        self.played = False
        self._config, self._videos, self._detector = config, videos, detector
        self._started_s = time.monotonic()
        self._clip_started = datetime.now(UTC)
        self._media_s = 0.0
        self._stamper = Stamper(config.vehicle)
        self._delivery = Delivery(config, self._stamper.stamp)
        self._captions = Captions(config, self._publish, self._utc)
        self._saved = SavedZones(config)  # Zones saved on the page apply from the next pass.
        self._page = Page(config, self._rezone, self.ask, saved=self._saved)
        self._viewers = viewer, self._page

    def run(self, stop: threading.Event) -> None:
        self._page.start()
        self.page_url = self._page.url
        self._delivery.start()
        self._captions.start()
        with ThreadPoolExecutor(1) as pool:
            playing = pool.submit(self._play, stop)
            while not (playing.done() and playing.exception()) and not stop.wait(HEALTH_INTERVAL_S):
                self._publish(self._health())
            self._captions.stop()
        self._delivery.stop()
        self._page.stop()
        playing.result()

    def _play(self, stop: threading.Event) -> None:
        while not self.played:
            for name, path in self._videos.items():
                config = for_camera(self._saved.config, name)
                self.playing, self._clip_started = name, datetime.now(UTC)
                self._captions.reset()  # Each clip has a vehicle and a clock of its own.
                for step in analyse(read_recording(path, config.cameras[0]), config, self._detector):
                    if stop.is_set():
                        return
                    self._media_s = step.frame.time_s
                    for report in step.reports:
                        self._publish(report)
                    for viewer in self._viewers if step.people is not None else ():
                        viewer.show(name, step.frame, step.people or ())
                    self._captions.keep(name, step.frame)
                    self._captions.update(self._media_s, step.reports, step.vehicle)
                    self._captions.drain(self._media_s, final=step.is_last)
            self.played = not self._config.cameras[0].loop

    def _rezone(self, cameras: Sequence[Camera]) -> None:
        for camera in cameras:
            self._captions.buffers[camera.name].masks = camera.masks

    def ask(
        self,
        request_id: str,
        camera: str | None,
        text: str,
        _now_s: float,
        on_token: Callable[[str], None] | None,
    ) -> str | None:
        return self._captions.ask(request_id, camera, text, self._media_s, on_token)

    def _utc(self, media_s: float) -> datetime:
        return self._clip_started + timedelta(seconds=media_s)

    def _publish(self, body: Body) -> None:
        event = self._stamper.stamp(body)
        self._delivery.publish(event)
        for viewer in self._viewers:
            viewer.publish(event)

    def _health(self) -> Health:
        captioner = self._captions.health()
        idle = CameraHealth(state="ended", fps=0, analysed_fps=0, frame_age_s=None, dropped=0)
        playing = idle.model_copy(update={"state": "online"})
        return Health(
            cameras={name: playing if name == self.playing else idle for name in self._videos},
            detector=DetectorHealth(
                backend=self._config.detector.backend,
                device=self._detector.device,
                latency_s=None,
                overloaded=False,
            ),
            captioner=captioner,
            outbox=self._delivery.outbox_health(),
            broker=self._delivery.broker_health(),
            warnings=[_NOT_REAL_TIME],
            versions=Versions(
                software=software_version(),
                detector=self._detector.model,
                captioner=captioner.model,
                configuration=configuration_digest(self._config, self._config.cameras),
            ),
            uptime_s=round(time.monotonic() - self._started_s, 1),
        )
