"""What a caption may say: the questions, the levels that an answer must pass, and the sentences.

A score is the model's corrected log-odds of yes. The levels were set for SmolVLM2-500M, on the `chosen` clips
of `benchmarks.caption_accuracy`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from detectors.types import Box, Posture

YES_FROM, NO_BELOW = 1.0, 0.3
"""For a question that someone asked."""
ASKED_FLOOR_YES_FROM = 1.4
"""For one that names the floor, to which the model leans further in a bus."""
UNASKED_YES_FROM = 1.5
"""For what a caption says unasked. Several things are tried every few minutes, and most are absent."""
FLOOR_YES_FROM, FLOOR_NO_BELOW = 2.0, 1.4
"""For `FLOOR`. Seated passengers score up to 1.7, and nearly everyone who fell over 2.2."""

NOTHING_SEEN = "Nothing unusual could be made out."


@dataclass(frozen=True)
class Sight:
    """Something that a caption mentions only if the model is sure of it."""

    question: str
    sentence: str
    count: str | None = None
    """The measured count that rules it out by being zero."""


FLOOR = Sight("Is there a person lying on the floor?", "Someone is lying on the floor.", "lying")
IN_A_CABIN = (
    Sight("Is there a wheelchair?", "There is a wheelchair."),
    Sight("Is there a pram?", "There is a pram."),
    Sight("Is there a bicycle?", "There is a bicycle."),
    Sight("Is there a dog?", "There is a dog."),
    Sight("Is there a suitcase?", "There is a suitcase."),
    Sight("Is there smoke?", "There is smoke."),
)
ON_A_ROAD = (
    Sight("Are there traffic cones?", "There are traffic cones."),
    Sight("Is there snow?", "There is snow."),
)
IN_THE_WAY = (
    Sight("Is there a pedestrian on the road?", "A pedestrian is on the road.", "people"),
    Sight("Is there a cyclist?", "There is a cyclist.", "cyclists"),
)
"""For an incident only, since `surroundings` already counts them."""
QUESTIONS = tuple(sight.question for sight in (FLOOR, *IN_A_CABIN, *ON_A_ROAD, *IN_THE_WAY))


@dataclass(frozen=True)
class Tracked:
    """What the tracker says of an incident's person."""

    box: Box
    posture: Posture | None = None
    """None while it does not see them."""
    is_up: bool = False
    """Their incident has ended as `cleared`."""
    neighbours: tuple[Box, ...] = ()
    """The other people within reach of them."""


def answer(question: str, score: float | None) -> str:
    yes_from = ASKED_FLOOR_YES_FROM if re.search(r"\b(floor|ground)\b", question) else YES_FROM
    if score is None or NO_BELOW <= score < yes_from:
        return "Can't tell."
    return "Yes." if score >= yes_from else "No."


def is_on_the_floor(score: float | None) -> bool | None:
    return None if score is None or FLOOR_NO_BELOW <= score < FLOOR_YES_FROM else score >= FLOOR_YES_FROM


def sentences(sights: Sequence[Sight], scores: Sequence[float | None]) -> list[str]:
    return [
        sight.sentence
        for sight, score in zip(sights, scores, strict=True)
        if score is not None and score >= (FLOOR_YES_FROM if sight is FLOOR else UNASKED_YES_FROM)
    ]


def still_down(person: Tracked, on_the_floor: bool | None) -> str:
    """Where the model and the tracker disagree, it can't tell."""
    if person.is_up:
        if on_the_floor is False and person.posture != "lying":
            return "The person is up again."
    elif on_the_floor and person.posture != "standing":
        return f"The person is {'' if person.posture == 'sitting' else 'lying '}on the floor."
    elif person.posture == "lying":
        return "The person is counted as lying, but the picture does not confirm it."
    return "Can't tell from the picture whether the person is still down."


def movement_and_company(person: Tracked, is_moving: bool | None) -> str:
    movement = {
        True: "They are moving.",
        False: "No movement is seen.",
        None: "Can't tell whether they move.",
    }
    company = "Someone is close to them." if person.neighbours else "Nobody is seen close to them."
    return f"{movement[is_moving]} {company}"
