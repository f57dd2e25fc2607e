"""A folder with the recordings of a vehicle's cameras: a file, or a folder of files, named after each."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

from natsort import natsorted, ns
from pydantic import ValidationError

from pipeline.analysis.file_times import file_starts
from pipeline.analysis.recordings import Part, Recording, dated_parts, numbered_parts
from pipeline.config.cameras import MAX_CAMERAS, Camera
from pipeline.config.root import Config
from pipeline.errors import InputError, reading_from

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".asf", ".wmv", ".dav"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".ps", ".mjpg", ".mjpeg"),
    *(".264", ".h264", ".265", ".h265", ".hevc"),
}
"""Recorders put indexes, previews and logs beside their videos."""
LONGEST_RIDE = timedelta(days=7)
"""Files dated further apart are from a clock that was reset."""


@dataclass(frozen=True)
class Ride:
    config: Config
    """With a camera that has no recording too, since the vehicle was blind there."""
    recordings: tuple[Recording, ...]


def find_ride(folder: Path, config: Config) -> Ride:
    """A configuration without cameras gets a cabin camera for each name in the folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. A ride is one, with a video for each camera")
    with reading_from(folder):
        videos = {entry: found for entry in sorted(folder.iterdir()) if (found := _videos(entry))}
    if not videos:
        raise InputError(f"{folder} holds no video: none of {', '.join(sorted(VIDEO_SUFFIXES))}")
    cameras = config.cameras or _plain_cameras(folder, list(videos))
    entries = _match(folder, list(videos), cameras)
    parts = _place({entry: videos[entry] for entry in entries.values()})
    recordings = (
        Recording(camera, parts[entries[camera.name]]) for camera in cameras if camera.name in entries
    )
    return Ride(config.model_copy(update={"cameras": cameras}), tuple(recordings))


def _videos(entry: Path) -> list[Path]:
    """Without hidden files, such as the `._` twins that macOS leaves, and our own annotated copies."""
    return natsorted(
        (
            path
            for path in (entry.rglob("*") if entry.is_dir() else [entry])
            if path.suffix.lower() in VIDEO_SUFFIXES
            and not path.stem.endswith(".annotated")
            and not any(name.startswith(".") for name in path.relative_to(entry.parent).parts)
            and not path.is_dir()
        ),
        alg=ns.PATH | ns.IGNORECASE,
    )


def _name(entry: Path) -> str:
    """With accents as they are typed, though macOS stores them as characters of their own."""
    return normalize("NFC", entry.name if entry.is_dir() else entry.stem).strip()


def _plain_cameras(folder: Path, entries: Sequence[Path]) -> tuple[Camera, ...]:
    names = {_name(entry).casefold(): _name(entry) for entry in entries}.values()
    if len(names) > MAX_CAMERAS:
        raise InputError(f"{folder} names over {MAX_CAMERAS} cameras. Put each camera's files in one folder")
    cameras = []
    for name in names:
        try:
            cameras.append(Camera(name=name))
        except ValidationError:
            raise InputError(f'{folder}: "{name}" is no camera name; use letters, digits, - and _') from None
    if len(cameras) > 1:
        log.warning(
            "No camera is configured, so anyone who is seen by two of %s counts twice", ", ".join(names)
        )
    return tuple(cameras)


def _match(folder: Path, entries: Sequence[Path], cameras: Sequence[Camera]) -> dict[str, Path]:
    """The file or folder of each camera that has one. Letter case matters only where it tells two apart."""
    names = [camera.name for camera in cameras]
    spellings = {normalize("NFC", name).casefold(): name for name in names} | {name: name for name in names}
    matched: dict[str, Path] = {}
    for entry in entries:
        name = spellings.get(_name(entry)) or spellings.get(_name(entry).casefold())
        if name in matched:
            raise InputError(f"{matched[name]} and {entry} are both named after camera {name}; keep one")
        if name:
            matched[name] = entry
    if not matched:
        raise InputError(
            f"nothing in {folder} is named after a camera: it has {', '.join(map(_name, entries))}, "
            f"and the cameras are {', '.join(names)}"
        )
    for entry in entries:
        if entry not in matched.values():
            log.warning("%s is left out, since the cameras to analyse are %s", entry, ", ".join(names))
    for name in names:
        if name not in matched:
            log.warning("%s has no video of camera %s, which is taken to be offline", folder, name)
    return matched


def _place(videos: Mapping[Path, Sequence[Path]]) -> dict[Path, tuple[Part, ...]]:
    """By the times in their names, where all of a camera's files have one."""
    names = {
        path: path.with_suffix("").relative_to(entry).as_posix()
        for entry, paths in videos.items()
        if entry.is_dir() and not _is_numbered(paths)
        for path in paths
    }
    starts, dated = file_starts(names), {}
    for entry, paths in videos.items():
        if not (undated := [path for path in paths if path not in starts]):
            dated[entry] = {path: starts[path] for path in paths}
        elif len(undated) < len(paths):
            log.warning("%s has no time in its name, so the gaps in %s are unknown", undated[0], entry)
    parts = {entry: numbered_parts(paths) for entry, paths in videos.items() if entry not in dated}
    if files := sorted((start.time, path) for own in dated.values() for path, start in own.items()):
        (start, first), (end, last) = files[0], files[-1]
        if end - start > LONGEST_RIDE:
            raise InputError(
                f"{first} and {last} are over {LONGEST_RIDE.days} days apart, so not of one ride"
            )
        parts |= {entry: dated_parts(own, start) for entry, own in dated.items()}
    return parts


def _is_numbered(paths: Sequence[Path]) -> bool:
    """`000001` and `000002` in a day's folder are a count, though each could be a time of day."""
    numbers = [int(path.stem) for path in paths if len(path.stem) == 6 and path.stem.isdecimal()]
    return any(later - earlier == 1 for earlier, later in pairwise(numbers))
