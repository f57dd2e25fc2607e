"""The outbox's SQLite format."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

from pipeline.errors import InputError
from pipeline.outputs.messages import Destination, Message, Rank
from pipeline.outputs.outbox.checkpoint import Checkpoint

FORMAT_VERSION = 1
PLAUSIBLE_VERSIONS = range(2**16)  # Any other number is damage, and must not stop the daemon.
SCHEMA = f"""
BEGIN;
CREATE TABLE ledger (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);  -- the checkpoint
CREATE TABLE messages (
    position INTEGER PRIMARY KEY,  -- the checkpoint's clock_us when it was stored
    destination TEXT NOT NULL,
    rank INTEGER NOT NULL,
    topic TEXT NOT NULL,
    payload BLOB NOT NULL,
    checksum INTEGER NOT NULL  -- CRC-32 of topic and payload: SQLite checks only its own structure
);
CREATE INDEX messages_by_rank ON messages (rank, position);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
COLUMNS = "destination, rank, topic, payload, position, checksum"
ERASE = "DELETE FROM messages WHERE position = ?"
MAX_LOG_BYTES = 4_200_000  # SQLite's log is about this long at a checkpoint, unless a burst stretched it.
MOST_REWRITTEN = 100  # Messages: about 100 kB.
LOCK_TIMEOUT_S = 0.2  # Only a person's `sqlite3` shell can hold the lock, and an alert won't wait for that.


class DamageError(sqlite3.DatabaseError):
    """Damage that SQLite itself does not raise."""


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # Our statements are fixed, so SQLITE_ERROR means that a table or a column is gone.
    damage_codes = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    return isinstance(error, DamageError) or code in damage_codes


def _row(message: Message) -> tuple[object, ...]:
    checksum = zlib.crc32(message.topic.encode() + message.payload)
    return message.destination, message.rank, message.topic, message.payload, message.position, checksum


def intact_message(row: tuple[Any, ...]) -> Message | None:
    """None if the row is not as it was written."""
    with suppress(AttributeError, IndexError, TypeError, ValueError):
        message = Message(Destination(row[0]), Rank(row[1]), *row[2:5])
        if _row(message) == row:
            return message
    return None


def _all_intact(messages: Iterable[Message | None]) -> list[Message]:
    found = list(messages)
    if None in found:
        raise DamageError("a message is not as it was written")
    return list(filter(None, found))


class Store:
    """One database. Any method may raise `sqlite3.Error`."""

    def __init__(self, uri: str) -> None:
        self._database = sqlite3.connect(uri, LOCK_TIMEOUT_S, uri=True, check_same_thread=False)
        self._database.text_factory = lambda text: text.decode(errors="replace")
        self.count = 0

    @classmethod
    def in_memory(cls) -> Self:
        store = cls("file::memory:")
        store._database.executescript(SCHEMA)
        return store

    @classmethod
    def check_reaches(cls, path: Path, known: Checkpoint) -> None:
        """Raise if a file has fallen behind a checkpoint. It only reads, so a flawed log stays as it is."""
        with suppress(UnicodeDecodeError), closing(cls(f"{path.absolute().as_uri()}?mode=ro")) as store:
            if store._value("PRAGMA user_version") > FORMAT_VERSION:
                return
            saved = store.checkpoint()
            if saved is None or (saved.stream_id == known.stream_id and saved.seq < known.seq):
                raise DamageError("its newest events are gone")

    @classmethod
    def open(cls, path: Path, access: str = "mode=rwc") -> Self:
        """Open and check a file, or make it. `access` is a parameter of SQLite's URI."""
        store = cls(f"{path.absolute().as_uri()}?{access}")
        try:
            store._prepare(path, writable=access == "mode=rwc")
        except BaseException as error:
            store.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's own message quoted the garbage.
                raise DamageError("its schema is unreadable") from error
            raise
        return store

    def _prepare(self, path: Path, writable: bool) -> None:
        version = self._value("PRAGMA user_version")
        if version not in PLAUSIBLE_VERSIONS:
            raise DamageError("its format number is unreadable")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, and this cabinsight reads format {FORMAT_VERSION}. "
                "Upgrade cabinsight, or move the file away to start without its events."
            )
        if self._database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise DamageError("it failed SQLite's check")
        if writable:
            self._database.executescript(  # One sync for each transaction.
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                f"PRAGMA journal_size_limit = {MAX_LOG_BYTES};"
            )
            if version == 0:
                self._database.executescript(SCHEMA)
        self.count = self._value("SELECT count(*) FROM messages")
        self.checkpoint()

    def checkpoint(self) -> Checkpoint | None:
        row = self._database.execute("SELECT json FROM ledger").fetchone()
        try:
            return Checkpoint.model_validate_json(row[0]) if row else None
        except ValueError as error:
            raise DamageError("its checkpoint is unreadable") from error

    def write(
        self,
        checkpoint: Checkpoint,
        added: Iterable[Message],
        erased: Collection[int],
        oldest: int,
        max_bytes: int,
    ) -> int:
        """Do it all in one transaction. Return how many messages were dropped for their age or for room."""
        with self._database as database:
            insert = f"INSERT OR IGNORE INTO messages ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
            count = self.count + database.executemany(insert, map(_row, added)).rowcount
            count -= database.executemany(ERASE, zip(erased)).rowcount
            dropped = database.execute("DELETE FROM messages WHERE position < ?", [oldest]).rowcount
            while dropped < count and self._used_bytes() > max_bytes:
                database.execute(
                    "DELETE FROM messages WHERE position = "
                    "(SELECT min(position) FROM messages WHERE rank = (SELECT max(rank) FROM messages))"
                )
                dropped += 1
            counts = {"dropped": checkpoint.dropped + dropped, "depth": count - dropped}
            saved = checkpoint.model_copy(update=counts)
            database.execute("REPLACE INTO ledger VALUES (1, ?)", [saved.model_dump_json()])
        self.count = count - dropped
        return dropped

    def wipe(self) -> None:
        """Remove the copies of deleted messages that `secure_delete` misses.

        They are in the log, and in the gaps of pages whose rows SQLite has moved. The gaps last only as long
        as a backlog does, which is too large to write again each time.
        """
        if self.count <= MOST_REWRITTEN and self._value("PRAGMA freelist_count"):
            self._database.execute("VACUUM")
        self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def erase(self, position: int) -> bool:
        """Return whether it was here."""
        with self._database as database:
            found = database.execute(ERASE, [position]).rowcount
        self.count -= found
        return bool(found)

    def page(self, destination: Destination, rank: Rank, after: int, limit: int) -> list[Message]:
        """The oldest messages after a position."""
        query = "WHERE destination = ? AND rank = ? AND position > ? ORDER BY position LIMIT ?"
        return _all_intact(self._select(query, destination, rank, after, limit))

    def newest(self, destination: Destination, rank: Rank, limit: int) -> list[Message]:
        query = "WHERE destination = ? AND rank = ? ORDER BY position DESC LIMIT ?"
        return _all_intact(self._select(query, destination, rank, limit))

    def everything(self) -> Iterator[Message]:
        return filter(None, self._select("ORDER BY position"))

    def close(self) -> None:
        self._database.close()

    def _select(self, query: str, *values: object) -> Iterator[Message | None]:
        return map(intact_message, self._database.execute(f"SELECT {COLUMNS} FROM messages {query}", values))

    def _used_bytes(self) -> int:
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")
        return pages * self._value("PRAGMA page_size")

    def _value(self, query: str) -> int:
        return int(self._database.execute(query).fetchone()[0])
