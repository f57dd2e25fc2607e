"""One vehicle's turn of matching: read what it reported, work out its journeys, and note what differs."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Engine, select

from fleet.clock import DAY_S
from fleet.ridership.journeys import find_journeys
from fleet.ridership.matching import core_s, find_all_options
from fleet.ridership.options import Option
from fleet.ridership.reports import History
from fleet.ridership.track import BREAK_S
from fleet.ridership.visits import Journey
from fleet.store.ridership import rows, timetables
from fleet.store.ridership.changes import Changes, Row
from fleet.store.ridership.inputs import LEAD_S, VehicleStore
from fleet.store.ridership.queue import Job
from fleet.store.ridership.tables import door_days, stop_visits, trips
from fleet.store.ridership.tables import timetables as stored_timetables
from fleet.timetable.model import Timetable
from fleet.timetable.storage import from_bytes

TURN_S = DAY_S / 4  # Of a backlog, so that other vehicles and the database's writer never wait long.
KEPT_IN_MEMORY = 3  # The timetable in force, the one before it, and the simulated one.


@lru_cache(KEPT_IN_MEMORY)
def _timetable(engine: Engine, digest: str) -> Timetable:
    with engine.connect() as connection:
        content = select(stored_timetables.c.content).filter_by(digest=digest)
        return from_bytes(connection.execute(content).scalar_one())


def rematch(connection: Connection, versions: Sequence[Any], job: Job) -> Changes:
    """`versions` are the timetables for the vehicle's fleet, newest first."""
    store, key = VehicleStore(connection, job.vehicle_id), {"vehicle_id": job.vehicle_id}
    since_s, until_s = store.resume_s(job.since_s, bool(versions)), job.since_s + TURN_S
    next_s = store.next_event_s(until_s)
    history, settled = store.history(since_s - LEAD_S, until_s), store.settled(since_s)
    old_trips = store.trips(since_s, next_s or math.inf)
    zone = ZoneInfo(versions[0].zone if versions else "UTC")
    needed = _digests(versions, old_trips, history, zone)
    digests = {_timetable(connection.engine, digest): digest for digest in needed}
    options = [
        option
        for timetable, digest in digests.items()
        for option in find_all_options(timetable, history)
        if digest == _digest_for(option, versions, old_trips)
    ]
    journeys = find_journeys(history, options, settled)
    if job.is_review:
        missed_s = _first_missed_s(journeys, old_trips, history)
        return Changes(job.vehicle_id, {"taken_s": missed_s, "review_s": None if missed_s else next_s})

    present = {} if next_s else rows.present_state(journeys, history)
    changes = Changes(job.vehicle_id, {"taken_s": next_s} | present)
    trip_rows = [
        key | rows.trip_row(each, each.option, digests[each.option.timetable])
        for each in journeys
        if each.option
    ]
    changes.replace(trips, old_trips, trip_rows)
    visits = [key | row for row in rows.visit_rows(journeys, settled, zone)]
    old_visits = store.visits(since_s, next_s or math.inf)
    touched = changes.replace(stop_visits, old_visits, visits)
    days = {row["service_date"] for row in touched if row["cycles"] != "[]"}
    changes.deleted[door_days.name] = [key | {"service_date": day} for day in days]
    changes.written[door_days.name] = [
        key | {"service_date": day} | row
        for day in days
        for row in rows.door_rows(_cycles(store, day, old_visits, visits))
    ]
    return changes


def _first_missed_s(journeys: Sequence[Journey], old_trips: Sequence[Any], history: History) -> float | None:
    """The start of the first trip that is not stored."""
    reported_s = history.reports[0].time_s if history.reports else math.inf
    if any(trip.started_s < reported_s - BREAK_S for trip in old_trips):
        return None  # The positions of a stored trip have expired, so matching it again would lose it.
    stored = {(trip.trip_id, trip.due_s) for trip in old_trips}
    found = ((journey.started_s, journey.option) for journey in journeys if journey.option)
    return next((at_s for at_s, option in found if (option.trip.id, option.due_s) not in stored), None)


def _digests(
    versions: Sequence[Any], old_trips: Sequence[Any], history: History, zone: ZoneInfo
) -> list[str]:
    if not history.positions:
        return []
    first, last = (datetime.fromtimestamp(history.positions[end][0], zone).date() for end in (0, -1))
    days = map(date.fromordinal, range((first - timedelta(days=1)).toordinal(), last.toordinal() + 1))
    in_force = (timetables.in_force(versions, day.isoformat()) for day in days)
    return sorted(
        {version.digest for version in in_force if version} | {trip.timetable for trip in old_trips}
    )


def _digest_for(option: Option, versions: Sequence[Any], old_trips: Sequence[Any]) -> str | None:
    """A trip keeps the timetable that it was first matched with, so a new feed changes no history."""
    start_s, end_s = core_s(option)
    for trip in old_trips:
        if start_s < trip.core_ended_s and (trip.started_s + trip.ended_s) / 2 < end_s:
            return str(trip.timetable)
    version = timetables.in_force(versions, option.run.service_date.isoformat())
    return str(version.digest) if version else None


def _cycles(store: VehicleStore, day: str, replaced: Sequence[Any], visits: Sequence[Row]) -> Iterator[str]:
    gone = {(row.started_s, row.position) for row in replaced}
    yield from (row.cycles for row in store.cycles_on(day) if (row.started_s, row.position) not in gone)
    yield from (row["cycles"] for row in visits if row["service_date"] == day)
