"""A summary, for reading."""

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from pipeline.evaluation.scores import FALL_WINDOW_S, Share
from pipeline.evaluation.summary import Bias, Summary


def tables(summary: Summary) -> Group:
    figures = Table("Measure", "Result", box=box.SIMPLE_HEAD)
    counts = [(f"  {name}", score.counts) for name, score in summary.files.items()]
    for measure, result in [
        ("Sitting and standing both right", summary.counts_right),
        *counts,
        ("People found with the right posture", summary.people_right),
        ("Door crossings miscounted", summary.crossings_miscounted),
        ("  Bias of boardings", summary.boardings),
        ("  Bias of alightings", summary.alightings),
        (f"Falls raised within {FALL_WINDOW_S[1]:g} s", summary.falls_raised),
        ("Clips without a fall that raise an alarm", summary.false_alarms),
        ("Lying down on purpose called a fall", summary.lying_down_called_fall),
    ]:
        if result:
            figures.add_row(Text(measure), _share(result) if isinstance(result, Share) else _bias(result))

    worst = Table("Worst files", "What went wrong", box=box.SIMPLE_HEAD)
    figures.columns[0].overflow = worst.columns[0].overflow = "fold"
    for failure in summary.worst:
        worst.add_row(Text(failure.file), failure.problem)
    return Group(figures, worst) if summary.worst else Group(figures)


def _share(share: Share) -> str:
    return f"{share.hits} of {share.of}" + (f" ({share.hits / share.of:.1%})" if share.of else "")


def _bias(bias: Bias) -> str:
    if bias.bias is None:
        return f"unknown: {bias.counted} counted of none"
    if bias.interval_95 is None:
        return f"{bias.bias:+.0%} (one clip gives no interval)"
    low, high = bias.interval_95
    return f"{bias.bias:+.0%} (95%: {low:+.0%} to {high:+.0%})"
