"""What one turn of matching changes in the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Table, bindparam, delete

from fleet.store.database import upsert
from fleet.store.ridership import queue
from fleet.store.ridership.tables import door_days, stop_visits, trips

Row = dict[str, Any]


@dataclass
class Changes:
    vehicle_id: int
    state: Row
    """For the vehicle's row of the queue."""
    written: dict[str, list[Row]] = field(default_factory=dict)
    """By table."""
    deleted: dict[str, list[Row]] = field(default_factory=dict)
    """By table, the leading columns of each key."""

    def __len__(self) -> int:
        return sum(map(len, (*self.written.values(), *self.deleted.values())))

    def replace(self, table: Table, stored: Sequence[Any], rows: Sequence[Row]) -> list[Row]:
        """Note only what differs, and return the rows concerned, old and new."""
        names = [column.name for column in table.primary_key]
        old = {tuple(row._mapping[name] for name in names): row._asdict() for row in stored}
        new = {tuple(row[name] for name in names): row for row in rows}
        changed = [key for key, row in new.items() if not row.items() <= old.get(key, {}).items()]
        gone = old.keys() - new.keys()
        self.written[table.name] = [new[key] for key in changed]
        self.deleted[table.name] = [dict(zip(names, key, strict=True)) for key in gone]
        return self.written[table.name] + [old[key] for key in (*changed, *gone) if key in old]


def apply(connection: Connection, lease: UUID, results: Sequence[Changes], now_s: float) -> None:
    """A vehicle that another collector has taken meanwhile is left to it."""
    held = queue.still_held(connection, lease, [changes.vehicle_id for changes in results])
    results = [changes for changes in results if changes.vehicle_id in held]
    for table in (trips, stop_visits, door_days):
        if keys := [key for changes in results for key in changes.deleted.get(table.name, ())]:
            has_key = (table.c[name] == bindparam(name) for name in keys[0])
            connection.execute(delete(table).where(*has_key), keys)
        stamp = {"stored_s": now_s} if table is stop_visits else {}
        written = (row for changes in results for row in changes.written.get(table.name, ()))
        upsert(connection, table, [row | stamp for row in written])
    queue.finish(connection, now_s, {changes.vehicle_id: changes.state for changes in results})
