"""Short videos of incidents, for operators who turn them on."""

import logging
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from pipeline.config.root import Config
from pipeline.durable import write_durably
from pipeline.privacy.encoding import encode_clip
from pipeline.privacy.footage import Excerpt, Footage, WallClock
from pipeline.privacy.retention import Pruner

log = logging.getLogger(__name__)

BEFORE_S = 10.0
AFTER_S = 5.0
STEP_S = 0.2
MAX_PENDING = 32
"""Clips that wait for their last seconds or their turn. In a greater storm the newest are dropped."""
MAX_UNSAVED = 32
"""Clips that wait in memory for room on the disk: about 20 MB. Beyond it the oldest is dropped."""
RETRY_S = 10.0
NOTICE_S = 3600.0
"""How long `health` mentions a lost clip."""
IN_MEMORY = "They wait in memory, where a restart would lose them."
STOP_TIMEOUT_S = 2.0
"""A driver may switch off just after a fall. This saves its clip, and the daemon still ends in 5 s."""


@dataclass
class _Pending:
    incident_id: UUID
    camera: str
    seen_s: float
    """The time of the frame that showed the incident."""
    clock: WallClock
    excerpt: Excerpt | None = None


@dataclass(frozen=True)
class Clip:
    content: bytes
    made_s: float
    """Seconds since 1970. Its retention counts from then."""


class ClipKeeper:
    """`keep` only queues a clip. Its own thread encodes and saves clips, and deletes expired files."""

    def __init__(self, config: Config, footage: Mapping[str, Footage]) -> None:
        self._folder = config.state_dir / "clips"
        self._retention_s = config.clips.retention_h * 3600
        self._pruner = Pruner(config)
        self._footage = footage
        self._pending: deque[_Pending] = deque()
        self._unsaved: dict[str, tuple[float, Clip]] = {}
        """By file name, each with the monotonic time at which it was made."""
        self._retry_s = 0.0
        self._disk_error: str | None = None
        self._loss: tuple[str | None, float] = None, 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="clips", daemon=True)
        self._thread.start()

    @property
    def error(self) -> str | None:
        loss, lost_s = self._loss
        return self._disk_error or (loss if time.monotonic() - lost_s < NOTICE_S else None)

    def keep(self, incident_id: UUID, cameras: Sequence[str], seen_s: float, clock: WallClock) -> None:
        room = max(0, MAX_PENDING - len(self._pending))
        self._pending.extend([_Pending(incident_id, camera, seen_s, clock) for camera in cameras[:room]])
        if cameras[room:]:
            self._note_loss("too many incidents came at once")

    def clips_of(self, incident_id: UUID) -> dict[str, Clip] | None:
        """By camera. None while some are still to be made."""
        if any(clip.incident_id == incident_id for clip in self._pending.copy()):
            return None
        prefix = f"{incident_id}-"
        clips = {name: clip for name, (_, clip) in self._unsaved.copy().items() if name.startswith(prefix)}
        for path in sorted(self._folder.glob(f"{prefix}*.mp4")):
            clips[path.name] = Clip(path.read_bytes(), path.stat().st_mtime)
        return {name.removeprefix(prefix).removesuffix(".mp4"): clip for name, clip in clips.items()}

    def stop(self) -> None:
        """Clips that were waiting for their last seconds are saved without them."""
        self._stopping.set()
        self._thread.join(STOP_TIMEOUT_S)

    def _work(self) -> None:
        stopping = False
        while not stopping:
            self._pruner.prune()
            stopping = self._stopping.wait(STEP_S)
            while self._make_next(stopping):
                self._save()
            if self._unsaved and (stopping or time.monotonic() >= self._retry_s):
                self._save()

    def _make_next(self, stopping: bool) -> bool:
        # All that are due are cut first: encoding takes seconds, and the ring moves on.
        for clip in self._pending.copy():
            if clip.excerpt is None and (stopping or time.monotonic() >= clip.seen_s + AFTER_S):
                clip.excerpt = self._footage[clip.camera].cut(clip.seen_s - BEFORE_S, clip.seen_s + AFTER_S)
        if not self._pending or (excerpt := (clip := self._pending[0]).excerpt) is None:
            return False
        try:
            if excerpt.shots:  # Otherwise `health` already says why the camera gives no picture.
                made = Clip(_encoded(excerpt, clip.clock), datetime.now(UTC).timestamp())
                self._unsaved[f"{clip.incident_id}-{clip.camera}.mp4"] = time.monotonic(), made
        except Exception as error:  # Later clips, and the retention, go on.
            self._note_loss(f"it could not be encoded ({error})")
        self._pending.popleft()
        return True

    def _save(self) -> None:
        self._retry_s = time.monotonic() + RETRY_S
        error_text = None
        for name, (made_s, clip) in list(self._unsaved.items()):
            if len(self._unsaved) > MAX_UNSAVED or time.monotonic() - made_s > self._retention_s:
                self._note_loss("there was no room for it on the disk")
            else:
                try:
                    write_durably(self._folder / name, clip.content, modified_s=clip.made_s)
                except OSError as error:
                    error_text = f"Clips can't be saved in {self._folder} ({error.strerror}). {IN_MEMORY}"
                    continue
                self._pruner.prune(at_once=True)
            del self._unsaved[name]
        if error_text and error_text != self._disk_error:
            log.error("%s", error_text)
        self._disk_error = error_text

    def _note_loss(self, reason: str) -> None:
        self._loss = f"A clip was lost, because {reason}.", time.monotonic()
        log.error("%s", self._loss[0])


def _encoded(excerpt: Excerpt, clock: WallClock) -> bytes:
    return encode_clip((time_s - excerpt.shots[0].time_s, image) for time_s, image in excerpt.pictures(clock))
