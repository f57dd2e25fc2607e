"""The gate's figures, and how they compare with the committed ones."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from benchmarks.accuracy.replay import Result
from pipeline.evaluation.scores import Share, share
from pipeline.evaluation.summary import summarise

COMMITTED = Path(__file__).with_name("figures.json")
FAULTS = {"miscounted", "false alarms", "lying called fall", "wrongly ready", "width"}
"""The measures of which less is better."""
SLACK = 0.03
"""Processors round differently, which moves a faint box over a threshold now and then."""

Figures = dict[str, dict[str, list[int]]]
"""By group and measure: so many, of so many."""


def figures(results: Iterable[Result]) -> Figures:
    groups = defaultdict(list)
    for result in results:
        clip = result.clip
        group = clip.source if clip.group == "bus" else clip.group
        groups[", ".join(filter(None, [group, clip.alteration]))].append(result)
    return {
        group: {name: [each.hits, each.of] for name, each in _measures(members).items() if each and each.of}
        for group, members in sorted(groups.items())
    }


def _measures(results: list[Result]) -> dict[str, Share | None]:
    summary = summarise({result.clip.name: result.score for result in results})
    last, clip = summary.last, results[0].clip
    ranged = [each.last for each in summary.files.values() if each.last and each.last.total_range]
    over_time = {
        "both": summary.counts_right,
        "total": summary.total_right,
        "good": summary.time_good,
        "promise": summary.promise_kept,
        "ranges": summary.ranges_overlap,
        "ready": summary.rightly_ready,
    }
    at_the_end = {
        "last both": last.counts_right,
        "last total": last.total_right,
        "last good": last.good,
        "last promise": last.promise_kept,
        "last ranges": last.ranges_overlap,
        "width": Share(
            sum(each.total_range[1] - each.total_range[0] for each in ranged),
            sum(each.counted["total"] for each in ranged),
        ),
    }
    if clip.alteration == "held":
        raised = [dict(result.score.fall.raised) for result in results]
        return {"person_down": share("person_down" in kinds for kinds in raised)}
    return {
        **({} if clip.people else over_time),
        **({} if clip.source in ("rides", "several cameras") else at_the_end),
        "postures": summary.people_right,
        "road": summary.road_right,
        "miscounted": summary.crossings_miscounted,
        "falls": summary.falls_raised,
        "lying called fall": summary.lying_down_called_fall,
        "false alarms": summary.false_alarms,
        "wrongly ready": summary.wrongly_ready,
    }


def lines(measured: Figures) -> Iterator[str]:
    for group, measures in measured.items():
        shown = (
            f"{name} {hits}/{of}" if of < 200 else f"{name} {hits / of:.1%}"
            for name, (hits, of) in measures.items()
        )
        yield f"{group:34}{', '.join(shown)}"


def committed(section: str) -> Figures:
    return json.loads(COMMITTED.read_text()).get(section, {})


def commit(section: str, measured: Figures) -> None:
    sections = json.loads(COMMITTED.read_text()) | {section: measured}
    blocks = (
        f' "{name}": {{\n'
        + ",\n".join(f"  {json.dumps(group)}: {json.dumps(each)}" for group, each in groups.items())
        + "\n }"
        for name, groups in sections.items()
    )
    COMMITTED.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def regressions(measured: Figures, before: Mapping[str, Mapping[str, list[int]]]) -> Iterator[str]:
    """A wrong `ready` has no slack."""
    for group in measured.keys() & before.keys():
        for name, (hits, of) in before[group].items():
            now_hits, now_of = measured[group].get(name, (hits, of))
            loss = (hits / of - now_hits / now_of) * (-1 if name in FAULTS else 1)
            if loss > (0 if name == "wrongly ready" else SLACK):
                yield f"{group}: {name} is {now_hits}/{now_of}, and was {hits}/{of}"
