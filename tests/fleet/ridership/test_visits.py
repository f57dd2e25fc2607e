"""Counts and loads at each stop."""

from random import Random
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.clock import DAY_S
from fleet.ridership.balancing import balance
from fleet.ridership.loads import estimate_loads
from fleet.ridership.reports import CabinCount, History
from fleet.ridership.visits import Journey, Visit
from fleet.store import retention
from fleet.store.ridership import queue
from fleet.store.ridership.changes import Changes, apply
from tests.support.depot import on_both_databases
from tests.support.transit import BACK, DAY, OUT, Driver, at, match, visits

UNSEEN = {"boardings": 0, "alightings": 0, "quality": "none", "reasons": ["blocked:rear"]}
RIDE = [(5, 0), None, (3, 2), None, (0, 1), (0, 5)]


@on_both_databases
def test_every_stop_has_a_row_and_shut_doors_are_zeros(town):
    town.receive(*Driver().drive(OUT, at("07:01"), RIDE).take())
    rows = visits(town)
    assert [(row["stop_id"], row["boardings"], row["alightings"], row["load"]) for row in rows] == [
        ("A", 5, 0, 5), ("B", 0, 0, 5), ("C", 3, 2, 6), ("D", 0, 0, 6), ("E", 0, 1, 5), ("F", 0, 5, 0)
    ]  # fmt: skip
    expected = {
        "service_date": DAY,
        "trip_id": "out-0700",
        "route_id": "r1",
        "stop_sequence": 30,
        "quality": "good",
    }
    assert rows[2].items() >= expected.items()
    assert (rows[2]["arrival"][11:19], rows[2]["departure"][11:19]) == ("06:04:15", "06:05:05")
    first = town.api.get("/api/stop-visits", params={"limit": 4})
    assert first.json() + town.api.get(first.links["next"]["url"]).json() == rows


@pytest.mark.parametrize(
    ("fields", "ride", "expected", "reason"),
    [
        ({}, [(5, 0), UNSEEN], [5, None, 0], "blocked:rear"),
        ({"doors": {}}, [], [None, None, None], "no_door_counter"),
        ({"doors": {"rear": "none"}}, [], [None, None, None], "door_unseen"),
        ({"doors": {"rear": "none"}, "signals": {"doors_open": False}}, [], [0, 0, 0], None),
        ({"doors": None}, [], [None, None, None], "no_door_counter"),
        ({"doors": None}, [(5, 0)], [5, 0, 0], None),
        ({"doors": None, "signals": {"doors_open": True}}, [(5, 0)], [5, None, None], "door_unseen"),
    ],
)
def test_a_zero_needs_evidence(town, fields, ride, expected, reason):
    town.receive(*Driver(**fields).drive(OUT, at("07:00"), ride).take())
    rows = visits(town)
    assert [row["boardings"] for row in rows[:3]] == expected
    assert (rows[1]["quality"], rows[1]["reasons"]) == (("none", [reason]) if reason else ("good", []))


def test_a_stop_is_null_while_an_event_of_it_is_missing(town):
    events = Driver().drive(OUT, at("07:00"), RIDE).take()
    [lost] = [event for event in events if event.get("boardings") == 3]
    town.receive(*(event for event in events if event is not lost))
    assert visits(town, "boardings") == [5, 0, None, 0, 0, 0]
    assert visits(town, "load") == [5, 5, 6, 6, 5, 0]  # Back from the terminus.
    town.receive(lost)
    assert visits(town, "boardings") == [5, 0, 3, 0, 0, 0]


def test_an_older_vehicles_cycles_find_their_stops(town):
    events = Driver(doors=None).drive(OUT, at("07:00"), RIDE).take()
    news = ("opened", "closed", "stop_location", "quality", "reasons")
    town.receive(*({k: v for k, v in e.items() if e["type"] != "door" or k not in news} for e in events))
    assert visits(town, "boardings", "alightings") == [counts or (0, 0) for counts in RIDE]


def test_raw_counts_stand_beside_balanced_ones(town):
    town.receive(*Driver().drive(OUT, at("07:00"), [(8, 0), (4, 0), (0, 4), None, None, (0, 4)]).take())
    assert visits(town, "boardings", "balanced_boardings")[:2] == [(8, 7), (4, 3)]
    assert visits(town, "load") == [7, 10, 5, 5, 5, 0]


