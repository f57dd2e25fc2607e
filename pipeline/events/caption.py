"""What the captioner says, and how it is doing."""

from typing import Literal
from uuid import UUID

from pipeline.events.base import Model, Timestamp
from pipeline.events.cabin import Counts, IncidentKind, Signals

Trigger = Literal[IncidentKind, "occupancy_change", "timer", "ask"]


class Window(Model):
    start: Timestamp
    end: Timestamp


class Nearby(Model):
    """As in the camera's latest `surroundings`."""

    people: int
    cyclists: int | None
    vehicles: int | None


class Caption(Model):
    type: Literal["caption"] = "caption"
    incident_id: UUID | None = None
    request_id: str | None = None
    trigger: Trigger
    camera: str | None
    text: str | None = None
    """It rests on a model, and may be wrong. Null when `error` is set."""
    checked: bool | None = None
    """True if each statement passed a measured level, and false for a model's free words."""
    error: str | None = None
    model: str
    window: Window
    latency_s: float
    """From the trigger to this event."""
    counts: Counts
    signals: Signals
    surroundings: Nearby | None = None
    """For a `road` camera, unless nothing has been counted there."""


class CaptionerHealth(Model):
    state: Literal["off", "loading", "ready", "busy", "failed"]
    model: str | None = None
    device: str | None = None
    latency_s: float | None = None
    """Of the latest caption."""
    queued: int = 0
    dropped: int = 0
    restarts: int = 0
    error: str | None = None
