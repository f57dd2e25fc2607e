"""One video of all the cameras side by side, drawn afterwards from what the pipeline saw."""

import math
import textwrap
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path
from uuid import UUID

import numpy as np

from detectors.types import Image, Person
from pipeline.config.cameras import Camera
from pipeline.demo.transcript import counts_in_words
from pipeline.events import CaptionEvent, Event, IncidentEvent, OccupancyEvent
from pipeline.outputs.drawing import draw
from pipeline.outputs.video import VideoWriter
from pipeline.privacy.video import VideoBlur
from pipeline.sources.frame import Frame
from pipeline.sources.recording import read_recording

FPS = 10
TILE_PX = 480
MAX_COLUMNS = 3
MAX_RESULTS = 36_000
"""An hour of each camera at the fastest pace. The video ends where the notes do."""
LAST_RESULT_S = 1.0
CAPTION_S = 4.0
"""Captions arrive after the clips, so the last picture is held to show them."""
_CAPTION_COLUMNS = 52


@dataclass(frozen=True)
class _Result:
    time_s: float
    people: Sequence[Person] = ()
    headlines: Sequence[str] = ()


@dataclass
class _Notes:
    results: list[_Result] = field(default_factory=list)
    clock_offset_s: float = 0.0
    """The pipeline's clock less the file's own timestamps."""
    counts: str = ""
    incidents: dict[UUID, str] = field(default_factory=dict)
    caption: str = ""


class Replay:
    """Records results as a viewer of the daemon. Nothing is drawn until `render`."""

    def __init__(self, videos: Mapping[str, Path]) -> None:
        self._videos = videos
        self._notes = {camera: _Notes() for camera in videos}

    def show(self, camera: str, frame: Frame, people: Sequence[Person]) -> None:
        notes = self._notes[camera]
        if not notes.results:
            notes.clock_offset_s = frame.time_s - (frame.decoded.time or 0.0)
        elif len(notes.results) >= MAX_RESULTS or frame.time_s <= notes.results[-1].time_s:
            return
        notes.results.append(
            _Result(frame.time_s, people, [f"{camera}: {notes.counts}", *notes.incidents.values()])
        )

    def publish(self, event: Event) -> None:
        match event:
            case OccupancyEvent():
                for camera, counts in event.cameras.items():
                    self._notes[camera].counts = counts_in_words(counts)
            case IncidentEvent(camera=str(camera), phase="start"):
                self._notes[camera].incidents |= {event.incident_id: event.kind.upper()}
            case IncidentEvent(camera=str(camera)) if event.end_reason != "interrupted":
                self._notes[camera].incidents.pop(event.incident_id, None)
            case CaptionEvent(camera=str(camera), text=str(text)) if camera in self._notes:
                self._notes[camera].caption = self._notes[camera].caption or text

    def render(self, path: Path, zoned: Sequence[Camera], blur: bool) -> bool:
        """False if nothing was seen yet."""
        cameras = [camera for camera in zoned if self._notes[camera.name].results]
        if not cameras:
            return False
        tiles: dict[str, Image] = {}
        with VideoWriter(path, "mp4") as video:
            for number, images in enumerate(zip_longest(*(self._drawn(camera, blur) for camera in cameras))):
                tiles |= {
                    camera.name: image
                    for camera, image in zip(cameras, images, strict=True)
                    if image is not None
                }
                time_s = number / FPS
                video.write(_side_by_side(list(tiles.values())), time_s)
            ending = _side_by_side([self._captioned(camera, tile) for camera, tile in tiles.items()])
            for number in range(round(CAPTION_S * FPS)):
                video.write(ending, time_s + (number + 1) / FPS)
        return True

    def _drawn(self, camera: Camera, blur: bool) -> Iterator[Image]:
        blurring, ready = VideoBlur(TILE_PX), deque[Image]()

        def write(result: _Result, image: Image) -> None:
            ready.append(draw(image, Camera(), result.people, result.headlines))

        for frame, result, is_new in self._frames(camera):
            if blur:
                blurring.add(frame, result.people if is_new else None, partial(write, result))
            else:
                write(result, frame.image(TILE_PX))
            while ready:
                yield ready.popleft()
        blurring.flush()
        yield from ready

    def _frames(self, camera: Camera) -> Iterator[tuple[Frame, _Result, bool]]:
        """The clip at `FPS`: each frame, the latest result at or before it, and whether that is new."""
        notes = self._notes[camera.name]
        upcoming = deque(notes.results)
        result = shown = _Result(0.0)
        start_s, drawn = None, 0
        for frame in read_recording(self._videos[camera.name], camera):
            if start_s is None:
                start_s = notes.clock_offset_s + (frame.decoded.time or 0.0)
            if drawn and start_s + frame.time_s > notes.results[-1].time_s + LAST_RESULT_S:
                return
            while upcoming and upcoming[0].time_s <= start_s + frame.time_s + 0.5 / FPS:
                result = upcoming.popleft()
            while drawn <= frame.time_s * FPS:
                yield frame, result, result is not shown
                shown, drawn = result, drawn + 1

    def _captioned(self, camera: str, tile: Image) -> Image:
        lines = textwrap.wrap(
            self._notes[camera].caption.encode("ascii", "ignore").decode(), _CAPTION_COLUMNS
        )
        lower = tile.copy()
        lower[len(tile) // 2 :] = draw(tile[len(tile) // 2 :], Camera(), (), lines)
        return lower


def _side_by_side(tiles: Sequence[Image]) -> Image:
    height, width = (max(tile.shape[axis] for tile in tiles) for axis in (0, 1))
    columns = min(len(tiles), MAX_COLUMNS)
    canvas = np.zeros((height * math.ceil(len(tiles) / columns), width * columns, 3), np.uint8)
    for number, tile in enumerate(tiles):
        top, left = number // columns * height, number % columns * width
        canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return canvas
