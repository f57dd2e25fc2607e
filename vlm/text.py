"""Cleaning what a model is given, and cutting its output down to what is worth publishing."""

import re

MAX_SENTENCES = 2
_STOP = re.compile(r"\b(?:USER|User|ASSISTANT|Assistant):|</s>|<end_of_utterance>|<\||###")
"""The model has begun the next turn of its chat format."""
_LIST_MARK = re.compile(r"(?:^|(?<=\.\s)|(?<=\n))(?:\d\.|[-*])\s+(?=\S)")
_LOOP = re.compile(r"(?<!\w)(\w.{0,80}?)(?:\W+\1(?!\w)){2,}", re.IGNORECASE)
"""The same words three times running."""
_SENTENCE = re.compile(
    r"""\S.*?(?:(?<!\bMr)(?<!\bMrs)(?<!\be\.g)(?<!\bi\.e)[.!?]+["')”]*(?= |$)|[。\uff01\uff1f])"""
)


def without_markup(prompt: str) -> str:
    """A stray `<video>` in a question would make the model look for a second clip, and fail."""
    return re.sub(r"<[^<>\s]+>", " ", prompt)


def tidy(raw: str) -> str:
    """Whole sentences, up to a stop string or a repetition. With no whole sentence, the words there are."""
    return _cut(raw)[0]


def is_complete(raw: str) -> bool:
    """Whether more output could add nothing to `tidy(raw)`."""
    return _cut(raw)[1]


def first_word(raw: str) -> str:
    """In lower case, or empty."""
    return next(iter(re.findall(r"\w+", raw.lower())), "")


def _cut(raw: str) -> tuple[str, bool]:
    spoken, *after_stop = _STOP.split(raw, maxsplit=1)
    text = " ".join(_LIST_MARK.sub("", spoken.strip()).split())
    if loop := _LOOP.search(text):
        text = text[: loop.end(1)] + ("." if text[loop.end(1)] in ".!?" else "")
    sentences: list[str] = []
    for sentence in _SENTENCE.findall(text):
        if sentence.lower() in map(str.lower, sentences):
            return " ".join(sentences), True
        sentences.append(sentence)
    # The full stop after a digit may yet turn out to be a decimal point or to number a list.
    is_unsure = len(sentences) == MAX_SENTENCES and re.search(r"\d\.\s*$", raw)
    enough = len(sentences) >= MAX_SENTENCES and not is_unsure
    return " ".join(sentences[:MAX_SENTENCES]) or text, bool(after_stop or loop or enough)
