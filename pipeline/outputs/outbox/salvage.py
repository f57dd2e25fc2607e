"""Moving what is intact in a damaged outbox to a new one, and counting what is not."""

import re
import shutil
import statistics
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.outputs.messages import Message, Rank
from pipeline.outputs.outbox import files
from pipeline.outputs.outbox.carving import DamagedFile
from pipeline.outputs.outbox.checkpoint import Checkpoint
from pipeline.outputs.outbox.store import Store, intact_message

CHECKPOINT_PAGE = 2
DISK_BYTES_PER_BYTE = 3  # Of payload: it is written to the log and to the file, on pages that are not full.
NUMBERING = re.compile(rb'"stream_id":"([^"]+)","seq":(\d+)')


@dataclass(frozen=True)
class Outcome:
    saved: int
    lost: int | None
    """None if the number is unknown."""

    def __str__(self) -> str:
        lost = "an unknown number" if self.lost is None else f"{self.lost:,}"
        return f"Of its events, {self.saved:,} were saved and {lost} lost."


def checkpoint(path: Path) -> Checkpoint | None:
    """The newer of the file's own and its copy."""
    found = [files.read_copy(path)]
    with DamagedFile(path) as damaged, suppress(ValueError):
        texts = [row[-1] for row in damaged.rows_on(CHECKPOINT_PAGE)]
        found += [Checkpoint.model_validate_json(text) for text in texts if isinstance(text, str)]
    return max(filter(None, found), key=lambda each: each.clock_us, default=None)


def last_position(path: Path, max_age_us: int) -> int:
    """Where the clock had got to, at least. A garbled position must not expire the others."""
    positions = [message.position or 0 for message in _messages(path)] or [0]
    latest = statistics.median_low(positions) + max_age_us
    return max(position for position in positions if position <= latest)


def rebuild(path: Path, present: Checkpoint, accepted: Collection[int], max_bytes: int) -> Outcome:
    """Write the replacement for `files.replace_damaged`, and count the loss in `present.dropped`."""
    before = checkpoint(path)
    room_bytes = shutil.disk_usage(path.parent).free / DISK_BYTES_PER_BYTE
    numbers: dict[bytes, set[int]] = {}
    unerased = set(accepted)

    def wanted(message: Message) -> bool:
        nonlocal room_bytes
        if numbering := NUMBERING.search(message.payload):
            numbers.setdefault(numbering[1], set()).add(int(numbering[2]))
        room_bytes -= len(message.payload)
        fits = room_bytes > 0 or message.rank is Rank.INCIDENT
        return fits and message.position not in unerased and (message.position or 0) <= present.clock_us

    with files.drafting(path) as draft, closing(Store.open(draft)) as store:
        store.write(present, filter(wanted, _messages(path)), (), 0, max_bytes)
        if before and before.depth is not None:
            lost: int | None = max(before.depth - len(unerased) - store.count, 0)
        else:
            lost = _gaps(numbers, before)
        dropped = present.dropped + (1 if lost is None else lost)
        store.write(present.model_copy(update={"dropped": dropped}), (), (), 0, max_bytes)
    present.dropped = dropped
    return Outcome(store.count, lost)


def _messages(path: Path) -> Iterator[Message]:
    with DamagedFile(path) as damaged:
        for position, *columns in damaged.rows():
            if message := intact_message((*columns[:4], position, *columns[4:])):
                yield message


def _gaps(numbers: dict[bytes, set[int]], last: Checkpoint | None) -> int | None:
    """An estimate from `seq`, for when no checkpoint says how many messages there were."""
    if not numbers:
        return None
    ends = {str(last.stream_id).encode(): last.seq} if last else {}
    return sum(max(ends.get(key, 0), *seen) - min(seen) + 1 - len(seen) for key, seen in numbers.items())
