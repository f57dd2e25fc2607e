"""What is accepted, and what is set aside."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fleet.collecting import intake
from fleet.simulated.buses import Simulation
from fleet.store import ingest
from fleet.vehicles import messages
from pipeline.events import EVENT
from tests.support.depot import NOW_S, Computer, message, on_both_databases

TOPIC = "cabinsight/v1/city/bus-1/occupancy"


def occupancy(**changes):
    return json.dumps(Computer(now_s=NOW_S).occupancy() | changes).encode()


@pytest.mark.parametrize(
    ("payload", "reason", "detail"),
    [
        (b"{not json", "malformed", "not JSON"),
        (b"\xff\xfe\x00", "malformed", "not JSON"),
        (b"[" * 5000, "malformed", "not JSON"),
        (b"[]", "malformed", "message"),
        (occupancy(extra=float("nan")), "malformed", "not JSON"),
        (occupancy(sitting=-1), "malformed", "sitting"),
        (occupancy(total=10**30), "malformed", "total"),
        (occupancy(seq=2**64), "malformed", "seq"),
        (occupancy(stream_id=None), "malformed", "stream_id"),
        (occupancy(time="yesterday"), "malformed", "time"),
        (occupancy(schema=2), "malformed", "schema"),
        (occupancy(location={"lat": 91, "lon": 0}), "malformed", "location.lat"),
        (occupancy(padding="x" * 70_000), "oversized", "the limit"),
        (occupancy(vehicle="bus-2"), "wrong_topic", "city/bus-2"),
        (occupancy(fleet="other"), "wrong_topic", "other/bus-1"),
        (occupancy(type="door"), "wrong_topic", "door"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_reason(payload, reason, detail):
    refusal = messages.read(TOPIC, payload, NOW_S)
    assert refusal.reason == reason
    assert detail in refusal.detail


def test_clearing_a_retained_topic_is_no_fault():
    assert messages.read(TOPIC, b"", NOW_S) is None


@on_both_databases
def test_bad_messages_are_counted_and_kept_and_hold_up_no_good_one(depot, bus):
    payloads = [
        b"\x00\xff",
        b"\x00\xff",
        occupancy(vehicle="bus-2"),
        b"x" * 70_000,
        message(bus.occupancy())[1],
    ]
    depot.intake.store([(TOPIC, payload, False) for payload in payloads], NOW_S)
    kept = depot.get("/api/set-aside")
    assert sorted(item["reason"] for item in kept) == ["malformed", "oversized", "wrong_topic"]
    assert max(len(item["excerpt"]) for item in kept) == ingest.EXCERPT_BYTES
    assert [vehicle["vehicle"] for vehicle in depot.get("/api/vehicles")] == ["bus-1"]
    assert 'cabinsight_fleet_messages_total{outcome="malformed"} 2.0' in depot.api.get("/metrics").text


def test_only_the_latest_bad_messages_are_kept(depot, monkeypatch):
    monkeypatch.setattr(ingest, "MAX_SET_ASIDE", 2)
    for number in range(4):
        depot.intake.store([(TOPIC, b"bad %d" % number, False)], NOW_S + number)
    assert [item["excerpt"] for item in depot.get("/api/set-aside")] == ["bad 3", "bad 2"]


@pytest.mark.parametrize("fault", [OverflowError, TypeError, RecursionError])
def test_a_message_that_breaks_storing_is_set_aside_alone(depot, bus, monkeypatch, fault):
    def choking(connection, batch, webhook):
        if any("poison" in getattr(item, "fields", {}) for item in batch):
            raise fault("too large")
        return ingest.ingest(connection, batch, webhook)

    monkeypatch.setattr(intake, "ingest", choking)
    depot.receive(bus.door(), bus.door(poison=True), bus.door(), bus.door())
    assert len(depot.get("/api/doors")) == 3
    assert [item["detail"] for item in depot.get("/api/set-aside")] == ["too large"]


@on_both_databases
def test_a_later_releases_fields_values_and_types_are_accepted(depot, bus):
    latest = bus.occupancy(quality="guessed", status="NOT_BOARDABLE", prams={"count": 2})
    depot.receive(
        latest,
        bus.event("temperature", celsius=21),
        bus.incident(kind="smoke", severity="grave", phase="start", source_sensor=4),
        bus.incident(phase="update", kind="smoke", severity="grave"),
        bus.status("sleeping"),
    )
    assert depot.get("/api/set-aside") == []
    assert (depot.vehicle()["occupancy"], depot.vehicle()["missing_events"]) == (latest, 0)
    assert [(item["kind"], item["severity"]) for item in depot.get("/api/incidents", open=True)] == [
        ("smoke", "grave")
    ]


def test_an_incident_under_a_reused_number_is_not_taken_for_a_repeat(depot, bus):
    depot.receive(bus.occupancy(), bus.incident(seq=1))
    assert len(depot.get("/api/incidents")) == 1


ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["\0", "7", 10**40]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@on_both_databases
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(data=st.data())
def test_no_value_in_any_field_breaks_the_api(depot, bus, data):
    events = [
        bus.occupancy(),
        bus.door(),
        bus.incident(bus.seq),
        bus.caption(bus.seq - 1),
        bus.status("online"),
    ]
    for event in events:
        topic, _ = message(event)
        event[
            data.draw(
                st.sampled_from(
                    [
                        *event,
                        "source",
                        "capacity",
                        "run",
                        "camera",
                        "opened",
                        "recent_speeds",
                        "box",
                        "ranges",
                    ]
                )
            )
        ] = data.draw(ANYTHING)
        depot.intake.store([(topic, json.dumps(event).encode(), False)], NOW_S)
    for path in (
        "api/vehicles",
        "api/incidents",
        "api/cases",
        *(f"api/cases/{case['case_id']}/export" for case in depot.get("/api/cases", limit=1)),
        "api/doors.csv",
        "api/captions",
        "api/set-aside",
        "gtfs-rt/vehicle-positions.pb",
    ):
        assert depot.api.get(f"/{path}").status_code == 200


def test_simulated_buses_send_what_the_vehicles_own_models_accept():
    simulation = Simulation("simulated", 4, NOW_S)
    sent = [*simulation.past(), *(item for second in range(200) for item in simulation.show(NOW_S + second))]
    types = {EVENT.validate_json(payload).type for _, payload in sent}
    assert types == {"occupancy", "door", "incident", "caption", "health"}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize("depth", [messages.MAX_DEPTH, 199, 200, 400])
def test_a_deeply_nested_message_is_set_aside_and_stops_nothing(depot, bus, depth):
    depot.receive(bus.unnumbered("health", extra=nested(depth)), bus.occupancy(extra=nested(30)))
    depot.receive(bus.incident())
    depot.wait(61)
    assert [item["reason"] for item in depot.get("/api/set-aside")] == ["malformed"]
    assert [item["kind"] for item in depot.get("/api/incidents", open=True)] == ["fall", "silent"]


@on_both_databases
def test_an_unreadable_state_stops_neither_its_vehicle_nor_another(depot, bus):
    depot.receive(bus.occupancy(), Computer("bus-2", NOW_S).occupancy())
    with depot.database.writing() as connection:
        connection.exec_driver_sql("UPDATE vehicles SET state = '{\"streams' WHERE vehicle = 'bus-1'")
    for seconds in (61, 1):
        depot.wait(seconds)
    assert len(depot.get("/api/vehicles")) == len(depot.get("/api/incidents", kind="silent")) == 2
    assert depot.get("/api/versions") == []
    depot.receive(bus.incident(), bus.occupancy(9))
    assert (depot.case(kind="fall")["vehicle"], depot.vehicle()["occupancy"]["sitting"]) == ("bus-1", 9)


def test_departure_is_ignored_unread():
    assert messages.read("cabinsight/v1/city/bus-1/departure", b"{not even read", NOW_S) is None


@pytest.mark.parametrize(("ranges", "total"), [({"total": [0, 2]}, 0), (None, None), ("wide", None)])
def test_a_doubtful_zero_is_a_count_only_with_ranges(depot, bus, ranges, total):
    depot.receive(bus.occupancy(0, 0, quality="degraded", reasons=["faint:cabin"], ranges=ranges, ago_s=1))
    assert [load["total"] for load in depot.get("/api/vehicles/city/bus-1/load")] == [total]
