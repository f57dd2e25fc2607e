"""The pictures that an operator has turned on: clips kept on board, and stills and clips for the depot."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from queue import Empty, Full, Queue
from uuid import UUID, uuid5

from detectors.types import Person
from pipeline.captions.buffer import FrameBuffer
from pipeline.config.root import Config
from pipeline.events import Event, IncidentEvent
from pipeline.events.health import PicturesHealth
from pipeline.events.media import DOWN, Receipt, Request, media_topic
from pipeline.outputs.delivery import Delivery
from pipeline.outputs.uploads.spool import FOLDER, SpoolFullError
from pipeline.outputs.uploads.uploader import Uploader
from pipeline.privacy.clips import ClipKeeper
from pipeline.privacy.encoding import STILL_BYTES, encode_still
from pipeline.privacy.footage import Footage, WallClock
from pipeline.sources.frame import Frame

log = logging.getLogger(__name__)

CLIP_RATE_HZ, STILL_RATE_HZ = 10.0, 5.0
MAX_TASKS = 100
"""The depot repeats a request that is dropped, and the uploader asks again for a receipt."""
IDLE_S = 0.5
SCAN_INTERVAL_S = 60.0


class Pictures:
    """One of the daemon's viewers. Its own threads do the work, so no alert waits for a picture."""

    def __init__(self, config: Config, rings: Mapping[str, FrameBuffer], delivery: Delivery) -> None:
        self._delivery, self._rings = delivery, rings
        self._settings = settings = config.clips
        fleet, vehicle = config.vehicle.fleet, config.vehicle.id
        rate_hz = CLIP_RATE_HZ if settings.keep else STILL_RATE_HZ
        self._roads = {camera.name for camera in config.cameras if camera.role == "road"}
        self._footage = {
            name: Footage(ring, rate_hz, name in self._roads, f"{fleet}/{vehicle} {name}")
            for name, ring in rings.items()
            if settings.keep or settings.send
        }
        self._clips = ClipKeeper(config, self._footage)
        self._clock = WallClock(datetime.now(UTC), time.monotonic(), synced=False)
        self._tasks: Queue[Callable[[], object]] = Queue(MAX_TASKS)
        self._stopping = threading.Event()
        self._uploader: Uploader | None = None
        self._error: str | None = None
        if not settings.send:
            shutil.rmtree(config.state_dir / FOLDER, ignore_errors=True)  # They may no longer be sent.
            return
        send = partial(delivery.offer, media_topic(fleet, vehicle, "up"))
        self._uploader = Uploader(config, send, lambda camera: rings[camera].masks if camera in rings else ())
        delivery.subscribe(
            media_topic(fleet, vehicle, "down"), partial(self._on_message, self._uploader), local=False
        )
        threading.Thread(target=self._work, args=[self._uploader], name="pictures", daemon=True).start()

    def show(self, camera: str, frame: Frame, people: Sequence[Person]) -> None:
        if camera in self._footage:
            self._footage[camera].add(frame, people)

    def publish(self, event: Event) -> None:
        self._clock = WallClock(event.time, time.monotonic(), event.clock_synced)

    def add_incident(self, event: IncidentEvent, seen_s: float) -> None:
        """Call with each start. Its pictures are from `seen_s`, the time of the frame that showed it."""
        inside = [name for name in self._footage if event.camera in (name, None) and name not in self._roads]
        if self._settings.keep:
            self._clips.keep(event.incident_id, [*inside, *sorted(self._roads)], seen_s, self._clock)
        if self._uploader and event.severity == "critical":
            self._later(
                partial(self._add_stills, self._uploader, event.incident_id, event.id, inside, seen_s)
            )

    def health(self) -> PicturesHealth | None:
        if self._uploader is None:
            return None
        return PicturesHealth(
            stills=True,
            clips=self._settings.keep,
            waiting=len(self._uploader.spool.files),
            megabytes_left=round(self._uploader.budget.left_bytes / 1e6, 2),
            error=self._error or self._uploader.error or self._clips.error,
        )

    def warnings(self) -> list[str]:
        return [error] if (error := self._clips.error) else []

    def stop(self) -> None:
        self._stopping.set()
        self._clips.stop()

    def _on_message(self, uploader: Uploader, _topic: str, payload: bytes, retained: bool) -> None:
        message = DOWN.validate_json(payload)
        if isinstance(message, Receipt):
            self._later(partial(uploader.take_receipt, message))
        elif not retained:  # That would take a picture at every reconnection.
            self._later(partial(self._serve, uploader, message))

    def _later(self, task: Callable[[], object]) -> None:
        with suppress(Full):
            self._tasks.put_nowait(task)

    def _work(self, uploader: Uploader) -> None:
        scan_due_s = 0.0
        while not self._stopping.is_set():
            try:
                if time.monotonic() >= scan_due_s:
                    scan_due_s, self._error = time.monotonic() + SCAN_INTERVAL_S, None
                    uploader.spool.scan()
                with suppress(Empty):
                    self._tasks.get(timeout=IDLE_S)()
                uploader.step(datetime.now(UTC), time.monotonic(), self._delivery.piece_bytes)
            except Exception as error:  # Counts and alerts go on without pictures.
                if str(error) != self._error:
                    log.exception("Pictures can't be sent")
                self._error = str(error)

    def _serve(self, uploader: Uploader, request: Request) -> None:
        error = None
        try:
            if request.kind == "clip":
                if (clips := self._clips.clips_of(request.incident_id)) is None:
                    return  # The depot will ask again.
                for camera, clip in clips.items():
                    file_id = uuid5(request.incident_id, camera)
                    uploader.add(
                        file_id, "clip", request.incident_id, camera, clip.content, made_s=clip.made_s
                    )
                error = None if clips else "The vehicle has none of this incident, or no longer."
            elif not uploader.budget.allows("still", STILL_BYTES):
                error = "The vehicle has used up today's data for pictures."
            elif not self._add_stills(
                uploader, request.incident_id, request.id, list(self._footage), time.monotonic()
            ):
                error = "No camera has a picture."
        except SpoolFullError:
            error = "Too many clips are waiting on the vehicle. Ask again when they have arrived."
        uploader.answer(request.id, error)

    def _add_stills(
        self, uploader: Uploader, incident_id: UUID, cause: UUID, cameras: Sequence[str], wanted_s: float
    ) -> bool:
        """Return whether there was any. The same `cause` never gives a camera a second one."""
        clock, found = self._clock, False
        for camera in reversed(cameras):  # The newest is sent first.
            masks = self._rings[camera].masks  # Read first, so that the picture has at least these.
            if still := self._footage[camera].still(wanted_s, clock):
                time_s, image = still
                taken = clock.at(time_s) if clock.synced else None
                still_id, jpeg = uuid5(cause, camera), encode_still(image)
                uploader.add(still_id, "still", incident_id, camera, jpeg, taken, masks=masks)
                found = True
        return found
