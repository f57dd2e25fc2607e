"""Choosing the pictures of a recording that are most worth labelling."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from detectors.taught import CLASSES, POSTURES
from detectors.types import Floats, Image, Person
from pipeline.analysis.job import for_camera
from pipeline.analysis.recordings import Part, Recording
from pipeline.analysis.ride import find_ride
from pipeline.analysis.steps import analyse
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.inference.opening import open_detector
from pipeline.sources.frame import Frame
from pipeline.teaching.dataset import VALIDATION_SHARE, Dataset, Labelled, Picture, read_dataset

log = logging.getLogger(__name__)

PICTURE_SIZE_PX = 1280
INTERVAL_S = 0.5
"""Between candidates, at least."""
MAX_CANDIDATES = 600
"""About 100 MB as JPEG. Past this every other one goes, and they are taken half as often."""
CHANGE = 0.3
"""Of a thumbnail's contrast. A pixel that differs by less has not changed."""
NEAR_COPY = 0.01
"""Pictures in which a smaller share of the pixels has changed are copies of each other."""
THUMBNAIL = (64, 48)


@dataclass(frozen=True)
class Candidate:
    name: str
    jpeg: bytes
    thumbnail: Floats
    people: Sequence[Person]

    @property
    def doubt(self) -> float:
        """How many of its boxes are expected to need correcting."""
        return sum(
            min(each.confidence, 1 - each.confidence) + (each.posture == "unknown") / 2
            for each in self.people
        )


def one_camera(config: Config, name: str | None) -> Config:
    """The wrong camera's masks would show what is to be hidden, so the first is not taken by default."""
    if name is None and len(config.cameras) > 1:
        raise InputError(f"name one camera with --camera: {', '.join(each.name for each in config.cameras)}")
    return for_camera(config, name)


def find_recordings(paths: Sequence[Path], config: Config, camera: str | None) -> list[Recording]:
    """A folder is a ride."""
    recordings: list[Recording] = []
    for path in paths:
        if path.is_file():
            recordings.append(Recording(one_camera(config, camera).cameras[0], (Part(path),)))
        elif path.is_dir():
            ride = find_ride(path, config)
            [wanted] = one_camera(ride.config, camera).cameras
            if not (found := [each for each in ride.recordings if each.camera == wanted]):
                raise InputError(f"{path} has no video of camera {wanted.name}")
            recordings += found
        else:
            raise InputError(f"{path} was not found")
    return recordings


def pick(recordings: Iterable[Recording], config: Config, folder: Path, count: int) -> int:
    """Returns how many it wrote. A data set that `pick` began is added to, and keeps its labels."""
    earlier = _earlier_pictures(folder)
    candidates = _candidates(recordings, config)
    known = [
        _thumbnail(np.asarray(image)) for each in earlier if (image := cv2.imread(str(each.path))) is not None
    ]
    chosen = choose(candidates, known, count)
    in_time = sorted(chosen)
    validation = in_time[len(chosen) - math.ceil(VALIDATION_SHARE * len(chosen)) :]
    dataset = Dataset(folder.absolute() / "data.yaml", dict(enumerate(CLASSES)), ())
    first = (
        max((int(number) for each in earlier if (number := each.path.name[:4]).isdecimal()), default=0) + 1
    )
    for split in ("train", "val"):
        (folder / "images" / split).mkdir(parents=True, exist_ok=True)
    dataset.source.write_text(f"train: images/train\nval: images/val\nnames: [{', '.join(CLASSES)}]\n")
    for index in sorted(chosen, key=lambda index: -candidates[index].doubt):
        candidate, split = candidates[index], "val" if index in validation else "train"
        name = f"{first + in_time.index(index):04}-{candidate.name}.jpg"
        picture = Picture(folder / "images" / split / name, index in validation)
        picture.path.write_bytes(candidate.jpeg)
        dataset.save(
            picture, [label for each in candidate.people if (label := _guess(each))], is_checked=False
        )
    return len(chosen)


def choose(candidates: Sequence[Candidate], known: Sequence[Floats], count: int) -> list[int]:
    """Each next one is the most doubtful and the most unlike those before it, and is no near copy."""
    thumbnails = np.array([each.thumbnail for each in candidates]).reshape(-1, *THUMBNAIL[::-1])
    worth = np.array([1 + each.doubt + len(each.people) / 4 for each in candidates])
    novelty = np.ones(len(candidates))
    chosen: list[int] = []

    def note(thumbnail: Floats) -> None:
        np.minimum(novelty, (np.abs(thumbnails - thumbnail) > CHANGE).mean(axis=(1, 2)), out=novelty)

    for thumbnail in known:
        note(thumbnail)
    while len(chosen) < count and (novelty >= NEAR_COPY).any():
        chosen.append(int(np.argmax(np.where(novelty >= NEAR_COPY, novelty * worth, 0))))
        note(thumbnails[chosen[-1]])
    return chosen


def _earlier_pictures(folder: Path) -> Sequence[Picture]:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return ()
    dataset = read_dataset(folder) if (folder / "data.yaml").exists() else None
    if dataset is None or tuple(dataset.classes.values()) != CLASSES or not dataset.unchecked_file.exists():
        raise InputError(f"--output {folder} exists, and `pick` did not write it. Name a new folder")
    return dataset.pictures


def _candidates(recordings: Iterable[Recording], config: Config) -> list[Candidate]:
    detector = open_detector(config.detector, patient=True)
    candidates: list[Candidate] = []
    moments, every = 0, 1
    for recording in recordings:
        path, taken_s = recording.parts[0].path, -math.inf
        log.info("Analysing %s", path)
        own = config.model_copy(update={"cameras": (recording.camera,)})
        for step in analyse(recording.frames(), own, detector):
            if step.people is None or step.time_s < taken_s + INTERVAL_S:
                continue
            taken_s, moments = step.time_s, moments + 1
            if (moments - 1) % every == 0:
                candidates.append(
                    _candidate(f"{path.stem[:100]}-{step.time_s:.1f}s", step.frame, step.people)
                )
            if len(candidates) > MAX_CANDIDATES:
                candidates, every = candidates[::2], 2 * every
    return candidates


def _candidate(name: str, frame: Frame, people: Sequence[Person]) -> Candidate:
    image = frame.image(min(PICTURE_SIZE_PX, max(frame.size)))
    return Candidate(name, cv2.imencode(".jpg", image)[1].tobytes(), _thumbnail(image), people)


def _thumbnail(image: Image) -> Floats:
    """Without its brightness and contrast, so that a change of exposure makes no new picture."""
    small = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), THUMBNAIL, interpolation=cv2.INTER_AREA)
    levels = np.sqrt(small.astype(np.float32))
    return np.asarray((levels - levels.mean()) / (levels.std() + 0.5), np.float32)


def _guess(person: Person) -> Labelled | None:
    x1, y1, x2, y2 = np.clip(person.box, 0, 1).tolist()
    name = person.posture if person.posture in POSTURES else "sitting"
    return Labelled(name, (x1, y1, x2, y2)) if min(x2 - x1, y2 - y1) > 1e-3 else None
