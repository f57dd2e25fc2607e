"""Analysing each labelled file as `analyze` would, and scoring what comes out."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from detectors.types import Detector, Person
from pipeline.analysis import analyse
from pipeline.analysis.job import for_camera
from pipeline.config.loader import load_config
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.evaluation.scores import FileScore, Timed, score_file
from pipeline.evaluation.truth import Truth, locate
from pipeline.sources.recording import is_picture, read_recording


def score_files(
    folder: Path, truths: Mapping[str, Truth], detector: Detector, settings: Sequence[Path] = ()
) -> Iterator[tuple[str, FileScore]]:
    """Every file's configuration is checked before the first is analysed."""
    configs = {name: _config_for(folder, name, truth, settings) for name, truth in truths.items()}
    for name, truth in truths.items():
        path, config = locate(folder, name), configs[name]
        events: list[Timed] = []
        people: tuple[Person, ...] = ()
        for step in analyse(
            read_recording(path, config.cameras[0]), config, detector, still=is_picture(path)
        ):
            events += [(step.frame.time_s, report) for report in step.reports]
            people = step.people or people
        yield name, score_file(truth, events, people)


def load_settings(paths: Sequence[Path]) -> Config:
    return load_config(paths, live=False, captions=False)


def _config_for(folder: Path, name: str, truth: Truth, settings: Sequence[Path]) -> Config:
    """`settings` override the file's own configuration, except for the camera that its labels belong to."""
    own = [locate(folder, truth.config)] if truth.config else []
    config = load_settings([*own, *settings])
    if settings and (cameras := load_settings(own).cameras):
        config = config.model_copy(update={"cameras": cameras})
    try:
        config = for_camera(config, truth.camera)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if truth.boardings is not None and not config.cameras[0].doors:
        raise InputError(f'{name} has boardings, but no door: give it a "config" whose camera has `doors`')
    if truth.people is not None and not is_picture(locate(folder, name)):
        raise InputError(f'{name} is not a picture, so "people" can\'t be scored on it')
    return config
