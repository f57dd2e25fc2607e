"""A data set in Ultralytics' format, as `pick` and the usual labelling tools write it."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from natsort import natsorted
from pydantic import BaseModel, ValidationError

from detectors.taught import CLASSES
from detectors.types import Box
from pipeline.config.document import Node, decode, read_document
from pipeline.durable import write_durably
from pipeline.errors import InputError, reading_from

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}
MAX_PICTURES = 1000
"""Teaching holds them in memory, and a few dozen are enough."""
VALIDATION_SHARE = 0.2
OVERHANG = 0.02
"""Of the picture. Labelling tools let a box overhang the edge a little, and it is then cut to fit."""
_SPLITS = {"train": False, "training": False, "val": True, "valid": True, "validation": True}


@dataclass(frozen=True)
class Labelled:
    name: str
    """One of `CLASSES`."""
    box: Box


@dataclass(frozen=True)
class Picture:
    path: Path
    is_validation: bool

    @property
    def label_file(self) -> Path:
        """In `labels` where the picture is in `images`, and otherwise beside it."""
        folder = next((each for each in self.path.parents if each.name == "images"), None)
        path = folder.with_name("labels") / self.path.relative_to(folder) if folder else self.path
        return path.with_suffix(".txt")

    @property
    def label_text(self) -> str:
        """A picture with nobody in it needs no file."""
        return _read(self.label_file) if self.label_file.exists() else ""

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.label_text.encode()).hexdigest()[:16]


class _Unchecked(BaseModel):
    format: Literal[1] = 1
    pictures: dict[str, str] = {}
    """By file name, least sure first: the revision of the labels that nobody has accepted."""


@dataclass(frozen=True)
class Dataset:
    source: Path
    """The file that names the classes."""
    classes: Mapping[int, str]
    pictures: Sequence[Picture]
    """In order of name, which is taken as the order of time."""

    def labels(self, picture: Picture) -> list[Labelled]:
        labels = []
        for number, line in enumerate(picture.label_text.splitlines(), 1):
            try:
                labels += [self._parse(line)] if line.strip() else []
            except ValueError as error:
                raise InputError(f"{picture.label_file}, line {number}: {error}") from None
        return list(dict.fromkeys(labels))

    def unchecked(self) -> list[Picture]:
        """Least sure first. Labels that were changed in another tool count as checked."""
        by_name, revisions = {each.path.name: each for each in self.pictures}, self._unchecked().pictures
        return [
            by_name[name]
            for name in revisions
            if name in by_name and by_name[name].revision == revisions[name]
        ]

    def save(self, picture: Picture, labels: Sequence[Labelled], *, is_checked: bool) -> None:
        numbers = {name: number for number, name in self.classes.items()}
        text = "".join(
            f"{numbers[each.name]} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
            for each in labels
            for x1, y1, x2, y2 in [each.box]
        )
        unchecked = self._unchecked()
        write_durably(picture.label_file, text.encode())
        unchecked.pictures[picture.path.name] = "" if is_checked else picture.revision
        write_durably(self.unchecked_file, unchecked.model_dump_json(indent=1).encode())

    @property
    def unchecked_file(self) -> Path:
        return self.source.with_name("unchecked.json")

    def _unchecked(self) -> _Unchecked:
        try:
            return _Unchecked.model_validate_json(
                _read(self.unchecked_file) if self.unchecked_file.exists() else "{}"
            )
        except ValidationError:
            raise InputError(
                f"{self.unchecked_file} is damaged, or from a later release. "
                "Without it, every picture counts as checked"
            ) from None

    def _parse(self, line: str) -> Labelled:
        try:
            number, *values = map(float, line.split())
        except ValueError:
            number, values = 0, []
        if len(values) in (4, 5):  # CVAT may add a track's number.
            x, y, width, height = values[:4]
            x1, y1, x2, y2 = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        elif len(values) >= 6 and len(values) % 2 == 0:  # Roboflow keeps an outline that was drawn.
            x1, y1, x2, y2 = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
        else:
            raise ValueError("expected a class number, centre x and y, width and height: `0 0.5 0.4 0.1 0.3`")
        if not number.is_integer() or (name := self.classes.get(int(number))) is None:
            raise ValueError(f"{self.source} has no class {number:g}")
        if name not in CLASSES:
            raise ValueError(f"the class `{name}` is unknown. In {self.source}, use {', '.join(CLASSES)}")
        if not all(map(math.isfinite, values)) or min(x1, y1) < -OVERHANG or max(x2, y2) > 1 + OVERHANG:
            raise ValueError("the box is outside the picture. Its numbers are fractions from 0 to 1")
        x1, y1, x2, y2 = max(x1, 0), max(y1, 0), min(x2, 1), min(y2, 1)
        if x2 <= x1 or y2 <= y1:
            raise ValueError("the box has no width or no height")
        return Labelled(name, (x1, y1, x2, y2))


def read_dataset(path: Path) -> Dataset:
    """`path` is its folder or its YAML file. Every label is checked."""
    path = path.absolute()
    if not path.exists() or path.suffix == ".zip":
        raise InputError(f"{path} is no folder. `cabinsight pick` writes a data set; unpack an exported one")
    files = [path] if path.is_file() else [*path.glob("data*.y*ml"), *path.glob("classes.txt")]
    if not files:
        raise InputError(f"{path} has no data.yaml, so it is not a data set in Ultralytics' format")
    dataset = _label_studio(files[0]) if files[0].suffix == ".txt" else _ultralytics(files[0])
    if len(dataset.pictures) > MAX_PICTURES:
        raise InputError(f"{path} has {len(dataset.pictures)} pictures; the limit is {MAX_PICTURES}")
    for picture in dataset.pictures:
        dataset.labels(picture)
    return dataset


def _label_studio(source: Path) -> Dataset:
    """Its export has no splits, and puts a random prefix before each uploaded file's name."""
    paths = natsorted(_in_folder(source.with_name("images")), key=lambda each: each.name.split("-", 1)[-1])
    first = len(paths) - math.ceil(VALIDATION_SHARE * len(paths))
    classes = dict(enumerate(name.strip().casefold() for name in _read(source).splitlines()))
    return Dataset(source, classes, [Picture(path, index >= first) for index, path in enumerate(paths)])


