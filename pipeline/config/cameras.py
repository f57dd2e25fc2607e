"""Cameras and the zones drawn on their pictures."""

from typing import Literal

from pydantic import SecretStr

from pipeline.config.base import Name, Point, Polygon, Section


class Seat(Section):
    name: Name
    """The same name in two cameras is one seat."""
    polygon: Polygon
    """Where a seated passenger's head and torso appear."""
    kind: Literal["seat", "bay", "driver"] = "seat"
    """A `bay` is for wheelchairs and prams. Whoever is in the `driver` place is not counted."""


class DoorZone(Section):
    name: Name
    """The door's name in events and signals."""
    sill: tuple[Point, Point]
    """The two ends of the threshold, at floor level."""
    inside: Point
    """Any point on the cabin's side of the sill."""


class Camera(Section):
    name: Name = "camera"
    """The camera's name in events."""
    source: SecretStr | None = None
    """An `rtsp://` or `http(s)://` address, a device such as `/dev/video0`, or a file played in real time."""
    username: str | None = None
    """Literal. Inside `source` it would be percent-encoded."""
    password: SecretStr | None = None
    """Literal, like `username`."""
    loop: bool = False
    """Play a file again when it ends."""
    role: Literal["cabin", "door", "road"] = "cabin"
    """`cabin` counts people, `door` counts crossings, `road` only feeds captions."""
    view: Literal["angled", "overhead"] = "angled"
    """From straight `overhead` everyone looks as if lying, so there are no postures and no falls."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Degrees clockwise that turn the picture upright. Zones are drawn on the upright picture."""
    area: Polygon | None = None
    """People elsewhere are not counted. Without it, the whole picture counts."""
    seats: tuple[Seat, ...] = ()
    """The seat map."""
    doors: tuple[DoorZone, ...] = ()
    """The doors that this camera counts."""
    masks: tuple[Polygon, ...] = ()
    """Regions blacked out before anything sees the picture."""
