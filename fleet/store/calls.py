"""The queue of webhook calls. It is in the database, so it survives restarts and collectors share it."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Connection, select, update

from fleet.clock import DAY_S
from fleet.store.tables import calls, incidents

CLAIM_S = 30.0  # Longer than a call may take. Then a call whose collector died is due again.
LONGEST_PAUSE_S = 60.0  # Pauses double from one second up to this.
GIVE_UP_AFTER_S = DAY_S


@dataclass(frozen=True)
class Call:
    vehicle_id: int
    incident_id: UUID
    raised_s: float
    attempts: int


def claim(connection: Connection, now_s: float) -> Call | None:
    """Take the most urgent call that is due: a fall never queues behind a thousand silences."""
    same = (incidents.c.incident_id == calls.c.incident_id) & (incidents.c.vehicle_id == calls.c.vehicle_id)
    query = (
        select(*calls.c["vehicle_id", "incident_id", "raised_s", "attempts"])
        .join(incidents, same)
        .where(calls.c.due_s <= now_s)
        .order_by(incidents.c.severity != "critical", calls.c.due_s)
        .limit(1)
        .with_for_update(skip_locked=True, of=calls)
    )
    row = connection.execute(query).first()
    if row is None:
        return None
    call = Call(row.vehicle_id, row.incident_id, row.raised_s, row.attempts + 1)
    _schedule(connection, call, now_s + CLAIM_S)
    return call


def settle(connection: Connection, call: Call, delivered: bool, now_s: float) -> None:
    finished = delivered or now_s - call.raised_s > GIVE_UP_AFTER_S
    _schedule(connection, call, None if finished else now_s + min(2 ** (call.attempts - 1), LONGEST_PAUSE_S))


def _schedule(connection: Connection, call: Call, due_s: float | None) -> None:
    this = (calls.c.vehicle_id == call.vehicle_id) & (calls.c.incident_id == call.incident_id)
    connection.execute(update(calls).where(this).values(due_s=due_s, attempts=call.attempts))
