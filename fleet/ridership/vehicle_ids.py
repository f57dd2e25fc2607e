"""The file of `--vehicle-ids`, which gives the agency's own id of each vehicle."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from sqlalchemy import Connection, select

from fleet.ridership.sheets import Layout, Names, SheetError, is_total, loose_name, read_sheet
from fleet.store.database import Database
from fleet.store.tables import vehicles
from fleet.store.views import SIMULATED, is_imported
from pipeline.errors import InputError

log = logging.getLogger(__name__)

LAYOUT = Layout(
    {
        "fleet": "fleet fleetname",
        "vehicle": "vehicle vehiclename bus busname name fleetno fleetnumber",
        "agency_id": "agencyid agency agencyvehicleid agencyvehicle agencysid gtfsid gtfsvehicleid avlid",
        "id": "vehicleid busid id",  # It stands for whichever of the two above the sheet lacks.
    },
    [("vehicle", "id"), ("agency_id", "id")],
    "It needs the columns vehicle and agency_id, and may have fleet.",
)
LISTED_ROWS = 20  # In a message. The rest are only counted.

Name = tuple[str, str]
"""A fleet and a vehicle."""


class IdRow(NamedTuple):
    line: int
    fleet: str
    """Empty for any."""
    vehicle: str
    agency_id: str


class Matched(NamedTuple):
    ids: dict[Name, str]
    unused: list[tuple[IdRow, str]]
    """Each with the reason."""

    def of(self, fleet: str, vehicle: str, reported: str | None) -> str | None:
        """`reported` is the id in the agency's feed, which keeps the zeros that a spreadsheet drops."""
        listed = self.ids.get((fleet, vehicle))
        if listed and (not reported or loose_name(listed) != loose_name(reported)):
            return listed
        return None if fleet == SIMULATED or is_imported(fleet) else reported


class AgencyIds:
    def __init__(self, rows: Sequence[IdRow] = ()) -> None:
        self.rows = rows
        self._latest: tuple[Collection[Name], Matched] | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        rows: dict[tuple[str, ...], IdRow] = {}
        try:
            for line in read_sheet(path.read_bytes(), LAYOUT):
                if len(line.cells.keys() - {"fleet"}) < 2:
                    raise SheetError(f"The header has only one column of ids. {LAYOUT.usage}")
                vehicle, agency_id = (
                    line.cells.get(column, line.cells.get("id", "")) for column in ("vehicle", "agency_id")
                )
                cells = line.cells.get("fleet", ""), vehicle, re.sub(r"^(\d+)[.,]0{0,2}$", r"\1", agency_id)
                if agency_id and not is_total(line):
                    rows.setdefault(cells, IdRow(line.number, *cells))
        except (OSError, SheetError) as error:
            raise InputError(f"--vehicle-ids {path}: {getattr(error, 'strerror', error)}") from None
        if not rows:
            log.warning("--vehicle-ids %s has no row with an agency_id", path)
        return cls(list(rows.values()))

    def now(self, connection: Connection) -> Matched:
        return self.among(real_vehicles(connection) if self.rows else ())

    def among(self, known: Collection[Name]) -> Matched:
        """Which row is meant for which vehicle depends on what others there are: 7 may be 007."""
        if not self._latest or self._latest[0] != known:
            self._latest = known, _match(self.rows, known)
        return self._latest[1]


class UnusedIds:
    """Names the rows that give no vehicle its id."""

    def __init__(self, ids: AgencyIds, database: Database) -> None:
        self.problem: str | None = None
        self._ids, self._database = ids, database

    def check(self) -> None:
        known = self._database.read(real_vehicles)
        unused = self._ids.among(known).unused if known else []  # A new depot has not heard from any yet.
        listed = [f"line {row.line} ({row.vehicle[:40]}) {reason}" for row, reason in unused[:LISTED_ROWS]]
        listed += [f"and {len(unused) - LISTED_ROWS:,} more"] * (len(unused) > LISTED_ROWS)
        self.problem = f"These rows of --vehicle-ids are not used: {'; '.join(listed)}." if unused else None


def real_vehicles(connection: Connection) -> dict[Name, int]:
    found = connection.execute(select(*vehicles.c["id", "fleet", "vehicle"]))
    return {
        (fleet, vehicle): number
        for number, fleet, vehicle in found
        if fleet != SIMULATED and not is_imported(fleet)
    }


def _match(rows: Sequence[IdRow], known: Collection[Name]) -> Matched:
    fleets = Names((fleet, fleet) for fleet in {fleet for fleet, _ in known})
    names = Names((text, name) for name in known for text in (name[1], "/".join(name)))
    faults: dict[IdRow, str] = {}
    claims = defaultdict(list)
    for row in rows:
        found = [
            name for name in names.find(row.vehicle) if not row.fleet or name[0] in fleets.find(row.fleet)
        ]
        if re.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+", row.agency_id):
            faults[row] = (
                f"has the id {row.agency_id}, which a spreadsheet has rounded: format the column as text"
            )
        elif len(spellings := sorted({vehicle for _, vehicle in found})) > 1:
            faults[row] = f"may be {' or '.join(spellings)}"
        else:
            for name in found:
                claims[name].append(((not row.fleet, row.vehicle != name[1]), row))
    chosen: dict[Name, IdRow] = {}
    for name, claimed in claims.items():
        closest = min(claimed)[0]
        best = [row for distance, row in claimed if distance == closest]
        if len({row.agency_id for row in best}) == 1:
            chosen[name] = best[0]
        else:
            faults |= dict.fromkeys(best, "names a vehicle that has two ids")
    owners = Counter(row.agency_id for row in set(chosen.values()))
    faults |= {row: "has the id of another vehicle" for row in chosen.values() if owners[row.agency_id] > 1}
    ids = {name: row.agency_id for name, row in chosen.items() if row not in faults}
    used = {row for name, claimed in claims.items() for _, row in claimed if row.agency_id == ids.get(name)}
    unused = [
        (row, faults.get(row, "matches no vehicle that has reported")) for row in rows if row not in used
    ]
    return Matched(ids, sorted(unused, key=lambda item: item[0] not in faults))
