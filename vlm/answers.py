"""From a clip and a loaded model to an answer: free words, or a score for each yes-or-no question."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from PIL import Image

from vlm import prompts, text
from vlm.sampling import sample
from vlm.types import Clip, Generate, Listener, Pictures, Plan

_BIAS_SHARE = 0.5
"""How much of a question's log-odds for a blank picture is taken off. Of 0 to 1, this sorted answers best."""
_WORD_LOG_ODDS = 1.8
"""For a runtime that gives no probabilities. Its yes then counts only if a blank picture gets a no."""
_LEAST_SHARE = 0.5
"""Of the probability. With less on yes and no together, the model did not take it for such a question."""
_RAREST = 1e-4
"""The probability taken for a word that is not among the likeliest."""
_REMEMBERED_QUESTIONS = 256
"""The oldest goes first."""


class _Answer:
    """Gathers one answer until it is complete. Unless it is `aloud`, the caller hears only empty pieces."""

    def __init__(self, caller: Listener, is_complete: Callable[[str], bool], *, aloud: bool) -> None:
        self._caller, self._is_complete, self._aloud = caller, is_complete, aloud
        self._complete = False
        self.raw = ""
        self.likeliest: Mapping[str, float] | None = None
        """For its latest piece."""

    def hear(self, piece: str, likeliest: Mapping[str, float] | None = None) -> None:
        if self.wants_more():
            self.raw, self.likeliest = self.raw + piece, likeliest
            self._complete = self._is_complete(self.raw)
            self._caller.hear(piece if self._aloud else "")

    def wants_more(self) -> bool:
        return not self._complete and self._caller.wants_more()


class Answerer:
    def __init__(self, generate: Generate, plan: Plan) -> None:
        self._generate, self._plan = generate, plan
        self._biases: dict[tuple[str, int], float] = {}
        """By question and number of frames: the log-odds of yes for a blank picture."""

    def describe(self, clip: Clip, prompt: str, listener: Listener) -> str:
        pictures, answer = self._pictures(clip), _Answer(listener, text.is_complete, aloud=True)
        self._generate(pictures, text.without_markup(prompt), answer)
        return text.tidy(answer.raw)

    def weigh(self, clip: Clip, questions: Sequence[str], listener: Listener) -> list[float | None]:
        """The log-odds of yes, corrected for the model's bias. None where it says neither yes nor no."""
        pictures = self._pictures(clip)
        seen = list(self._log_odds(pictures, questions, listener))
        frames = len(pictures.images)
        self.measure_biases(questions, frames, listener)
        return [
            None if log_odds is None else log_odds - _BIAS_SHARE * self._biases.get((question, frames), 0)
            for question, log_odds in zip(questions, seen, strict=False)
        ]

    def measure_biases(self, questions: Sequence[str], frames: int, listener: Listener) -> None:
        """Ask those that are new about a blank picture."""
        for key in list(self._biases)[:-_REMEMBERED_QUESTIONS]:
            del self._biases[key]
        new = [question for question in questions if (question, frames) not in self._biases]
        blank = Pictures([Image.new("RGB", (self._plan.profile.side_px,) * 2, "grey")] * frames, frames - 1)
        for question, log_odds in zip(new, self._log_odds(blank, new, listener), strict=False):
            self._biases[question, frames] = log_odds or 0.0

    def _pictures(self, clip: Clip) -> Pictures:
        return sample(clip, self._plan.frames, self._plan.profile.side_px)

    def _log_odds(
        self, pictures: Pictures, questions: Sequence[str], listener: Listener
    ) -> Iterator[float | None]:
        """It ends early if the listener wants no more."""
        for question in questions:
            answer = _Answer(listener, lambda raw: any(map(str.isalnum, raw)), aloud=False)
            if listener.wants_more():
                self._generate(pictures, text.without_markup(question) + prompts.BRIEFLY, answer)
            if not listener.wants_more():
                return
            yield _log_odds_of_yes(answer.raw, answer.likeliest)


def _log_odds_of_yes(said: str, likeliest: Mapping[str, float] | None) -> float | None:
    if not likeliest:
        return {"yes": _WORD_LOG_ODDS, "no": -_WORD_LOG_ODDS}.get(text.first_word(said))
    yes, no = (
        sum(probability for token, probability in likeliest.items() if text.first_word(token) == word)
        for word in ("yes", "no")
    )
    return math.log(max(yes, _RAREST) / max(no, _RAREST)) if yes + no >= _LEAST_SHARE else None
