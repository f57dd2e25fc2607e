"""The vehicle's side of the exchange in `pipeline.events.media`: one small part at a time."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable
from datetime import datetime
from uuid import UUID, uuid5

from pipeline.config.base import Polygon
from pipeline.config.root import Config
from pipeline.events.media import Answer, MediaFile, MediaKind, Part, Receipt
from pipeline.outputs.uploads.budget import Budget
from pipeline.outputs.uploads.spool import FOLDER, Spool
from pipeline.privacy.encoding import apply_masks

PART_BYTES = 12_000
LEAST_PART_BYTES = 500
"""An alert may find one part ahead of it on the link, so a slow link gets small ones."""
OVERHEAD_BYTES = 1_000
"""A part's header, its receipt, and MQTT, TLS and TCP round both, which the data plan counts too."""
FIRST_WAIT_S, LAST_WAIT_S = 2.0, 60.0
"""For a receipt. The wait doubles while a depot that is down gives none."""
REMEMBERED_FILES = 100
MAX_FAILURES = 3
"""A file that the depot has failed to take this often waits for the next day, and the others go on."""
SET_ASIDE = "The depot keeps failing to take a picture. It is tried again each day."
UNANSWERED = "The depot does not answer. Check that it runs, and that the broker's ACL has the media topics."


class Uploader:
    """For one thread. `send` returns whether there was a connection, and `masks_of` a camera's masks."""

    def __init__(
        self, config: Config, send: Callable[[bytes], bool], masks_of: Callable[[str], tuple[Polygon, ...]]
    ) -> None:
        self.spool = Spool(config.state_dir, config.clips)
        self.budget = Budget(config.state_dir / FOLDER / "budget.json", config.clips.daily_megabytes * 1e6)
        self._send, self._masks_of = send, masks_of
        self._offsets: dict[UUID, int] = {}  # Where the depot stands. For any other file it must be asked.
        self._postponed: set[UUID] = set()  # The depot knows that these are over the budget.
        self._done: deque[UUID] = deque(maxlen=REMEMBERED_FILES)
        self._failures: Counter[UUID] = Counter()
        self._sent: Part | None = None
        self._sent_bytes = 0
        self._serial = 0
        self._due_s, self._wait_s = 0.0, FIRST_WAIT_S

    @property
    def error(self) -> str | None:
        if self._wait_s == LAST_WAIT_S and self.spool.files:  # Half a minute without a receipt.
            return UNANSWERED
        return SET_ASIDE if any(map(self._is_set_aside, self.spool.files)) else self.spool.error

    def add(
        self,
        file_id: UUID,
        kind: MediaKind,
        incident_id: UUID,
        camera: str,
        content: bytes,
        taken: datetime | None = None,
        made_s: float | None = None,
        masks: tuple[Polygon, ...] = (),
    ) -> None:
        """A file that is waiting, or a still that was just delivered, is not added again."""
        if file_id in self.spool.files or (kind == "still" and file_id in self._done):
            return
        facts = {"size_bytes": len(content), "sha256": hashlib.sha256(content).hexdigest(), "time": taken}
        names = {"id": file_id, "kind": kind, "incident_id": incident_id, "camera": camera}
        self.spool.add(MediaFile.model_validate(names | facts), content, masks, made_s)
        if kind == "still":
            self._offsets[file_id] = 0
        if self._sent is None or self._wait_s > 2 * FIRST_WAIT_S:  # No part is on its way, or no longer.
            self._due_s, self._wait_s = 0.0, FIRST_WAIT_S

    def answer(self, request_id: UUID, error: str | None) -> None:
        self._send(Answer(request_id=request_id, error=error).model_dump_json().encode())

    def take_receipt(self, receipt: Receipt) -> None:
        part = self._sent
        if part is None or (receipt.file_id, receipt.serial) != (part.file.id, part.serial):
            return
        self._sent, self._due_s, self._wait_s = None, 0.0, FIRST_WAIT_S
        file = part.file
        if file.id not in self.spool.files:
            return
        if receipt.refused or receipt.received_bytes >= file.size_bytes:
            self.spool.remove(file)
            self._done.append(file.id)
        else:
            self._offsets[file.id] = receipt.received_bytes
            if self._sent_bytes and receipt.received_bytes <= part.offset:
                self._failures[file.id] += 1
            if part.over_budget:
                self._postponed.add(file.id)

    def step(self, now: datetime, now_s: float, piece_bytes: int = PART_BYTES) -> None:
        """Send the next part, unless the last one still waits for its receipt."""
        if self.budget.tick(now, now_s):
            self._failures.clear()
        self._postponed &= self.spool.files.keys()
        self._offsets = {key: offset for key, offset in self._offsets.items() if key in self.spool.files}
        if now_s < self._due_s or (file := self._next_file()) is None:
            return
        if (stored := self.spool.content(file)) is None:
            return
        whole, applied = stored
        if not set(masks := self._masks_of(file.camera)) <= set(applied):
            self._replace_with_masked(file, whole, masks)
            return
        self._serial += 1
        offset, over_budget = self._offsets.get(file.id), not self._is_affordable(file)
        part = Part(file=file, offset=offset or 0, serial=self._serial, over_budget=over_budget)
        size_bytes = min(max(piece_bytes, LEAST_PART_BYTES), PART_BYTES)
        content = b"" if offset is None or over_budget else whole[offset : offset + size_bytes]
        if not self._send(part.model_dump_json().encode() + b"\n" + content):
            self._due_s, self._wait_s = now_s + FIRST_WAIT_S, FIRST_WAIT_S
            return
        self._offsets.pop(file.id, None)  # Until the receipt: a part is never sent twice on a guess.
        self._sent, self._sent_bytes, self._due_s = part, len(content), now_s + self._wait_s
        self._wait_s = min(2 * self._wait_s, LAST_WAIT_S)
        self.budget.spend(len(content) + OVERHEAD_BYTES)

    def _replace_with_masked(self, file: MediaFile, content: bytes, masks: tuple[Polygon, ...]) -> None:
        """The copy gets a new id, since the depot refuses other content under an id that it knows."""
        made_s = self.spool.made_s(file)
        try:
            masked = apply_masks(file.kind, content, masks)
        finally:  # A file that can't be masked is not sent.
            self.spool.remove(file)
        copy_id = uuid5(file.id, repr(masks))
        self.add(copy_id, file.kind, file.incident_id, file.camera, masked, file.time, made_s, masks)

    def _next_file(self) -> MediaFile | None:
        """The newest still, since it may show what is going on now; and then the oldest clip."""
        files = [
            file
            for file in self.spool.files.values()
            if (self._is_affordable(file) or file.id not in self._postponed)
            and not self._is_set_aside(file.id)
        ]
        stills = [file for file in files if file.kind == "still"]
        return stills[-1] if stills else next(iter(files), None)

    def _is_set_aside(self, file_id: UUID) -> bool:
        return self._failures[file_id] >= MAX_FAILURES

    def _is_affordable(self, file: MediaFile) -> bool:
        return self.budget.allows(file.kind, PART_BYTES + OVERHEAD_BYTES)
