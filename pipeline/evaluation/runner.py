"""Analysing each labelled file or ride as `analyze` would, and scoring what comes out."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from detectors.types import Detector, Person
from pipeline.analysis.job import for_camera
from pipeline.analysis.recordings import Part, Recording
from pipeline.analysis.ride import find_ride
from pipeline.analysis.steps import AnyFrame, Gap, Step, drive
from pipeline.config.loader import load_config
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.evaluation.scores import FileScore, Timed, score_file
from pipeline.evaluation.truth import Truth, locate
from pipeline.inference.tiles import detect_tiles
from pipeline.sources.recording import is_picture

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    """A labelled picture, video or ride, ready to be analysed."""

    name: str
    truth: Truth
    config: Config
    recordings: tuple[Recording, ...]
    is_still: bool = False
    is_ride: bool = False


def score_files(
    folder: Path, truths: Mapping[str, Truth], detector: Detector, settings: Sequence[Path] = ()
) -> Iterator[tuple[str, FileScore]]:
    """Every file's configuration is checked before the first is analysed."""
    detect = partial(detect_tiles, detector)
    for case in prepare_cases(folder, truths, settings):
        footage = {recording.camera.name: recording.frames() for recording in case.recordings}
        steps = drive(footage, case.config, detect, gaps=case.is_ride)
        yield case.name, score_steps(case.truth, steps, case.name)


def score_steps(truth: Truth, steps: Iterable[Step[AnyFrame] | Gap], name: str = "A recording") -> FileScore:
    events: list[Timed] = []
    people: tuple[Person, ...] = ()
    duration_s = time_s = 0.0
    for step in steps:
        events += [(step.time_s, report) for report in step.reports]
        if isinstance(step, Step):
            people = step.people or people
            duration_s += step.time_s - time_s
        time_s = step.time_s
    if (recorded := truth.until(time_s)) != truth:
        log.warning("%s ends at %.1f s, so its labels after that are not scored", name, time_s)
    return score_file(recorded, events, people, duration_s)


def load_settings(paths: Sequence[Path]) -> Config:
    return load_config(paths, live=False, captions=False)


def prepare_cases(folder: Path, truths: Mapping[str, Truth], settings: Sequence[Path] = ()) -> list[Case]:
    @cache
    def configured(own_file: str | None) -> Config:
        """`settings` override a file's own configuration, except for the cameras that were labelled."""
        own = [locate(folder, own_file)] if own_file else []
        config = load_settings([*own, *settings])
        if settings and (cameras := load_settings(own).cameras):
            return config.model_copy(update={"cameras": cameras})
        return config

    cases = [
        _case(locate(folder, name), name, truth, configured(truth.config)) for name, truth in truths.items()
    ]
    for case in cases:
        _check_labels(case)
    return cases


def _case(path: Path, name: str, truth: Truth, config: Config) -> Case:
    try:
        if not path.is_dir():
            config = for_camera(config, truth.camera)
            return Case(name, truth, config, (Recording(config.cameras[0], (Part(path),)),), is_picture(path))
        ride = find_ride(path, for_camera(config, truth.camera) if truth.camera else config)
        return Case(name, truth, ride.config, ride.recordings, is_ride=True)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _check_labels(case: Case) -> None:
    name, truth, cameras = case.name, case.truth, case.config.cameras
    if truth.boardings is not None and not any(camera.doors for camera in cameras):
        raise InputError(f'{name} has boardings, but no door: give it a "config" whose camera has `doors`')
    if truth.road and not any(camera.role == "road" for camera in cameras):
        raise InputError(f'{name} has "road" labels: give it a "config" whose camera has `role: road`')
    if truth.people is not None and not case.is_still:
        raise InputError(f'{name} is not a picture, so "people" can\'t be scored on it')
    if truth.has_counts and not case.is_still:
        raise InputError(f'{name} is not a picture, so its counts belong in the spans of "counts"')
