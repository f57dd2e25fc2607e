"""A second copy of the masks saved on the page, with the cameras that they were drawn for.

It keeps the masks in force when `zones.json` is lost, and shows when a name has come to mean another picture.
"""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Literal

from pydantic import Field

from pipeline.config.base import Polygon, Section
from pipeline.config.cameras import Camera

FILE_NAME = "masks.json"
FORMAT_VERSION = 1


class CameraMasks(Section):
    masks: tuple[Polygon, ...] = ()
    source: str | None = None
    """A digest. It is None, like `rotate`, for a camera that is known only from `zones.json`."""
    rotate: int | None = None

    def adding(self, masks: tuple[Polygon, ...]) -> "CameraMasks":
        return self.model_copy(update={"masks": tuple(dict.fromkeys((*self.masks, *masks)))})


class MaskFile(Section):
    version: Literal[1]
    cameras: dict[str, CameraMasks]
    """Cameras without masks are listed too, so that they are known to have none."""
    is_incomplete: bool = False
    """Both files were lost, so a camera that is not listed may have had masks."""
    doubts: dict[str, str] = Field(default_factory=dict)
    """By camera name and by source digest: the doubts that were open at the last save."""

    def old_names(self, cameras: Sequence[Camera]) -> dict[str, str]:
        """By new name: the one camera that had the same source and has left the configuration."""
        found = {}
        for camera in cameras:
            source = _source_digest(camera)
            matches = [name for name, own in self._absent(cameras).items() if own.source == source]
            if source and camera.name not in self.cameras and len(matches) == 1:
                found[camera.name] = matches[0]
        return found

    def doubt(self, camera: Camera, cameras: Sequence[Camera]) -> str | None:
        """Why the masks saved under this camera's name may not be the ones that it should have."""
        own, source = self.cameras.get(camera.name), _source_digest(camera)
        has_its_masks = own and own.masks and own.source == source
        if earlier := self.doubts.get(camera.name) or (not has_its_masks and self.doubts.get(source or "")):
            return earlier
        if own is None and self.is_incomplete:
            return "the saved masks were lost"
        if own and own.masks and own.rotate not in (None, camera.rotate):
            return f"its masks were drawn with `rotate: {own.rotate}`"
        if own and (None in (own.source, source) or own.source == source):
            return None
        for name, other in self.cameras.items():
            if other.masks and source and other.source == source:
                return f"masks were saved for its `source` under the name {name}"
            if other.masks and name in self._absent(cameras) and not (own and own.masks):
                return f"it may be camera {name}, which has saved masks and is no longer configured"
        return None

    def updated(
        self, cameras: Sequence[Camera], masks: Mapping[str, tuple[Polygon, ...]], doubts: Mapping[str, str]
    ) -> "MaskFile":
        """A camera in doubt keeps its entry as it was, and its doubt."""
        keys = {camera.name: (camera.name, _source_digest(camera) or camera.name) for camera in cameras}
        configured = set(chain(*keys.values()))
        kept = {key: doubt for key, doubt in self.doubts.items() if key not in configured}
        certain = {
            camera.name: CameraMasks(
                masks=masks.get(camera.name, ()), source=_source_digest(camera), rotate=camera.rotate
            )
            for camera in cameras
            if camera.name not in doubts
        }
        kept |= {key: doubt for name, doubt in doubts.items() for key in keys[name]}
        return self.model_copy(update={"cameras": self.cameras | certain, "doubts": kept})

    def _absent(self, cameras: Sequence[Camera]) -> Mapping[str, CameraMasks]:
        configured = {camera.name for camera in cameras}
        return {name: own for name, own in self.cameras.items() if name not in configured}


def _source_digest(camera: Camera) -> str | None:
    if camera.source is None:
        return None
    without_login = camera.source.get_secret_value().rpartition("@")[2].rpartition("://")[2]
    return hashlib.sha256(f"{without_login} {camera.stream or 1}".encode()).hexdigest()[:8]
