"""The page's state as Prometheus metrics."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import ProcessCollector
from prometheus_client.core import Metric

from detectors.types import Posture
from pipeline.events.cabin import IncidentKind, Occupancy, Quality
from pipeline.events.caption import CaptionerHealth
from pipeline.events.health import CameraState, Health
from pipeline.http.metrics import metric
from pipeline.web.state import State

_CAPTIONER_STATES = get_args(CaptionerHealth.model_fields["state"].annotation)


def metrics(state: State, silence_s: float) -> Iterator[Metric]:
    """`silence_s` is the time since the latest `health` event."""
    yield metric("health_age_seconds", "Time since the daemon last reported on itself", silence_s)
    yield from _events(state)
    if state.occupancy:
        yield from _occupancy(state.occupancy)
    if state.health:
        yield from _cameras(state.health)
        yield from _parts(state.health)
    yield from ProcessCollector(namespace="cabinsight", registry=None).collect()


def _events(state: State) -> Iterator[Metric]:
    kinds, doors = get_args(IncidentKind), state.door_totals.items()
    still_open = [incident.kind for incident in state.open_incidents]
    started = {kind: state.incidents_started[kind] for kind in kinds}
    captions = {result: state.captions_made[result] for result in ("text", "error")}
    yield metric("incidents_total", "Incidents started", started, "kind")
    yield metric(
        "incidents_open", "Incidents not over", {kind: still_open.count(kind) for kind in kinds}, "kind"
    )
    yield metric("captions_total", "Captions, by whether they hold text or an error", captions, "result")
    yield metric("boardings_total", "People in", {door: on for door, (on, _) in doors}, "door")
    yield metric("alightings_total", "People out", {door: off for door, (_, off) in doors}, "door")


def _occupancy(occupancy: Occupancy) -> Iterator[Metric]:
    passengers = {posture: getattr(occupancy, posture) for posture in get_args(Posture)}
    qualities = {quality: quality == occupancy.quality for quality in get_args(Quality)}
    yield metric("passengers", "People on board; absent when no camera can see", passengers, "posture")
    yield metric("occupancy_quality", "1 for the counts' present quality", qualities, "quality")


def _cameras(health: Health) -> Iterator[Metric]:
    for name, field, meaning in (
        ("camera_frames_per_second", "fps", "Frames decoded"),
        ("camera_analysed_frames_per_second", "analysed_fps", "Frames that the detector looked at"),
        ("camera_frame_age_seconds", "frame_age_s", "From a frame's arrival to its result, 95th percentile"),
        ("camera_dropped_total", "dropped", "Detections skipped because the detector was busy"),
        ("camera_discarded_total", "discarded", "Frames that were damaged or skipped"),
    ):
        values = {camera: getattr(report, field) for camera, report in health.cameras.items()}
        yield metric(name, meaning, values, "camera")
    states = {
        (camera, state): state == report.state
        for camera, report in health.cameras.items()
        for state in get_args(CameraState)
    }
    yield metric("camera_state", "1 for the camera's present state", states, "camera", "state")


def _parts(health: Health) -> Iterator[Metric]:
    detector, captioner, outbox = health.detector, health.captioner, health.outbox
    states = {state: state == captioner.state for state in _CAPTIONER_STATES}
    versions = {(health.versions.software, health.versions.configuration): 1}
    yield metric("info", "The versions in force", versions, "software", "configuration")
    yield metric("detector_latency_seconds", "Time for one detection", detector.latency_s)
    yield metric(
        "detector_overloaded", "1 while cameras get fewer detections than asked", detector.overloaded
    )
    yield metric("captioner_state", "1 for the captioner's present state", states, "state")
    yield metric("captioner_latency_seconds", "From trigger to the latest caption", captioner.latency_s)
    yield metric("captioner_restarts_total", "Restarts of the captioner's process", captioner.restarts)
    yield metric("broker_connected", "1 while the depot's broker is connected", health.broker.connected)
    yield metric("outbox_events", "Events that the broker has not accepted yet", outbox.depth)
    yield metric("outbox_dropped_total", "Events given up", outbox.dropped)
    yield metric("outbox_failing", "1 while events can't be stored", outbox.error is not None)
