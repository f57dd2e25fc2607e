"""What `analyze` makes of each file or ride: events, captions, an annotated copy and a sign of progress."""

import logging
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import ValidationError
from rich.console import Console
from rich.live import Live
from rich.text import Text

from detectors.types import Person
from pipeline.analysis.annotation import Annotation
from pipeline.analysis.recordings import Part, Recording
from pipeline.analysis.seat_map import SeatMap
from pipeline.analysis.steps import Gap, Step, dating_from, drive
from pipeline.cabin.signals import Reading
from pipeline.captions.service import Captions
from pipeline.config.base import first_problem
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.events import Body, Event
from pipeline.events.cabin import People, PersonSeen
from pipeline.events.caption import Caption
from pipeline.inference.opening import open_detector
from pipeline.inference.orientation import OrientationCheck
from pipeline.inference.tiles import detect_tiles
from pipeline.outputs.stamps import Stamper
from pipeline.sources.frame import Frame
from pipeline.sources.recording import is_picture

log = logging.getLogger(__name__)


def for_camera(config: Config, name: str | None) -> Config:
    """The configuration with only the named camera, or the first, or a plain one if it has none."""
    cameras = config.cameras or (Camera(),)
    for camera in cameras:
        if name in (None, camera.name):
            return config.model_copy(update={"cameras": (camera,)})
    known = ", ".join(camera.name for camera in config.cameras) or "none"
    raise InputError(f"there is no camera {name}; the configuration has {known}")


def with_camera_options(config: Config, options: Mapping[str, object]) -> Config:
    """For a configuration of one camera. Each option has the name of the key that it overrides."""
    try:
        given = Camera.model_validate(options)
    except ValidationError as error:
        raise InputError(f"--{first_problem(error)}") from None
    camera = config.cameras[0].model_copy(update={key: getattr(given, key) for key in options})
    return config.model_copy(update={"cameras": (camera,)})


class Job:
    """The models load once. Nothing else carries over from one file to the next."""

    def __init__(
        self,
        config: Config,
        signals: Sequence[Reading],
        *,
        people: bool,
        captions: bool,
        blur: bool = True,
        start: datetime | None = None,
        seat_map: SeatMap | None = None,
    ) -> None:
        if captions and config.captioner.backend == "none":
            raise InputError("--captions needs a captioner, but `captioner.backend` is `none`")
        self.failed = False
        """Whether a file could not be read or written."""
        self._config = config
        self._blur = blur
        self._start = start
        self._seat_map = seat_map
        self._signals = signals
        self._list_people = people
        self._detector = open_detector(config.detector)
        self._stamper = Stamper(config.vehicle)
        self._started = datetime.now(UTC)
        self._answers: deque[Caption] = deque()
        self._captions = Captions(config, self._answers.append, self._utc) if captions else None

    def __enter__(self) -> Self:
        if self._captions:
            self._captions.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._captions:
            self._captions.stop()

    def file_events(self, source: str, annotate: Path | None) -> Iterator[Event]:
        camera, path = self._config.cameras[0], Path(source)
        outputs = {camera.name: annotate} if annotate else {}
        try:
            yield from self.events(source, [Recording(camera, (Part(path),))], outputs, ride=False)
        except InputError as error:
            self._report(error)

    def _report(self, error: InputError) -> None:
        """One bad file does not cost the results of the others."""
        print(f"cabinsight: {error}", file=sys.stderr)
        self.failed = True

    def events(
        self, source: str, recordings: Sequence[Recording], outputs: Mapping[str, Path], *, ride: bool
    ) -> Iterator[Event]:
        """`outputs` has the annotated copy's path for each camera that gets one."""
        still = not ride and is_picture(Path(source))
        self._started = self._start or datetime.now(UTC)
        if self._captions:
            self._captions.reset()
        steps = drive(
            {recording.camera.name: recording.frames(self._report) for recording in recordings},
            self._config,
            partial(detect_tiles, self._detector),
            signals=self._signals,
            gaps=ride,
            start=self._started,
        )
        orientations = {
            camera.name: OrientationCheck(camera, self._detector) for camera in self._config.cameras
        }
        with ExitStack() as stack:
            progress = stack.enter_context(closing(_Progress(source)))
            annotations = {
                camera.name: stack.enter_context(
                    closing(Annotation(outputs[camera.name], camera, still, self._blur))
                )
                for camera in self._config.cameras
                if camera.name in outputs
            }
            for step in steps:
                progress.reach(step.time_s)
                _annotate(annotations, step)
                if isinstance(step, Step):
                    orientations[step.camera].update(step.frame)
                    if self._seat_map:
                        self._seat_map.add(step.frame, step.people)
                for body in self._bodies(step):
                    yield self._stamper.stamp(
                        body,
                        step.vehicle.location,
                        source=source,
                        media_time_s=round(step.time_s, 3),
                        recorded=self._utc(step.time_s) if self._start else None,
                    )
        for name, orientation in orientations.items():
            if warning := orientation.warning(final=True):
                log.warning("%s: %s", f"{source}, camera {name}" if ride else source, warning)

    def _bodies(self, step: Step[Frame] | Gap) -> Iterator[Body]:
        if self._list_people and isinstance(step, Step) and step.people is not None:
            yield People(camera=step.camera, people=[_seen(person) for person in step.people])
        yield from step.reports
        if self._captions:
            if isinstance(step, Step):
                self._captions.keep(step.camera, step.frame)
            self._captions.update(step.time_s, step.reports, step.vehicle)
            self._captions.drain(step.time_s, final=isinstance(step, Step) and step.is_last)
            while self._answers:
                yield self._answers.popleft()

    def _utc(self, media_time_s: float) -> datetime:
        return dating_from(self._started)(media_time_s)


def _annotate(annotations: Mapping[str, Annotation], step: Step[Frame] | Gap) -> None:
    for annotation in annotations.values():
        for report in step.reports:
            annotation.note(report)
    if isinstance(step, Step) and step.camera in annotations:
        annotations[step.camera].add(step.frame, step.people)


def _seen(person: Person) -> PersonSeen:
    x1, y1, x2, y2 = (round(edge, 4) for edge in person.box)
    confidence = round(person.confidence, 3)
    return PersonSeen(track=person.track, box=(x1, y1, x2, y2), posture=person.posture, confidence=confidence)


class _Progress:
    """A running line while events go to a file or pipe, and a line for each file that is done."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._time_s: float | None = None
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._line = Live(console=self._console, transient=True, redirect_stdout=False)
        if self._console.is_terminal and not sys.stdout.isatty():
            self._line.start()

    def reach(self, time_s: float) -> None:
        if self._time_s is None or int(time_s) != int(self._time_s):
            self._line.update(Text(f"{self._source}: {time_s:.0f} s"))
        self._time_s = time_s

    def close(self) -> None:
        self._line.stop()
        if self._time_s is not None:
            self._console.print(
                f"{self._source}: analysed" + (f" {self._time_s:.1f} s" if self._time_s else "")
            )
