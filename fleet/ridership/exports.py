"""Stop visits as the tables of TIDES 1.0 and of GTFS-ride. Each function turns one visit into its rows."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from fleet.clock import moment
from fleet.ridership.balancing import apportion
from fleet.ridership.vehicle_ids import Matched
from fleet.timetable.values import gtfs_time

Row = dict[str, Any]

_FRONT = re.compile(r"front|^(?!.*(rear|back|mid|cent))\D*0*1\D*$", re.IGNORECASE)
_NOT_FRONT = re.compile(r"rear|back|mid|cent|[2-9]", re.IGNORECASE)


@dataclass(frozen=True)
class Visit:
    stored: Any
    """A row of `queries.visits_by_trip`."""
    ids: Matched
    doors: Collection[str]
    """Those of the vehicle that have a counter."""
    balanced: bool

    @property
    def counts(self) -> tuple[int | None, int | None]:
        row = self.stored
        if self.balanced and row.balanced_boardings is not None:
            return row.balanced_boardings, row.balanced_alightings
        return row.boardings, row.alightings

    @property
    def of_trip(self) -> Row:
        row, own_name = self.stored, f"{self.stored.fleet}/{self.stored.vehicle}"
        return {
            "service_date": row.service_date,
            "trip_id_performed": f"{row.vehicle_id}-{row.started_s:.0f}" + "-unmatched" * (not row.position),
            "trip_id_scheduled": row.trip_id,
            "vehicle_id": self.ids.of(row.fleet, row.vehicle, row.agency_id) or own_name,
        }

    @property
    def of_stop(self) -> Row:
        row = self.stored
        sequences = {"trip_stop_sequence": max(row.position, 1), "scheduled_stop_sequence": row.stop_sequence}
        return self.of_trip | sequences | {"stop_id": row.stop_id}


@dataclass(frozen=True)
class Export:
    columns: str
    rows: Callable[[Visit], Iterator[Row]]


def _stop_visits(visit: Visit) -> Iterator[Row]:
    row, cycles = visit.stored, from_json(visit.stored.cycles)
    is_seen = not row.interpolated
    yield visit.of_stop | {
        "dwell": round(row.departure_s - row.arrival_s) if is_seen else None,
        "schedule_arrival_time": _time(row.due_arrival_s),
        "schedule_departure_time": _time(row.due_departure_s),
        "actual_arrival_time": _time(row.arrival_s) if is_seen else None,
        "actual_departure_time": _time(row.departure_s) if is_seen else None,
        **dict(_by_door(visit, cycles)),
        "departure_load": row.load,
        "door_open": _time(min((cycle["opened_s"] for cycle in cycles), default=None)),
        "door_close": _time(max((cycle["closed_s"] for cycle in cycles), default=None)),
        "schedule_relationship": row.trip_id and ("Scheduled" if is_seen else "Missing"),
    }


def _by_door(visit: Visit, cycles: list[Row]) -> Iterator[tuple[str, int]]:
    """TIDES has the front door as 1, and all others as 2. One of them with no counter stays empty."""
    doors = {*visit.doors, *(cycle["door"] for cycle in cycles)}
    front = _front_doors(doors)
    groups = {}
    for number, names in ((1, front), (2, doors - front)):
        own = [cycle for cycle in cycles if cycle["door"] in names]
        is_unseen = own and not any(c["quality"] != "none" or c["boardings"] or c["alightings"] for c in own)
        if (names or (number == 1 and not doors)) and not is_unseen:
            groups[number] = own
    for column, total in zip(("boarding", "alighting"), visit.counts, strict=True):
        if total is not None and groups:
            counted = [sum(cycle[f"{column}s"] for cycle in own) for own in groups.values()]
            columns = [f"{column}_{number}" for number in groups]
            yield from zip(columns, apportion(total, counted, 0), strict=True)


def _front_doors(doors: set[str]) -> set[str]:
    """Those named as the front door or door 1. If none is, those whose names give no place."""
    front = {door for door in doors if _FRONT.search(door)}
    return front or {door for door in doors if not _NOT_FRONT.search(door)}


def _trips_performed(visit: Visit) -> Iterator[Row]:
    """A halt off any trip is a trip of one stop and no timetable, since TIDES has no other place for it."""
    row = visit.stored
    if row.position <= 1:
        yield visit.of_trip | {
            "route_id": row.route_id,
            "shape_id": row.shape_id,
            "direction_id": row.direction_id,
            "block_id": row.block_id,
            "trip_start_stop_id": row.first_stop_id,
            "trip_end_stop_id": row.last_stop_id,
            "schedule_trip_start": _time(row.due_s),
            "schedule_trip_end": _time(row.due_end_s),
            "actual_trip_start": row.first_stop_id and _time(row.started_s),
            "actual_trip_end": row.last_stop_id and _time(row.ended_s),
            "trip_type": row.trip_id and "In service",
            "schedule_relationship": row.trip_id and "Scheduled",
        }


def _passenger_events(visit: Visit) -> Iterator[Row]:
    for cycle in from_json(visit.stored.cycles):
        for column, event_type in (("alightings", "Passenger alighted"), ("boardings", "Passenger boarded")):
            if cycle[column]:
                yield visit.of_stop | {
                    "passenger_event_id": f"{visit.stored.vehicle_id}-{cycle['id']}-{column}",
                    "event_timestamp": _time(cycle["closed_s"]),
                    "event_type": event_type,
                    "device_id": cycle["door"],
                    "event_count": cycle[column],
                }


def _board_alight(visit: Visit) -> Iterator[Row]:
    """GTFS-ride has a row only for a complete count at a stop of a trip."""
    row = visit.stored
    if row.trip_id and row.boardings is not None:
        arrival, departure = (gtfs_time(at_s - row.day_start_s) for at_s in (row.arrival_s, row.departure_s))
        yield {
            "trip_id": row.trip_id,
            "stop_id": row.stop_id,
            "stop_sequence": row.stop_sequence,
            "record_use": 0,
            "schedule_relationship": 0,
            "boardings": visit.counts[0],
            "alightings": visit.counts[1],
            "load_count": row.load,
            "load_type": 1,
            "service_date": row.service_date.replace("-", ""),
            "service_arrival_time": None if row.interpolated else arrival,
            "service_departure_time": None if row.interpolated else departure,
            "source": 1,
        }


def _time(time_s: float | None) -> str | None:
    return None if time_s is None else f"{moment(time_s):%Y-%m-%dT%H:%M:%SZ}"


# Every column of each TIDES schema, in its order, so that a validator needs no special setting.
TIDES = {
    "stop_visits": Export(
        "service_date trip_id_performed trip_stop_sequence scheduled_stop_sequence pattern_id vehicle_id "
        "dwell stop_id timepoint schedule_arrival_time schedule_departure_time actual_arrival_time "
        "actual_departure_time distance boarding_1 alighting_1 boarding_2 alighting_2 departure_load "
        "door_open door_close door_status ramp_deployed_time ramp_failure kneel_deployed_time "
        "lift_deployed_time bike_rack_deployed bike_load revenue number_of_transactions "
        "schedule_relationship",
        _stop_visits,
    ),
    "trips_performed": Export(
        "service_date trip_id_performed vehicle_id trip_id_scheduled route_id route_type ntd_mode "
        "route_type_agency shape_id pattern_id direction_id operator_id block_id trip_start_stop_id "
        "trip_end_stop_id schedule_trip_start schedule_trip_end actual_trip_start actual_trip_end "
        "trip_type schedule_relationship",
        _trips_performed,
    ),
    "passenger_events": Export(
        "passenger_event_id service_date event_timestamp location_ping_id trip_id_performed "
        "trip_id_scheduled trip_stop_sequence scheduled_stop_sequence event_type vehicle_id device_id "
        "train_car_id stop_id pattern_id event_count",
        _passenger_events,
    ),
}
BOARD_ALIGHT = Export(
    "trip_id stop_id stop_sequence record_use schedule_relationship boardings alightings load_count "
    "load_type service_date service_arrival_time service_departure_time source",
    _board_alight,
)
