"""Keeping what the cameras have learnt in `state_dir`, so that a restart forgets none of it."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from pipeline.cabin.memory import UNKNOWN_VIEW, CameraMemory
from pipeline.durable import write_durably

log = logging.getLogger(__name__)

FILE_NAME = "cameras.json"


class _File(BaseModel):
    version: Literal[1]
    cameras: dict[str, CameraMemory]


def read_memories(state_dir: Path, cameras: Iterable[str]) -> dict[str, CameraMemory]:
    """A bad file is no reason to stop, but nothing then shows that the cameras point as they did."""
    try:
        return _File.model_validate_json((state_dir / FILE_NAME).read_bytes()).cameras
    except FileNotFoundError:
        return {}
    except (OSError, ValidationError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.errors()[0]["msg"]
        log.warning(
            "%s can't be read (%s), so each camera is `moved` until its view is accepted on the page",
            state_dir / FILE_NAME,
            reason,
        )
        return dict.fromkeys(cameras, UNKNOWN_VIEW)


def write_memories(state_dir: Path, cameras: Mapping[str, CameraMemory]) -> None:
    try:
        write_durably(
            state_dir / FILE_NAME, _File(version=1, cameras=dict(cameras)).model_dump_json().encode()
        )
    except OSError as error:
        log.warning("%s can't be written: %s", state_dir / FILE_NAME, error.strerror)
