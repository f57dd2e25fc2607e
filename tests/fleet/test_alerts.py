"""Incidents, silences, and telling someone."""

from contextlib import closing
from itertools import permutations

import pytest

from fleet import clock
from fleet.alerts.webhook import Webhook
from fleet.daemon import service
from fleet.store import calls
from tests.support import depot as running
from tests.support.depot import NOW_S, Computer, incident_id, on_both_databases, publish
from tests.support.parts import free_port, wait_for


def open_kinds(depot):
    return [incident["kind"] for incident in depot.get("/api/incidents", open=True)]


def test_start_caption_and_end_make_one_incident_in_any_order(depot):
    for number, order in enumerate(permutations(range(3))):
        bus, place = Computer(f"bus-{number}", NOW_S), {"lat": 59.9, "lon": 10.7}
        events = [
            bus.incident(number, ago_s=9, location=place),
            bus.caption(number),
            bus.incident(number, "end"),
        ]
        for index in order:
            depot.receive(events[index])
        [incident] = depot.get("/api/incidents", vehicle=f"bus-{number}")
        assert (incident["time"], incident["ended"]) == (events[0]["time"], events[2]["time"])
        assert (incident["caption"]["text"], incident["location"]) == ("Someone is on the floor.", place)


def test_the_latest_follow_up_caption_is_shown_with_its_time(depot, bus):
    first, latest = bus.caption(ago_s=15, checked=False), bus.caption(text="They are moving.", checked=True)
    depot.receive(bus.incident(ago_s=20), latest, first)
    [incident] = depot.get("/api/incidents")
    for shown in (incident["caption"], *incident["captions"], depot.get("/api/captions")[0]):
        assert [shown[key] for key in ("text", "time", "checked")] == [latest["text"], latest["time"], True]


def test_a_caption_alone_raises_nothing(depot, bus):
    depot.receive(bus.caption())
    assert depot.get("/api/incidents") == []


@on_both_databases
def test_a_critical_incident_stays_open_until_it_is_both_over_and_seen(depot, bus):
    braking = {"kind": "harsh_braking", "severity": "warning"}
    depot.receive(bus.incident(1, ago_s=5), bus.incident(2, **braking))
    assert open_kinds(depot) == ["fall", "harsh_braking"]
    depot.receive(bus.incident(1, "end"), bus.incident(2, "end", **braking))
    assert open_kinds(depot) == ["fall"]
    first = depot.api.post(f"/api/incidents/{incident_id(1)}/acknowledge").json()
    depot.wait(5)
    depot.receive(bus.caption(1))
    assert (
        depot.api.post(f"/api/incidents/{incident_id(1)}/acknowledge").json()["acknowledged"]
        == first["acknowledged"]
    )
    assert open_kinds(depot) == []


def test_an_acknowledged_incident_whose_end_never_comes_leaves_after_an_hour(depot, bus):
    depot.receive(bus.incident(), bus.status("stopped"))
    depot.api.post(f"/api/incidents/{incident_id(1)}/acknowledge")
    assert open_kinds(depot) == ["fall"]
    depot.wait(3601)
    assert open_kinds(depot) == []


def test_lateness_is_told_even_by_a_wrong_clock(depot):
    bus, run_id = Computer(now_s=5000.0), incident_id(77)

    def unset(ago_s):
        return {"ago_s": ago_s, "clock_synced": False, "run": {"id": run_id, "elapsed_s": 4000 - ago_s}}

    depot.receive(bus.status("online", **unset(0)), bus.incident(**unset(600)))
    [incident] = depot.get("/api/incidents")
    assert (incident["late"], incident["time"]) == (True, "2027-01-15T07:50:00.000Z")


@pytest.mark.parametrize(
    ("in_service", "goodbye", "alerts"),
    [
        (True, None, True),
        (True, "offline", True),
        (True, "stopped", True),
        (None, None, True),
        (None, "offline", True),
        (None, "stopped", False),
        (False, None, False),
        (False, "offline", False),
    ],
)
def test_only_a_vehicle_in_service_is_missed(depot, bus, in_service, goodbye, alerts):
    depot.receive(
        bus.occupancy(signals={"in_service": in_service}), *([bus.status(goodbye)] if goodbye else [])
    )
    depot.wait(59)
    assert open_kinds(depot) == []
    depot.wait(2)
    assert open_kinds(depot) == ["silent"] * alerts
    assert len(depot.get("/api/vehicles", only="silent")) == alerts


