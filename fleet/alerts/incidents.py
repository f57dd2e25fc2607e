"""One incident, assembled from whichever of its start, end and captions have arrived."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from fleet.clock import moment
from fleet.vehicles import messages, problems
from fleet.vehicles.dating import STALE_AFTER_S
from fleet.vehicles.state import Vehicle
from pipeline.events.base import Location, Model, Timestamp

SILENT, BLIND = RAISED_BY_DEPOT = ("silent", "blind")
LATE_AFTER_S = STALE_AFTER_S  # An older alert is marked as late, since the situation may have changed.


class Caption(Model):
    """A model's words, which may be wrong."""

    text: str | None
    error: str | None
    model: str | None
    camera: str | None = None
    time: Timestamp | None = None
    checked: bool | None = None
    """True if it comes from closed questions that the model was sure of. Otherwise it is free text."""


class Scene(Model):
    """What is known of an incident. Counts, signals and location are those of its beginning."""

    summary: str | None = None
    """One sentence from measured facts."""
    camera: str | None = None
    box: tuple[float, float, float, float] | None = None
    """Where the person is in that camera's picture."""
    counts: dict[str, Any] | None = None
    signals: dict[str, Any] | None = None
    location: Location | None = None
    caption: Caption | None = None
    """That of the incident's own camera, if there is one."""
    end_reason: str | None = None
    """`interrupted` means that watching stopped, so it may still hold."""


@dataclass(frozen=True)
class StoredEvent:
    fields: dict[str, Any]
    at_s: float
    received_s: float
    time_uncertain: bool


@dataclass(frozen=True)
class Incident:
    kind: str
    severity: str
    at_s: float
    received_s: float
    ended_s: float | None
    alert: bool
    """Whether someone must be told."""
    scene: Scene
    time_uncertain: bool = False
    vehicle_clock_s: float | None = None
    """When it began by the vehicle's clock, right or wrong."""
    stream_id: UUID | None = None
    interrupted_s: float | None = None
    """When an `interrupted` end arrived."""


def assemble(pieces: Iterable[StoredEvent]) -> Incident | None:
    """None while there are only captions, since a caption never raises an incident."""
    phases: list[tuple[messages.Incident, StoredEvent]] = []
    captions: list[messages.Caption] = []
    for piece in pieces:
        if piece.fields["type"] == "incident":
            phases.append((messages.Incident.model_validate(piece.fields), piece))
        elif piece.fields["type"] == "caption":
            captions.append(dated_caption(piece.fields, piece.at_s))
    if not phases:
        return None
    # The end stands in for a start that is still on its way, or lost.
    first, opening = min(phases, key=lambda pair: (pair[0].phase != "start", pair[0].seq, pair[0].id))

    def worth(caption: messages.Caption) -> tuple[Any, ...]:
        return caption.text is not None, caption.camera == first.camera, caption.time, caption.seq, caption.id

    caption = max(captions, key=worth, default=None)
    ends = [pair for pair in phases if pair[0].phase == "end"]
    last, closing = max(ends, key=lambda pair: (pair[0].seq, pair[0].id), default=(None, None))
    critical = any(event.severity == "critical" for event, _ in phases)
    ending = {"end_reason": last and last.end_reason, "caption": caption and dict(caption)}
    return Incident(
        kind=first.kind,
        severity="critical" if critical else first.severity,
        at_s=opening.at_s,
        received_s=min(piece.received_s for _, piece in phases),
        ended_s=closing.at_s if closing else None,
        alert=critical,
        scene=Scene.model_validate(dict(first) | ending),
        time_uncertain=opening.time_uncertain,
        vehicle_clock_s=first.time.timestamp(),
        stream_id=first.stream_id,
        interrupted_s=closing.received_s if last and closing and last.end_reason == "interrupted" else None,
    )


def dated_caption(fields: dict[str, Any], at_s: float) -> messages.Caption:
    """With the depot's time in place of the vehicle's."""
    return messages.Caption.model_validate(fields | {"time": moment(at_s)})


def silence(vehicle: Vehicle, now_s: float) -> Incident:
    """A vehicle in service has stopped reporting."""
    return Incident(SILENT, "warning", vehicle.heard_s, now_s, None, alert=True, scene=_last_scene(vehicle))


def blindness(vehicle: Vehicle, now_s: float) -> Incident:
    """A vehicle in service reports, but has no count."""
    cause = "It reports, but sends no counts"
    if vehicle.occupancy and (count := messages.Occupancy.model_validate(vehicle.occupancy.fields)).is_blind:
        cause = "No camera sees the cabin" + (f" ({problems.in_words(count.reasons)})" * bool(count.reasons))
    scene = _last_scene(vehicle, summary=f"{cause}, so a fall would go unseen")
    return Incident(BLIND, "warning", vehicle.blind_s or now_s, now_s, None, alert=True, scene=scene)


def _last_scene(vehicle: Vehicle, summary: str | None = None) -> Scene:
    if vehicle.occupancy is None:
        return Scene(summary=summary)
    last = vehicle.occupancy.fields
    is_known = messages.Occupancy.model_validate(last).counts["total"] is not None
    names = ("sitting", "standing", "lying", "unknown", "total")
    counts = {name: last.get(name) if is_known else None for name in names}
    return Scene(summary=summary, counts=counts, signals=last.get("signals"), location=last.get("location"))


def is_late(kind: str, at_s: float, received_s: float) -> bool:
    noticed_after_s = STALE_AFTER_S if kind in RAISED_BY_DEPOT else 0.0
    return received_s - at_s > noticed_after_s + LATE_AFTER_S
