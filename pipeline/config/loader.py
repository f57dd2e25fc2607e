"""Configuration files to a `Config`."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from pipeline.config.root import Config


def load_config(paths: Sequence[Path]) -> Config:
    """Later files override earlier ones. No files give the defaults."""
    merged: dict[str, object] = {}
    for path in paths:
        merged |= yaml.safe_load(path.read_bytes())
    return Config.model_validate(merged)
