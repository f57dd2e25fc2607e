"""The daemon's own parts of the `health` event."""

import hashlib
from collections.abc import Sequence
from typing import Any

from detectors.types import Detector
from pipeline.cabin.camera.visibility import Visibility
from pipeline.checks.gpu import intel_gpus
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.daemon.feed import Feed
from pipeline.daemon.scheduler import Scheduler, Slot
from pipeline.events.health import CameraHealth, CameraState, DetectorHealth, Health
from pipeline.inference.orientation import OrientationCheck
from pipeline.rollout.status import describe

_LOGIN = {"username", "password", "cert_file", "key_file"}
_IDENTITY: dict[str, Any] = {  # And every secret, since pydantic writes those as stars.
    "vehicle": {"id"},
    "state_dir": True,
    "cameras": {"__all__": _LOGIN},
    "mqtt": _LOGIN,
    "local_mqtt": _LOGIN,
    "transit": {"ruter": {"topic"}, "waltti": {"mqtt": _LOGIN, "counting_system_id": True}},
}
_STATES: dict[Visibility, CameraState] = {Visibility.FROZEN: "frozen", Visibility.BLOCKED: "blocked"}


def camera_health(feed: Feed, slot: Slot, visibility: Visibility, now_s: float) -> CameraHealth:
    state = feed.state
    return CameraHealth(
        state=_STATES.get(visibility, state) if state == "online" else state,
        visibility=visibility.value,
        fps=feed.frames.rate(now_s),
        analysed_fps=slot.ages_s.rate(now_s),
        frame_age_s=slot.ages_s.percentile(now_s, 95),
        dropped=slot.dropped,
        discarded=feed.diagnostics.discarded,
        error=feed.error,
    )


def camera_warnings(feed: Feed, orientation: OrientationCheck) -> list[str]:
    warnings = (*feed.diagnostics.warnings, orientation.warning())
    return [f"{feed.diagnostics.subject}: {warning}" for warning in warnings if warning]


def detector_health(backend: str, detector: Detector, scheduler: Scheduler, now_s: float) -> DetectorHealth:
    return DetectorHealth(
        backend=backend,
        device=detector.device,
        latency_s=scheduler.latencies_s.percentile(now_s, 50),
        overloaded=scheduler.load.is_overloaded,
        error=scheduler.error,
    )


def unused_gpu_warnings(detector: Detector) -> list[str]:
    if detector.device.lower() == "cpu" and intel_gpus():
        return ["An Intel GPU is present, but the detector runs on the CPU. `cabinsight check` says why."]
    return []


def status_line(health: Health) -> str:
    """Which parts work, for `systemctl status` and for the trial of an upgrade."""
    cameras = {
        f"camera {name}": camera.fps > 0 and camera.visibility != Visibility.NOT_ANALYSED.value
        for name, camera in health.cameras.items()
    }
    parts = {
        "broker": health.broker.connected,
        "outbox": health.outbox.error is None,
        "detector": health.detector.error is None,
        "cameras": any(cameras.values()),
    }
    if health.captioner.state != "off":
        parts["captioner"] = health.captioner.state in ("ready", "busy")
    return describe(parts | cameras)


def configuration_digest(config: Config, cameras: Sequence[Camera]) -> str:
    """The same on vehicles that differ only in their ids, logins, certificates and folders."""
    in_force = config.model_copy(update={"cameras": tuple(cameras)})
    return hashlib.sha256(in_force.model_dump_json(exclude=_IDENTITY).encode()).hexdigest()[:12]
