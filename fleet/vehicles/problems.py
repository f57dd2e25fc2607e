"""What is wrong with a vehicle's equipment, in the control room's words."""

from typing import Any

from fleet.vehicles.dating import STALE_AFTER_S
from fleet.vehicles.messages import Arrival, Occupancy

OF_THE_SCENE = {"crowded", "hidden", "faint", "postures"}  # Reasons for a wide range, with nothing to repair.


def of_occupancy(event: Occupancy, clock_trusted: bool) -> list[str]:
    problems, causes = [], {reason.partition(":")[0] for reason in event.reasons}
    if event.is_doors_only:
        unseen = [door for door, quality in (event.doors or {}).items() if quality == "none"]
        problems += [f"Can't count at the {door} door" for door in unseen]
    elif event.quality != "good" and not (event.ranges and causes and causes <= OF_THE_SCENE):
        headline = "Can't count" if event.total is None else f"Counts {event.quality}"
        reasons = in_words(event.reasons)
        problems.append(f"{headline}: {reasons}" if reasons else headline)
    if not clock_trusted:
        problems.append("Clock not in sync")
    return problems


def of_health(health: dict[str, Any]) -> list[str]:
    """Read loosely: a part that is absent or has another shape has nothing to report."""
    cameras = _part(health, "cameras")
    states = {name: _part(cameras, name).get("state", "online") for name in cameras}
    problems = [f"Camera {name} {state}" for name, state in states.items() if state != "online"]
    if _part(health, "detector").get("overloaded"):
        problems.append("Detector overloaded")
    if _part(health, "captioner").get("state") == "failed":
        problems.append("Captioner failed")
    for name in ("detector", "outbox", "pictures"):
        if error := _part(health, name).get("error"):
            problems.append(f"{name.capitalize()}: {error}")
    if isinstance(warnings := health.get("warnings"), list):
        problems += map(str, warnings)
    return problems


def of_delay(health: Arrival, at_s: float) -> list[str]:
    """`health` is sent at once or never, so an old one shows a slow clock that claims to be in sync."""
    is_late = health.received_s - at_s > STALE_AFTER_S / 2 and not (health.retained or health.waited)
    return [f"Reports arrive {health.received_s - at_s:.0f} s old: its clock may be behind"] * is_late


def in_words(reasons: list[str]) -> str:
    parts = (reason.partition(":") for reason in reasons)
    return ", ".join(f"{camera} {what.replace('_', ' ')}".strip() for what, _, camera in parts)


def _part(fields: dict[str, Any], name: str) -> dict[str, Any]:
    part = fields.get(name)
    return part if isinstance(part, dict) else {}
