"""One camera's consecutive files as a single recording, with the gaps that the recorder left."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, pairwise
from pathlib import Path

from pipeline.analysis.file_times import SECOND_PRECISION_S, Start
from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources.frame import Frame
from pipeline.sources.recording import read_recording

log = logging.getLogger(__name__)

MOST_MISSING_FILES = 10
"""A longer jump in the files' numbers is no count, but a time of day or the like."""

_LAST_NUMBER = re.compile(r"(\d+)(\D*)$")


@dataclass(frozen=True)
class Part:
    path: Path
    start_s: float | None = None
    """From the ride's start. Without it, the file follows the one before."""
    missing_before: int = 0
    """How many files the numbering skips before this one."""
    precision_s: float = SECOND_PRECISION_S
    """A file whose name starts this near the end of the last one simply follows it."""


@dataclass(frozen=True)
class Recording:
    """What one camera recorded."""

    camera: Camera
    parts: tuple[Part, ...]

    def frames(self, on_error: Callable[[InputError], None] | None = None) -> Iterator[Frame]:
        """With `on_error`, a file that can't be read is reported to it and becomes a gap."""
        end_s, length_s, missing = 0.0, 0.0, 0
        for part in self.parts:
            missing += part.missing_before
            try:
                if missing and part.start_s is None:  # A recorder cuts its files to one length.
                    start_s = end_s + missing * (length_s or self._length_s(part))
                elif part.start_s is None or (end_s and abs(part.start_s - end_s) <= part.precision_s):
                    start_s = end_s
                else:
                    start_s = part.start_s
                self._tell_of_break(part, start_s - end_s)
                for frame, frame_end_s in self._timed(part):
                    length_s = frame_end_s
                    if (time_s := round(start_s + frame.time_s, 6)) >= end_s:
                        yield replace(frame, time_s=time_s)
                end_s, missing = max(end_s, round(start_s + length_s, 6)), 0
            except InputError as error:
                if on_error is None:
                    raise
                on_error(error)
                missing += 1

    def _timed(self, part: Part) -> Iterator[tuple[Frame, float]]:
        """Each frame, and the time at which the next would come."""
        for index, frame in enumerate(read_recording(part.path, self.camera)):
            yield frame, frame.time_s + (frame.time_s / index if index else 0.001)

    def _length_s(self, part: Part) -> float:
        return max(end_s for _, end_s in self._timed(part))

    def _tell_of_break(self, part: Part, gap_s: float) -> None:
        if gap_s > SECOND_PRECISION_S:
            log.warning("%s: nothing was recorded for %.0f s before it", part.path, gap_s)
        elif gap_s < -SECOND_PRECISION_S:
            log.warning("%s: %.0f s overlap the files before it, and are skipped", part.path, -gap_s)


def dated_parts(starts: Mapping[Path, Start], ride_start: datetime) -> tuple[Part, ...]:
    """Files that share a time follow each other, if only their last numbers differ."""
    parts: list[Part] = []
    for time, group in groupby(
        sorted(starts, key=lambda path: starts[path].time), lambda path: starts[path].time
    ):
        first, *others = paths = list(group)
        for other in others:
            if len({(path.parent, _LAST_NUMBER.sub(r"\2", path.stem)) for path in (first, other)}) > 1:
                raise InputError(
                    f"{first} and {other} begin at the same time, so they are two channels or two copies. "
                    "Keep one camera's files in each folder"
                )
        parts.append(Part(first, (time - ride_start).total_seconds(), precision_s=starts[first].precision_s))
        parts += numbered_parts(paths)[1:]
    return tuple(parts)


def numbered_parts(paths: Sequence[Path]) -> tuple[Part, ...]:
    """Files in their order, of which some may be missing, as between `007.mp4` and `009.mp4`."""
    numbers = [int(found[1]) for path in paths if (found := _LAST_NUMBER.search(path.stem))]
    skipped = [later - earlier - 1 for earlier, later in pairwise(numbers)]
    is_count = len(numbers) == len(paths) and (0 in skipped or skipped == [1])
    if not is_count:
        return tuple(map(Part, paths))
    return tuple(
        Part(path, missing_before=missing if 0 < missing <= MOST_MISSING_FILES else 0)
        for path, missing in zip(paths, [0, *skipped], strict=True)
    )
