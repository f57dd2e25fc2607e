"""The error that a user can mend."""


class InputError(Exception):
    """Bad usage, configuration or input. The command line prints the message alone and exits with 2."""