@pytest.mark.parametrize(("later_off", "through"), [(7, 3), (4, 0)])
def test_a_terminus_gives_alightings_to_one_trip_and_boardings_to_the_next(town, later_off, through):
    driver = Driver().drive(OUT, at("07:00"), [(10, 0)])
    driver.door(at("07:11"), complex(2_000, 0), (4, 7))
    town.receive(*driver.drive(BACK, at("07:15"), [None, None, (0, later_off)]).take())
    assert visits(town, "boardings", "alightings", "load")[5:7] == [(0, 7, through), (4, 0, through + 4)]


def test_a_good_cabin_count_is_the_load(town):
    missed = {"boardings": 1, "alightings": 0, "true_gain": 4}
    town.receive(
        *Driver(cabin=True).drive(OUT, at("07:00"), [(5, 0), missed, None, None, None, (0, 9)]).take()
    )
    assert visits(town, "load", "load_source")[:3] == [(5, "cabin"), (9, "cabin"), (9, "cabin")]
    doubtful = Driver("bus-2", cabin=True, quality="degraded")
    town.receive(*doubtful.drive(OUT, at("07:30"), RIDE).take())
    assert set(visits(town, "load_source", vehicle="bus-2")) == {"doors"}


@pytest.mark.parametrize(
    ("cabin", "fields", "load", "source"),
    [
        (lambda true: (true - 8, true - 12, true + 15), {}, 12, "doors"),
        (lambda true: (true, true - 1, true + 1), {}, 19, "cabin"),
        (lambda true: (true, true - 4, true + 12), {}, 16, "cabin"),
        (lambda true: (true, true - 9, true + 2), {}, 13, "doors"),
        (lambda true: (true - 2, true - 5, true + 5), {"doors": {}}, 18, "cabin"),
    ],
    ids=["vague", "narrow", "doors outside the range", "between", "no doors"],
)
def test_a_doubtful_cabin_count_weighs_by_its_range(town, cabin, fields, load, source):
    """20 are on board, of whom the doors saw 12."""
    driver = Driver(cabin=lambda true: [max(0, people) for people in cabin(true)], **fields)
    driver.on_board = 20 if fields else 8
    town.receive(*driver.drive("ABCD", at("07:00"), [] if fields else [(12, 0)]).take())
    expected = (load, source, list(cabin(20)[1:]))
    assert visits(town, "load", "load_source", "cabin_range")[:3] == [expected] * 3


@pytest.mark.parametrize(
    ("fields", "stops", "ride"),
    [
        ({"doors": {}}, OUT, []),
        ({}, OUT, [None, UNSEEN, None, None, UNSEEN]),
        ({}, OUT, [UNSEEN, None, None, UNSEEN, None, None]),
        ({}, "BCDE", []),
    ],
    ids=["no counter", "empty at first", "empty at last", "seen from midway"],
)
def test_a_trip_whose_load_is_unknown_has_no_peak(town, fields, stops, ride):
    town.receive(*Driver(**fields).drive(stops, at("07:00"), ride).take())
    loads = visits(town, "load")
    assert [row["peak_load"] for row in town.get("/api/trips") + town.get("/api/route-hours")] == [None] * 2
    assert ride or set(loads) == {None}


def test_a_bus_with_door_cameras_only_has_a_load_and_no_fault_even_without_a_timetable(depot):
    depot.receive(*Driver().drive("ABC", depot.now_s - 270, RIDE).take())
    match(depot)
    assert (depot.vehicle()["door_load"], depot.vehicle()["problems"]) == (6, [])
    assert depot.get("/api/vehicles", only="troubled") == []
    depot.wait(61)
    assert depot.vehicle()["door_load"] is None


def a_morning(random, vehicle):
    driver = Driver(vehicle, cabin=random.random() < 0.5, every_s=40)
    for number in range(10):
        start_s = at("05:00") + 900 * number
        if random.random() < 0.25:
            driver.wander(start_s, start_s + 500).door(start_s + 500, complex(2_500, -2_000), (1, 2))
        else:
            ride = [
                random.choice([None, UNSEEN, *[(random.randrange(6), random.randrange(6))] * 9]) for _ in OUT
            ]
            driver.drive((OUT, BACK)[number % 2], start_s + random.randrange(150), ride)
    return driver.take()


