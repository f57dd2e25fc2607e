"""Cameras and the zones drawn on their pictures."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from pipeline.config.base import Label, Name, Point, Polygon, Section, side, unique_names

MAX_CAMERAS = 32
MAX_FLOOR_MARKS = 16
NEARLY_IN_LINE = 0.1
"""A triangle's height, as a share of its longest side."""
MOST_ELONGATED = 6
"""A panoramic camera's picture is 4 times as wide as it is high."""
MAX_ZONES = 200
"""Of each kind in one camera. An articulated bus has about 16 cameras at most, and 60 seats."""


class Seat(Section):
    name: Label
    """The same name in two cameras is one seat."""
    polygon: Polygon
    """Where a seated passenger's head and torso appear."""
    kind: Literal["seat", "bay", "driver"] = "seat"
    """A `seat`, a `bay` for wheelchairs and prams, or the place of the `driver`, who is not counted."""


class DoorZone(Section):
    name: Name
    """The door's name in events and signals. Only one camera may count each door."""
    sill: tuple[Point, Point]
    """The two ends of the threshold, at floor level."""
    inside: Point
    """Any point on the cabin's side of the sill."""

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        if self.sill[0] == self.sill[1]:
            raise ValueError("the two ends of `sill` are the same point")
        if not side(*self.sill, self.inside):
            raise ValueError("`inside` is in line with `sill`; move it into the cabin")
        return self


class FloorMark(Section):
    at: Point
    """Where the mark is in the picture."""
    metres: tuple[float, float]
    """Where it is on the floor. Use one origin and one pair of axes for all of a vehicle's cameras."""


def _span_the_floor(marks: tuple[FloorMark, ...]) -> tuple[FloorMark, ...]:
    def is_quadrangle(four: tuple[FloorMark, ...]) -> bool:
        return all(
            side(a.at, b.at, c.at) and side(a.metres, b.metres, c.metres) for a, b, c in combinations(four, 3)
        )

    if marks and not any(map(is_quadrangle, combinations(marks, 4))):
        raise ValueError("give four or more marks, of which no three are on one line")
    return marks


FloorMarks = Annotated[
    tuple[FloorMark, ...], Field(max_length=MAX_FLOOR_MARKS), AfterValidator(_span_the_floor)
]


def _ratio(aspect: str) -> float:
    """0 if the text is not a ratio."""
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?)(?: *[:/x] *(\d{1,5}(?:\.\d+)?))?", aspect.strip().lower())
    across, down = (float(match[1]), float(match[2] or 1)) if match else (0, 0)
    return across / down if down else 0


def _a_shape(written: object) -> str:
    if not 1 / MOST_ELONGATED <= _ratio(str(written)) <= MOST_ELONGATED:
        raise ValueError('give the picture\'s width to its height, such as "16:9" or "4:3"')
    return str(written)


def _a_size(written: object) -> str:
    match = re.fullmatch(r"([1-9]\d{1,4}) *[x\N{MULTIPLICATION SIGN}*] *([1-9]\d{1,4})", str(written).lower())
    if not match:
        raise ValueError("give the width and height in pixels, such as 1280x720")
    return f"{match[1]}x{match[2]}"


def _as_ffmpeg_names_it(written: object) -> str:
    """`v4l2-ctl` prints the driver's four-letter codes."""
    name = str(written).lower()
    return {"mjpg": "mjpeg", "yuyv": "yuyv422", "uyvy": "uyvy422", "grey": "gray"}.get(name, name)


DeviceFormat = Annotated[
    Literal["mjpeg", "h264", "yuyv422", "uyvy422", "nv12", "gray"], BeforeValidator(_as_ffmpeg_names_it)
]


