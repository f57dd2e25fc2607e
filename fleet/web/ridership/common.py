"""What the ridership routes share."""

from datetime import date, datetime
from typing import Annotated

from fastapi import Depends, Query, Request

from fleet.ridership.vehicle_ids import AgencyIds
from fleet.store.history import Scope
from fleet.store.ridership.queries import Selection
from fleet.web.common import NameInQuery, Scoped, seconds

FirstDay = Annotated[date | None, Query(description="The first service date.")]
LastDay = Annotated[date | None, Query(description="The last service date, included.")]
OneDay = Annotated[date | None, Query(description="Short for the same `first_day` and `last_day`.")]


async def _days(
    fleet: NameInQuery = None,
    vehicle: NameInQuery = None,
    service_date: OneDay = None,
    first_day: FirstDay = None,
    last_day: LastDay = None,
) -> Selection:
    return Selection(Scope(fleet, vehicle), service_date or first_day, service_date or last_day)


Days = Annotated[Selection, Depends(_days)]


async def _selection(
    days: Days,
    scope: Scoped,
    route_id: NameInQuery = None,
    trip_id: NameInQuery = None,
    trip_start: Annotated[
        datetime | None, Query(description="A trip's `start`, for that one run of it.")
    ] = None,
) -> Selection:
    return Selection(scope, days.first_day, days.last_day, route_id, trip_id, seconds(trip_start))


async def _agency_ids(request: Request) -> AgencyIds:
    ids: AgencyIds = request.app.state.agency_ids
    return ids


async def _body(request: Request) -> bytes:
    return await request.body()


Selected = Annotated[Selection, Depends(_selection)]
Ids = Annotated[AgencyIds, Depends(_agency_ids)]
Upload = Annotated[bytes, Depends(_body)]
