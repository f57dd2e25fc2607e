"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--config", metavar="FILE", help="Configuration. Repeat it: later files override earlier ones."
    ),
]
