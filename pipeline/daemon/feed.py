"""Keeping one camera connected."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from pipeline.config.cameras import Camera
from pipeline.daemon.meters import Recent
from pipeline.sources.decoding import SourceError
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.frame import Frame
from pipeline.sources.live import is_file, read_live, source_of

log = logging.getLogger(__name__)

RETRY_FIRST_S = 0.5
RETRY_LONGEST_S = 5.0
"""Short, since each second after a camera is back is one in which a fall goes unseen."""
SILENT_AFTER_S = 3.0
"""A camera is reported offline after this long without a frame, even while its connection stands."""

FeedState = Literal["connecting", "online", "offline", "ended"]


class Feed:
    def __init__(self, camera: Camera, on_frame: Callable[[str, Frame], None]) -> None:
        source_of(camera)
        self.camera = camera
        """Replaced when zones are saved. Its masks hold from the next frame on."""
        self.frames = Recent()
        self.diagnostics = Diagnostics(f"Camera {camera.name}")
        self.error: str | None = None
        self._on_frame = on_frame
        self._state: FeedState = "connecting"
        self._frame_s = 0.0
        self._fault: str | None = None

    @property
    def state(self) -> FeedState:
        is_silent = self._state == "online" and time.monotonic() - self._frame_s > SILENT_AFTER_S
        return "offline" if is_silent else self._state

    def run(self, stop: threading.Event) -> None:
        retry_s = RETRY_FIRST_S
        while not stop.is_set():
            try:
                for frame in read_live(self.camera, stop, self.diagnostics):
                    self._received(frame)
                    retry_s = RETRY_FIRST_S
            except SourceError as error:
                self._lost(str(error))
            except Exception as error:  # No frame of one camera may stop the others.
                if (reason := f"a frame could not be processed ({type(error).__name__})") != self._fault:
                    log.exception("Camera %s gave a frame that could not be processed", self.camera.name)
                self._fault = reason
                self._lost(reason)
            else:
                if is_file(self.camera) and self.camera.loop:
                    continue
                if is_file(self.camera) or stop.is_set():
                    self._state = "ended"
                    return
                self._lost("it closed the stream")
            stop.wait(retry_s)
            retry_s = min(2 * retry_s, RETRY_LONGEST_S)

    def _received(self, frame: Frame) -> None:
        self._frame_s = time.monotonic()
        if self._state != "online":
            log.info("Camera %s is online at %dx%d", self.camera.name, *frame.size)
            self._state, self.error = "online", None
        self.frames.add(self._frame_s)
        self._on_frame(self.camera.name, replace(frame, masks=self.camera.masks))

    def _lost(self, reason: str) -> None:
        if reason != self.error:
            log.warning("Camera %s is offline: %s", self.camera.name, reason)
        self._state, self.error = "offline", reason
