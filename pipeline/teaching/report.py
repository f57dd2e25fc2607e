"""What teaching gained: as scores, as text, and as a page with the worst pictures."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import cv2
import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest

from detectors.taught import POSTURES
from detectors.types import Box, Image
from pipeline.evaluation.bias import student_975
from pipeline.teaching.comparison import Answer, Trial

ENOUGH_PICTURES = 15
WORST_SHOWN = 8
_COLOURS = {"sitting": (240, 201, 76), "standing": (71, 181, 255), "lying": (157, 107, 255)}


class Score(BaseModel):
    right: int
    """Pictures in which every posture's count is exact."""
    right_95: tuple[float, float]
    """Wilson's interval for their share."""
    mean_error: float

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Score":
        right = sum(not each.error for each in answers)
        interval = binomtest(right, len(answers)).proportion_ci(method="wilson")
        return cls(
            right=right, right_95=tuple(interval), mean_error=np.mean([each.error for each in answers])
        )


class Gain(BaseModel):
    pictures: int
    untaught: Score
    taught: Score
    gain: float
    """By how many people the mean error fell."""
    margin_95: float

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Gain":
        gains = np.array([each.untaught.error - each.taught.error for each in trials])
        freedom = max(len(gains) - 1, 1)
        # One error is added to the spread, or a few pictures that agree would claim certainty.
        variance = (np.sum((gains - gains.mean()) ** 2) + 1) / freedom
        return cls(
            pictures=len(trials),
            untaught=Score.of([each.untaught for each in trials]),
            taught=Score.of([each.taught for each in trials]),
            gain=gains.mean(),
            margin_95=student_975(freedom) * math.sqrt(variance / len(gains)),
        )


def score(trials: Sequence[Trial]) -> dict[str, Gain]:
    validation = [each for each in trials if each.sample.picture.is_validation]
    return {"validation": Gain.of(validation), "all": Gain.of(trials)}


def summary(scores: Mapping[str, Gain], unseen_share: float) -> str:
    titles = {"validation": "The validation pictures", "all": "With the stretches that were left out in turn"}
    lines = ["Scores on pictures that the model was not fitted on, with 95% intervals."]
    for name, gain in scores.items():
        lines.append(f"{titles[name]} ({gain.pictures}):")
        for which, each in (("untaught", gain.untaught), ("taught", gain.taught)):
            least, most = each.right_95
            right = f"{each.right} exactly right ({least:.0%} to {most:.0%})"
            lines.append(f"  {which:9} {right}; off by {each.mean_error:.1f} people on average")
        lines.append(f"  {'gain':9} {gain.gain:.1f} ± {gain.margin_95:.1f} people")
    lines.append(f"{unseen_share:.0%} of the people get no box. The camera's `ranges` allow for them.")
    overall = scores["all"]
    if overall.pictures < ENOUGH_PICTURES or abs(overall.gain) < overall.margin_95:
        lines.append(
            "There are too few pictures to know what teaching gains. Add more with `cabinsight pick`."
        )
    return "\n".join(lines)


def page(text: str, trials: Sequence[Trial]) -> str:
    rows = []
    for trial in sorted(trials, key=lambda each: -each.taught.error)[:WORST_SHOWN]:
        image, answers = trial.sample.image, {"Untaught": trial.untaught, "Taught": trial.taught}
        figures = [
            _figure("Labels", trial.truth, image, [(each.box, each.name, "") for each in trial.sample.labels])
        ]
        for title, answer in answers.items():
            boxes = [(each.box, each.posture, f"{each.confidence:.0%}") for each in answer.people]
            figures.append(_figure(title, answer.counts, image, boxes))
        rows.append(f"<h2>{escape(trial.sample.picture.path.name)}</h2><div>{''.join(figures)}</div>")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        "<title>What teaching gained</title><style>body{font:15px system-ui;margin:20px}h2{font-size:15px}"
        "div{display:flex;flex-wrap:wrap;gap:8px}figure{flex:1 300px;margin:0}img{width:100%}"
        f"pre{{white-space:pre-wrap}}</style><h1>What teaching gained</h1><pre>{escape(text)}</pre>"
        "<p>The worst pictures come first. Blue is sitting, orange standing and pink lying. "
        f"Where the labels are wrong, correct them and teach again.</p>{''.join(rows)}</html>"
    )


def _figure(title: str, counts: Sequence[int], image: Image, boxes: Iterable[tuple[Box, str, str]]) -> str:
    size = 640, round(640 * image.shape[0] / image.shape[1])
    drawn = cv2.resize(image, size)
    for box, name, text in boxes:
        x1, y1, x2, y2 = np.rint(np.multiply(box, size * 2)).astype(int).tolist()
        colour = _COLOURS.get(name, (255, 255, 255))
        cv2.rectangle(drawn, (x1, y1), (x2, y2), colour, 2)
        cv2.putText(drawn, text, (x1 + 3, y1 + 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 2)
    caption = (
        ", ".join(f"{count} {name}" for name, count in zip(POSTURES, counts, strict=True) if count)
        or "nobody"
    )
    jpeg = base64.b64encode(cv2.imencode(".jpg", drawn)[1].tobytes()).decode()
    picture = f'<img alt="" src="data:image/jpeg;base64,{jpeg}">'
    return f"<figure>{picture}<figcaption>{title}: {caption}</figcaption></figure>"