class Camera(Section):
    name: Name = "camera"
    """The camera's name in events."""
    source: SecretStr | None = None
    """An `rtsp://` or `http(s)://` stream or snapshot, a device such as `/dev/video0`, or a file played in
    real time."""
    username: str | None = None
    """Literal. Inside `source` it would be percent-encoded."""
    password: SecretStr | None = None
    """Literal, like `username`."""
    loop: bool = False
    """Play a file again when it ends."""
    stream: Annotated[int, Field(ge=1)] | None = None
    """Which video stream to read, from 1, where a recorder keeps several in one file."""
    fps: Annotated[float, Field(ge=0.5, le=240)] | None = None
    """Frames a second: what a raw or AVI recording was made at, or what to ask of a device or a snapshot."""
    size: Annotated[str, BeforeValidator(_a_size)] | None = None
    """What to ask of a device, such as `1280x720`."""
    format: DeviceFormat | None = None
    """What to ask of a device. `mjpeg` lets several cameras share a USB port."""
    decoder: Literal["software", "qsv", "cuda"] = "software"
    """`qsv` decodes on an Intel GPU and `cuda` on an NVIDIA one. If that fails, `software` takes over."""
    aspect: Annotated[str, BeforeValidator(_a_shape)] | None = None
    """The true shape of a squeezed picture before it is turned, such as `"16:9"`."""
    role: Literal["cabin", "door", "road"] = "cabin"
    """`cabin` counts people, `door` counts crossings, `road` reports the [surroundings](road.md)."""
    view: Literal["angled", "overhead"] = "angled"
    """`angled` looks along the cabin or at a door from the side; `overhead` looks straight down."""
    lens: Literal["normal", "fisheye"] = "normal"
    """`normal`, or a `fisheye`, which is analysed in straightened views."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Degrees clockwise that turn the picture upright. Zones are drawn on the upright picture."""
    model: str | None = None
    """The file that [`teach`](wrong-count.md#teach) wrote for this view. A cabin camera counts with it."""
    area: Polygon | None = None
    """People elsewhere are not counted. Without it, the whole picture counts."""
    seats: Annotated[tuple[Seat, ...], Field(max_length=MAX_ZONES), AfterValidator(unique_names)] = ()
    """The seat map."""
    doors: Annotated[tuple[DoorZone, ...], Field(max_length=MAX_ZONES), AfterValidator(unique_names)] = ()
    """The doors that this camera counts."""
    floor: FloorMarks = ()
    """Four or more marks on the floor. Cameras that have them count each passenger once between them."""
    masks: Annotated[tuple[Polygon, ...], Field(max_length=MAX_ZONES)] = ()
    """Regions blacked out before anything sees the picture."""

    @model_validator(mode="after")
    def _only_a_cabin_is_taught(self) -> Self:
        if self.model and self.role != "cabin":
            raise ValueError(f"`model` is for a cabin camera, and this one has `role: {self.role}`")
        return self

    @property
    def aspect_ratio(self) -> float | None:
        return _ratio(self.aspect) if self.aspect else None


def _one_camera_for_each_door(cameras: tuple[Camera, ...]) -> tuple[Camera, ...]:
    doors = Counter(door.name for camera in cameras for door in camera.doors)
    if twice := [name for name, count in doors.items() if count > 1]:
        raise ValueError(f"the door `{twice[0]}` is in two cameras, which would count everyone twice")
    return cameras


def floor_marks_problem(cameras: Iterable[Camera]) -> str | None:
    """From above the floor, any three marks turn the same way as on the plan, or all the other way."""

    def turn(a: Point, b: Point, c: Point) -> int:
        """0 for three points so nearly in line that a lens could bend them either way."""
        longest = max(math.dist(a, b), math.dist(b, c), math.dist(a, c))
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        return 0 if abs(area) <= NEARLY_IN_LINE * longest**2 else 1 if area > 0 else -1

    turns = {
        camera.name: {
            turn(a.at, b.at, c.at) * turn(a.metres, b.metres, c.metres)
            for a, b, c in combinations(camera.floor, 3)
        }
        - {0}
        for camera in cameras
    }
    hint = "two may have their `metres` swapped"
    votes = Counter(each for own in turns.values() for each in own)
    for name, own in turns.items():
        if len(own) > 1:
            return f"no camera could see the floor marks of camera {name} like this; {hint}"
    for name, own in turns.items():
        if own - {max(votes, key=votes.__getitem__, default=0)}:
            return f"the floor marks of camera {name} mirror those of the other cameras; {hint}"
    return None


def _marks_agree(cameras: tuple[Camera, ...]) -> tuple[Camera, ...]:
    if problem := floor_marks_problem(cameras):
        raise ValueError(problem)
    return cameras


Cameras = Annotated[
    tuple[Camera, ...],
    Field(max_length=MAX_CAMERAS),
    AfterValidator(unique_names),
    AfterValidator(_one_camera_for_each_door),
    AfterValidator(_marks_agree),
]
