"""Replaying many clips on every core, and fitting without the source that is scored."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.accuracy.clips import Clip
from benchmarks.accuracy.replay import Result, replay
from pipeline.cabin.passengers.parameters import FITTED, Parameters
from training.fit_cabin import fit

LONG_SOURCES, LONG_WEIGHT = {"rides", "several cameras"}, 10
"""The only footage with counts that lasts longer than two seconds, and so shows what furniture does."""
LARGEST_SOURCE = 100
"""A source with more clips than this counts as this many, so that one room does not decide."""


def replay_all(clips: Sequence[Clip], by_source: Mapping[str, Parameters] | None = None) -> list[Result]:
    parameters = [(by_source or {}).get(clip.source, FITTED) for clip in clips]
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        return list(pool.map(replay, clips, parameters, chunksize=4))


def fit_to(results: Sequence[Result], without: str | None = None) -> Parameters:
    """A file's altered copies together count as much as the file."""
    kept = [
        result for result in results if result.clip.source != without and result.clip.alteration != "held"
    ]
    copies = Counter((result.clip.case.name, bool(result.clip.alteration)) for result in kept)
    sizes = Counter(source for source, _ in {(result.clip.source, result.clip.case.name) for result in kept})

    def weight(clip: Clip) -> float:
        own = LONG_WEIGHT if clip.source in LONG_SOURCES else min(LARGEST_SOURCE / sizes[clip.source], 1)
        return own / copies[clip.case.name, bool(clip.alteration)]

    return fit([(result.examples, weight(result.clip)) for result in kept])


def leave_one_out(results: Sequence[Result]) -> dict[str, Parameters]:
    return {
        source: fit_to(results, without=source) for source in sorted({each.clip.source for each in results})
    }
