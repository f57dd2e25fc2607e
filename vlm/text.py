"""Cutting a model's output down to what is worth publishing."""

import re

MAX_SENTENCES = 2
_STOP = re.compile(r"\b(?:USER|User|ASSISTANT|Assistant):|</s>|<end_of_utterance>|<\||###")
"""The model has begun the next turn of its chat format."""
_LOOP = re.compile(r"(?<!\w)(\w.{0,80}?)(?:\W+\1(?!\w)){2,}", re.IGNORECASE)
"""The same words three times running."""
_SENTENCE = re.compile(
    r"""\S.*?(?:(?<!\bMr)(?<!\bMrs)(?<!\be\.g)(?<!\bi\.e)[.!?]+["')”]*(?= |$)|[。\uff01\uff1f])"""
)


def tidy(raw: str) -> str:
    """Whole sentences, up to a stop string or a repetition. With no whole sentence, the words there are."""
    return _cut(raw)[0]


def is_complete(raw: str) -> bool:
    """Whether more output could add nothing to `tidy(raw)`."""
    return _cut(raw)[1]


def _cut(raw: str) -> tuple[str, bool]:
    spoken, *after_stop = _STOP.split(raw, maxsplit=1)
    text = " ".join(spoken.split())
    if loop := _LOOP.search(text):
        text = text[: loop.end(1)] + ("." if text[loop.end(1)] in ".!?" else "")
    sentences: list[str] = []
    for sentence in _SENTENCE.findall(text):
        if sentence.lower() in map(str.lower, sentences):
            return " ".join(sentences), True
        sentences.append(sentence)
    may_be_a_decimal = len(sentences) == MAX_SENTENCES and re.search(r"\d\.$", raw)
    enough = len(sentences) >= MAX_SENTENCES and not may_be_a_decimal
    return " ".join(sentences[:MAX_SENTENCES]) or text, bool(after_stop or loop or enough)
