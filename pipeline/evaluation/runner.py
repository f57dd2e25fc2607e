"""Analysing each labelled file as `analyze` would, and scoring what comes out."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from detectors.types import Detector, Person
from pipeline.analysis import analyse
from pipeline.config.cameras import Camera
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


def _config_for(folder: Path, name: str, truth: Truth, settings: Sequence[Path]) -> Config:
    """`settings` override the file's own configuration, except for the camera that its labels belong to."""
    own = [locate(folder, truth.config)] if truth.config else []
    config = load_config([*own, *settings])
    cameras = (load_config(own).cameras if own and settings else ()) or config.cameras or (Camera(),)
    camera = next((camera for camera in cameras if truth.camera in (None, camera.name)), None)
    if camera is None:
        known = ", ".join(camera.name for camera in cameras)
        raise InputError(f"{name} is labelled for camera {truth.camera}, but its configuration has {known}")
    if truth.boardings is not None and not camera.doors:
        raise InputError(f'{name} has boardings, but no door: give it a "config" whose camera has `doors`')
    if truth.people is not None and not is_picture(locate(folder, name)):
        raise InputError(f'{name} is not a picture, so "people" can\'t be scored on it')
    return config.model_copy(update={"cameras": (camera,)})
