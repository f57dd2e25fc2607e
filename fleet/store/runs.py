"""Dating a batch of events by their runs, and moving history when a run is dated better."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import Connection, select, update

from fleet.store.database import upsert
from fleet.store.tables import events, loads, runs
from fleet.vehicles import dating
from fleet.vehicles.dating import Basis, Date, RunStart, clock_trusted, date_alone, is_last_will
from fleet.vehicles.messages import Arrival
from fleet.vehicles.state import Vehicle

Key = tuple[int, UUID]


class RunDates:
    """Takes in what a batch says of its runs. The vehicles must be locked."""

    def __init__(self, connection: Connection, batch: Sequence[tuple[int, Vehicle, Arrival]]) -> None:
        self.moved_incidents: set[UUID] = set()
        self.moved_s: list[tuple[int, float]] = []
        """Each vehicle whose history has moved, and from when on."""
        found: list[tuple[Key, RunStart]] = []
        for vehicle_id, vehicle, arrival in batch:
            run, trusted = arrival.event.run, clock_trusted(arrival)
            if run and not is_last_will(arrival) and not (trusted and run.id == vehicle.synced_run):
                found.append(((vehicle_id, run.id), dating.evidence(arrival, run)))
                if trusted:
                    vehicle.synced_run = run.id
        held = _read(connection, {key for key, _ in found})
        self._starts = dict(held)
        for key, start in found:
            self._starts[key] = dating.better(self._starts.get(key), start)
        changed = {key: start for key, start in self._starts.items() if start != held.get(key)}
        rows = [
            vars(start) | {"vehicle_id": vehicle_id, "id": run_id, "basis": int(start.basis)}
            for (vehicle_id, run_id), start in changed.items()
        ]
        upsert(connection, runs, rows)
        for key in changed.keys() & held.keys():
            self.moved_incidents |= _move(connection, key, held[key], changed[key])
            self.moved_s.append((key[0], min(held[key].started_s, changed[key].started_s)))

    def of(self, vehicle_id: int, arrival: Arrival) -> Date:
        run, trusted = arrival.event.run, clock_trusted(arrival)
        if run is None or trusted or is_last_will(arrival):
            return date_alone(arrival)
        start = self._starts[vehicle_id, run.id]
        if start.basis == Basis.GUESS and arrival.retained:
            return date_alone(arrival)  # A guess must not make it look fresh.
        return Date(start.started_s + run.elapsed_s, start.basis == Basis.GUESS, run.id)


def _read(connection: Connection, keys: set[Key]) -> dict[Key, RunStart]:
    if not keys:
        return {}
    among = runs.c.id.in_({run_id for _, run_id in keys})
    return {
        (row.vehicle_id, row.id): RunStart(row.started_s, Basis(row.basis), row.elapsed_s)
        for row in connection.execute(select(runs).where(among))
    }


def _move(connection: Connection, key: Key, old: RunStart, new: RunStart) -> set[UUID]:
    """Return the incidents that moved."""
    (vehicle_id, run_id), shift_s = key, new.started_s - old.started_s
    since_s = old.started_s - 1  # Only so that the vehicle's earlier history need not be read.
    own = {"vehicle_id": vehicle_id, "run_id": run_id}
    shifted = update(loads).filter_by(**own).values(at_ms=loads.c.at_ms + round(shift_s * 1000))
    connection.execute(shifted.where(loads.c.at_ms >= round(since_s * 1000)))
    moved = connection.execute(
        update(events)
        .filter_by(**own)
        .where(events.c.at_s >= since_s)
        .values(at_s=events.c.at_s + shift_s, time_uncertain=new.basis == Basis.GUESS)
        .returning(events.c.incident_id)
    )
    return set(filter(None, moved.scalars()))
