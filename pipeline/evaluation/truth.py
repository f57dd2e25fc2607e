"""The labels in a folder's `truth.json`."""

import json
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from detectors.types import Box
from pipeline.config.base import first_problem
from pipeline.errors import InputError

LONGEST_RECORDING_S = 7 * 24 * 3600
"""Anything later is a clock time or milliseconds, given by mistake."""
OVERRUN_S = 2.0
"""Labels may end this long after the last frame, which lasts a while, and their times are often rounded."""

Seconds = Annotated[float, Field(ge=0, le=LONGEST_RECORDING_S)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]


def _ordered(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError("should be [least, most]")
    return bounds


def _within_picture(box: Box) -> Box:
    x1, y1, x2, y2 = box
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise ValueError("should be [x1, y1, x2, y2], as fractions of the picture from 0 to 1")
    return box


Bounds = Annotated[tuple[Count, Count], AfterValidator(_ordered)]


class _Labels(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CountLabels(_Labels):
    total: Bounds | None = None
    sitting: Bounds | None = None
    standing: Bounds | None = None

    @property
    def has_counts(self) -> bool:
        return bool(self.total or self.sitting or self.standing)


class Span(CountLabels):
    from_s: Seconds
    to_s: Seconds

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if self.to_s <= self.from_s:
            raise ValueError("to_s should be later than from_s")
        if not self.has_counts:
            raise ValueError("give total, sitting or standing")
        return self


class LabelledPerson(_Labels):
    box: Annotated[Box, AfterValidator(_within_picture)]
    posture: Literal["sitting", "standing", "lying"]


class RoadLabels(_Labels):
    people: Bounds
    cyclists: Bounds
    vehicles: Bounds


class Truth(CountLabels):
    """What one file or ride shows."""

    config: str | None = None
    camera: str | None = None
    counts: tuple[Span, ...] = ()
    boardings: Count | None = None
    alightings: Count | None = None
    fall: Literal["yes", "no", "lies_down"] | None = None
    fall_starts_s: Seconds | None = None
    people: tuple[LabelledPerson, ...] | None = None
    road: RoadLabels | None = None

    # For whoever studies a failure. Nothing is scored on these.
    note: Any = None
    crossings: Any = None
    door_opens_s: Any = None
    door_closes_s: Any = None

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if (self.boardings is None) != (self.alightings is None):
            raise ValueError("give both boardings and alightings, even when one is 0")
        if (self.fall == "yes") != (self.fall_starts_s is not None):
            raise ValueError('fall_starts_s and "fall": "yes" go together')
        labels = self.counts or None, self.boardings, self.fall, self.people, self.road
        if not self.has_counts and all(label is None for label in labels):
            raise ValueError("nothing to score: give counts, boardings and alightings, fall, people or road")
        return self

    def until(self, end_s: float) -> Self:
        """Without what is labelled after the last frame."""
        changes: dict[str, Any] = {}
        if any(span.to_s > end_s + OVERRUN_S for span in self.counts):
            begun = [span for span in self.counts if span.from_s < end_s]
            changes["counts"] = tuple(
                span.model_copy(update={"to_s": min(span.to_s, end_s)}) for span in begun
            )
        if (self.fall_starts_s or 0) > end_s:
            changes |= {"fall": None, "fall_starts_s": None}
        return self.model_copy(update=changes)


def read_truth(folder: Path, only: Sequence[str] = ()) -> dict[str, Truth]:
    """The labels by file name; with `only`, those of the names that start with or match one of them."""
    path = folder / "truth.json"
    entries = _read_object(path)
    truths = {name: _parse_entry(path, name, entry) for name, entry in entries.items()}
    for pattern in only:
        if not any(matches(name, pattern) for name in truths):
            raise InputError(f"no name in {path} matches --only {pattern}; the first is {next(iter(truths))}")
    chosen = {
        name: truth
        for name, truth in truths.items()
        if not only or any(matches(name, pattern) for pattern in only)
    }
    for name, truth in chosen.items():
        if not locate(folder, name).exists():
            raise InputError(f"{path} names {name}, which is not a file or folder in {folder}")
        if truth.config and not locate(folder, truth.config).is_file():
            raise InputError(f"{path} names {truth.config}, which is not a file in {folder}")
    return chosen


def locate(folder: Path, name: str) -> Path:
    """Names may have been written on Windows."""
    return folder / name.replace("\\", "/")


def matches(name: str, pattern: str) -> bool:
    return name.startswith(pattern) or fnmatchcase(name, pattern)


def _read_object(path: Path) -> dict[str, Any]:
    try:
        entries = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}. docs/evaluation.md describes it") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(entries, dict) or not entries:
        raise InputError(f'{path} should hold one entry for each file, such as {{"a.mp4": {{"fall": "no"}}}}')
    return entries


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f'"{key}" is given {times} times')
    return dict(pairs)


def _parse_entry(path: Path, name: str, entry: object) -> Truth:
    try:
        return Truth.model_validate(entry)
    except ValidationError as error:
        plainer = {"extra_forbidden": "unknown key", "model_type": "should be an object with labels"}
        problem = first_problem(error, plainer, within=(f'"{name}"',))
        raise InputError(f"{path}: {problem}") from None
