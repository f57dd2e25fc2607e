"""Zones saved from the editor.

They lie in `state_dir`, the one place where the hardened unit may write, and override the configuration
files' zones camera by camera. Masks are the exception: they add to the files', and can lift none of them.
"""

import hashlib
import json
import logging
import math
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from pipeline.config import saved_masks
from pipeline.config.base import Polygon, Section, first_problem
from pipeline.config.cameras import Camera, DoorZone, FloorMarks, Seat
from pipeline.config.root import Config
from pipeline.config.saved_masks import CameraMasks, MaskFile
from pipeline.durable import write_durably
from pipeline.errors import InputError

log = logging.getLogger(__name__)

FILE_NAME = "zones.json"
FORMAT_VERSION = 2
"""Format 1 has only `area`, `seats` and `doors`, and reads as format 2."""

_MODEL_KEYS = ("view", "lens", "floor")
_Model = TypeVar("_Model", bound=BaseModel)


class Zones(Section):
    """What the editor sets for one camera. A `view`, `lens` or `floor` of None follows the files."""

    area: Polygon | None
    seats: tuple[Seat, ...]
    doors: tuple[DoorZone, ...]
    view: Literal["angled", "overhead"] | None = None
    lens: Literal["normal", "fisheye"] | None = None
    floor: FloorMarks | None = None
    masks: tuple[Polygon, ...] = ()

    @staticmethod
    def of(camera: Camera) -> "Zones":
        return Zones.model_construct(**{key: getattr(camera, key) for key in Zones.model_fields})

    @property
    def revision(self) -> str:
        """Tells an editor whether these are still the zones that it began from."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def applied_to(self, configured: Camera) -> Camera:
        own = {key: value for key, value in self if value is not None or key not in _MODEL_KEYS}
        return _changed(configured, own | {"masks": tuple(dict.fromkeys((*configured.masks, *self.masks)))})

    def beyond(self, configured: Camera) -> "Zones":
        """Without what the files say already, so that a later change to them still takes effect."""
        unchanged = {key: None for key in _MODEL_KEYS if getattr(self, key) == getattr(configured, key)}
        masks = tuple(mask for mask in self.masks if mask not in configured.masks)
        return self.model_copy(update=unchanged | {"masks": masks})


class _File(Section):
    version: int
    cameras: dict[str, Zones]


class SavedZones:
    """The saved files, and the configuration that they give. Only a newer format raises InputError."""

    def __init__(self, from_files: Config) -> None:
        self.from_files = from_files
        self._path = from_files.state_dir / FILE_NAME
        self._masks_path = from_files.state_dir / saved_masks.FILE_NAME
        self._notices: list[str] = []
        self._is_ignored = False
        self.zones: dict[str, Zones] = {}
        self._masks: MaskFile = self._read()
        self._follow_renames()
        self._doubts = {
            camera.name: doubt
            for camera in from_files.cameras
            if (doubt := self._masks.doubt(camera, from_files.cameras))
        }
        self.config = self._in_force()

    @property
    def withheld(self) -> dict[str, str]:
        """The cameras whose pictures must not be shown, kept, sent or captioned, each with the reason."""
        return {
            name: f"No picture of camera {name} is shown, kept, sent or captioned, because {doubt}. "
            "On the page, under Zones, draw its masks or press Confirm masks."
            for name, doubt in self._doubts.items()
        }

    @property
    def warnings(self) -> list[str]:
        """Sentences for `health` and `check`."""
        return [*self._notices, *self.withheld.values()]

    def save(self, changes: Mapping[str, Zones | None], confirmed: Collection[str] = ()) -> None:
        """Raises ValidationError or OSError, and then changes nothing. None goes back to the files' zones.

        A camera's pictures are no longer withheld once it is `confirmed`, or has been given a new mask.
        """
        configured = {camera.name: camera for camera in self.from_files.cameras}
        zones = {name: kept for name, kept in self.zones.items() if name not in changes}
        zones |= {name: drawn.beyond(configured[name]) for name, drawn in changes.items() if drawn}
        config = with_zones(self.from_files, zones)
        doubts = {
            name: doubt
            for name, doubt in self._doubts.items()
            if name not in confirmed and set(_masks_of(zones, name)) <= set(_masks_of(self.zones, name))
        }
        # Masks in either file hold, so a power cut between the two lifts none.
        masks = self._masks_with(zones, doubts)
        write_durably(self._masks_path, masks.model_dump_json().encode())
        if self._is_ignored and self._path.exists():
            names = (self._path.with_name(f"zones.unused-{number}.json") for number in count(1))
            shutil.copyfile(self._path, next(name for name in names if not name.exists()))
        write_durably(self._path, _File(version=FORMAT_VERSION, cameras=zones).model_dump_json().encode())
        self.zones, self.config, self._doubts, self._masks = zones, config, doubts, masks
        self._notices, self._is_ignored = [], False

    def update_copy(self) -> None:
        """For the daemon's start: copy masks that only `zones.json` has, and note each camera's source."""
        if self.zones and not self.warnings:
            with suppress(OSError):  # `zones.json` is sound, and the outbox reports a failing disk.
                content = self._masks_with(self.zones, {}).model_dump_json().encode()
                if not self._masks_path.exists() or self._masks_path.read_bytes() != content:
                    write_durably(self._masks_path, content)

    def _read(self) -> MaskFile:
        """Sets `zones`, and returns the masks of both files."""
        file, fault = _load(self._path, _File, FORMAT_VERSION)
        copy, copy_fault = _load(self._masks_path, MaskFile, saved_masks.FORMAT_VERSION)
        self.zones = file.cameras if file else {}
        masks = copy or MaskFile(version=1, cameras={}, is_incomplete=not file and bool(fault or copy_fault))
        known = dict(masks.cameras)
        for name, zones in self.zones.items():
            if zones.masks or not copy:
                known[name] = known.get(name, CameraMasks()).adding(zones.masks)
        if not file and (fault or any(own.masks for own in known.values())):
            self._ignore_saved_zones(fault or "are missing")
        return masks.model_copy(update={"cameras": known})

    def _follow_renames(self) -> None:
        old_names = self._masks.old_names(self.from_files.cameras)
        self._notices += [
            f"Camera {new} uses the zones and masks saved for camera {old}, which had the same `source`. "
            "Save zones on the page to keep them under the new name."
            for new, old in old_names.items()
            if old in self.zones
        ]
        self.zones = _renamed(self.zones, old_names)
        self._masks = self._masks.model_copy(update={"cameras": _renamed(self._masks.cameras, old_names)})

    def _in_force(self) -> Config:
        try:
            return self._with_masks(self.zones)
        except ValidationError as error:
            fault = first_problem(error)
        self._ignore_saved_zones(f"don't fit the configuration ({fault})")
        try:
            return self._with_masks({})
        except ValidationError:  # With the files' own masks, they are too many.
            self._doubts |= dict.fromkeys(self.zones, "it has too many masks")
            self.zones = {}
            return self.from_files

    def _with_masks(self, zones: Mapping[str, Zones]) -> Config:
        self.zones = dict(zones)
        for camera in self.from_files.cameras:
            if (own := self._masks.cameras.get(camera.name)) and own.masks:
                drawn = zones.get(camera.name) or Zones.of(camera).beyond(camera)
                self.zones[camera.name] = drawn.model_copy(update={"masks": own.masks})
        return with_zones(self.from_files, self.zones)

    def _masks_with(self, zones: Mapping[str, Zones], doubts: Mapping[str, str]) -> MaskFile:
        masks = {name: own.masks for name, own in zones.items()}
        return self._masks.updated(self.from_files.cameras, masks, doubts)

    def _ignore_saved_zones(self, fault: str) -> None:
        self._is_ignored = True
        self._notices.append(
            f"The zones saved in {self._path} {fault}. The configuration's zones are in force, with the "
            "saved masks that could be read. Saving on the page keeps any old file as zones.unused-N.json."
        )


def with_saved_zones(config: Config, pictures_of: Iterable[Camera] = ()) -> Config:
    """For a command that reads recordings. It is refused if it would write or caption withheld pictures."""
    saved = SavedZones(config)
    if any(camera.name in saved.withheld for camera in pictures_of):
        raise InputError(" ".join(saved.warnings))
    for warning in saved.warnings:
        log.warning("%s", warning)
    return saved.config


def with_zones(config: Config, zones: Mapping[str, Zones]) -> Config:
    """Validated like a configuration file. Zones of a camera that is not configured are passed over."""
    if not zones:
        return config
    cameras = [zones[one.name].applied_to(one) if one.name in zones else one for one in config.cameras]
    return _changed(config, {"cameras": cameras})


def _changed(model: _Model, changes: dict[str, Any]) -> _Model:
    return model.model_validate({name: getattr(model, name) for name in model.model_fields_set} | changes)


def _load(path: Path, model: type[_Model], version: int) -> tuple[_Model | None, str | None]:
    """The content, or what is wrong with it. A missing file gives neither."""
    try:
        content = json.loads(path.read_bytes())
        found = content.get("version") if isinstance(content, dict) else None
        if isinstance(found, int) and found > version:
            raise InputError(
                f"{path} has format {found}, which needs a newer cabinsight. Upgrade cabinsight."
            )
        return model.model_validate(content), None
    except (FileNotFoundError, NotADirectoryError):
        return None, None
    except OSError as error:
        return None, f"can't be read ({error.strerror})"
    except ValidationError as error:
        return None, f"are damaged ({first_problem(error)})"
    except (ValueError, RecursionError):
        return None, "are damaged (the file is empty, cut short or not JSON)"


def _masks_of(zones: Mapping[str, Zones], camera: str) -> tuple[Polygon, ...]:
    return zones[camera].masks if camera in zones else ()


def _renamed(by_name: Mapping[str, _Model], old_names: Mapping[str, str]) -> dict[str, _Model]:
    kept = {name: value for name, value in by_name.items() if name not in old_names.values()}
    return kept | {new: by_name[old] for new, old in old_names.items() if old in by_name}


def as_yaml(cameras: Iterable[Camera]) -> str:
    """A configuration file with the zones and how to read them, but no source or secret."""
    exported = list(map(_exported, cameras))
    text = yaml.dump(
        {"cameras": exported}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf
    )
    return text.replace("${", "$${")  # A name must not come back as a reference to a secret.


def _exported(camera: Camera) -> dict[str, Any]:
    """A key that is left out follows the earlier file, so a camera without masks lifts none there."""
    chosen = camera.model_fields_set.intersection(_MODEL_KEYS)
    unless_default = {"role", "rotate", "aspect", "masks"}
    return (
        {"name": camera.name}
        | camera.model_dump(mode="json", include=chosen)
        | camera.model_dump(mode="json", include=unless_default, exclude_defaults=True)
        | Zones.of(camera).model_dump(mode="json", include={"area", "seats", "doors"}, exclude_defaults=True)
    )


class _Dumper(yaml.SafeDumper):
    """Writes a polygon on one line, not a line for each point."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, not any(isinstance(item, dict) for item in sequence))
