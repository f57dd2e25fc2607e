"""What each kind of incident takes to start and to end."""

from dataclasses import dataclass

from pipeline.config.root import Config
from pipeline.events.cabin import Counts, IncidentKind, Severity, Signals

MOVING_MPS = 1.0
"""A parked vehicle's satellite speed wanders below this."""


@dataclass(frozen=True)
class Rule:
    severity: Severity
    after_s: float
    """How long the condition must hold before the incident starts."""
    hold_off_s: float
    """How long it must stay away before the incident ends. A return within this is the same incident."""
    gap_s: float = 2.5
    """A longer break restarts the wait for `after_s`. This outlasts the slowest look."""
    out_of_service: bool = True
    """Whether it is raised while the vehicle says that it is out of service."""
    resumes: bool = True
    """A state can outlast a restart. A sudden happening is over by then."""
    of_a_person: bool = False
    """Two people in the same trouble are two incidents."""


RULES: dict[IncidentKind, Rule] = {
    # The fall logic has already waited as long as it should, so these two start at once.
    "fall": Rule("critical", after_s=0, hold_off_s=5, resumes=False, of_a_person=True),
    "person_down": Rule("critical", after_s=0, hold_off_s=10, of_a_person=True),
    # Changing seats or settling as the vehicle pulls away takes a moment.
    "standing_while_moving": Rule("warning", after_s=3, hold_off_s=10, out_of_service=False),
    # One stop often has two or three stabs at the pedal.
    "harsh_braking": Rule("warning", after_s=0, hold_off_s=5, resumes=False),
    # The door logic has already waited, to be sure that it is one person. Cleaners work in open doors.
    "door_obstructed": Rule("warning", after_s=0, hold_off_s=5, out_of_service=False),
    # The count swings while people change places at a stop.
    "overcrowding": Rule("warning", after_s=10, hold_off_s=30, out_of_service=False),
    # The last passengers need time to leave, and a sleeper is seen only now and then.
    "left_on_board": Rule("critical", after_s=20, hold_off_s=30, gap_s=10),
    # The camera's own watch has waited out passing backs. Out of a tunnel, one camera sees before another.
    "camera_blocked": Rule("warning", after_s=3, hold_off_s=5),
}


def vehicle_conditions(
    config: Config, counts: Counts, signals: Signals, braking_mps2: float | None
) -> dict[IncidentKind, bool | None]:
    """Which conditions of the whole vehicle hold. None, for unknown, neither starts nor ends an incident."""
    out_of_service = None if signals.in_service is None else not signals.in_service
    in_use = signals.in_service is not False
    must_sit = config.incidents.standing_while_moving and in_use and _is_moving(signals)
    seats, standing_places = config.vehicle.seats, config.vehicle.standing_places
    capacity = None if seats is None or standing_places is None else seats + standing_places
    return {
        "standing_while_moving": must_sit and _exceeds(counts.standing, 0),
        "harsh_braking": braking_mps2 is not None and braking_mps2 >= config.incidents.harsh_braking_mps2,
        "overcrowding": capacity is not None and in_use and _exceeds(counts.total, capacity),
        "left_on_board": _both(out_of_service, _exceeds(counts.total, 0)),
    }


def is_shut(door_open: bool | None, signals: Signals) -> bool:
    """With no word from the door, a moving vehicle has it shut."""
    return _is_moving(signals) if door_open is None else not door_open


def _is_moving(signals: Signals) -> bool:
    return signals.speed_mps is not None and signals.speed_mps >= MOVING_MPS


def _both(one: bool | None, other: bool | None) -> bool | None:
    return False if one is False or other is False else one and other


def _exceeds(count: int | None, limit: int) -> bool | None:
    return None if count is None else count > limit
