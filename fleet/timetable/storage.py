"""A timetable as the row that the store keeps. Its `content` is a NumPy `.npz` with a `format` number."""

import io
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from fleet.timetable.files import Feed, FeedError
from fleet.timetable.model import Departures, Route, Service, Stop, Timetable, Trip
from fleet.timetable.reader import read_timetable
from fleet.timetable.shapes import route_map
from pipeline.errors import InputError

FORMAT = 2
LISTS = ("stops", "routes", "services", "patterns", "patterns_at")


class FormatError(InputError):
    """The timetable was stored by a newer release."""


def timetable_row(feed: Feed) -> dict[str, Any]:
    timetable, trips, first_day, last_day = read_timetable(feed)
    return {
        "digest": feed.digest(),
        "zone": timetable.zone.key,
        "first_day": first_day.isoformat(),
        "last_day": last_day.isoformat(),
        "routes": len(timetable.routes),
        "trips": trips,
        "stops": len(timetable.stops),
        "map": route_map(feed, timetable),
        "content": to_bytes(timetable),
        "set_aside": to_json(feed.faults).decode(),
    }


def read_unless_known(path: Path, digests: list[str]) -> dict[str, Any] | None:
    """A worker process runs this, so this module imports nothing of the database."""
    try:
        feed = Feed(path)
        return None if digests and feed.digest() in digests else timetable_row(feed)
    except sqlite3.OperationalError as error:
        cause = f"it is sorted in /var/tmp, which needs as much room as the feed unpacked ({error})"
        raise FeedError(cause) from None


def to_bytes(timetable: Timetable) -> bytes:
    arrays: dict[str, Any] = {"format": FORMAT, "zone": timetable.zone.key, "degrees": timetable.degrees}
    for name in LISTS:
        packed = getattr(timetable, name)
        arrays |= {name: np.frombuffer(packed.content, np.uint8), f"{name}_edges": packed.edges}
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def from_bytes(content: bytes) -> Timetable:
    with np.load(io.BytesIO(content)) as arrays:
        if (found := int(arrays["format"])) == 1:
            return _from_format_1(from_json(arrays["contents"].tobytes()), arrays["stop_times"])
        if found != FORMAT:
            raise FormatError(
                f"a stored timetable has format {found}, of a newer cabinsight. Upgrade this one"
            )
        timetable = Timetable(str(arrays["zone"]), [], [])
        timetable.degrees = arrays["degrees"]
        for name in LISTS:
            packed = getattr(timetable, name)
            packed.content, packed.edges = arrays[name], arrays[f"{name}_edges"]
        return timetable


def _from_format_1(contents: list[Any], stop_times: Any) -> Timetable:
    zone, stops, routes, services, trips, patterns = contents
    timetable = Timetable(zone, [Stop(*stop) for stop in stops], (Route(*route) for route in routes))

    def ordinal(text: str) -> int:
        return date.fromisoformat(text).toordinal()

    for old in services:
        added, removed = (
            {ordinal(day) for day, runs in old["exceptions"].items() if runs is wanted}
            for wanted in (True, False)
        )
        first, last = ordinal(old["first"]), ordinal(old["last"])
        timetable.services.append(Service(old["weekdays"], first, last, added, removed))

    def converted() -> Iterator[tuple[tuple[int, ...], Trip]]:
        for calls, departures, _ in patterns:
            by_trip = defaultdict(list)
            for number, first_s, last_s, repeated in departures:
                by_trip[number, repeated].append(Departures(first_s, last_s))
            for (number, repeated), times in by_trip.items():
                *fields, row = trips[number]
                table = stop_times[:, row : row + len(calls)]
                steps_s = np.diff(table[1:].T.flatten()).tolist()
                yield tuple(calls), Trip._make([*fields, repeated, times, table[0].tolist(), steps_s])

    timetable.add_trips(converted())
    return timetable