def _ultralytics(source: Path) -> Dataset:
    document = read_document(source)
    entries = document.value.items() if isinstance(document.value, dict) else ()
    names = next((node for key, node in entries if key.casefold() == "names"), document)
    numbered = names.value.items() if isinstance(names.value, dict) else enumerate(_items(names))
    classes = {str(key): node.value for key, node in numbered}
    if isinstance(names.value, str) or not classes or not all(map(str.isdecimal, classes)):
        raise names.error("list the classes, as in `names: [sitting, standing]`")
    root = next((str(node.value) for key, node in entries if key == "path"), "")
    roots = [source.parent / root, source.parent]
    pictures: dict[Path, Picture] = {}
    for key, split in entries:
        for node in _items(split) if key.casefold() in _SPLITS else ():
            for path in _listed(node, roots):
                picture = Picture(path, _SPLITS[key.casefold()])
                if pictures.setdefault(path, picture) != picture:
                    raise node.error(f"{path.name} is for both training and validation. Keep them apart")
    plain = {int(number): str(name).strip().casefold() for number, name in classes.items()}
    return Dataset(source, plain, natsorted(pictures.values(), key=lambda each: each.path.name))


def _items(node: Node) -> list[Node]:
    return node.value if isinstance(node.value, list) else [] if node.value in ("", "null") else [node]


def _listed(node: Node, roots: Sequence[Path]) -> Iterator[Path]:
    """The pictures in a folder, or in a text file that lists them."""
    if (place := _find(str(node.value), roots)) is None:
        raise node.error(f"{node.value} was not found")
    if place.is_dir():
        yield from _in_folder(place)
        return
    for number, line in enumerate(_read(place).splitlines(), 1):
        if line.strip():
            if (path := _find(line.strip(), [place.parent, *roots])) is None:
                raise InputError(f"{place}, line {number}: the picture {line.strip()} is missing")
            yield path


def _find(written: str, roots: Sequence[Path]) -> Path | None:
    """Roboflow writes `../` before its paths and CVAT `data/`, though neither folder is in the export."""
    written = written.replace("\\", "/")
    spellings = written.removeprefix("../"), written, written.removeprefix("data/")
    return next((root / each for each in spellings for root in roots if (root / each).exists()), None)


def _in_folder(folder: Path) -> list[Path]:
    def visible(place: Path) -> list[Path]:
        return [path for path in place.rglob("*") if not path.name.startswith(".")]

    paths = [path for path in visible(folder) if path.suffix.lower() in PICTURE_SUFFIXES]
    expected = {Picture(path, False).label_file for path in paths}
    for path in visible(Picture(folder / "any", False).label_file.parent):
        if path.suffix == ".txt" and path.name != "classes.txt" and path not in expected:
            raise InputError(
                f"{path}: its picture is missing from {folder}. Put it back, or delete this file"
            )
    return paths


def _read(path: Path) -> str:
    with reading_from(path):
        return decode(path.read_bytes())
