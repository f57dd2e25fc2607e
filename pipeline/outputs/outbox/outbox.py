"""Numbers and keeps events, on disk while the disk works and in memory while it doesn't."""

import logging
import math
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from pipeline.config.root import Config
from pipeline.events import DoorEvent, StoredEvent
from pipeline.events.delivery import OutboxHealth
from pipeline.outputs.messages import Destination, Message, Rank, message_of
from pipeline.outputs.outbox import files, salvage
from pipeline.outputs.outbox.checkpoint import Checkpoint
from pipeline.outputs.outbox.store import Store, is_damage
from pipeline.outputs.transit import transit_messages

logger = logging.getLogger(__name__)

FILE_NAME = "outbox.sqlite"
# An accepted message is deleted by the next event's transaction, and then wiped from the log. These two bound
# the wait, and so the repeats after a power cut. Wiping at every transaction would double the writes.
ERASE_AFTER_S = 14
ERASE_AT_COUNT = 1000
DISK_RETRY_S = 30  # Each try reads the whole file.
MEMORY_BYTES = 32_000_000  # Some three days of events, for a vehicle with neither a disk nor an uplink.
NOTICE_S = 3600  # How long `health` mentions a loss: long enough to outlast the outage that caused it.


class Outbox:
    """For one thread at a time. Ages are counted in running time, so no wall clock can expire an event."""

    def __init__(self, config: Config, now_s: float) -> None:
        self._config = config
        self._path = config.state_dir / FILE_NAME
        self._owner = f"{config.vehicle.fleet}/{config.vehicle.id}"
        self._max_age_us = round(config.outbox.max_days * 86_400e6)
        self._max_bytes = round(config.outbox.max_megabytes * 1e6)
        self._now_s = self._written_s = now_s
        self.recoveries = 0
        """Rises when the disk is taken into use again, which may add unsent messages."""
        self._accepted: set[int] = set()
        self._erase_due_s = now_s + ERASE_AFTER_S  # A power cut may have left deleted messages in the log.
        self._disk: Store | None = None
        self._memory: Store | None = None
        self._fault: str | None = None
        self._notice: tuple[str | None, float] = (None, -math.inf)
        self._lock = files.lock_folder(config.state_dir)
        try:
            self._open()
        except BaseException:
            self._release()
            raise

    def store(self, events: Sequence[StoredEvent], now_s: float) -> list[Message]:
        """Number the events and sync them. Call it every second or so, with or without events."""
        self._now_s = now_s
        if self._memory and now_s - self._written_s >= DISK_RETRY_S:
            self._return_to_disk()
        is_due = now_s >= self._erase_due_s and not self._memory
        if not (events or is_due or (len(self._accepted) >= ERASE_AT_COUNT and not self._memory)):
            return []
        try:
            messages = self._enter(events) if events or self._accepted else []
        except sqlite3.Error as error:
            self._leave_disk(error)
            return self._enter(events)
        if is_due and self._disk:
            self._erase_due_s = math.inf
            try:
                self._disk.wipe()
            except sqlite3.Error:  # The messages are stored. The next write reports the fault.
                self._erase_soon()
        return messages

    def accept(self, position: int) -> None:
        if not (self._memory and self._memory.erase(position)):
            self._accepted.add(position)
            self._erase_soon()

    def count_dropped(self, count: int, reason: str) -> None:
        if count:
            self.checkpoint.dropped += count
            self._note(f"Events were dropped because {reason}.")

    def page(self, destination: Destination, rank: Rank, after: int, limit: int) -> list[Message]:
        """The oldest messages after a position, including accepted ones that are not yet erased."""
        return self._read(lambda store: store.page(destination, rank, after, limit))[:limit]

    def newest(self, destination: Destination, rank: Rank, limit: int) -> list[Message]:
        return self._read(lambda store: store.newest(destination, rank, limit))[-limit:]

    def is_waiting(self, message: Message) -> bool:
        return message.position not in self._accepted

    def health(self) -> OutboxHealth:
        depth = sum(store.count for store in self._stores()) - len(self._accepted)
        notice, noticed_s = self._notice
        error = self._fault or (notice if self._now_s - noticed_s < NOTICE_S else None)
        return OutboxHealth(depth=max(depth, 0), dropped=self.checkpoint.dropped, error=error)

    def close(self) -> None:
        if self._memory:
            self._return_to_disk()
        else:
            with suppress(sqlite3.Error):  # The cost is some repeats after the next start.
                self._enter([])
        self._release()

    def _open(self) -> None:
        with suppress(OSError):
            files.replace_damaged(self._path)
        try:
            self._disk = files.open_to_write(self._path)
            self._resume(self._disk.checkpoint())
            self._notice_copying()
            self._enter([])
        except sqlite3.Error as error:
            if not (self._disk or is_damage(error)):
                self._disk = files.open_to_read(self._path)
            if self._disk:
                self._resume(self._disk.checkpoint())
            else:
                newest = salvage.last_position(self._path, self._max_age_us)
                self._resume(salvage.checkpoint(self._path), newest)
            self._leave_disk(error)

    def _notice_copying(self) -> None:
        """The original of a restored or cloned folder may have gone on to use the next numbers."""
        if self.checkpoint.origin not in (None, origin := files.origin(self._path)):
            self.checkpoint.start_stream()
            logger.info("state_dir is a copy, so events go on as stream %s.", self.checkpoint.stream_id)
        self.checkpoint.origin = origin

    def _resume(self, saved: Checkpoint | None, last_position: int = 0) -> None:
        clock_us = max(saved.clock_us if saved else 0, last_position)
        is_ours = saved is not None and saved.owner == self._owner
        self.checkpoint = saved if saved and is_ours else Checkpoint(owner=self._owner)
        self.checkpoint.clock_us = clock_us
        self._clock_start_s = self._now_s - clock_us / 1e6

    def _enter(self, events: Sequence[StoredEvent]) -> list[Message]:
        checkpoint = self.checkpoint.model_copy(deep=True)  # A failed write must leave ours as it was.
        checkpoint.clock_us = max(checkpoint.clock_us, round((self._now_s - self._clock_start_s) * 1e6))
        messages = []
        for event in events:
            made = [message_of(checkpoint.enter(event))]
            if isinstance(event, DoorEvent):
                made += transit_messages(event, checkpoint.door_cycles[event.door], self._config)
            for message in made:
                checkpoint.clock_us += 1
                messages.append(replace(message, position=checkpoint.clock_us))
        self._write(self._stores()[-1], checkpoint, messages)
        return messages

    def _write(self, store: Store, checkpoint: Checkpoint, messages: Iterable[Message]) -> None:
        on_disk = store is not self._memory
        oldest = checkpoint.clock_us - self._max_age_us
        max_bytes = self._max_bytes if on_disk else min(self._max_bytes, MEMORY_BYTES)
        dropped = store.write(checkpoint, messages, self._accepted if on_disk else (), oldest, max_bytes)
        self.checkpoint = checkpoint
        self.count_dropped(dropped, "the outbox was full or they grew too old")
        if dropped:
            self._erase_soon()
        if on_disk:
            checkpoint.depth = store.count
            files.write_copy(self._path, checkpoint)
            self._accepted.clear()
            self._written_s = self._now_s

    def _read(self, query: Callable[[Store], list[Message]]) -> list[Message]:
        try:
            found = [message for store in self._stores() for message in query(store)]
        except sqlite3.Error as error:
            self._close_disk()
            self._leave_disk(error)
            return []
        return sorted(found, key=lambda message: message.position or 0)

    def _leave_disk(self, error: sqlite3.Error) -> None:
        """Alerts must go out whatever the disk does. They get a new stream, so that no `seq` is repeated."""
        self.checkpoint.start_stream()
        self._memory = self._memory or Store.in_memory()
        self._fault = f"The outbox can't be written ({error}), so a restart would lose the unsent events."
        self._written_s = self._now_s
        if is_damage(error):
            self._return_to_disk(damaged=True)
        if self._fault:
            logger.error("%s Check the space and permissions of %s.", self._fault, self._path)

    def _return_to_disk(self, damaged: bool = False) -> None:
        self._written_s = self._now_s
        if not (self._memory and files.looks_writable(self._path.parent)):
            return
        self._close_disk()
        try:
            if damaged:
                outcome = salvage.rebuild(self._path, self.checkpoint, self._accepted, self._max_bytes)
                kept = files.set_aside_as(self._path)
                self._note(f"The outbox was damaged, and is kept as {kept.name}. {outcome}")
            files.replace_damaged(self._path)
            self._disk = files.open_to_write(self._path)
            self._write(self._disk, self.checkpoint, self._memory.everything())
        except (sqlite3.Error, OSError) as error:
            if is_damage(error) and not damaged:
                self._return_to_disk(damaged=True)
            elif not damaged:
                self._disk = self._disk or files.open_to_read(self._path)
        else:
            self._memory.close()
            self._memory = self._fault = None
            self.recoveries += 1
            logger.info("The outbox is on disk again, as stream %s.", self.checkpoint.stream_id)

    def _erase_soon(self) -> None:
        self._erase_due_s = min(self._erase_due_s, self._now_s + ERASE_AFTER_S)

    def _note(self, notice: str) -> None:
        if notice != self._notice[0] or self._now_s - self._notice[1] >= NOTICE_S:
            logger.warning(notice)
        self._notice = (notice, self._now_s)

    def _stores(self) -> list[Store]:
        """The last is the one that takes new messages."""
        return [store for store in (self._disk, self._memory) if store]

    def _close_disk(self) -> None:
        if self._disk:
            self._disk.close()
        self._disk = None

    def _release(self) -> None:
        for store in self._stores():
            store.close()
        if self._lock is not None:
            os.close(self._lock)
