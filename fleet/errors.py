"""The error that whoever starts the service can mend."""


class SetupError(Exception):
    """A bad option, database or file. The message names no secret."""
