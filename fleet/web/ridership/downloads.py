"""TIDES and GTFS-ride files."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from fleet.ridership.exports import BOARD_ALIGHT, TIDES, Export, Visit
from fleet.store.ridership import queries
from fleet.store.ridership.counters import fitted_doors
from fleet.web.common import Acting, Store, attachment
from fleet.web.ridership.common import Ids, Selected
from fleet.web.spreadsheet import all_of, csv_file

router = APIRouter(
    prefix="/api", default_response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)


class Download:
    def __init__(
        self,
        database: Store,
        act: Acting,
        selection: Selected,
        ids: Ids,
        request: Request,
        balanced: Annotated[bool, Query(description="Balanced counts, where a trip has them.")] = False,
    ) -> None:
        self._database, self._act, self._selection, self._balanced = database, act, selection, balanced
        self._filter = ", ".join(f"{name} {value}" for name, value in request.query_params.items())
        with database.reading() as connection:
            self._ids, self._doors = ids.now(connection), fitted_doors(connection)

    def of(self, export: Export, name: str) -> Response:
        """The standards fix each file's name."""
        detail = f"{name}, {self._filter[:300].replace(chr(0), '') or 'all days'}"
        self._database.write(self._act.log, "export", detail)
        stored = all_of(self._database, queries.visits_by_trip, self._selection)
        visits = (Visit(row, self._ids, self._doors[row.vehicle_id], self._balanced) for row in stored)
        return csv_file(name, export.columns.split(), (row for visit in visits for row in export.rows(visit)))


Wanted = Annotated[Download, Depends()]


@router.get("/tides/{table}.csv")
def tides(download: Wanted, table: Literal["stop_visits", "trips_performed", "passenger_events"]) -> Response:
    """One table of TIDES 1.0."""
    return download.of(TIDES[table], f"{table}.csv")


@router.get("/gtfs-ride/board_alight.txt")
def board_alight(download: Wanted) -> Response:
    """The counted stops of matched trips, for GTFS-ride."""
    return download.of(BOARD_ALIGHT, "board_alight.txt")


@router.get("/gtfs-ride/ride_feed_info.txt")
def ride_feed_info() -> Response:
    """The file that GTFS-ride requires beside it. It says that `board_alight.txt` holds the data."""
    return Response("ride_files\r\n0\r\n", media_type="text/csv", headers=attachment("ride_feed_info.txt"))
