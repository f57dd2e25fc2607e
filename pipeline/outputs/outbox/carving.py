"""Reading the rows of a damaged SQLite file page by page, without SQLite.

SQLite finds a row through the pages above it, so one bad page hides hundreds of good ones. The format is
described at https://sqlite.org/fileformat2.html.

SQLite's own recovery can't be had on a vehicle. It needs the `sqlite_dbpage` table, which Debian 12's and
conda-forge's builds lack, and Python has no binding for it. It also refuses a file whose header is damaged.
"""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

PAGE_BYTES = 4096
LEAF = 13
ROWLESS_PAGES = (2, 5, 10)  # The upper levels of tables, and indexes.
FREE_LIST_OFFSET = 32
LOG_HEADER_BYTES, FRAME_HEADER_BYTES = 32, 24
# A longer record keeps only its start on its page, and the rest in a chain of overflow pages.
MOST_LOCAL_BYTES = PAGE_BYTES - 35
LEAST_LOCAL_BYTES = (PAGE_BYTES - 12) * 32 // 255 - 23
MAX_RECORD_BYTES = 2**24  # Far above any event, so that a garbled size costs no time.
MAX_HEADER_BYTES = 16
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
# A record's header as both tables begin it: its length, and NULL for the column that holds the row's key.
RECORD_START = re.compile(rb"(?<=[\x00-\x7f])[\x03-\x10]\x00[^\x00]")
CELL_PREFIX_BYTES = range(2, 14)  # The size and the key, which come before the record.

Row = tuple[int | str | bytes | None, ...]
"""The key, and then the other columns. Nothing in it has been checked."""


class DamagedFile(ExitStack):
    """A database with its write-ahead log laid over it. What can't be read is taken as empty."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._file, self._log = self._open(path), self._open(Path(f"{path}-wal"))
        self._logged = self._index_log()

    def rows(self) -> Iterator[Row]:
        """Those of every table. Free pages are passed over, since their rows have been erased."""
        stored = range(1, _size(self._file) // PAGE_BYTES + 2)
        for number in sorted({*stored, *self._logged} - self._free_pages()):
            yield from self.rows_on(number)

    def rows_on(self, number: int) -> list[Row]:
        page = self._page(number)
        if page[0] == LEAF:
            with suppress(struct.error):
                offsets = struct.unpack_from(f">{int.from_bytes(page[3:5])}H", page, 8)
                rows = [row for offset in offsets if (row := self._row_at(page, offset))]
                if len(rows) == len(offsets):
                    return rows
        elif page[0] in ROWLESS_PAGES:
            return []
        # The page's own list of rows is damaged, so they are found by the pattern of their headers.
        starts = {found.start() - back for found in RECORD_START.finditer(page) for back in CELL_PREFIX_BYTES}
        return [row for start in sorted(starts) if start >= 0 and (row := self._row_at(page, start))]

    def _row_at(self, page: bytes, offset: int) -> Row | None:
        try:
            size, offset = _varint(page, offset)
            key, offset = _varint(page, offset)
            kinds, body_at = _header(page, offset)
            if size > MAX_RECORD_BYTES or size != body_at - offset + sum(map(_length, kinds)):
                return None
            return key, *tuple(_values(kinds, self._record(page, offset, size)[body_at - offset :]))[1:]
        except (IndexError, ValueError):
            return None

    def _record(self, page: bytes, offset: int, size: int) -> bytes:
        if size <= MOST_LOCAL_BYTES:
            return page[offset : offset + size]
        local = LEAST_LOCAL_BYTES + (size - LEAST_LOCAL_BYTES) % (PAGE_BYTES - 4)
        end = offset + (local if local <= MOST_LOCAL_BYTES else LEAST_LOCAL_BYTES)
        record, following = bytearray(page[offset:end]), page[end : end + 4]
        while len(record) < size:
            overflow = self._page(int.from_bytes(following))
            following = overflow[:4]
            record += overflow[4:]
        return bytes(record[:size])

    def _free_pages(self) -> set[int]:
        free: set[int] = set()
        (trunk,) = struct.unpack_from(">I", self._page(1), FREE_LIST_OFFSET)
        while trunk and trunk not in free:
            page = self._page(trunk)
            following, count = struct.unpack_from(">II", page)
            if page[0] or count > PAGE_BYTES // 4 - 2:
                break
            free |= {trunk, *struct.unpack_from(f">{count}I", page, 8)}
            trunk = following
        return free

    def _index_log(self) -> dict[int, int]:
        """Where each page's newest committed copy is. SQLite would stop at the first damaged one."""
        # Frames that are left over from before the log was last reset have another salt.
        start = _read(self._log, 0, LOG_HEADER_BYTES + FRAME_HEADER_BYTES)
        salts = start[16:24], start[40:48]
        committed: dict[int, int] = {}
        pending: dict[int, int] = {}
        for offset in range(LOG_HEADER_BYTES, _size(self._log) - PAGE_BYTES, FRAME_HEADER_BYTES + PAGE_BYTES):
            number, commits, salt = struct.unpack(">II8s", _read(self._log, offset, 16))
            if salt in salts:
                pending[number] = offset + FRAME_HEADER_BYTES
                if commits:
                    committed |= pending
                    pending.clear()
        return committed

    def _page(self, number: int) -> bytes:
        if number in self._logged:
            return _read(self._log, self._logged[number], PAGE_BYTES)
        return _read(self._file, (number - 1) * PAGE_BYTES, PAGE_BYTES)

    def _open(self, path: Path) -> int | None:
        try:
            return self.enter_context(path.open("rb")).fileno()
        except OSError:
            return None


def _size(descriptor: int | None) -> int:
    return 0 if descriptor is None else os.fstat(descriptor).st_size


def _read(descriptor: int | None, offset: int, size: int) -> bytes:
    with suppress(OSError):
        if descriptor is not None:
            return os.pread(descriptor, size, offset).ljust(size, b"\0")
    return bytes(size)


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """A number below 2**56, and the offset after it."""
    value = 0
    for at in range(offset, offset + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    raise ValueError("the number is too long")


def _header(page: bytes, start: int) -> tuple[list[int], int]:
    """The serial type of each column, and where the values begin."""
    length, offset = _varint(page, start)
    if length > MAX_HEADER_BYTES:
        raise ValueError("the header is too long")
    kinds = []
    while offset < start + length:
        kind, offset = _varint(page, offset)
        kinds.append(kind)
    return kinds, offset


def _length(kind: int) -> int:
    return (kind - 12) // 2 if kind >= 12 else INTEGER_BYTES.get(kind, 0)


def _values(kinds: list[int], body: bytes) -> Iterator[int | str | bytes | None]:
    offset = 0
    for kind in kinds:
        raw = body[offset : (offset := offset + _length(kind))]
        if kind >= 12:
            yield raw.decode(errors="replace") if kind % 2 else raw
        else:
            yield int.from_bytes(raw, signed=True) if kind in INTEGER_BYTES else {8: 0, 9: 1}.get(kind)
