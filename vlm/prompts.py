"""What the model is asked.

No prompt names what the trigger suspects: told of a fall, a model reports one whatever it sees. Background
comes first and the question on the last line, so that a back end can put the picture between them.
"""

from collections.abc import Mapping
from typing import Any

MEASURED = "{measured}"
"""Stands for the counts and signals, in sentences."""

FOR_FILES = "Describe in one sentence what is visible, and where it is."
_PERSON = f"{MEASURED}\nWhat is the person's posture, and where are they? Answer in one sentence."
_CABIN = f"{MEASURED}\nDescribe in one sentence what is visible: where people are and what they are doing."
_BY_TRIGGER = {
    "fall": _PERSON,
    "person_down": _PERSON,
    "standing_while_moving": _PERSON,
    "left_on_board": _PERSON,
    "door_obstructed": (
        f"{MEASURED} Mention anything that is in a doorway only if it is visible.\n{FOR_FILES}"
    ),
    "road": (
        f"{MEASURED} Mention pedestrians, obstacles or anything that blocks the lane or the stop only if "
        f"they are visible.\n{FOR_FILES}"
    ),
    "ask": f"{MEASURED} Say only what is visible, leaving out identity, ethnicity and health.",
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
