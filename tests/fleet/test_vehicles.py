"""What the depot makes of a vehicle's events, in whatever order they come."""

import random
from uuid import UUID, uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from fleet.store.retention import forget_fleet
from fleet.store.tables import loads
from fleet.vehicles import sequence
from fleet.vehicles.sequence import Sequence
from fleet.vehicles.state import MAX_STREAMS
from tests.support.depot import NOW_S, Computer, on_both_databases


@given(st.lists(st.integers(1, 40), min_size=1))
def test_a_sequence_knows_exactly_which_numbers_are_missing(numbers):
    received = Sequence()
    assert [received.add(seq) for seq in numbers] == [
        seq not in numbers[:at] for at, seq in enumerate(numbers)
    ]
    missing = sorted(set(range(min(numbers), max(numbers))) - set(numbers))
    assert [seq for first, last in received.gaps for seq in range(first, last + 1)] == missing
    assert received.missing == len(missing)


def test_endless_gaps_take_bounded_room_and_are_still_counted(monkeypatch):
    monkeypatch.setattr(sequence, "MAX_RUNS", 5)
    received = Sequence()
    for seq in range(1, 100, 2):
        received.add(seq)
    assert (len(received.runs), received.missing) == (5, 49)
    assert all(received.add(seq) for seq in range(2, 100, 2))
    assert (received.missing, received.add(2)) == (0, False)


def stored_counts(depot):
    with depot.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(loads))


def history_with_restores(chance):
    """A few runs of the daemon, each of which may start from an earlier copy of the outbox."""
    bus, sent = Computer(now_s=NOW_S - 3000), []
    for _ in range(chance.randint(1, 4)):
        bus.seq = chance.choice([bus.seq, chance.randint(0, bus.seq)])
        run_id = str(uuid4())
        for step in range(chance.randint(1, 25)):
            bus.now_s += 10
            make = chance.choice([bus.occupancy, bus.door])
            sent.append(make(len(sent), run={"id": run_id, "elapsed_s": 10 * step}))
    return sent