@on_both_databases
def test_each_silence_is_told_once_and_ends_when_the_vehicle_is_back(depot, bus, receiver):
    for _ in range(2):
        depot.receive(bus.occupancy(7, ago_s=NOW_S - depot.now_s))
        depot.wait(1)
        assert open_kinds(depot) == []
        depot.wait(60)
        depot.wait(1)
        depot.call_all(receiver.url)
    assert [(call["kind"], call["counts"]["sitting"], call["late"]) for call in receiver.calls] == [
        ("silent", 7, False)
    ] * 2


def test_a_bus_parked_long_before_the_first_start_is_no_alert(depot, bus):
    depot.receive(bus.occupancy(ago_s=86_400), retained=True)
    depot.wait(100)
    assert open_kinds(depot) == []


def test_the_webhook_gets_each_critical_incident_once_and_before_silences(depot, bus, receiver):
    depot.receive(Computer("bus-2", NOW_S).occupancy())
    depot.wait(61)
    start = bus.incident(1, ago_s=-61)
    depot.receive(start, bus.incident(2, severity="warning"), bus.incident(3, ago_s=3600))
    depot.call_all(receiver.url)
    depot.receive(start, bus.caption(1), bus.incident(1, "end"))
    depot.call_all(receiver.url)
    assert [call["kind"] for call in receiver.calls] == ["fall", "fall", "silent"]
    assert {call["key"]: call["text"] for call in receiver.calls[:2]} == {
        incident_id(1): "city/bus-1: Fall at 2027-01-15 08:01:01 UTC",
        incident_id(3): "[LATE] city/bus-1: Fall at 2027-01-15 07:00:00 UTC",
    }


def test_a_failing_webhook_is_retried_ever_more_slowly_and_its_address_stays_secret(
    depot, bus, receiver, caplog
):
    receiver.statuses += [500, 302, 404]
    depot.receive(bus.incident(), bus.status("stopped"))
    called_at_s = []
    with closing(Webhook(receiver.url)) as webhook:
        for second in range(10):
            called_at_s += [second] * webhook.call_next(depot.database, "http://depot")
            assert depot.get("/page/summary")["failing_calls"] == (1 <= second < 7)
            depot.wait(1)
    assert called_at_s == [0, 1, 3, 7]
    assert "HTTP 500" in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(("down_s", "delivered"), [(3600, [True]), (90_000, [])])
def test_an_unreachable_webhook_is_tried_for_a_day(depot, bus, receiver, down_s, delivered):
    depot.receive(bus.incident(), bus.status("stopped"))
    depot.wait(down_s)
    depot.call_all(f"http://127.0.0.1:{free_port()}/")
    depot.wait(60)
    depot.call_all(receiver.url)
    assert [call["late"] for call in receiver.calls] == delivered


@on_both_databases
def test_a_call_whose_collector_died_is_made_by_another(depot, bus, receiver):
    depot.receive(bus.incident())
    with depot.database.writing() as connection:
        calls.claim(connection, depot.now_s)
    depot.call_all(receiver.url)
    assert receiver.calls == []
    depot.wait(calls.CLAIM_S)
    depot.call_all(receiver.url)
    assert len(receiver.calls) == 1


def test_the_service_tells_of_a_fall_and_of_silence_only_once_it_has_listened(
    address, broker, subscriber, receiver, monkeypatch
):
    monkeypatch.setattr(service, "TICK_S", 0.05)
    with running.service(address, broker, webhook=receiver.url) as api:
        publish(subscriber, Computer().incident())
        wait_for(lambda: receiver.calls)
        later_s = clock.now_s() + 100
        monkeypatch.setattr(clock, "now_s", lambda: later_s)
        publish(subscriber, Computer("bus-2").incident(2))
        wait_for(lambda: any(call["vehicle"] == "bus-2" for call in receiver.calls))  # A call can come twice.
        assert [incident["kind"] for incident in api.get("/api/incidents").json()] == ["fall", "fall"]
        monkeypatch.setattr(service, "STALE_AFTER_S", 0)
        others = wait_for(lambda: [call for call in receiver.calls if call["kind"] != "fall"])
    assert (others[0]["kind"], others[0]["vehicle"]) == ("silent", "bus-1")


BLIND = {"quality": "none", "reasons": ["blocked:cabin"], "status": "NO_DATA_AVAILABLE"}


