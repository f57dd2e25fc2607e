"""Journeys as rows of the store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import from_json, to_json

from fleet.ridership.journeys import Settled
from fleet.ridership.matching import core_s
from fleet.ridership.options import Option
from fleet.ridership.reports import History
from fleet.ridership.visits import Journey
from fleet.store.ridership.changes import Row
from fleet.store.ridership.tables import stop_visits
from fleet.store.views import CurrentTrip
from fleet.timetable.values import gtfs_time

PULL_IN_S = 3_600.0  # Door cycles so soon after a trip, as on the way to the garage, are of its service day.


def trip_row(journey: Journey, option: Option, digest: str) -> Row:
    trip, visits, route = option.trip, journey.visits, option.timetable.routes[option.trip.route]
    counted = [visit for visit in visits if visit.quality != "none"]
    loads = [visit.load for visit in (visits[:-1] if journey.to_terminus else visits)]
    due = datetime.fromtimestamp(option.due_s, option.timetable.zone)
    stops = [option.timetable.stops[option.traversal.pattern.stops[end]] for end in (0, -1)]
    return {
        "started_s": journey.started_s,
        "ended_s": journey.ended_s,
        "core_ended_s": core_s(option)[1],
        "timetable": digest,
        "service_date": option.run.service_date.isoformat(),
        "trip_id": trip.id,
        "route_id": route.id,
        "route": route.name,
        "headsign": trip.headsign or stops[1].name,
        "direction_id": trip.direction_id,
        "block_id": trip.block_id,
        "shape_id": trip.shape_id,
        "due_s": option.due_s,
        "due_end_s": option.duty.due_end_s,
        "day_start_s": option.run.day_start_s,
        "hour": max(0, due.hour + 24 * (due.date() - option.run.service_date).days),
        "match": option.source,
        "first_stop_id": stops[0].id if journey.from_origin else None,
        "last_stop_id": stops[1].id if journey.to_terminus else None,
        "boardings": sum(visit.boardings or 0 for visit in counted) if counted else None,
        "alightings": sum(visit.alightings or 0 for visit in counted) if counted else None,
        "uncounted_stops": len(visits) - len(counted),
        "peak_load": None if None in loads else max((load or 0 for load in loads), default=None),
    }


def visit_rows(journeys: Iterable[Journey], settled: Settled, zone: ZoneInfo) -> Iterator[Row]:
    trip_day, ended_s = settled.duty and settled.duty.service_date, settled.trip_ended_s
    for journey in journeys:
        if journey.option:
            trip_day, ended_s = journey.option.run.service_date, max(journey.ended_s, journey.started_s + 1)
        if trip_day and journey.started_s - ended_s <= PULL_IN_S:
            yield from _visit_rows(journey, trip_day)
        else:
            yield from _visit_rows(journey, datetime.fromtimestamp(journey.started_s, zone).date())


def _visit_rows(journey: Journey, day: date) -> Iterator[Row]:
    for position, visit in enumerate(journey.visits, start=1 if journey.option else 0):
        call = visit.call
        located = (cycle for cycle in visit.cycles if cycle.lat is not None)
        place: Any = call.stop if call else next(located, None)
        yield {name: value for name, value in vars(visit).items() if name in stop_visits.c} | {
            "started_s": journey.started_s,
            "position": position,
            "service_date": day.isoformat(),
            "at_terminus": journey.to_terminus and visit is journey.visits[-1],
            "cabin_least": visit.cabin and visit.cabin.least,
            "cabin_most": visit.cabin and visit.cabin.most,
            "stop_id": call and call.stop.id,
            "stop_name": call and call.stop.name,
            "stop_sequence": call and call.stop_sequence,
            "due_arrival_s": call and call.due_arrival_s,
            "due_departure_s": call and call.due_departure_s,
            "lat": place and place.lat,
            "lon": place and place.lon,
            "reasons": to_json(visit.reasons).decode(),
            "cycles": to_json([cycle._asdict() for cycle in visit.cycles]).decode(),
        }


def door_rows(cycles_of_visits: Iterable[str]) -> Iterator[Row]:
    """Takes the `cycles` of one day's visits."""
    parts: defaultdict[tuple[str, float, str], list[Row]] = defaultdict(list)
    for cycle in (cycle for text in cycles_of_visits for cycle in from_json(text)):
        parts[cycle["door"], cycle["opened_s"], cycle["id"]].append(cycle)
    for door, keys in groupby(sorted(parts), key=lambda key: key[0]):
        cycles = [parts[key] for key in keys]
        are_zero = [not any(part["boardings"] or part["alightings"] for part in cycle) for cycle in cycles]
        yield {
            "door": door,
            "cycles": len(cycles),
            "boardings": sum(part["boardings"] for cycle in cycles for part in cycle),
            "alightings": sum(part["alightings"] for cycle in cycles for part in cycle),
            "doubtful": sum(cycle[0]["quality"] != "good" for cycle in cycles),
            "longest_zeros": max((len(list(run)) for zero, run in groupby(are_zero) if zero), default=0),
        }


def present_state(journeys: list[Journey], history: History) -> Row:
    """The trip that the vehicle is on, and how many its doors say are on board."""
    running = [journey for journey in journeys if journey.option][-1:]
    trip = _current_trip(running[0], history) if running else None
    state = {"trip": trip and trip.model_dump_json(), "trip_s": history.positions[-1][0] if trip else None}
    if journeys:
        last = journeys[-1].visits[-1]
        state |= {"door_load": last.load, "door_load_s": last.departure_s}
    return state


def _current_trip(journey: Journey, history: History) -> CurrentTrip | None:
    option, call = journey.option, journey.heading_for
    if not option or not call or option.traversal.seen_until_s < history.positions[-1][0]:
        return None
    last, timetable = journey.visits[-1], option.timetable
    at_stop = last.departure_s >= round(history.positions[-1][0])
    call = last.call if at_stop and last.call else call
    calls = sum(timetable.stops[stop] == call.stop for stop in option.traversal.pattern.stops)
    route = timetable.routes[option.trip.route]
    return CurrentTrip(
        trip_id=option.trip.id,
        route_id=route.id,
        route=route.name,
        headsign=option.trip.headsign or timetable.stops[option.traversal.pattern.stops[-1]].name,
        direction_id=option.trip.direction_id,
        service_date=option.run.service_date,
        start_time=gtfs_time(option.due_s - option.run.day_start_s) if option.trip.repeated else None,
        keeps_times=option.keeps_times,
        stop_sequence=call.stop_sequence,
        stop_id=call.stop.id if calls == 1 else None,
        at_stop=at_stop,
        match=option.source,
    )
