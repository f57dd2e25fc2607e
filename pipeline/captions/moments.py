"""Choosing what the model sees of a file, which may be of any length."""

from collections.abc import Iterable, Iterator, Sequence

from pipeline.captions.motion import Drop, find_drop
from vlm.sampling import evenly
from vlm.types import Clip, Shot

_STRETCH_SHOTS, _OVERLAP_SHOTS = 150, 30
"""A file is searched 30 s at a time, so that its length costs no memory. The overlap holds a whole fall."""
_OVERVIEW_SHOTS = 48
"""Several times the largest plan's frames, so that evenly spaced ones can be found among them."""
_AT_REST_SHOTS = 3
"""A video model gets this many of a drop's end."""


def worst(shots: Iterable[Shot]) -> Clip:
    """Where the deepest drop came to rest, or else the file's end."""
    deepest: Drop | None = None
    for stretch in _stretches(shots):
        if (drop := find_drop(stretch)) and (deepest is None or drop.depth > deepest.depth):
            deepest, until_rest = drop, [shot for shot in stretch if shot.time_s <= drop.lowest_s]
    return Clip(until_rest[-_AT_REST_SHOTS:], deepest.box) if deepest else Clip(stretch[-_AT_REST_SHOTS:])


def overview(shots: Iterable[Shot]) -> Clip:
    """A bounded number of shots, from the first to the last."""
    kept: list[Shot] = []
    for stretch in _stretches(shots):
        kept = _thinned(sorted({*kept, *stretch}, key=lambda shot: shot.time_s))
    return Clip(kept)


def _stretches(shots: Iterable[Shot]) -> Iterator[list[Shot]]:
    stretch: list[Shot] = []
    for shot in shots:
        if len(stretch) == _STRETCH_SHOTS:
            yield stretch
            stretch = stretch[-_OVERLAP_SHOTS:]
        stretch.append(shot)
    yield stretch


def _thinned(shots: Sequence[Shot]) -> list[Shot]:
    if len(shots) <= _OVERVIEW_SHOTS:
        return list(shots)
    return [shots[index] for index in sorted({*evenly([shot.time_s for shot in shots], _OVERVIEW_SHOTS)})]
