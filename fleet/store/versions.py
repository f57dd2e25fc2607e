"""What each vehicle runs, and where that differs from the rest of its fleet."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import Connection, select

from fleet.store import views
from fleet.store.tables import vehicles
from fleet.vehicles.state import Vehicle

PARTS = ("software", "detector", "taught", "captioner", "configuration")


def list_versions(connection: Connection) -> list[views.Versions]:
    """Those that have sent a `health`, by name."""
    query = select(*vehicles.c["fleet", "vehicle", "state"]).order_by(*vehicles.c["fleet", "sort_key"])
    found = []
    tallies: defaultdict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for row in connection.execute(query):
        if health := Vehicle.load(row.state).health:
            parts = _parts(health.fields.get("versions"))
            found.append((row, health.at_s, parts))
            for part, value in parts.items():
                tallies[row.fleet, part][value] += 1
    usual = {key: tally.most_common(1)[0][0] for key, tally in tallies.items()}
    return [
        views.Versions.of(
            row, **parts, time=at_s, differs=[p for p in PARTS if parts[p] != usual[row.fleet, p]]
        )
        for row, at_s, parts in found
    ]


def _parts(versions: object) -> dict[str, Any]:
    """Read loosely, since the vehicle may be of another release."""
    given = versions if isinstance(versions, dict) else {}
    if isinstance(taught := given.get("taught"), dict):
        given = given | {"taught": ", ".join(f"{name}: {taught[name]}" for name in sorted(taught)) or None}
    return {part: value if isinstance(value := given.get(part), str) else None for part in PARTS}
