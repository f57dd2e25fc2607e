"""Writing a small file on a computer that may lose power at any moment."""

import os
import shutil
from pathlib import Path


def write_durably(
    path: Path,
    content: bytes,
    *,
    mode: int | None = None,
    group: str | None = None,
    modified_s: float | None = None,
) -> None:
    """After a power cut the file is the old one or the new one, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    try:
        with draft.open("wb") as file:
            if mode is not None:
                draft.chmod(mode)
            if group:
                shutil.chown(draft, group=group)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        draft.unlink(missing_ok=True)  # A full disk needs the room.
        raise
    if modified_s is not None:
        os.utime(draft, (modified_s, modified_s))
    draft.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Make the names in a folder last."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
