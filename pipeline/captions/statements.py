"""What a caption may say: the questions, the levels that an answer must pass, and the sentences.

A score is the model's corrected log-odds of yes. The levels were set for SmolVLM2-500M, on the `chosen` clips
of `benchmarks.caption_accuracy`.
"""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from detectors.types import Box, Posture

YES_FROM, NO_BELOW = 1.0, 0.3
"""For a question that someone asked."""
ASKED_FLOOR_YES_FROM = 1.4
"""For one that names the floor, to which the model says yes more readily in a bus."""
PEOPLE_NO_BELOW = -0.2
"""For one about people, since it overlooks those who are small or dim."""
UNASKED_YES_FROM = 2.0
"""For what a caption says unasked. Several things are tried every few minutes, and most are absent."""
FLOOR_YES_FROM, FLOOR_NO_BELOW = 2.4, 1.8
"""For the lead of `FLOOR` over the things of `IN_A_CABIN`."""
FLOOR_LEAST_SCORE = 1.5
"""`FLOOR` needs this score too: in a bare room, someone who stoops has a large enough lead."""
_PEOPLE = re.compile(r"\b(anyone|anybody|someone|somebody|pedestrians?)\b")

NOTHING_SEEN = "Nothing unusual could be made out."


@dataclass(frozen=True)
class Observation:
    """Something that a caption mentions only if the model is sure of it."""

    question: str
    sentence: str
    count: str | None = None
    """The measured count that rules it out by being zero."""


FLOOR = Observation("Is there a person lying on the floor?", "Someone is lying on the floor.")
IN_A_CABIN = (
    Observation("Is there a wheelchair?", "There is a wheelchair."),
    Observation("Is there a pram?", "There is a pram."),
    Observation("Is there a bicycle?", "There is a bicycle."),
    Observation("Is there a dog?", "There is a dog."),
    Observation("Is there a suitcase?", "There is a suitcase."),
    Observation("Is there smoke?", "There is smoke."),
)
ON_A_ROAD = (
    Observation("Are there traffic cones?", "There are traffic cones."),
    Observation("Is there snow?", "There is snow or rain."),
)
IN_THE_WAY = (
    Observation("Is there a pedestrian on the road?", "A pedestrian is on the road.", "people"),
    Observation("Is there a cyclist?", "There is a cyclist.", "cyclists"),
)
"""For an incident only, since `surroundings` already counts them."""
QUESTIONS = tuple(each.question for each in (FLOOR, *IN_A_CABIN, *ON_A_ROAD, *IN_THE_WAY))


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
    no_below = PEOPLE_NO_BELOW if _PEOPLE.search(question) else NO_BELOW
    if score is None or no_below <= score < yes_from:
        return "Can't tell."
    return "Yes." if score >= yes_from else "No."


def is_on_the_floor(score: float | None, things: Sequence[float | None]) -> bool | None:
    """A dim or cluttered picture raises every score. The `things`, which are mostly absent, tell how much."""
    if score is None:
        return None
    lead = score - statistics.median([each for each in things if each is not None] or [0])
    if lead >= FLOOR_YES_FROM and score >= FLOOR_LEAST_SCORE:
        return True
    return False if lead < FLOOR_NO_BELOW else None


def sentences(observations: Sequence[Observation], scores: Sequence[float | None]) -> list[str]:
    return [
        each.sentence
        for each, score in zip(observations, scores, strict=True)
        if score is not None and score >= UNASKED_YES_FROM
    ]


def still_down(person: Tracked, on_the_floor: bool | None) -> str:
    """If the model and the tracker disagree, the sentence says that it is uncertain."""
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
