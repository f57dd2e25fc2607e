"""Options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.logs import start_logging

if TYPE_CHECKING:
    from pipeline.config.root import Config

ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--config", metavar="FILE", help="Configuration. Repeat it: later files override earlier ones."
    ),
]


def set_up(files: list[Path] | None, *, live: bool = False, captions: bool = False) -> "Config":
    """Start logging, and load the configuration with only the secrets that the command needs."""
    from pipeline.config.loader import load_config

    start_logging()
    return load_config(files or [], live=live, captions=captions)
