"""What the model is asked.

No prompt names what the trigger suspects: told of a fall, a model reports one whatever it sees.
"""

from collections.abc import Mapping
from typing import Any

MEASURED = "{measured}"
"""Stands for the counts and signals, in sentences."""

FOR_FILES = "What is the person's posture, and where are they? Answer in one sentence."
PERSON = "{measured} What is the person's posture, and where are they? Answer in one sentence."
_CABIN = "{measured} Describe in one sentence what is visible: where people are and what they are doing."
_DOORWAY = "{measured} Describe in one sentence who or what is visible in the doorway, without naming anyone."
_ROAD = (
    "{measured} This is the view from a bus. Describe in one sentence what is visible on the road ahead "
    "and at the kerb, such as pedestrians, obstacles or vehicles standing at the stop."
)
_BY_TRIGGER = {
    "fall": PERSON,
    "person_down": PERSON,
    "standing_while_moving": PERSON,
    "left_on_board": PERSON,
    "door_obstructed": _DOORWAY,
    "road": _ROAD,
    "ask": "{measured} Answer from what is visible. Do not guess anyone's identity, ethnicity or health.",
}
_MOVING_MPS = 0.5
"""Below this, a satellite receiver's speed is noise."""


def prompt_for(subject: str, configured: Mapping[Any, str], measured: str) -> str:
    """`subject` is a trigger, or `road` for a road camera."""
    template = configured.get(subject) or _BY_TRIGGER.get(subject, _CABIN)
    return template.replace(MEASURED, measured).strip()


def in_words(people: int | None, doors_open: bool | None, speed_mps: float | None) -> str:
    """What was measured. Postures are left out, since they are what the model is asked to see."""
    facts = []
    if people:
        facts.append(f"Passengers counted: {people}.")
    if speed_mps is not None:
        facts.append("The vehicle is moving." if speed_mps >= _MOVING_MPS else "The vehicle has stopped.")
    if doors_open is not None:
        facts.append("A door is open." if doors_open else "The doors are closed.")
    return " ".join(facts)