@pytest.mark.parametrize(
    ("address", "seed"), [("sqlite", 1), ("sqlite", 2), ("postgresql", 3)], indirect=["address"]
)
def test_any_order_and_any_repeats_give_the_same_rows_and_the_totals_of_the_doors(town, seed):
    random = Random(seed)
    events = a_morning(random, "at-once")
    town.receive(*events)
    orders = {
        "live": events,
        "backwards": events[::-1],
        "shuffled": random.sample(events * 2, 2 * len(events)),
    }
    for vehicle, order in orders.items():
        size = 7 if vehicle == "live" else 60
        for first in range(0, len(order), size):
            town.receive(*(event | {"vehicle": vehicle} for event in order[first : first + size]))
            match(town)
    rows = {
        name: [row | {"vehicle": ""} for row in visits(town, vehicle=name)] for name in ("at-once", *orders)
    }
    assert rows["live"] == rows["backwards"] == rows["shuffled"] == rows["at-once"]
    assert {row["match"] for row in rows["live"]} == {"positions", "unmatched"}
    ranked = town.get("/api/counters")
    assert [vehicle["doors"] for vehicle in ranked] == [ranked[0]["doors"]] * 4
    for column in ("boardings", "alightings"):
        counted = sum(event.get(column, 0) for event in events)
        assert sum(row[column] or 0 for row in rows["live"]) == ranked[0][column] == counted


def test_a_backlog_of_days_is_matched_whole(town):
    driver = Driver(every_s=80)
    for day in ("2027-01-12", "2027-01-14"):
        driver.drive(OUT, at("05:00", day), RIDE).drive(OUT, at("08:30", day), RIDE)
    town.receive(*driver.take())
    assert visits(town, "boardings") == [5, 0, 3, 0, 0, 0] * 4


def test_visits_move_with_a_run_that_is_dated_later(town):
    events, run = Driver().drive(OUT, at("07:00"), RIDE).take(), str(uuid4())
    for event in events:
        elapsed_s = at(event["time"][11:19]) + 3_600 - at("06:00")
        event |= {"time": f"1970-01-01{event['time'][10:]}", "run": {"id": run, "elapsed_s": elapsed_s}}
        event |= {"clock_synced": False, "opened": None, "closed": None}
    town.receive(*events)
    assert {(row["match"], *row["reasons"]) for row in visits(town)} == {("unmatched", "time_uncertain")}
    town.receive(Driver().computer.status("online", run={"id": run, "elapsed_s": 3 * 3_600}))
    assert visits(town, "trip_id", "boardings") == [("out-0700", on) for on in (5, 0, 3, 0, 0, 0)]


@on_both_databases
def test_collectors_take_different_vehicles_and_a_dead_ones_are_taken_over(town):
    for name in ("bus-1", "bus-2"):
        town.receive(*Driver(name).drive(OUT, at("07:00")).take())
    with town.database.writing() as connection:
        [job] = queue.take(connection, lease := uuid4(), town.now_s, most=1)
    assert len(set(visits(town, "vehicle"))) == 1
    town.now_s += queue.LEASE_S
    assert len(visits(town)) == 12
    with town.database.writing() as connection:  # It was only slow, and is too late.
        stale = Changes(
            job.vehicle_id, {"taken_s": None}, deleted={"stop_visits": [{"vehicle_id": job.vehicle_id}]}
        )
        apply(connection, lease, [stale], town.now_s)
    assert len(visits(town)) == 12


@on_both_databases
def test_visits_expire_with_the_rest(town):
    town.receive(*Driver().drive(OUT, at("07:00"), RIDE).take())
    match(town)
    for days, left in ((29, 6), (31, 0)):
        list(retention.expire(town.database, town.now_s + days * DAY_S, 30 * DAY_S))
        assert len(town.get("/api/stop-visits")) == left
    assert town.get("/api/vehicles") == town.get("/api/trips") == []


people = st.integers(0, 30)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(people, people), min_size=1, max_size=12), people, st.none() | people)
def test_balanced_counts_lead_from_start_to_end_and_never_below_empty(counts, start, end):
    load, balanced = start, balance(counts, start, end)
    for on, off in balanced:
        assert on >= 0
        assert 0 <= off <= load
        load += on - off
    assert end in (None, load)
    assert balance(balanced, start, end) == balanced


@settings(derandomize=True, max_examples=200, deadline=None)
@given(people, st.lists(people, min_size=3, max_size=3).map(sorted))
def test_a_weighed_load_is_within_the_cabins_range_and_between_the_two_counts(boardings, counts):
    least, total, most = counts
    visit = Visit(0, 0, boardings=boardings, alightings=0, cabin=CabinCount(total, least, most, good=False))
    estimate_loads([Journey([visit])], History([]))
    assert max(least, min(boardings, total)) <= visit.load <= min(most, max(boardings, total))
