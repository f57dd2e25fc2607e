"""Containers that keep a feed of any size within a few hundred megabytes of memory."""

import sqlite3
import zlib
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

CACHED_JSON_BYTES = 32_000_000  # Some 3 million stop times. The cache is emptied when it holds more.

Item = TypeVar("Item")


class Packed(Generic[Item]):
    """A list whose items are compressed, and are unpacked when they are used."""

    def __init__(self, kind: type[Item], items: Iterable[Item] = ()) -> None:
        self.content: Any = bytearray()
        self.edges: Any = array("q", [0])
        self._json = TypeAdapter(kind)
        self._cache: dict[int, Item] = {}
        self._cached_bytes = 0
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self.content += zlib.compress(self._json.dump_json(item), level=4)
        self.edges.append(len(self.content))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, number: int) -> Item:
        if number not in self._cache:
            if self._cached_bytes > CACHED_JSON_BYTES:
                self._cache, self._cached_bytes = {}, 0
            text = self._text(number)
            self._cache[number] = self._json.validate_json(text)
            self._cached_bytes += len(text)
        return self._cache[number]

    def __iter__(self) -> Iterator[Item]:
        return (self._json.validate_json(self._text(number)) for number in range(len(self)))

    def _text(self, number: int) -> bytes:
        return zlib.decompress(self.content[self.edges[number] : self.edges[number + 1]])


class DiskLists:
    """Lists by key, in a file in /var/tmp that SQLite deletes when it is closed."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384;"
            "CREATE TABLE items (key, value); CREATE INDEX by_key ON items (key)"
        )

    def append(self, key: str | int, value: bytes = b"") -> None:
        self._database.execute("INSERT INTO items VALUES (?, ?)", (key, value))

    def __getitem__(self, key: str | int) -> Iterator[bytes]:
        found = self._database.execute("SELECT value FROM items WHERE key = ? ORDER BY rowid", [key])
        return (value for (value,) in found)

    def __contains__(self, key: str | int) -> bool:
        return next(self[key], None) is not None

    def close(self) -> None:
        self._database.close()
