"""The daemon: each camera on a thread, a few threads for the detector, and one that keeps time."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Protocol

from detectors.types import Detector, Person
from pipeline.cabin.detection.requests import DetectionResult
from pipeline.cabin.vehicle import Report, Vehicle
from pipeline.captions.service import Captions
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.config.saved_zones import SavedZones
from pipeline.daemon.cabin import LiveCabin
from pipeline.daemon.feed import Feed
from pipeline.daemon.health import (
    camera_health,
    camera_warnings,
    configuration_digest,
    detector_health,
    status_line,
    unused_gpu_warnings,
)
from pipeline.daemon.scheduler import Scheduler
from pipeline.daemon.signals import LiveSignals
from pipeline.daemon.supervisor import Job, Supervisor
from pipeline.daemon.systemd import Notifier
from pipeline.errors import InputError
from pipeline.events import Body, Event, IncidentEvent
from pipeline.events.base import Location, topic
from pipeline.events.health import Health, Versions
from pipeline.inference.opening import taught_names
from pipeline.inference.orientation import OrientationCheck
from pipeline.outputs.delivery import Delivery
from pipeline.outputs.stamps import Stamper
from pipeline.privacy.pictures import Pictures
from pipeline.sources.frame import Frame
from pipeline.version import software_version

log = logging.getLogger(__name__)

TICK_S = 0.1
HEALTH_INTERVAL_S = 5.0


class DaemonError(Exception):
    """A part failed in a way that only a restart mends."""


class Viewer(Protocol):
    """Something that follows the daemon, and without which it goes on."""

    def show(self, camera: str, frame: Frame, people: Sequence[Person]) -> None: ...

    def publish(self, event: Event) -> None: ...


@contextmanager
def _survived(part: object) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("%s failed; counts and alerts go on", type(part).__name__)


class Daemon:
    def __init__(self, config: Config, detector: Detector, viewers: Sequence[Viewer] = ()) -> None:
        if not config.cameras:
            raise InputError("the configuration names no `cameras`")
        self._saved = SavedZones(config)
        zoned = self._saved.config
        for warning in self._saved.warnings:
            log.warning("%s", warning)
        self.feeds = {camera.name: Feed(camera, self._on_frame) for camera in zoned.cameras}
        self.page_url: str | None = None
        self._config = config
        self._detector = detector
        self._taught = taught_names(config.cameras, detector.device)
        self._viewers = list(viewers)
        self._started_s = time.monotonic()
        self._location: Location | None = None
        self._warnings = unused_gpu_warnings(detector)
        self._stamper = Stamper(config.vehicle, names_run=True)
        self._delivery = Delivery(config, self._stamp)
        self._saved.update_copy()  # Now that `state_dir` is locked.
        self._captions = Captions(zoned, self._publish, self._stamper.utc, self._delivery.open_incidents)
        self._digest = configuration_digest(config, zoned.cameras)
        self._cabin = LiveCabin(zoned, self._delivery.totals, self._delivery.open_incidents, self._on_reports)
        self._signals = LiveSignals(config.signals, self._cabin.signal)
        self._orientations = {camera.name: OrientationCheck(camera, detector) for camera in zoned.cameras}
        self._scheduler = Scheduler(
            detector, self.feeds, self._cabin.next_request, self._on_detections, self._cabin.lock
        )

    def run(self, stop: threading.Event) -> None:
        notifier = Notifier()
        with ExitStack() as running:
            self._start_outputs(running)
            supervisor = Supervisor(self._jobs())
            supervisor.start()
            running.callback(supervisor.stop)
            running.callback(notifier.send, "STOPPING=1")
            log.info("Detecting with %s on %s", self._detector.model, self._detector.device)
            notifier.send("READY=1")
            health_due_s = time.monotonic() + 1
            while not stop.wait(TICK_S):
                now_s = time.monotonic()
                self._scheduler.load.update(now_s)
                self._cabin.tick(self._scheduler.load.is_overloaded)
                stall = "the outbox has stalled" if self._delivery.stalled else self._scheduler.fault(now_s)
                if fault := supervisor.tick(stall):
                    self._publish(self._health(now_s))
                    raise DaemonError(fault)
                if now_s >= health_due_s:
                    health_due_s = now_s + HEALTH_INTERVAL_S
                    self._publish(health := self._health(now_s))
                    notifier.send("WATCHDOG=1")  # The logic has just run, and no thread is dead or hung.
                    notifier.send(f"STATUS={status_line(health)}")

    def _start_outputs(self, running: ExitStack) -> None:
        config = self._config
        running.push(lambda _type, error, _traceback: self._delivery.stop(faulted=error is not None))
        if config.web:
            from pipeline.web.page import Page

            page = Page(
                config,
                self._rezone,
                self._captions.ask,
                totals=self._delivery.totals,
                open_incidents=self._delivery.open_incidents,
                cabin=self._cabin,
                saved=self._saved,
            )
            page.start()
            running.callback(page.stop)
            self._viewers.append(page)
            self.page_url = page.url
            log.info("The page is at %s", page.url)
        self._pictures = Pictures(config, self._captions.buffers, self._delivery)
        running.callback(self._pictures.stop)
        self._viewers.append(self._pictures)
        self._subscribe()
        self._delivery.start()
        self._captions.start()
        running.callback(self._captions.stop)
        running.callback(self._cabin.finish)

    def _subscribe(self) -> None:
        def on_ask(_topic: str, payload: bytes, retained: bool) -> None:
            self._captions.on_ask_message(payload, retained, time.monotonic())

        for signal_topic in self._signals.topics:
            self._delivery.subscribe(signal_topic, self._signals.on_message, local=True)
        if self._config.captioner.ask:
            vehicle = self._config.vehicle
            self._delivery.subscribe(topic(vehicle.fleet, vehicle.id, "cmd/ask"), on_ask, local=False)

    def _jobs(self) -> dict[str, Job]:
        jobs: dict[str, Job] = {f"camera {name}": feed.run for name, feed in self.feeds.items()}
        jobs |= {feed.origin: feed.run for feed in self._signals.feeds}
        jobs |= {f"detector {number}": self._scheduler.work for number in range(self._detector.parallelism)}
        return jobs

    def _on_frame(self, camera: str, frame: Frame) -> None:
        is_taken = self._cabin.add_frame(camera, frame, self._scheduler.offer)
        if is_taken and self.feeds[camera].camera.role == "road":
            self._show(camera, frame, ())
        if camera not in self._saved.withheld:  # Captions, clips and stills are all made from kept frames.
            with _survived(self._captions):
                self._captions.keep(camera, frame)

    def _on_detections(self, camera: str, frame: Frame, result: DetectionResult) -> None:
        self._show(camera, frame, self._cabin.add_detections(camera, result))
        with _survived(orientation := self._orientations[camera]):
            orientation.update(frame, most_detections=1)  # So that the camera's next detection hardly waits.

    def _on_reports(self, reports: list[Report], vehicle: Vehicle, seen_s: Mapping[str, float]) -> None:
        self._location, now_s = vehicle.location, time.monotonic()
        # A look-back can be later than the buffer is long. The oldest pictures are then the nearest.
        seen_s = {name: max(at_s, self._captions.buffers[name].oldest_s) for name, at_s in seen_s.items()}
        for event in map(self._publish, reports):
            if isinstance(event, IncidentEvent) and event.phase == "start":
                with _survived(self._pictures):
                    self._pictures.add_incident(event, seen_s.get(event.camera or "", now_s))
        with _survived(self._captions):
            self._captions.update(now_s, reports, vehicle, seen_s)

    def _rezone(self, cameras: Sequence[Camera]) -> None:
        for camera in cameras:
            self.feeds[camera.name].camera = self._orientations[camera.name].camera = camera
            self._captions.buffers[camera.name].masks = camera.masks
        self._cabin.rezone(cameras)
        self._digest = configuration_digest(self._config, cameras)

    def _show(self, camera: str, frame: Frame, people: Sequence[Person]) -> None:
        for viewer in self._viewers:
            with _survived(viewer):
                viewer.show(camera, frame, people)

    def _stamp(self, body: Body) -> Event:
        return self._stamper.stamp(body, self._location).model_copy(update={"trip": self._signals.trip})

    def _publish(self, body: Body) -> Event:
        event = self._stamp(body)
        self._delivery.publish(event)
        for viewer in self._viewers:
            with _survived(viewer):
                viewer.publish(event)
        return event

    def _health(self, now_s: float) -> Health:
        captioner = self._captions.health()
        return Health(
            cameras={
                name: camera_health(feed, self._scheduler.slots[name], self._cabin.visibility(name), now_s)
                for name, feed in self.feeds.items()
            },
            detector=detector_health(self._config.detector.backend, self._detector, self._scheduler, now_s),
            captioner=captioner,
            outbox=self._delivery.outbox_health(),
            broker=self._delivery.broker_health(),
            pictures=self._pictures.health(),
            warnings=[
                *self._warnings,
                *self._saved.warnings,
                *self._detector.warnings,
                *(
                    text
                    for name, feed in self.feeds.items()
                    for text in camera_warnings(feed, self._orientations[name])
                ),
                *self._signals.warnings(feed.camera for feed in self.feeds.values()),
                *self._cabin.warnings(),
                *self._delivery.warnings(),
                *self._captions.warnings(),
                *self._pictures.warnings(),
            ],
            versions=Versions(
                software=software_version(),
                detector=self._detector.model,
                taught=self._taught,
                captioner=captioner.model,
                configuration=self._digest,
            ),
            uptime_s=round(now_s - self._started_s, 1),
        )
