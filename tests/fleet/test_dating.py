"""Events from before a vehicle's clock was set."""

from uuid import uuid4

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fleet.clock import DAY_S, moment
from fleet.store.retention import forget_fleet
from pipeline.events.base import rfc3339
from tests.support.depot import NOW_S, on_both_databases

YESTERDAY = rfc3339(moment(NOW_S - DAY_S))


class Run:
    """A daemon that started `started_ago_s` before NOW_S, with a clock that said 1970."""

    def __init__(self, started_ago_s):
        self.id, self.started_ago_s = str(uuid4()), started_ago_s

    def synced(self, ago_s):
        return {"ago_s": ago_s, "run": {"id": self.id, "elapsed_s": self.started_ago_s - ago_s}}

    def unsynced(self, ago_s):
        time = rfc3339(moment(self.started_ago_s - ago_s))
        return self.synced(ago_s) | {"time": time, "clock_synced": False}


def dates(depot, path):
    return [(item["time"], item["time_uncertain"]) for item in depot.get(path)]


def loads(depot):
    return [load["time"] for load in depot.get("/api/vehicles/city/bus-1/load", since="2027-01-13")]


@on_both_databases
@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(order=st.permutations(range(5)))
def test_one_synced_event_dates_its_whole_run_in_any_order(depot, bus, order):
    with depot.database.writing() as connection:
        forget_fleet(connection, "city")
    run = Run(DAY_S + 600)
    events = [
        bus.occupancy(**run.unsynced(DAY_S)),
        bus.door(**run.unsynced(DAY_S)),
        bus.incident(**run.unsynced(DAY_S)),
        bus.incident(2, kind="person_down", **run.unsynced(DAY_S - 4)),
        bus.door(**run.synced(DAY_S - 300)),
    ]
    for index in order:
        depot.receive(events[index])
    assert dates(depot, "/api/doors")[0] == dates(depot, "/api/cases")[0] == (YESTERDAY, False)
    assert (loads(depot), len(depot.get("/api/cases"))) == ([YESTERDAY], 1)
    assert depot.get("/api/doors", since="2027-01-15") == []


def test_a_clock_that_is_never_set_is_dated_by_the_quickest_greeting(depot, bus):
    run = Run(DAY_S + 600)
    depot.receive(bus.status("online", **run.unsynced(3600)), bus.incident(**run.unsynced(DAY_S)))
    depot.receive(bus.unnumbered("health", **run.unsynced(0)))
    assert dates(depot, "/api/incidents") == [(YESTERDAY, False)]


def test_a_slow_clock_that_is_never_set_does_not_drift_into_silence(depot, bus):
    run = Run(0)
    for day in range(20):
        depot.now_s = NOW_S + day * (DAY_S + 4)
        depot.receive(bus.unnumbered("health", **run.unsynced(-day * DAY_S)))
    assert depot.vehicle()["state"] == "online"


def test_a_run_that_nothing_dates_is_marked_and_stays_off_the_chart(depot, bus):
    earlier, present = Run(DAY_S + 600), Run(60)
    backlog = [make(**earlier.unsynced(DAY_S)) for make in (bus.occupancy, bus.door, bus.incident)]
    depot.receive(bus.status("online", **present.synced(0)), *backlog)
    assert [
        uncertain for path in ("doors", "incidents") for _, uncertain in dates(depot, f"/api/{path}")
    ] == [True] * 2
    assert depot.get("/api/vehicles/city/bus-1/load", until="2027-01-16") == []


def test_an_event_with_no_run_and_an_untrusted_clock_is_dated_by_its_arrival(depot, bus):
    backlog = [make(ago_s=DAY_S, clock_synced=False) for make in (bus.door, bus.incident)]
    depot.receive(bus.status("online"), *backlog)
    assert dates(depot, "/api/doors") == dates(depot, "/api/incidents") == [(rfc3339(moment(NOW_S)), True)]


def test_falls_that_only_arrive_together_are_not_one_case(depot, bus):
    unset = [{"time": f"1970-01-01T0{hour}:00:00.000Z", "clock_synced": False} for hour in (5, 1)]
    depot.receive(bus.incident(1, **unset[0], stream_id=str(uuid4())), bus.incident(2, **unset[1]))
    assert dates(depot, "/api/cases") == [(rfc3339(moment(NOW_S)), True)] * 2
