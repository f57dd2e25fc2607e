"""A GPX track, as the vehicle's position and speed."""

import logging
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise, zip_longest
from operator import attrgetter
from pathlib import Path

import gpxpy
from gpxpy.gpx import GPXException, GPXTrackPoint

from pipeline.cabin.signals import Reading
from pipeline.cabin.travel import (
    FASTEST_MPS,
    MOVING_MPS,
    Sample,
    ground_speed_mps,
    place_error,
    without_false_points,
)
from pipeline.config.document import decode
from pipeline.errors import InputError, reading_from
from pipeline.events.base import Location

log = logging.getLogger(__name__)

LARGEST_BYTES = 50_000_000
"""Several days at one point a second."""
LOST_AFTER_S = 30.0
"""Points further apart have a loss of fix between them, as in a tunnel."""
LAST_SPEED_HOLDS_S = 5.0
"""As long as a live speed signal holds."""
SPEED_SPAN_S = 1.0
"""Speed is taken between points this far before and after. Over less, a fix's jitter looks like braking."""
_TIME = attrgetter("time_s")


def is_gpx(path: Path) -> bool:
    return path.suffix.lower() in (".gpx", ".xml")


def read_gpx(path: Path, start: datetime | None) -> list[Reading]:
    """Timed from `start`, the date of the recording's first frame, or else from the track's first point."""
    points = _read_points(path)
    dates = sorted(points)
    # A receiver's first point may bear any date, so the track begins where two points follow each other.
    close = (one for one, other in pairwise(dates) if (other - one).total_seconds() <= LOST_AFTER_S)
    first, last = next(close, dates[0]), dates[-1]
    if start is None:
        start = first
        log.warning("%s is taken to begin with the first frame, at %s; --start corrects that", path, first)
    if last < start:
        raise InputError(f"{path} runs from {first} to {last}, before --start {start}; check the time zone")
    if (first - start).total_seconds() > LOST_AFTER_S:
        log.warning("%s begins only at %s, after --start %s; check the time zone", path, first, start)
    samples = [_sample((date - start).total_seconds(), points[date]) for date in dates]
    return list(_readings(samples))


def _read_points(path: Path) -> dict[datetime, GPXTrackPoint]:
    with reading_from(path):
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"{path} is over the limit of {LARGEST_BYTES // 10**6} MB; cut it to the ride")
        text = decode(path.read_bytes())
    try:
        gpx = gpxpy.parse(text.strip())
    except (GPXException, ValueError) as error:
        raise InputError(f"{path} is not valid GPX: {error}") from None
    points = {}
    fixes = [point for point in gpx.walk(only_points=True) if _has_fix(point)]
    for point in fixes:
        if point.time:  # GPX times are in UTC unless they say otherwise.
            points[point.time.replace(tzinfo=point.time.tzinfo or UTC).astimezone(UTC)] = point
    example = "<time>2026-03-01T07:15:00Z</time>"
    if not points:
        raise InputError(f"{path} has no track point with a position and a time, such as {example}")
    if untimed := sum(point.time is None for point in fixes):
        log.warning("%s: %d points are left out, for want of a time such as %s", path, untimed, example)
    return points


def _has_fix(point: GPXTrackPoint) -> bool:
    """Receivers without one log 0, 0."""
    on_earth = abs(point.latitude) <= 90 and abs(point.longitude) <= 180
    return on_earth and bool(point.latitude or point.longitude) and point.type_of_gpx_fix != "none"


def _sample(time_s: float, point: GPXTrackPoint) -> Sample:
    """GPX 1.0 has a field for the speed. In 1.1, receivers put it into an extension."""
    elements = (element for extension in point.extensions for element in extension.iter())
    logged = next((each.text for each in elements if each.tag.rpartition("}")[2] == "speed"), point.speed)
    try:
        speed_mps = math.nan if logged is None else float(logged)
    except ValueError:
        speed_mps = math.nan
    return Sample(time_s, speed_mps, Location(lat=point.latitude, lon=point.longitude))


def _readings(samples: Sequence[Sample]) -> Iterator[Reading]:
    """From the last point before the first frame on. Each speed holds until the next."""
    track = without_false_points(samples, place_error)
    if len(track) > 2 and track[1] is not samples[1]:  # The first point may be the false one of the two.
        del track[0]
    if len(track) > 2 and track[-2] is not samples[-2]:
        del track[-1]
    indices = {sample.time_s: index for index, sample in enumerate(track)}
    first = max(bisect_right(samples, 0, key=_TIME) - 1, 0)
    for sample, following in zip_longest(samples[first:], samples[first + 1 :]):
        speed_mps, index = sample.speed_mps, indices.get(sample.time_s)
        if index is not None:
            yield Reading(sample.time_s, "position", sample.place, LOST_AFTER_S)
        if math.isnan(speed_mps) or (speed_mps == 0 and index is not None and _moves_on(track, index)):
            if index is None:
                continue
            speed_mps = _derived_speed_mps(track, index)
        is_followed = following and following.time_s - sample.time_s <= LOST_AFTER_S
        value = round(speed_mps, 2) if 0 <= speed_mps <= FASTEST_MPS else None
        yield Reading(sample.time_s, "speed", value, LOST_AFTER_S if is_followed else LAST_SPEED_HOLDS_S)


def _moves_on(track: Sequence[Sample], index: int) -> bool:
    """Some loggers write a speed of 0 where they have none."""
    steps_mps = [ground_speed_mps(*step) for step in pairwise(track[max(index - 1, 0) : index + 2])]
    return bool(steps_mps) and all(step_mps >= 2 * MOVING_MPS for step_mps in steps_mps)


def _derived_speed_mps(track: Sequence[Sample], index: int) -> float:
    sample = track[index]
    before = track[max(bisect_right(track, sample.time_s - SPEED_SPAN_S, key=_TIME) - 1, 0)]
    after = track[min(bisect_left(track, sample.time_s + SPEED_SPAN_S, key=_TIME), len(track) - 1)]
    ends = (near if abs(near.time_s - sample.time_s) <= LOST_AFTER_S else sample for near in (before, after))
    return ground_speed_mps(*ends)
