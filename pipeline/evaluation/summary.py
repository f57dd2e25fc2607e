"""The scores of many files as a few figures."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

from pipeline.evaluation.scores import FALL_WINDOW_S, FileScore, Share, Tally

WORST_OF_A_MEASURE = 5


@dataclass(frozen=True)
class Bias:
    """Too many counted, as a share of the true number. Negative when people are missed."""

    counted: int
    true: int
    bias: float | None
    interval_95: tuple[float, float] | None


@dataclass(frozen=True)
class Failure:
    file: str
    measure: str
    problem: str


@dataclass(frozen=True)
class Summary:
    """What `evaluate --json` prints. None stands for a measure that no file has labels for."""

    counts_right: Share | None
    people_right: Share | None
    crossings_miscounted: Share | None
    boardings: Bias | None
    alightings: Bias | None
    falls_raised: Share | None
    false_alarms: Share | None
    lying_down_called_fall: Share | None
    worst: list[Failure]
    files: dict[str, FileScore]


def summarise(files: Mapping[str, FileScore]) -> Summary:
    scores = files.values()
    boardings = [score.boardings for score in scores if score.boardings]
    alightings = [score.alightings for score in scores if score.alightings]

    def clips(label: str, right: bool) -> Share | None:
        labelled = [score.fall for score in scores if score.fall and score.fall.label == label]
        return _total(Share(int(alarms.right == right), 1) for alarms in labelled)

    return Summary(
        counts_right=_total(score.counts for score in scores),
        people_right=_total(score.people for score in scores),
        crossings_miscounted=_total(Share(abs(tally.error), tally.true) for tally in boardings + alightings),
        boardings=door_bias(boardings) if boardings else None,
        alightings=door_bias(alightings) if alightings else None,
        falls_raised=clips("yes", right=True),
        false_alarms=clips("no", right=False),
        lying_down_called_fall=clips("lies_down", right=False),
        worst=_worst(files),
        files=dict(files),
    )


def door_bias(clips: Sequence[Tally]) -> Bias:
    """A ratio estimate with Student's interval. Clips are the samples, since errors come in groups."""
    counted, true = sum(clip.counted for clip in clips), sum(clip.true for clip in clips)
    if true == 0:
        return Bias(counted, true, None, None)
    bias = (counted - true) / true
    if len(clips) < 2:
        return Bias(counted, true, bias, None)
    # One miss and one extra are added to the spread, or a small flawless sample would claim certainty.
    spread = sum((clip.error - bias * clip.true) ** 2 for clip in clips) + 2
    freedom = len(clips) - 1
    margin = float(stdtrit(freedom, 0.975)) * math.sqrt(spread * len(clips) / freedom) / true
    return Bias(counted, true, bias, (max(-1.0, bias - margin), bias + margin))


def _total(shares: Iterable[Share | None]) -> Share | None:
    present = [share for share in shares if share]
    return Share(sum(s.hits for s in present), sum(s.of for s in present)) if present else None


def _worst(files: Mapping[str, FileScore]) -> list[Failure]:
    by_measure: dict[str, list[tuple[float, Failure]]] = {}
    for name, score in files.items():
        for measure, size, problem in _problems(score):
            if size:
                by_measure.setdefault(measure, []).append((size, Failure(name, measure, problem)))
    return [
        failure
        for failures in by_measure.values()
        for _, failure in sorted(failures, key=lambda sized: -sized[0])[:WORST_OF_A_MEASURE]
    ]


def _problems(score: FileScore) -> Iterable[tuple[str, float, str]]:
    """Each measure, how badly it went (0 for well), and how."""
    if (counts := score.counts) and counts.of:
        wrong = 1 - counts.hits / counts.of
        yield "counts_right", wrong, f"counts wrong {wrong:.1%} of the time"
    if people := score.people:
        missed = people.of - people.hits
        yield "people_right", missed, f"{missed} of {people.of} not found, or in the wrong posture"
    if (on := score.boardings) and (off := score.alightings):
        problem = f"counted {on.counted} on and {off.counted} off, not {on.true} and {off.true}"
        yield "crossings_miscounted", abs(on.error) + abs(off.error), problem
    if (alarms := score.fall) and not alarms.right:
        raised = ", ".join(f"{kind} at {time_s:.1f} s" for kind, time_s in alarms.raised) or "nothing"
        measure, what = {
            "yes": ("falls_raised", f"no fall within {FALL_WINDOW_S[1]:g} s"),
            "no": ("false_alarms", "nobody falls"),
            "lies_down": ("lying_down_called_fall", "lies down on purpose"),
        }[alarms.label]
        yield measure, 1, f"{what}; raised {raised}"
