"""Who did what, and when. Entries are only ever added, until they expire."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, exists, insert, select

from fleet.store import views
from fleet.store.database import Database
from fleet.store.history import Scope
from fleet.store.paging import Page, Span, fetch
from fleet.store.tables import audit

ONE_VIEWING_S = 600.0  # An open page asks every second, and a player asks for a clip piece by piece.


@dataclass(frozen=True)
class Act:
    """Who is acting, and when. Each action is logged in the transaction that performs it."""

    actor: str
    at_s: float

    def log(self, connection: Connection, action: str, detail: str = "", case_id: UUID | None = None) -> None:
        entry = {"at_s": self.at_s, "actor": self.actor, "action": action, "detail": detail}
        connection.execute(insert(audit), entry | {"case_id": case_id})

    def log_viewing(self, database: Database, detail: str, case_id: UUID) -> None:
        same = exists().where(
            audit.c.case_id == case_id,
            audit.c.actor == self.actor,
            audit.c.action == "view",
            audit.c.detail == detail,
            audit.c.at_s > self.at_s - ONE_VIEWING_S,
        )
        if not database.read(lambda connection: connection.scalar(select(same))):
            database.write(self.log, "view", detail, case_id)


def list_entries(
    connection: Connection, span: Span, period: Scope, actor: str | None = None, case_id: UUID | None = None
) -> Page[views.AuditEntry]:
    """Newest first."""
    given = {"actor": actor, "case_id": case_id}
    wanted = {name: value for name, value in given.items() if value is not None}
    query = select(audit).filter_by(**wanted).where(*period.conditions(audit.c.at_s))
    return fetch(connection, query, [audit.c.id], span, _entry, descending=True)


def of_case(connection: Connection, case_id: UUID) -> list[views.AuditEntry]:
    """Oldest first."""
    rows = connection.execute(select(audit).filter_by(case_id=case_id).order_by(audit.c.id))
    return list(map(_entry, rows))


def _entry(row: Any) -> views.AuditEntry:
    return views.AuditEntry.of(row, time=row.at_s)
