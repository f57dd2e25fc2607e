"""The outbox's files: the lock on their folder, the copy of the checkpoint, and replacing a damaged file."""

import errno
import fcntl
import logging
import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from pipeline.durable import sync_folder, write_durably
from pipeline.errors import InputError
from pipeline.outputs.outbox.carving import PAGE_BYTES
from pipeline.outputs.outbox.checkpoint import Checkpoint
from pipeline.outputs.outbox.store import DamageError, Store

log = logging.getLogger(__name__)

DAMAGED_FILES_KEPT = 2  # A failing disk must not fill up with them. The oldest goes first.
MIN_FREE_BYTES = 1_000_000  # With less, a full disk would be full again within minutes.
SUFFIXES = ("-shm", "-wal", "")  # The database is last, so that its name says whether a move is complete.
SYSTEM_FOLDERS = "/ /dev/shm /etc /home /mnt /opt /run /srv /tmp /var /var/lib /var/tmp".split()  # noqa: SIM905
"""A daemon that runs as root must not lock everyone else out of these."""
DISK_FAULTS = (errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.EIO)


def lock_folder(folder: Path) -> int | None:
    """Return the descriptor that holds the lock, or None if the disk won't let the folder be made."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)  # Not a lock file, which a full disk would refuse.
    except OSError as error:
        if error.errno in DISK_FAULTS:
            return None
        raise InputError(f"state_dir {folder} can't be used as a folder: {error.strerror}.") from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(
            f"Another cabinsight is already using state_dir {folder}. Stop it, or choose another folder."
        ) from None
    try:
        _close_to_others(folder)
    except OSError as error:
        if error.errno not in DISK_FAULTS:
            os.close(descriptor)
            raise InputError(
                f"Other users can open state_dir {folder}, and it is not this user's alone. "
                "Choose a folder of its own, or give this one mode 700."
            ) from error
    return descriptor


def _close_to_others(folder: Path) -> None:
    if folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        owners = {entry.lstat().st_uid for entry in folder.iterdir()}
        if owners - {0, os.geteuid()} or str(folder.resolve()) in SYSTEM_FOLDERS:
            raise PermissionError
        folder.chmod(stat.S_IRWXU)
        log.warning("Other users could open state_dir %s, so its mode is now 700.", folder)


def origin(path: Path) -> int | None:
    """The change time of a file that is never written again. No copying tool can preserve that."""
    marker = Path(f"{path}-origin")
    with suppress(OSError):
        if not marker.exists():
            write_durably(marker, b"")
        return marker.stat().st_ctime_ns
    return None


def looks_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free >= MIN_FREE_BYTES
    return False


def open_to_read(path: Path) -> Store | None:
    # Reading the log takes a scratch file. Where that can't be made, `immutable` reads without the log.
    for access in ("mode=ro", "immutable=1"):
        with suppress(sqlite3.Error):
            return Store.open(path, access)
    return None


def open_to_write(path: Path) -> Store:
    """SQLite takes an empty file for a new one and ends a log at its first flaw, and says nothing."""
    if not os.path.exists(path):  # noqa: PTH110 - Path's raises in a forbidden folder.
        return _create(path)
    if path.stat().st_size < PAGE_BYTES:
        raise DamageError("it is empty")
    if copy := read_copy(path):
        Store.check_reaches(path, copy)
    return Store.open(path)


def write_copy(path: Path, checkpoint: Checkpoint) -> None:
    """Keep the checkpoint outside the database too. It is not synced, so it may be behind but never ahead."""
    with suppress(OSError), os.fdopen(os.open(_copy(path), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(checkpoint.model_dump_json().encode())
        file.truncate()  # Emptying it first would make ext4 write it out every time.


def read_copy(path: Path) -> Checkpoint | None:
    with suppress(OSError, ValueError):
        return Checkpoint.model_validate_json(_copy(path).read_bytes())
    return None


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a name for writing the replacement of a damaged file. It counts only once it is whole."""
    draft = path.with_stem(f"{path.stem}-unfinished")
    _remove(draft)
    try:
        yield draft
        _move(draft, _replacement(path))
    finally:
        _remove(draft)


def replace_damaged(path: Path) -> None:
    """If a replacement is ready, put it in place. After a power cut, this carries on where it was."""
    replacement = _replacement(path)
    if not os.path.exists(replacement):  # noqa: PTH110
        return
    if path.exists():
        names = [path, *(set_aside_as(path, age + 1) for age in range(DAMAGED_FILES_KEPT))]
        for source, target in reversed(list(pairwise(names))):
            _remove(target)
            _move(source, target)
    _copy(path).unlink(missing_ok=True)
    _move(replacement, path)
    sync_folder(path.parent)


def set_aside_as(path: Path, age: int = 1) -> Path:
    return path.with_stem(f"{path.stem}-damaged-{age}")


def _create(path: Path) -> Store:
    with suppress(OSError):
        _copy(path).unlink()
    try:
        return Store.open(path)
    except sqlite3.Error:
        with suppress(OSError):
            _remove(path)  # On a full disk it is left empty, which would count as a loss.
        raise


def _copy(path: Path) -> Path:
    return Path(f"{path}-checkpoint")


def _replacement(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-salvaged")


def _move(source: Path, target: Path) -> None:
    for suffix in SUFFIXES:
        with suppress(FileNotFoundError):
            Path(f"{source}{suffix}").rename(f"{target}{suffix}")


def _remove(path: Path) -> None:
    for suffix in SUFFIXES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)
