"""The form of a prompt, and which prompts are yes-or-no questions."""

import re

BRIEFLY = "\nGive a very brief answer."
"""Follows a yes-or-no question. Without it SmolVLM2 says yes to nearly anything, and "Answer yes or no"
helps less."""

_CLOSED = re.compile(
    r"(?:is|are|was|were|has|have|does|do|did|can|could|any|anyone|anybody|anything) [^.?!]+", re.IGNORECASE
)
_OPEN_AFTER_ALL = re.compile(r"\b(?:or|no|not|nobody|none|nothing|you (?!see))\b|n't\b", re.IGNORECASE)
"""A choice, a request, or a negation, which a small model overlooks."""
_ENDING = re.compile(
    r"(?: or not)?[\s?.!,(]*(?:(?:please )?(?:answer\b.{0,16})?yes(?: or |/)no\b.{0,8})?$", re.I
)
_SOME = re.compile(r"^(\w+) (?:there )?(?:some(?:one|body)|a person|a passenger)(?= \w)", re.IGNORECASE)


def closed_question(prompt: str) -> str | None:
    """The prompt as one plain yes-or-no question, or None if it is anything else.

    "Is someone" becomes "Is anyone", since the model agrees with the former as soon as it sees a person.
    """
    words = _ENDING.sub("", " ".join(prompt.split()))
    if not _CLOSED.fullmatch(words) or _OPEN_AFTER_ALL.search(words):
        return None
    words = _SOME.sub(r"\1 anyone", words.lower() if words.isupper() else words)
    return f"{words[0].upper()}{words[1:]}?"


def around_picture(prompt: str) -> tuple[str, str]:
    """The background, and the question on the last line. With more than the question after the picture,
    SmolVLM2 answers from the text and not from the picture."""
    stem = prompt.removesuffix(BRIEFLY)
    background, _, question = stem.strip().rpartition("\n")
    return background, question + prompt[len(stem) :]