def report(depot, bus, seconds, count, behind_s=0):
    """Send `health` every ten seconds, and with it whatever `count` makes."""
    for _ in range(seconds // 10):
        bus.now_s = depot.now_s - behind_s
        depot.receive(*count(), bus.unnumbered("health"))
        depot.wait(10)


@on_both_databases
@pytest.mark.parametrize("cause", ["cabin blocked", "sends no counts"])
def test_a_minute_without_a_count_is_an_alert_until_there_is_one(depot, bus, receiver, cause):
    def blind():
        return [bus.occupancy(None, None, **BLIND)] * (cause == "cabin blocked")

    depot.receive(bus.occupancy())
    report(depot, bus, 50, blind)
    assert open_kinds(depot) == []
    report(depot, bus, 10, blind)
    assert (open_kinds(depot), depot.get("/page/summary")["waiting_alerts"]) == (["blind"], 1)
    report(depot, bus, 70, blind)
    depot.call_all(receiver.url)
    [call] = receiver.calls
    assert cause in call["text"]
    assert call["text"].endswith("city/bus-1: Blind since 2027-01-15 08:00:00 UTC")
    report(depot, bus, 10, lambda: [bus.occupancy()])
    assert open_kinds(depot) == []


@pytest.mark.parametrize(
    "fields",
    [{"signals": {"in_service": False}}, {"reasons": ["no_cabin_camera"]}],
    ids=["parked", "doors only"],
)
def test_a_vehicle_that_need_not_see_is_not_blind(depot, bus, fields):
    report(depot, bus, 80, lambda: [bus.occupancy(None, None, **BLIND | fields)])
    assert depot.get("/api/incidents") == []


@pytest.mark.parametrize("tunnel_s", [55, 300])
def test_health_that_overtakes_the_count_after_a_tunnel_is_no_blindness(depot, bus, tunnel_s):
    depot.receive(bus.occupancy())
    depot.now_s += tunnel_s
    report(depot, bus, 10, list)
    assert depot.get("/api/incidents") == []


@on_both_databases
def test_a_bus_that_died_while_the_depot_was_down_is_silent_since_its_last_event(depot, bus):
    last = bus.occupancy(ago_s=7200)
    depot.receive(last)
    assert depot.vehicle()["state"] == "silent"
    depot.wait(59)
    assert open_kinds(depot) == []  # Newer events may still wait behind that one.
    depot.wait(2)
    [silence] = depot.get("/api/incidents")
    assert (silence["kind"], silence["time"]) == ("silent", last["time"])


@on_both_databases
def test_someone_who_stays_down_stays_on_top_for_as_long_as_that_computer_reports(depot, bus):
    depot.receive(bus.occupancy(), bus.incident(kind="person_down"))
    depot.post(depot.case(), "acknowledge")
    depot.now_s += 7200
    other = Computer("bus-2", depot.now_s)
    depot.receive(bus.occupancy(ago_s=-7200), other.incident(2, kind="overcrowding", severity="warning"))
    assert [case["kind"] for case in depot.get("/api/cases", open=True)] == ["person_down", "overcrowding"]
    assert open_kinds(depot) == ["person_down", "overcrowding"]
    depot.receive(Computer(now_s=depot.now_s + 1).occupancy())
    assert open_kinds(depot) == ["overcrowding"]


def test_the_webhook_leads_with_the_summary_and_gives_the_incidents_address(depot, bus, receiver):
    depot.receive(bus.incident(summary="A standing passenger fell"))
    depot.call_all(receiver.url)
    [call] = receiver.calls
    assert call["text"] == "A standing passenger fell. city/bus-1: Fall at 2027-01-15 08:00:00 UTC"
    assert call["url"] == f"https://depot.example/incidents/{incident_id(1)}"
    assert depot.api.get(call["url"]).headers["Location"] == f"/#case={call['case_id']}"


def test_teams_gets_an_adaptive_card(depot, bus, receiver):
    depot.receive(bus.incident())
    depot.call_all(receiver.url, "teams")
    [attachment] = receiver.calls[0]["attachments"]
    card = attachment["content"]
    assert (attachment["contentType"], card["type"]) == (
        "application/vnd.microsoft.card.adaptive",
        "AdaptiveCard",
    )
    assert card["body"][0]["inlines"][0]["text"].startswith("city/bus-1: Fall at")
    assert card["actions"][0]["url"].endswith(incident_id(1))


def test_google_chat_gets_text_alone_in_which_a_vehicle_can_mention_nobody(depot, bus, receiver):
    depot.receive(bus.incident(summary="<users/all>"))
    depot.call_all(receiver.url, "google-chat")
    [call] = receiver.calls
    assert call.keys() == {"text", "key"}  # The key is from a header.
    assert (
        call["text"].partition("<")[2] == f"https://depot.example/incidents/{incident_id(1)}|Open the case>"
    )


@pytest.mark.parametrize("behind_s", [25, 600])
def test_a_slow_clock_neither_hides_nor_hastens_blindness(depot, bus, behind_s):
    def blind():
        return [bus.occupancy(None, None, **BLIND)]

    report(depot, bus, 50, blind, behind_s)
    assert open_kinds(depot) == []
    report(depot, bus, 10, blind, behind_s)
    assert open_kinds(depot) == ["blind"]
    assert any("clock may be behind" in text for text in depot.vehicle()["problems"]) == (behind_s > 30)


@on_both_databases
def test_blindness_outlasts_a_silence_and_is_one_alert_until_the_vehicle_sees(depot, bus):
    def blind():
        return [bus.occupancy(None, None, **BLIND)]

    report(depot, bus, 70, blind)
    depot.wait(300)
    for seconds in (10, 90):
        report(depot, bus, seconds, blind)
        assert open_kinds(depot) == ["blind"]
    report(depot, bus, 10, lambda: [bus.occupancy()])
    assert (open_kinds(depot), len(depot.get("/api/incidents", kind="blind"))) == ([], 1)


@pytest.mark.parametrize(
    ("reasons", "rear_total", "is_blind"),
    [
        (["dark:front", "dark:rear"], 2, True),
        (["dark:front", "offline:rear"], None, True),
        (["glare:front", "blank:rear"], 2, True),
        (["dark:front"], 2, False),
        (["dark:door", "crowded"], 2, False),
    ],
)
def test_a_count_that_is_only_held_is_blindness(depot, bus, reasons, rear_total, is_blind):
    cameras = {"front": {"total": 2}, "rear": {"total": rear_total}}
    report(depot, bus, 70, lambda: [bus.occupancy(quality="degraded", reasons=reasons, cameras=cameras)])
    assert open_kinds(depot) == ["blind"] * is_blind


@on_both_databases
@pytest.mark.parametrize("told", ["90", "Fri, 15 Jan 2027 08:02:31 GMT"])
def test_retry_after_pauses_every_call_and_then_the_fall_goes_first(depot, bus, receiver, told):
    depot.receive(*(Computer(f"quiet-{number}", NOW_S).occupancy() for number in range(3)))
    depot.wait(61)
    receiver.statuses, receiver.retry_after = [429], told
    depot.call_all(receiver.url)
    depot.now_s += 89
    depot.receive(bus.incident(ago_s=-150))
    depot.call_all(receiver.url)
    assert (len(receiver.calls), depot.get("/page/summary")["failing_calls"]) == (1, 4)
    depot.now_s += 1
    depot.call_all(receiver.url)
    assert [call["kind"] for call in receiver.calls[1:]] == ["fall", "silent", "silent", "silent"]
    assert depot.get("/page/summary")["failing_calls"] == 0


def test_after_a_pause_calls_go_one_at_a_time_until_the_queue_is_empty(depot):
    def falls(*numbers):
        depot.receive(*(Computer(f"bus-{number}", NOW_S).incident(number) for number in numbers))

    falls(1, 2, 3)
    with depot.database.writing() as connection:
        refused, in_flight = calls.claim(connection, NOW_S), calls.claim(connection, NOW_S)
        calls.settle(connection, refused, False, NOW_S, retry_after_s=5)
        calls.settle(connection, in_flight, True, NOW_S)
        assert calls.claim(connection, NOW_S + 4) is None
        for _ in range(2):
            alone = calls.claim(connection, NOW_S + 5)
            assert calls.claim(connection, NOW_S + 5) is None
            calls.settle(connection, alone, True, NOW_S + 5)
        assert calls.claim(connection, NOW_S + 5) is None
    falls(4, 5)
    with depot.database.writing() as connection:
        assert all(calls.claim(connection, NOW_S + 6) for _ in range(2))


@pytest.mark.parametrize("told", [None, "soon", "-5", "0"])
def test_a_429_without_a_usable_time_still_pauses_every_call(depot, receiver, told):
    depot.receive(*(Computer(f"bus-{number}", NOW_S).incident(number) for number in (1, 2)))
    receiver.statuses, receiver.retry_after = [429], told
    for calls_made in (1, 3):
        depot.call_all(receiver.url)
        assert len(receiver.calls) == calls_made
        depot.now_s += 1
