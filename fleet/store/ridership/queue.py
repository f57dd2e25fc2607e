"""The vehicles whose trips need matching again. Collectors share them out by leases.

After a new timetable, a vehicle with no new events is reviewed: its past is searched for a trip that was
left unmatched. A review changes no rows. It only puts the vehicle in the queue from that trip on.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, bindparam, case, exists, func, select, update

from fleet.store.database import insert
from fleet.store.ridership.tables import matching, timetables
from fleet.store.tables import vehicles

LEASE_S = 30.0  # After this, another collector takes over the work of one that died.
REST_S = 5.0  # Between two turns of one vehicle, in which a backlog's events gather.

_HAS_EVENTS = matching.c.since_s.is_not(None) | matching.c.taken_s.is_not(None)
_IS_BEHIND = _HAS_EVENTS | matching.c.review_s.is_not(None)


class Job(NamedTuple):
    vehicle_id: int
    fleet: str
    since_s: float
    is_review: bool


def add(connection: Connection, since_s: Mapping[int, float], with_doors: Collection[int] = ()) -> None:
    """`since_s` is when each vehicle's earliest new event happened.

    Without a timetable, a vehicle is of interest only from its first door cycle on.
    """
    if not since_s:
        return
    wanted = set(since_s)
    if not connection.scalar(select(exists().select_from(timetables))):
        known = connection.scalars(select(matching.c.vehicle_id).where(matching.c.vehicle_id.in_(wanted)))
        wanted &= {*known, *with_doors}
    if wanted:
        statement = insert(connection, matching)
        new_s = statement.excluded.since_s
        is_earlier = matching.c.since_s.is_(None) | (new_s < matching.c.since_s)
        key = matching.primary_key
        connection.execute(
            statement.on_conflict_do_update(index_elements=key, set_={"since_s": new_s}, where=is_earlier),
            [{"vehicle_id": number, "since_s": since_s[number], "due_s": 0.0} for number in sorted(wanted)],
        )


def review(connection: Connection, since_s: Mapping[int, float]) -> None:
    """A turn that is under way used the old timetable, so its lease is ended."""
    if since_s:
        statement = insert(connection, matching)
        review_s = _earlier(statement.excluded.review_s, matching.c.review_s)
        values = {"review_s": review_s, "lease": None, "due_s": 0.0}
        connection.execute(
            statement.on_conflict_do_update(index_elements=["vehicle_id"], set_=values),
            [{"vehicle_id": number, "review_s": since_s[number], "due_s": 0.0} for number in sorted(since_s)],
        )


def has_due(connection: Connection, now_s: float) -> bool:
    return bool(connection.scalar(select(exists().where(_is_due(now_s)))))


def count_waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_IS_BEHIND)).scalar_one()


def _is_due(now_s: float) -> ColumnElement[bool]:
    # A due time beyond any lease was written before the clock was put back.
    is_due = (matching.c.due_s <= now_s) | (matching.c.due_s > now_s + 2 * LEASE_S)
    return _IS_BEHIND & is_due


def take(connection: Connection, lease: UUID, now_s: float, most: int) -> list[Job]:
    """Those that have waited longest. Reviews come last."""
    since_s = _earlier(matching.c.since_s, matching.c.taken_s)
    start_s = func.coalesce(since_s, matching.c.review_s)
    query = select(matching.c.vehicle_id, vehicles.c.fleet, start_s, ~_HAS_EVENTS)
    query = query.join(vehicles).where(_is_due(now_s)).order_by(~_HAS_EVENTS, matching.c.due_s)
    query = query.limit(most).with_for_update(of=matching, skip_locked=True)
    jobs = [Job(*row) for row in connection.execute(query)]
    connection.execute(
        update(matching)
        .where(matching.c.vehicle_id.in_([job.vehicle_id for job in jobs]))
        .values(since_s=None, taken_s=since_s, lease=lease, due_s=now_s + LEASE_S)
    )
    return jobs


def still_held(connection: Connection, lease: UUID, vehicle_ids: Collection[int]) -> set[int]:
    """Locks them, in the order in which events are stored."""
    query = select(matching.c.vehicle_id).filter_by(lease=lease).where(matching.c.vehicle_id.in_(vehicle_ids))
    return set(connection.scalars(query.order_by(matching.c.vehicle_id).with_for_update()))


def finish(connection: Connection, now_s: float, results: Mapping[int, Mapping[str, Any]]) -> None:
    """Each result has `taken_s`, where work is left, and the columns that say where the vehicle is."""
    statement = update(matching).where(matching.c.vehicle_id == bindparam("number")).values(lease=None)
    by_columns = defaultdict(list)
    for number, result in results.items():
        rest_s = 0 if result["taken_s"] or "review_s" in result else REST_S
        by_columns[tuple(result)].append({"number": number, "due_s": now_s + rest_s, **result})
    for rows in by_columns.values():
        connection.execute(statement, rows)


def _earlier(first: ColumnElement[Any], second: ColumnElement[Any]) -> ColumnElement[float]:
    return case((second.is_(None) | (first < second), first), else_=second)