@on_both_databases
def test_any_order_repeats_gaps_and_restores_store_every_distinct_event_once(depot, monkeypatch):
    monkeypatch.setattr(sequence, "MAX_RUNS", 3)
    for seed in range(15):
        chance, before = random.Random(seed), depot.intake.outcomes["stored"]
        with depot.database.writing() as connection:
            forget_fleet(connection, "city")
        distinct = [event for event in history_with_restores(chance) if chance.random() > 0.1]
        arriving = distinct + chance.choices(distinct, k=len(distinct) // 2)
        chance.shuffle(arriving)
        while arriving:
            depot.receive(*(arriving.pop() for _ in range(min(len(arriving), chance.randint(1, 30)))))
        counts, doors = ([event for event in distinct if event["type"] == t] for t in ("occupancy", "door"))
        assert depot.intake.outcomes["stored"] - before == len(distinct), seed
        assert [door["id"] for door in depot.get("/api/doors")] == [door["id"] for door in doors], seed
        assert (stored_counts(depot), depot.vehicle()["occupancy"]) == (len(counts), (counts or [None])[-1])


def test_a_backlog_whose_doors_come_first_loses_no_count_and_leaves_no_gap(depot, bus, monkeypatch):
    monkeypatch.setattr(sequence, "MAX_RUNS", 10)
    sent = [make(ago_s=600 - step) for step in range(100) for make in (bus.occupancy, bus.door)]
    depot.receive(sent[-2], *sent[1::2])
    depot.receive(*sent[:-2:2])
    assert (stored_counts(depot), depot.vehicle()["missing_events"]) == (100, 0)


@pytest.mark.parametrize("clock", [{}, {"clock_synced": False}])
def test_counts_under_reused_numbers_are_stored_and_shown(depot, bus, clock):
    depot.receive(*[bus.occupancy(1, **clock) for _ in range(5)])
    bus.seq = 1
    for sitting in (7, 8):
        depot.receive(bus.occupancy(sitting, **clock))
        assert depot.vehicle()["occupancy"]["sitting"] == sitting
    assert stored_counts(depot) == 7


@st.composite
def histories(draw):
    """Events across a change of computer, some lost; and the same again, shuffled, with repeats."""
    computers, events = [Computer(now_s=NOW_S), Computer(now_s=NOW_S)], []
    for place in range(draw(st.integers(1, 14))):
        bus, ago_s, number = (
            draw(st.sampled_from(computers)),
            draw(st.integers(0, 200)),
            draw(st.integers(1, 2)),
        )
        arguments = {
            "occupancy": [place],
            "door": [place],
            "incident": [number, draw(st.sampled_from(["start", "end"]))],
            "caption": [number, f"Caption {place}"],
            "status": [draw(st.sampled_from(["online", "stopped"]))],
            "unnumbered": ["health"],
            "event": ["of_a_later_release"],
        }
        kind = draw(st.sampled_from(list(arguments)))
        events.append(getattr(bus, kind)(*arguments[kind], ago_s=ago_s, id=str(UUID(int=place))))
        bus.seq += draw(st.integers(0, 1))
    repeats = draw(st.lists(st.sampled_from(events), max_size=8))
    return events, draw(st.permutations(events + repeats)), draw(st.integers(1, 8))


@on_both_databases
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(history=histories())
def test_no_order_repeat_or_batching_changes_the_result(depot, history):
    def outcome(events, batch):
        with depot.database.writing() as connection:
            forget_fleet(connection, "city")
        for start in range(0, len(events), batch):
            depot.receive(*events[start : start + batch])
        paths = ["vehicles/city/bus-1", "vehicles/city/bus-1/load", "incidents", "doors"]
        answers = [depot.get(f"/api/{path}") for path in paths]
        for incident in answers[2]:
            del incident["case_id"]  # A case is named after whichever of its incidents came first.
        return answers

    in_order, shuffled, batch = history
    assert outcome(shuffled, batch) == outcome(in_order, len(in_order))


def test_the_highest_number_wins_whatever_the_times_say(depot, bus):
    first, second = bus.occupancy(1), bus.occupancy(2, ago_s=20)
    depot.receive(second, first)
    assert depot.vehicle()["occupancy"] == second


def test_a_gap_is_shown_until_the_backlog_fills_it(depot, bus):
    events = [bus.occupancy(), bus.door(), bus.occupancy(), bus.occupancy()]
    depot.receive(events[0], events[3])
    assert (depot.vehicle()["missing_events"], depot.vehicle()["streams"][0]["gaps"]) == (2, [[2, 3]])
    assert len(depot.get("/api/vehicles", only="troubled")) == 1
    depot.receive(events[1], events[2])
    assert depot.vehicle()["missing_events"] == 0
    assert depot.get("/api/vehicles", only="troubled") == []


@pytest.mark.parametrize("new_clock", [{}, {"time": "1970-01-01T00:00:09.000Z", "clock_synced": False}])
def test_a_replaced_computer_is_no_gap_and_its_counts_win(depot, bus, new_clock):
    bus.seq = 5000
    backlog, last = bus.occupancy(8, ago_s=40), bus.occupancy(9, ago_s=30)
    depot.receive(last, Computer(now_s=NOW_S).occupancy(1, **new_clock), backlog)
    vehicle = depot.vehicle()
    assert (vehicle["occupancy"]["sitting"], vehicle["missing_events"]) == (1, 0)
    assert [stream["last_seq"] for stream in vehicle["streams"]] == [1, 5002]


def test_a_vehicle_with_a_new_outbox_at_every_start_takes_bounded_room(depot):
    depot.receive(*[Computer(now_s=NOW_S).occupancy(boot, ago_s=20 - boot) for boot in range(20)])
    assert (len(depot.vehicle()["streams"]), depot.vehicle()["occupancy"]["sitting"]) == (MAX_STREAMS, 19)


@pytest.mark.parametrize(
    ("time", "synced"),
    [
        ("1970-01-01T00:00:00.000Z", False),
        ("1970-01-01T00:00:00.000Z", True),
        ("2099-01-01T00:00:00.000Z", True),
        ("0001-01-01T00:00:00.000+23:00", True),
        ("9999-12-31T23:59:59.000-23:00", False),
    ],
)
def test_a_wrong_clock_is_flagged_and_the_data_ages_by_the_depots(depot, bus, time, synced):
    depot.receive(bus.occupancy(time=time, clock_synced=synced), bus.incident(time=time, clock_synced=synced))
    assert (depot.vehicle()["stale"], depot.vehicle()["problems"]) == (False, ["Clock not in sync"])
    assert depot.get("/api/incidents")[0]["time"] == "2027-01-15T08:00:00.000Z"
    depot.wait(61)
    assert (depot.vehicle()["stale"], depot.vehicle()["age_s"]) == (True, 61)


def test_a_backlog_alone_is_neither_a_fresh_count_nor_a_sign_of_life(depot, bus):
    depot.receive(bus.occupancy(ago_s=3600))
    assert (depot.vehicle()["state"], depot.vehicle()["stale"]) == ("silent", True)


@pytest.mark.parametrize("fields", [{"ago_s": 7200}, {"clock_synced": False}])
def test_a_retained_message_is_no_sign_of_life(depot, bus, fields):
    depot.receive(bus.occupancy(**fields), retained=True)
    assert (depot.vehicle()["state"], depot.vehicle()["stale"]) == ("silent", True)


def test_a_repeat_is_no_sign_of_life(depot, bus):
    events = [bus.occupancy(clock_synced=False), bus.unnumbered("health", clock_synced=False)]
    depot.receive(*events)
    depot.wait(61)
    depot.receive(*events)
    assert (depot.vehicle()["state"], depot.intake.outcomes["repeat"]) == ("silent", 2)


def test_a_last_will_makes_counts_stale_at_once_until_the_vehicle_reports_again(depot, bus):
    depot.receive(bus.occupancy(), bus.status("offline", ago_s=5000))
    assert (depot.vehicle()["state"], depot.vehicle()["stale"]) == ("offline", True)
    depot.wait(10)
    depot.receive(bus.occupancy(ago_s=-10))
    assert (depot.vehicle()["state"], depot.vehicle()["stale"]) == ("online", False)


@pytest.mark.parametrize(
    ("statuses", "state"),
    [
        ([("online", 50), ("offline", 50)], "offline"),
        ([("offline", 50), ("online", 50)], "offline"),
        ([("online", 50), ("offline", 50), ("online", 40)], "online"),
        ([("offline", 50), ("online", 40), ("stopped", 30)], "stopped"),
    ],
)
def test_a_will_that_waited_at_the_broker_ends_only_its_own_connection(depot, bus, statuses, state):
    depot.receive(*[bus.status(name, ago_s=ago_s) for name, ago_s in statuses])
    assert depot.vehicle()["state"] == state


@pytest.mark.parametrize(
    ("health", "problems"),
    [
        ({"cameras": {"a": {"state": "online"}, "b": {"state": "dazzled"}}}, ["Camera b dazzled"]),
        (
            {"detector": {"overloaded": True}, "captioner": {"state": "failed"}},
            ["Detector overloaded", "Captioner failed"],
        ),
        ({"outbox": {"error": "disk full"}, "warnings": ["Hot."]}, ["Outbox: disk full", "Hot."]),
        ({"cameras": [1], "detector": "fine", "warnings": 3}, []),
    ],
)
def test_health_is_put_into_words(depot, bus, health, problems):
    depot.receive(bus.unnumbered("health", **health))
    assert (depot.vehicle()["problems"], depot.vehicle()["occupancy"]) == (problems, None)


@pytest.mark.parametrize(
    ("reasons", "is_fault"), [(["crowded", "faint:cabin"], False), (["moved:cabin"], True)]
)
def test_a_wide_range_is_a_fault_only_if_equipment_causes_it(depot, bus, reasons, is_fault):
    depot.receive(bus.occupancy(quality="degraded", reasons=reasons, ranges={"total": [3, 7]}))
    assert bool(depot.vehicle()["problems"]) == is_fault
