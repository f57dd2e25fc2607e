"""Questions typed on the page, and their answers on the way back."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from uuid import uuid4

from pipeline.captions.questions import MAX_QUESTION_CHARACTERS
from pipeline.events.caption import Caption

Ask = Callable[[str, str, str, float, Callable[[str], None]], str | None]
"""Request id, camera, question, the time now, and where to send each piece. It gives any refusal."""

POLL_S = 0.05
"""How often new pieces of an answer are sent."""


@dataclass
class _Answer:
    pieces: list[str] = field(default_factory=list)
    caption: Caption | None = None


class Questions:
    """Holds an answer only while its asker is connected. The captioner bounds how many questions wait."""

    def __init__(self, ask: Ask, stopping: threading.Event) -> None:
        self._ask = ask
        self._stopping = stopping
        self._awaited: dict[str, _Answer] = {}

    def hear(self, caption: Caption) -> None:
        if answer := self._awaited.get(caption.request_id or ""):
            answer.caption = caption

    async def stream(self, camera: str, question: str) -> AsyncIterator[str]:
        """JSON Lines: a `piece` as the model writes, then the whole `text` or an `error`."""
        if len(question) > MAX_QUESTION_CHARACTERS:
            limit = f"a question can have {MAX_QUESTION_CHARACTERS} characters, and this has {len(question)}"
            yield _line(text=None, error=limit)
            return
        request_id = f"page-{uuid4()}"
        answer = self._awaited[request_id] = _Answer()
        try:
            if refusal := self._ask(request_id, camera, question, time.monotonic(), answer.pieces.append):
                yield _line(text=None, error=refusal)
                return
            while not self._stopping.is_set():
                caption = answer.caption
                while answer.pieces:
                    yield _line(piece=answer.pieces.pop(0))
                if caption:
                    yield _line(text=caption.text, error=caption.error, checked=caption.checked)
                    return
                await asyncio.sleep(POLL_S)
            yield _line(text=None, error="The daemon is stopping.")
        finally:
            del self._awaited[request_id]


def _line(**fields: str | bool | None) -> str:
    return json.dumps(fields) + "\n"
