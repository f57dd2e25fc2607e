"""One reply of an OpenAI-style server: its words, without any reasoning that comes before them."""

import math
from collections.abc import Iterable
from typing import Any

from vlm.types import MAX_NEW_TOKENS, CaptionerError, Listener

_MAX_CHARACTERS = 20 * MAX_NEW_TOKENS
"""For a server that ignores `max_tokens`."""
_THINKS, _HAS_THOUGHT = "<think>", "</think>"
"""A server with no reasoning parser leaves these in the words."""


class Reply:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._content = ""
        self._told = 0
        self._has_reasoned = False
        self.is_finished = False

    @property
    def has_spoken(self) -> bool:
        return self._told > 0

    @property
    def is_full(self) -> bool:
        return len(self._content) >= _MAX_CHARACTERS

    def take(self, choices: Iterable[dict[str, Any]]) -> None:
        likeliest = None
        for choice in choices:
            likeliest = _likeliest(choice)
            part = choice.get("delta") or choice.get("message") or {}
            self._content = (self._content + (part.get("content") or ""))[:_MAX_CHARACTERS]
            self._has_reasoned |= bool(part.get("reasoning_content") or part.get("reasoning"))
            self.is_finished |= bool(choice.get("finish_reason"))
        words = self._content
        if _THINKS.startswith(words.lstrip()[: len(_THINKS)]):
            self._has_reasoned |= _THINKS in words
            words = words.partition(_HAS_THOUGHT)[2].lstrip()
        self._listener.hear(words[self._told :], likeliest)
        self._told = len(words)

    def end(self) -> None:
        if self._has_reasoned and not self.has_spoken:
            raise CaptionerError(
                f"the model spent its {MAX_NEW_TOKENS} tokens on reasoning, and gave no answer. "
                "Turn its thinking off on the server, or serve another model"
            )


def _likeliest(choice: dict[str, Any]) -> dict[str, float] | None:
    """For the first token of this part of the reply."""
    tokens = (choice.get("logprobs") or {}).get("content") or [{}]
    return {each["token"]: math.exp(each["logprob"]) for each in tokens[0].get("top_logprobs") or ()} or None
