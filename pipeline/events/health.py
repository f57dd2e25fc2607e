"""The body of the `health` event."""

from typing import Literal

from pydantic import Field

from pipeline.events.base import Model
from pipeline.events.caption import CaptionerHealth
from pipeline.events.delivery import BrokerHealth, OutboxHealth

CameraState = Literal["connecting", "online", "offline", "ended", "frozen", "blocked"]


class CameraHealth(Model):
    state: CameraState
    visibility: str | None = None
    """What the picture allows: `clear`, `changing`, `dark`, `glare`, `obstructed`, `moved`, `still`,
    `blank`, `blocked`, `unlit`, `frozen`, `offline` or `not_analysed`. More may be added."""
    fps: float
    """Frames decoded each second."""
    analysed_fps: float
    frame_age_s: float | None
    """From a frame's arrival to its result: the 95th percentile of recent frames."""
    dropped: int
    """Detections for this camera that were due but skipped, because the detector was busy."""
    discarded: int = 0
    """Frames that arrived but were damaged, or were skipped to reach a key frame."""
    error: str | None = None


class DetectorHealth(Model):
    backend: str
    device: str
    latency_s: float | None
    overloaded: bool
    """Whether cameras are analysed less often than they ask for."""
    error: str | None = None


class PicturesHealth(Model):
    stills: bool
    clips: bool
    """Whether clips are kept, and so can be asked for."""
    waiting: int
    """Stills and clips that the depot does not have yet."""
    megabytes_left: float
    """Of today's budget."""
    error: str | None = None


class Versions(Model):
    software: str
    detector: str
    taught: dict[str, str] = Field(default_factory=dict)
    """For each camera that has a `model`, its file's name and digest."""
    captioner: str | None
    configuration: str
    """A digest of the settings in force, secrets apart."""


class Health(Model):
    type: Literal["health"] = "health"
    cameras: dict[str, CameraHealth]
    detector: DetectorHealth
    captioner: CaptionerHealth
    outbox: OutboxHealth
    broker: BrokerHealth
    pictures: PicturesHealth | None = None
    """Null unless `clips.send` is on."""
    warnings: list[str]
    """Sentences about what needs attention and has no field of its own."""
    versions: Versions
    uptime_s: float
