"""Comparing a ride check with the stored stop visits, against merely listing those visits.

    python -m benchmarks.ride_check [--buses 20]

The buses are simulated. The sheet has a row for every stop visit, with its vehicle, time and stop's name.
"""

import argparse
import csv
import io
import time
from datetime import datetime
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from tests.support.depot import service
from tests.support.parts import wait_for


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--buses", type=int, default=20)
    buses = parser.parse_args().buses
    with TemporaryDirectory() as folder, service(f"{folder}/fleet.db", simulate=buses) as api:
        wait_for(lambda: len(api.get("/api/trips", params={"limit": 1_000}).json()) >= 10 * buses, 600)
        zone = ZoneInfo(api.get("/api/timetable").json()["in_force"]["zone"])
        visits, path, started_s = [], "/api/stop-visits?limit=1000", time.process_time()
        while path:
            page = api.get(path)
            visits, path = visits + page.json(), page.links.get("next", {}).get("url")
        listing_s = time.process_time() - started_s
        rows = csv.writer(sheet := io.StringIO())
        rows.writerow(["date", "time", "vehicle", "stop", "boardings", "alightings"])
        for visit in visits:
            when = f"{datetime.fromisoformat(visit['arrival']).astimezone(zone):%F %T}".split()
            rows.writerow(
                [*when, *(visit[key] for key in ("vehicle", "stop_name", "boardings", "alightings"))]
            )
        started_s = time.process_time()
        stops = api.post("/api/ride-checks", content=sheet.getvalue()).json()["stops"]
        own_s = time.process_time() - started_s
    print(f"{len(visits):,} rows, {stops:,} compared: {1_000 * own_s / len(visits):.2f} CPU-ms a row")
    print(f"that is {own_s / listing_s:.1f} times as long as /api/stop-visits takes to list them")


if __name__ == "__main__":
    main()
