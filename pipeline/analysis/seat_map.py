"""Seats suggested by recordings, as a configuration file that the editor can go on from."""

import logging
from collections.abc import Sequence
from pathlib import Path

from detectors.types import Person
from pipeline.cabin.passengers.suggestions import STAY_S, SeatFinder
from pipeline.config.cameras import Camera
from pipeline.config.saved_zones import as_yaml
from pipeline.errors import InputError, writing_to
from pipeline.sources.frame import Frame

log = logging.getLogger(__name__)


class SeatMap:
    """Any number of recordings by one camera add up to one seat map."""

    def __init__(self, path: Path, camera: Camera) -> None:
        if camera.role != "cabin":
            raise InputError(f"seats belong to cabin cameras, but {camera.name} has the role {camera.role}")
        if path.exists():
            raise InputError(f"{path} exists and may hold a drawn seat map; name a new file")
        if not path.parent.is_dir():
            raise InputError(f"{path.parent} is not a folder")
        self._path = path
        self._camera = camera
        self._finder = SeatFinder()

    def add(self, frame: Frame, people: Sequence[Person] | None) -> None:
        if people is not None:
            self._finder.update(people, frame.time_s, frame.aspect)

    def write(self) -> None:
        """The camera's zones, with the suggested seats after its own."""
        found = self._finder.seats(self._camera)
        camera = self._camera.model_copy(update={"seats": (*self._camera.seats, *found)})
        with writing_to(self._path):
            self._path.write_text(as_yaml([camera]), encoding="utf-8")
        if found:
            log.info("%s: seats suggested: %d", self._path, len(found))
        else:
            log.warning(
                "%s has no new seats: nobody sat still for %.0f s outside the known ones", self._path, STAY_S
            )
