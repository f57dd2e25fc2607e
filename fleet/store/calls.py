"""The queue of webhook calls. It is in the database, so it survives restarts and collectors share it.

A receiver that asks for a pause gets no call at all until it is over. The calls that have queued then go one
at a time, most urgent first, so that lesser alerts can't use up the receiver's quota before a fall.
"""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Connection, select, update

from fleet.clock import DAY_S
from fleet.store.tables import calls, depot, incidents, of_incident

CLAIM_S = 30.0  # Longer than a call may take. Then a call whose collector died is due again.
LONGEST_PAUSE_S = 60.0  # Pauses double from one second up to this.
LONGEST_CRITICAL_PAUSE_S = 10.0
LONGEST_RETRY_AFTER_S = 3_600.0
GIVE_UP_AFTER_S = DAY_S


@dataclass(frozen=True)
class Call:
    vehicle_id: int
    incident_id: UUID
    raised_s: float
    attempts: int
    is_critical: bool
    alone_until_s: float | None
    """If it goes alone, until when it holds up the others."""

    @property
    def pause_s(self) -> float:
        longest_s = LONGEST_CRITICAL_PAUSE_S if self.is_critical else LONGEST_PAUSE_S
        return min(float(1 << min(self.attempts - 1, 30)), longest_s)


def claim(connection: Connection, now_s: float) -> Call | None:
    """Take the most urgent call that is due: a fall goes before any number of `silent` alerts."""
    paused_until_s = connection.scalar(select(depot.c.calls_paused_until_s).with_for_update())
    if paused_until_s is not None and now_s < paused_until_s <= now_s + 2 * LONGEST_RETRY_AFTER_S:
        return None  # A longer pause was set before the clock was put back.
    query = (
        select(*calls.c["vehicle_id", "incident_id", "raised_s", "attempts"], incidents.c.severity)
        .join(incidents, of_incident(calls))
        .where(calls.c.due_s <= now_s)
        .order_by(incidents.c.severity != "critical", calls.c.due_s)
        .limit(1)
        .with_for_update(skip_locked=True, of=calls)
    )
    row = connection.execute(query).first()
    alone_until_s = now_s + CLAIM_S if row and paused_until_s is not None else None
    if paused_until_s is not None:
        connection.execute(update(depot).values(calls_paused_until_s=alone_until_s))
    if row is None:
        return None
    call = Call(*row[:3], row.attempts + 1, row.severity == "critical", alone_until_s)
    _schedule(connection, call, now_s + CLAIM_S)
    return call


def settle(
    connection: Connection, call: Call, delivered: bool, now_s: float, retry_after_s: float | None = None
) -> None:
    """`retry_after_s` is the pause that the receiver asked for, if it did."""
    paused_until_s = connection.scalar(select(depot.c.calls_paused_until_s).with_for_update())
    if call.alone_until_s is not None and call.alone_until_s == paused_until_s:
        paused_until_s = now_s
    due_s = now_s + call.pause_s
    if retry_after_s is not None:
        due_s = now_s + min(max(retry_after_s, 1.0), LONGEST_RETRY_AFTER_S)
        paused_until_s = max(paused_until_s or 0.0, due_s)
    connection.execute(update(depot).values(calls_paused_until_s=paused_until_s))
    _schedule(connection, call, None if delivered or now_s - call.raised_s > GIVE_UP_AFTER_S else due_s)


def _schedule(connection: Connection, call: Call, due_s: float | None) -> None:
    this = (calls.c.vehicle_id == call.vehicle_id) & (calls.c.incident_id == call.incident_id)
    connection.execute(update(calls).where(this).values(due_s=due_s, attempts=call.attempts))
