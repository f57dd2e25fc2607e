"""What the ridership API says. Released fields stay; more may be added."""

from datetime import date
from typing import Literal
from uuid import UUID

from pydantic import computed_field

from fleet.ridership.reports import Source
from fleet.store.views import Named, View
from pipeline.evaluation.bias import Bias
from pipeline.events.base import Location, Model, Timestamp

Result = Literal["passes", "fails", "too_few_stops"]


class Trip(Named):
    """A trip of the timetable as one vehicle ran it."""

    service_date: date
    trip_id: str
    route_id: str
    route: str
    headsign: str
    direction_id: int | None
    match: Source
    """What named the trip: the vehicle's signal, the agency's feed, or positions and times alone."""
    scheduled_start: Timestamp
    start: Timestamp
    """With `fleet` and `vehicle`, it selects the trip's stop visits, as `trip_start`."""
    end: Timestamp
    whole: bool
    """It was seen from its first stop to its last."""
    boardings: int | None
    alightings: int | None
    uncounted_stops: int
    peak_load: int | None
    """Null unless the load is known after every stop."""


class StopVisit(Named):
    """A stop that a trip passed; or, with no trip and no stop, door cycles off any trip."""

    service_date: date
    trip_id: str | None
    route_id: str | None
    route: str | None
    trip_start: Timestamp | None
    match: Literal[Source, "unmatched"]
    stop_id: str | None
    stop_name: str | None
    stop_sequence: int | None
    location: Location | None
    arrival: Timestamp
    departure: Timestamp
    interpolated: bool
    """No position was near the stop, so its times come from the stops on either side."""
    at_terminus: bool
    """It is the trip's last stop, whose time is its `arrival`."""
    scheduled_arrival: Timestamp | None
    scheduled_departure: Timestamp | None
    boardings: int | None
    """As counted, so they add up to those of `/api/doors`. Null where there is no trustworthy count."""
    alightings: int | None
    balanced_boardings: int | None
    """Corrected so that the trip adds up. Null if one of its stops has no count."""
    balanced_alightings: int | None
    load: int | None
    """On board on leaving."""
    load_source: Literal["cabin", "doors"] | None
    """Whichever weighs more in `load`."""
    cabin_range: tuple[int, int] | None
    """The least and the most on board, by the cabin's cameras."""
    quality: Literal["good", "degraded", "none"]
    """Of `boardings` and `alightings`."""
    reasons: list[str]


class Totals(View):
    trips: int
    counted_trips: int
    """Those that were seen whole, with a count at every stop."""
    boardings: int | None
    """On all of the trips, as far as they were counted."""
    peak_load: int | None


class RouteHour(Totals):
    """The trips of a route that were due to start in one hour of the timetable's clock."""

    hour: int
    """24 and more for trips that leave after the midnight that ends their service day."""
    direction_id: int | None
    mean_boardings: float | None
    """On the counted trips."""
    mean_peak_load: float | None


class RouteTotal(Totals):
    route_id: str
    route: str
    alightings: int | None


class RouteDay(RouteTotal):
    service_date: date


class DoorHealth(Model):
    door: str
    silent: bool
    """It sent no cycle in the period, or has stopped sending them while the vehicle ran on."""
    cycles: int
    boardings: int | None
    alightings: int | None
    doubtful_cycles: int
    longest_zeros: int
    """The most cycles in a row, in one day, in which nobody was counted."""
    concern: float


class CounterHealth(Named):
    days: int
    boardings: int | None
    """Null if no door sent a cycle."""
    alightings: int | None
    imbalance: float | None
    """Each day's difference between boardings and alightings, as a share of both together."""
    concern: float
    """The worst measure against its limit. From 1 up, the counters deserve a visit."""
    warnings: list[str]
    doors: list[DoorHealth]
    """The worst first."""


class Judged(Model):
    result: Result

    @computed_field
    def passes(self) -> bool:
        """The whole 95% interval lies inside the margin."""
        return self.result == "passes"


class Verdict(Judged):
    bias: Bias
    more_stops: int | None
    """How many more like these would make it pass. Null if none would: the bias is outside the margin."""


class Accuracy(Judged):
    """Its `result` is the worse of the two."""

    stops: int
    margin: float
    boardings: Verdict
    alightings: Verdict


class StoredCheck(View):
    check_id: str
    name: str | None
    added: Timestamp | None
    added_by: str | None
    stops: int
    first: Timestamp
    last: Timestamp


class RideChecks(Accuracy):
    checks: list[StoredCheck]
    """Newest first. Of a stop that is in several, only the newest counts."""


class UnusedRow(Model):
    line: int
    reason: str


class RideCheck(Accuracy):
    check_id: str
    unused: list[UnusedRow]


class StoredImport(View):
    import_id: UUID
    fleet: str
    vehicle: str
    events: int
    first: Timestamp
    last: Timestamp


class Imported(StoredImport):
    warnings: list[str]


class TimetableState(View):
    digest: str
    simulated: bool
    adopted: Timestamp
    zone: str
    first_day: date
    last_day: date
    routes: int
    trips: int
    stops: int
    set_aside: list[str]
    """The feed's bad rows, each with its file, line and cause. Trips that depend on one are left out."""


class Timetables(Model):
    in_force: TimetableState | None
    """The newest that covers today, or else the newest."""
    stored: list[TimetableState]
    problems: list[str]
    waiting_vehicles: int
    """Those with events that are not yet in their stop visits."""
