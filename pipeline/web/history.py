"""The page's list of incidents, kept on disk so that a restart does not empty it."""

import logging
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal
from uuid import UUID

from pydantic import ValidationError

from pipeline.config.root import Config
from pipeline.durable import write_durably
from pipeline.events.base import Model, Timestamp
from pipeline.events.cabin import Incident, Severity

log = logging.getLogger(__name__)

FILE_NAME = "incidents.json"
LAST_WRITE_S = 0.5
"""How long stopping waits for the disk."""


class Quote(Model):
    text: str | None
    error: str | None
    checked: bool | None = None
    time: Timestamp | None = None


class IncidentRecord(Model):
    """What the page shows of one incident."""

    incident_id: UUID
    kind: str
    severity: Severity
    camera: str | None
    summary: str | None
    started: Timestamp | None = None
    """Unknown for one that only the outbox remembers."""
    ended: Timestamp | None = None
    end_reason: str | None = None
    caption: Quote | None = None

    @staticmethod
    def of(incident: Incident) -> "IncidentRecord":
        return IncidentRecord.model_validate(incident, from_attributes=True)


class _File(Model):
    version: Literal[1] = 1
    owner: str
    """`fleet/vehicle`: a disk that is cloned must not bring another vehicle's incidents."""
    incidents: Sequence[IncidentRecord]


class History:
    """Writes from a thread of its own, since incidents arrive under the lock of the cabin logic."""

    def __init__(self, config: Config) -> None:
        self._path: Path = config.state_dir / FILE_NAME
        self._owner = f"{config.vehicle.fleet}/{config.vehicle.id}"
        self._records: Sequence[IncidentRecord] = ()
        self._due = threading.Event()
        self._stopping = False
        self._writer = threading.Thread(target=self._write_changes, name="incident history", daemon=True)

    def restored(self, still_open: Sequence[Incident]) -> list[IncidentRecord]:
        """Oldest first. The outbox decides which are open, since it has what subscribers were told."""
        stored = {record.incident_id: record for record in self._read()}
        records = {incident_id: record for incident_id, record in stored.items() if record.ended}
        for incident in still_open:
            record = stored.get(incident.incident_id) or IncidentRecord.of(incident)
            records[incident.incident_id] = record.model_copy(update={"ended": None, "end_reason": None})
        return list(records.values())

    def start(self) -> None:
        self._writer.start()

    def keep(self, records: Iterable[IncidentRecord]) -> None:
        self._records = tuple(records)
        self._due.set()

    def stop(self) -> None:
        self._stopping = True
        self._due.set()
        if self._writer.is_alive():
            self._writer.join(LAST_WRITE_S)

    def _read(self) -> Sequence[IncidentRecord]:
        try:
            file = _File.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return ()
        except (OSError, ValidationError):
            log.warning("%s can't be read, so the page lists no incident that ended before now", self._path)
            return ()
        return file.incidents if file.owner == self._owner else ()

    def _write_changes(self) -> None:
        written: Sequence[IncidentRecord] = ()
        while not self._stopping or written is not self._records:
            self._due.wait()
            self._due.clear()
            if written is not self._records:
                written = self._records
                self._write(_File(owner=self._owner, incidents=written))

    def _write(self, file: _File) -> None:
        try:
            write_durably(self._path, file.model_dump_json().encode())
        except (OSError, ValueError) as error:
            log.warning("The page's list of incidents can't be kept in %s: %s", self._path, error)
