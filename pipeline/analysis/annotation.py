"""A copy of a recording with the people, counts and open incidents drawn on it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from uuid import UUID

import av
import cv2

from detectors.types import Image, Person
from pipeline.analysis.recordings import Recording
from pipeline.config.cameras import Camera
from pipeline.errors import InputError, writing_to
from pipeline.events.cabin import Door, Incident, Occupancy
from pipeline.outputs.drawing import draw
from pipeline.outputs.video import VideoWriter
from pipeline.privacy.video import VideoBlur
from pipeline.sources.frame import Frame
from pipeline.sources.recording import is_picture

SIZE_PX = 960
"""The longer side: large enough to read the labels, small enough to encode quickly."""
VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")


def annotation_paths(inputs: Sequence[Path], out: Path) -> list[Path]:
    """`out` itself for one input, else a file in that folder for each. No input is ever overwritten."""
    suffixes = [PICTURE_SUFFIXES if is_picture(path) else VIDEO_SUFFIXES for path in inputs]
    if len(inputs) == 1 and out.suffix and not out.is_dir():
        if out.suffix.lower() not in suffixes[0]:
            raise InputError(f"--annotate: for {inputs[0]}, end the name with {', '.join(suffixes[0])}")
        paths = [out]
    elif out.suffix.lower() in VIDEO_SUFFIXES + PICTURE_SUFFIXES and not out.is_dir():
        raise InputError("--annotate takes a folder when there are several files")
    else:
        paths = [
            out / f"{path.stem}.annotated{kinds[0]}" for path, kinds in zip(inputs, suffixes, strict=True)
        ]
    taken = {path.resolve() for path in inputs}
    for path in paths:
        if path.resolve() in taken:
            raise InputError(f"--annotate would overwrite {path}")
        taken.add(path.resolve())
    with writing_to(out):
        paths[0].parent.mkdir(parents=True, exist_ok=True)
    return paths


def ride_annotation_paths(recordings: Sequence[Recording], out: Path) -> dict[str, Path]:
    """A video for each camera, in the folder `out`."""
    if out.suffix.lower() in VIDEO_SUFFIXES + PICTURE_SUFFIXES and not out.is_dir():
        raise InputError("--annotate takes a folder for a ride, and writes a video for each camera")
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
    return {each.camera.name: out / f"{each.camera.name}.annotated.mp4" for each in recordings}


class Annotation:
    def __init__(self, path: Path, camera: Camera, still: bool, blur: bool) -> None:
        self._path = path
        self._camera = camera
        self._video = None if still else VideoWriter(path)
        self._blur = VideoBlur(SIZE_PX, camera.role == "road") if blur else None
        self._people: Sequence[Person] = ()
        self._counts = ""
        self._doors: dict[str, str] = {}
        self._incidents: dict[UUID, str] = {}

    def add(self, frame: Frame, people: Sequence[Person] | None) -> None:
        """`people` is None for a frame that was not analysed, which then shows the last ones found."""
        self._people = self._people if people is None else people
        headlines = [self._counts, *self._doors.values(), *self._incidents.values()]
        write = partial(self._write, frame.time_s, self._people, [line for line in headlines if line])
        if self._blur:
            self._blur.add(frame, people, write)
        else:
            write(frame.image(SIZE_PX))

    def close(self) -> None:
        if self._blur:
            self._blur.flush()
        if self._video:
            self._video.close()

    def note(self, report: object) -> None:
        """Show this on the frames from now on."""
        match report:
            case Occupancy(total=None):
                self._counts = "counts unknown"
            case Occupancy():
                self._counts = f"{report.sitting} sitting, {report.standing} standing, {report.lying} lying"
            case Door():
                totals = f"{report.total_boardings} in, {report.total_alightings} out"
                self._doors[report.door] = f"{report.door}: {totals}"
            case Incident(phase="start"):
                self._incidents[report.incident_id] = report.kind.upper()
            case Incident():
                self._incidents.pop(report.incident_id, None)

    def _write(self, time_s: float, people: Sequence[Person], headlines: Sequence[str], image: Image) -> None:
        image = draw(image, self._camera, people, headlines)
        try:
            if self._video:
                self._video.write(image, time_s)
            else:
                self._path.write_bytes(cv2.imencode(self._path.suffix, image)[1].tobytes())
        except (OSError, av.FFmpegError) as error:
            raise InputError(f"{self._path} can't be written: {error.strerror}") from None
