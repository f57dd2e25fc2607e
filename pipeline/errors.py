"""The errors that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Bad usage, configuration or input. The command line prints the message alone and exits with 2."""

    exit_status = 2


class UnavailableError(InputError):
    """A device or download is missing, perhaps only for now. The unit restarts after 1, but not after 2."""

    exit_status = 1


@contextmanager
def reading_from(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path} can't be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path} can't be written: {error.strerror}") from None
