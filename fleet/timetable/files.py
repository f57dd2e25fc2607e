"""The rows of a GTFS feed's files, from a zip or a folder."""

import csv
import hashlib
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import IO, TypeVar

from pipeline.errors import InputError

MAX_FEED_BYTES = 2 * 1024**3  # Unpacked: some 30 million stop times, several times a large city's.
DIGEST_CHARACTERS = 16
LISTED_FAULTS = 50  # The rest are only counted.
MAX_LINE_CHARACTERS = 100_000
NAMES = (
    "agency.txt",
    "calendar.txt",
    "calendar_dates.txt",
    "frequencies.txt",
    "routes.txt",
    "shapes.txt",
    "stop_times.txt",
    "stops.txt",
    "trips.txt",
)
_UNREADABLE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError)

Parsed = TypeVar("Parsed")


class FeedError(InputError):
    """Why a feed is refused, with the file and the line where there is one."""


class Feed:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._faults: list[str] = []
        self._fault_count = 0
        try:
            sizes = self._list()
        except _UNREADABLE as error:
            raise FeedError(f"it can't be read as a zip or a folder: {_cause(error)}") from None
        members = [PurePosixPath(name) for name in sizes]
        folders = {name.parent for name in members if name.name.lower() == "stop_times.txt"}
        folders = {folder for folder in folders if "__MACOSX" not in folder.parts}
        if len(folders) != 1:
            raise FeedError(
                f"it holds {len(folders)} feeds. Give one" if folders else "stop_times.txt is missing"
            )
        self._members = {
            member.name.lower(): name
            for name, member in zip(sizes, members, strict=True)
            if member.parent in folders and member.name.lower() in NAMES
        }
        if (size := sum(sizes[name] for name in self._members.values())) > MAX_FEED_BYTES:
            limit = f"the limit is {MAX_FEED_BYTES / 1024**3:g} GiB. Cut it down to your own routes"
            raise FeedError(f"it unpacks to {size / 1024**3:.1f} GiB, and {limit}")

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def digest(self) -> str:
        """The same for the same files, however they are packed."""
        whole = hashlib.sha256()
        for name in sorted(self._members):
            with self._open(name) as file:
                whole.update(name.encode())
                while block := file.read(1 << 20):
                    whole.update(block)
        return whole.hexdigest()[:DIGEST_CHARACTERS]

    @property
    def faults(self) -> list[str]:
        """What has been set aside so far, each with its file, line and cause."""
        unlisted = self._fault_count - len(self._faults)
        return self._faults + [f"and {unlisted:,} more"] * (unlisted > 0)

    def set_aside(self, name: str, line: int, cause: object) -> None:
        self._fault_count += 1
        if self._fault_count <= LISTED_FAULTS:
            self._faults.append(f"{name}, line {line}: {cause}")

    def read(
        self,
        name: str,
        required: Sequence[str],
        optional: Sequence[str],
        parse: Callable[..., Parsed],
        on_fault: Callable[[str], object] = lambda _: None,
    ) -> Iterator[tuple[int, Parsed]]:
        """Each row's line, and what `parse` makes of its cells. A missing cell is empty.

        A row for which `parse` raises a ValueError is set aside, and `on_fault` gets its first cell.
        """
        if name not in self:
            raise FeedError(f"{name} is missing")
        with self._open(name) as file:
            text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")
            rows = csv.reader(_lines(text), skipinitialspace=True)
            try:
                if not (header := [cell.strip().lower() for cell in next(filter(any, rows), [])]):
                    return
                width, pick = len(header), _picker(header, required, optional)
                for row in filter(any, rows):
                    length = len(row)
                    is_too_long = length > width and any(row[width:])
                    row[width:] = [""] * max(1, width + 1 - length)
                    try:
                        if is_too_long:
                            advice = "Put a text with commas in quotes"
                            raise ValueError(f"{length} values under {width} columns. {advice}")
                        yield rows.line_num, parse(*pick(row))
                    except ValueError as error:
                        self.set_aside(name, rows.line_num, error)
                        on_fault(pick(row)[0].strip())
            except _LineError as error:
                raise FeedError(f"{name}, line {rows.line_num + 1}: {error}") from None
            except (ValueError, csv.Error) as error:
                raise FeedError(f"{name}, line {rows.line_num}: {error}") from None

    def _list(self) -> dict[str, int]:
        if self._path.is_dir():
            files = [*self._path.glob("*.[tT][xX][tT]")] or self._path.glob("*/*.[tT][xX][tT]")
            return {str(file.relative_to(self._path)): file.stat().st_size for file in files}
        with zipfile.ZipFile(self._path) as archive:
            return {member.filename: member.file_size for member in archive.infolist()}

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        try:
            if self._path.is_dir():
                with (self._path / self._members[name]).open("rb") as file:
                    yield file
            else:
                with zipfile.ZipFile(self._path) as archive, archive.open(self._members[name]) as member:
                    yield member
        except _UNREADABLE as error:
            raise FeedError(f"{name} can't be read: {_cause(error)}") from None


class _LineError(Exception):
    """About the line that the CSV reader is waiting for."""


def _picker(
    header: list[str], required: Sequence[str], optional: Sequence[str]
) -> Callable[[list[str]], Sequence[str]]:
    """It takes a row with one empty cell at its end, which stands for the columns that the file lacks."""
    if missing := [name for name in required if name not in header]:
        hint = ". GTFS separates columns with commas" if len(header) == 1 else ""
        raise ValueError(f"the header has no {missing[0]}{hint}")
    places = [header.index(name) if name in header else len(header) for name in (*required, *optional)]
    return itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise _LineError(f"the line is longer than {MAX_LINE_CHARACTERS:,} characters")
        if "\0" in line or not (line.isascii() or _is_unicode(line)):
            raise _LineError("it is not UTF-8 text, which GTFS requires. Save the file as UTF-8")
        yield line


def _is_unicode(line: str) -> bool:
    return line.encode(errors="replace").decode() == line


def _cause(error: BaseException) -> str:
    return str(getattr(error, "strerror", None) or error)
