"""The server's side of the zone editor: the zones in force, and changing them while the daemon runs."""

import logging
import threading
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any

from fastapi import Body, HTTPException
from pydantic import BaseModel, ValidationError

from pipeline.config.cameras import Camera
from pipeline.config.saved_zones import SavedZones, Zones
from pipeline.web.refusals import refusal

log = logging.getLogger(__name__)

Rezone = Callable[[Sequence[Camera]], None]


class Change(BaseModel):
    camera: str
    revision: str
    """Of the zones that the drawing began from."""
    zones: Any
    """None goes back to the files' zones."""


class Editor:
    def __init__(self, saved: SavedZones, rezone: Rezone) -> None:
        self._configured = {camera.name: camera for camera in saved.from_files.cameras}
        self._rezone = rezone
        self._lock = threading.Lock()
        self._saved = saved
        for name in self._configured.keys() & self._saved.zones.keys():
            log.info("Camera %s uses the zones saved from the page, not the configuration's", name)

    @property
    def cameras(self) -> tuple[Camera, ...]:
        return self._saved.config.cameras

    def camera(self, name: str) -> Camera:
        for camera in self.cameras:
            if camera.name == name:
                return camera
        raise HTTPException(404, f"There is no camera named {name!r}.")

    def withheld(self, camera: str) -> str | None:
        """Why its pictures may not be shown."""
        return self._saved.withheld.get(camera)

    def described(self) -> list[dict[str, Any]]:
        return list(map(self._described, self.cameras))

    def save(self, changes: list[Change]) -> list[dict[str, Any]]:
        """Check, store and apply, in that order, for all of the cameras or none."""
        with self._lock:
            checked = {change.camera: self._checked(change) for change in changes}
            self._store(checked)
            log.info("Zones were saved from the page, for: %s", ", ".join(checked))
            return self.described()

    def confirm_masks(self, camera: Annotated[str, Body(embed=True)]) -> list[dict[str, Any]]:
        with self._lock:
            self._store({}, confirmed=[self.camera(camera).name])
            log.info("The masks of camera %s were confirmed on the page", camera)
            return self.described()

    def _described(self, camera: Camera) -> dict[str, Any]:
        """The configuration's masks are listed apart from the zones, since the editor can't change them."""
        zones, fixed = Zones.of(camera), self._configured[camera.name].masks
        own_masks = tuple(mask for mask in zones.masks if mask not in fixed)
        return {
            "name": camera.name,
            "role": camera.role,
            "zones": zones.model_copy(update={"masks": own_masks}),
            "fixed_masks": fixed,
            "revision": zones.revision,
            "saved": camera.name in self._saved.zones,
            "withheld": self.withheld(camera.name),
        }

    def _store(self, changes: dict[str, Zones | None], confirmed: Collection[str] = ()) -> None:
        try:
            self._saved.save(changes, confirmed)
        except ValidationError as error:
            raise HTTPException(422, refusal(error)) from None
        except OSError as error:
            reason = f"{self._saved.from_files.state_dir} can't be written: {error.strerror}."
            raise HTTPException(507, reason) from None
        self._rezone(self.cameras)

    def _checked(self, change: Change) -> Zones | None:
        in_force, configured = self.camera(change.camera), self._configured[change.camera]
        try:
            zones = None if change.zones is None else Zones.model_validate(change.zones)
            wanted = zones.applied_to(configured) if zones else configured
        except ValidationError as error:
            raise HTTPException(422, f"Camera {change.camera}: {refusal(error, change.zones)}") from None
        # A save that is repeated after a lost answer is no conflict.
        if Zones.of(in_force).revision not in (change.revision, Zones.of(wanted).revision):
            raise HTTPException(409, f"Someone else has changed the zones of camera {change.camera}.")
        return zones
