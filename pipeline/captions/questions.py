"""Which questions are answered."""

from collections import deque
from collections.abc import Collection

from pydantic import BaseModel, Field, ValidationError

MAX_QUESTION_CHARACTERS = 300
QUESTIONS_PER_MINUTE = 6
"""About what a CPU can answer."""
_MAX_PAYLOAD_BYTES = 65_536
_REMEMBERED_REQUESTS = 64


class Question(BaseModel):
    request_id: str = Field(min_length=1, max_length=128)
    camera: str | None = Field(default=None, max_length=128)
    text: str = ""


def parse_question(payload: bytes) -> Question | None:
    """None for a malformed message, which has no `request_id` to answer to."""
    try:
        return Question.model_validate_json(payload) if len(payload) <= _MAX_PAYLOAD_BYTES else None
    except ValidationError:
        return None


class RateLimit:
    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=QUESTIONS_PER_MINUTE)

    def admits(self, now_s: float) -> bool:
        if len(self._times_s) == QUESTIONS_PER_MINUTE and now_s - self._times_s[0] < 60:
            return False
        self._times_s.append(now_s)
        return True


class Gate:
    def __init__(self, cameras: Collection[str]) -> None:
        self._cameras = cameras
        self._rate = RateLimit()
        self._admitted: deque[str] = deque(maxlen=_REMEMBERED_REQUESTS)

    def is_repeat(self, request_id: str) -> bool:
        """MQTT may deliver a message twice."""
        return request_id in self._admitted

    def refusal(self, request_id: str, camera: str | None, text: str, now_s: float) -> str | None:
        """Why this question is not answered. None admits it."""
        if camera not in self._cameras:
            return f"there is no such camera; the cameras are {', '.join(self._cameras)}"
        if not text.strip() or len(text) > MAX_QUESTION_CHARACTERS:
            return f"text must have 1 to {MAX_QUESTION_CHARACTERS} characters"
        if not self._rate.admits(now_s):
            return f"more than {QUESTIONS_PER_MINUTE} questions in a minute"
        self._admitted.append(request_id)
        return None
