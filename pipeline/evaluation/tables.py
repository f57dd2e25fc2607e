"""A summary, for reading."""

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from pipeline.evaluation.bias import Bias
from pipeline.evaluation.scores import FALL_WINDOW_S, Share
from pipeline.evaluation.summary import Rate, Summary


def tables(summary: Summary) -> Group:
    figures = Table("Measure", "Result", box=box.SIMPLE_HEAD)
    counts = [(f"  {name}", score.counts) for name, score in summary.files.items()]
    for measure, result in [
        ("Sitting and standing both right", summary.counts_right),
        *counts,
        ("Total right", summary.total_right),
        ("Sitting right", summary.sitting_right),
        ("Standing right", summary.standing_right),
        ("Time with quality good", summary.time_good),
        ("  within one person, or a tenth", summary.promise_kept),
        ("Ranges overlap the labels", summary.ranges_overlap),
        ("Ready while someone stands or has fallen", summary.wrongly_ready),
        ("Ready while everyone sits", summary.rightly_ready),
        ("Last count: sitting and standing both right", summary.last.counts_right),
        ("Last count: total right", summary.last.total_right),
        ("  and nobody lying", summary.last.total_right_none_lying),
        ("Last count: sitting right", summary.last.sitting_right),
        ("Last count: standing right", summary.last.standing_right),
        ("Last count: far short, yet good", summary.last.far_short_yet_good),
        ("Last count: good", summary.last.good),
        ("  and within one person, or a tenth", summary.last.promise_kept),
        ("Last count: ranges overlap the labels", summary.last.ranges_overlap),
        ("Road counts all right", summary.road_right),
        ("People found with the right posture", summary.people_right),
        ("Door crossings miscounted", summary.crossings_miscounted),
        ("  Bias of boardings", summary.boardings),
        ("  Bias of alightings", summary.alightings),
        (f"Falls raised within {FALL_WINDOW_S[1]:g} s", summary.falls_raised),
        ("Clips without a fall that raise an alarm", summary.false_alarms),
        ("  Alarms an hour", summary.false_alarm_rate),
        ("Lying down on purpose called a fall", summary.lying_down_called_fall),
    ]:
        if result:
            figures.add_row(Text(measure), figure(result))

    worst = Table("Worst files", "What went wrong", box=box.SIMPLE_HEAD)
    figures.columns[0].overflow = worst.columns[0].overflow = "fold"
    for failure in summary.worst:
        worst.add_row(Text(failure.file), failure.problem)
    return Group(figures, worst) if summary.worst else Group(figures)


def figure(result: Share | Bias | Rate) -> str:
    match result:
        case Share(hits, of):
            return f"{hits} of {of}" + (f" ({hits / of:.1%})" if of else "")
        case Rate():
            return f"{result.per_hour:.1f} ({result.alarms} in {result.hours:.3f} h)"
        case Bias(bias=None):
            return f"unknown: {result.counted} counted of none"
        case Bias(interval_95=(low, high)):
            return f"{result.bias:+.0%} (95%: {low:+.0%} to {high:+.0%})"
    return f"{result.bias:+.0%} (one clip gives no interval)"
