"""The whole configuration."""

from pathlib import Path

from platformdirs import user_state_path
from pydantic import Field, NonNegativeInt

from pipeline.config.base import Name, Section
from pipeline.config.cameras import Camera
from pipeline.config.captioner import CaptionerSettings
from pipeline.config.clips import ClipSettings
from pipeline.config.detector import DetectorSettings
from pipeline.config.incidents import IncidentSettings
from pipeline.config.mqtt import MqttSettings, OutboxSettings, TransitSettings
from pipeline.config.signals import SignalSettings
from pipeline.config.web import WebSettings


class VehicleSettings(Section):
    id: Name = "vehicle"
    fleet: Name = "default"
    seats: NonNegativeInt | None = None
    standing_places: NonNegativeInt | None = None


class Config(Section):
    vehicle: VehicleSettings = VehicleSettings()
    state_dir: Path = Field(default_factory=lambda: user_state_path("cabinsight"))
    cameras: tuple[Camera, ...] = ()
    detector: DetectorSettings = DetectorSettings()
    captioner: CaptionerSettings = CaptionerSettings()
    mqtt: MqttSettings = MqttSettings()
    local_mqtt: MqttSettings | None = None
    outbox: OutboxSettings = OutboxSettings()
    transit: TransitSettings = TransitSettings()
    signals: SignalSettings = SignalSettings()
    incidents: IncidentSettings = IncidentSettings()
    clips: ClipSettings = ClipSettings()
    web: WebSettings | None = None
