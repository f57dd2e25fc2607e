"""Incidents that belong together, and what dispatchers do with them."""

import hashlib
import io
import json
import zipfile
from itertools import permutations
from uuid import uuid4

import pytest

from fleet.clock import DAY_S
from fleet.store import retention
from tests.support.depot import NOW_S, Computer, incident_id, media_file, on_both_databases, part

BRAKING = {"kind": "harsh_braking", "severity": "warning", "camera": None}
MARKUP = "<script>alert(1)</script>"


def one_braking(bus):
    return [
        bus.incident(1, ago_s=6, signals={"speed_mps": 5}, recent_speeds=[[1, 9]], **BRAKING),
        bus.incident(2, ago_s=5, summary="A passenger fell", location={"lat": 59.9, "lon": 10.7}),
        bus.incident(3, ago_s=1, kind="person_down"),
    ]


def kinds(case):
    return [incident["kind"] for incident in case["incidents"]]


def waiting(depot):
    return [
        found["kind"] for found in depot.get("/api/incidents") if found["alert"] and not found["acknowledged"]
    ]


@on_both_databases
def test_one_braking_is_one_case_with_one_alarm_in_any_order(depot, receiver):
    for number, order in enumerate(permutations(range(3)), 1):
        events = one_braking(Computer(f"bus-{number}", NOW_S))
        for index in order:
            depot.receive(events[index])
            depot.call_all(receiver.url)
        case = depot.case(vehicle=f"bus-{number}")
        assert (case["kind"], case["summary"], case["time"]) == (
            "fall",
            "A passenger fell",
            events[0]["time"],
        )
        assert (kinds(case), case["location"]["lat"]) == (["harsh_braking", "fall", "person_down"], 59.9)
        assert len(receiver.calls) == depot.get("/page/summary")["waiting_alerts"] == number


def test_a_case_has_every_cameras_caption_the_surroundings_and_the_speed(depot, bus):
    depot.receive(
        bus.occupancy(ago_s=500, signals={"speed_mps": 1}),
        bus.occupancy(ago_s=15, signals={"speed_mps": 10}),
        bus.unnumbered("surroundings", incident_id=incident_id(2), camera="road", people=2, cyclists=1),
        bus.unnumbered("surroundings", incident_id=None, camera="road", people=9),
        *one_braking(bus),
        bus.caption(2, "Someone lies in the aisle."),
        bus.caption(2, "A cyclist crosses.", camera="road"),
    )
    case = depot.get(f"/api/cases/{depot.case()['case_id']}")
    fall = case["incidents"][1]
    assert {caption["camera"]: caption["text"] for caption in fall["captions"]} == {
        "cabin": "Someone lies in the aisle.",
        "road": "A cyclist crosses.",
    }
    assert fall["caption"]["camera"] == "cabin"
    assert fall["surroundings"] == [{"camera": "road", "people": 2, "cyclists": 1, "vehicles": None}]
    assert [speed["speed_mps"] for speed in case["speeds"]] == [10, 9, 5]


def test_incidents_far_apart_or_in_an_endless_run_make_separate_cases(depot, bus):
    depot.receive(
        *[bus.incident(n, ago_s=ago_s, **BRAKING) for n, ago_s in enumerate([900, *range(200, 0, -25)])]
    )
    assert [len(case["incidents"]) for case in depot.get("/api/cases")] == [3, 5, 1]


def test_an_end_that_overtakes_its_start_still_finds_its_case(depot, bus):
    fall, down = bus.incident(1, ago_s=600), bus.incident(2, ago_s=597, kind="person_down")
    depot.receive(bus.incident(2, "end", kind="person_down"))
    depot.receive(fall, down)
    assert kinds(depot.case()) == ["fall", "person_down"]


@on_both_databases
def test_staying_down_shares_the_falls_acknowledgement_but_another_fall_is_news(depot, bus, receiver):
    braking, fall, down = one_braking(bus)
    depot.receive(braking)
    depot.post(depot.case(), "acknowledge")
    depot.receive(fall)
    assert waiting(depot) == ["fall"]
    depot.post(depot.case(), "acknowledge")
    depot.receive(down)
    assert waiting(depot) == []
    depot.receive(bus.incident(4))
    depot.call_all(receiver.url)
    assert [call["incident_id"] for call in receiver.calls] == [incident_id(2), incident_id(4)]


@on_both_databases
def test_only_what_was_seen_is_acknowledged_and_it_can_be_undone(depot, bus):
    depot.receive(*one_braking(bus), bus.incident(4))
    depot.post(depot.case(), "acknowledge", incident_ids=[incident_id(2)])
    assert waiting(depot) == ["fall"]
    depot.post(depot.case(), "unacknowledge", incident_ids=[incident_id(2)])
    assert waiting(depot) == ["fall", "person_down", "fall"]


def test_a_false_alarm_leaves_the_board_and_takes_no_later_alert_with_it(depot, bus):
    depot.receive(bus.occupancy(), bus.incident(kind="person_down"))
    depot.change(depot.case(), outcome="false_alarm")
    assert depot.get("/api/cases", open=True) == []
    depot.receive(bus.incident(2))
    assert (kinds(depot.case(open=True)), waiting(depot)) == (["fall"], ["fall"])


@on_both_databases
def test_the_history_is_searched_and_false_alarms_are_counted(depot, bus):
    other = Computer("bus-2", NOW_S)
    depot.receive(
        *one_braking(bus),
        bus.incident(4, ago_s=DAY_S),
        bus.incident(5, ago_s=500),
        other.incident(6, **BRAKING),
    )
    depot.change(depot.case(until="2027-01-15"), outcome="false_alarm", held=True)
    depot.change(depot.case(kind="person_down"), outcome="assisted", owner=" Night shift ")

    def found(**search):
        return [int(case["incidents"][0]["incident_id"][-1]) for case in depot.get("/api/cases", **search)]

    assert found(since="2027-01-15", vehicle="bus-1", fleet="city") == [1, 5]
    assert (found(kind="harsh_braking"), found(outcome="none"), found(held=True)) == ([6, 1], [6, 5], [4])
    assert depot.case(outcome="assisted")["owner"] == "Night shift"
    assert [incident["vehicle"] for incident in depot.get("/api/incidents", kind="harsh_braking")] == [
        "bus-2",
        "bus-1",
    ]
    assert depot.get(f"/api/incidents/{incident_id(6)}")["vehicle"] == "bus-2"
    counted = [
        [row[key] for key in ("vehicle", "kind", "cases", "decided", "false_alarms")]
        for row in depot.get("/api/outcomes")
    ]
    assert counted == [["bus-1", "fall", 3, 2, 1], ["bus-2", "harsh_braking", 1, 0, 0]]


@pytest.mark.parametrize("change", [{"outcome": "fine"}, {"onwer": "x"}, {"owner": "\0"}, {"held": None}])
def test_a_bad_change_is_refused(depot, bus, change):
    depot.receive(bus.incident())
    assert depot.api.patch(f"/api/cases/{depot.case()['case_id']}", json=change).status_code == 422


def handled_case(depot, bus):
    depot.receive(
        bus.occupancy(ago_s=15, signals={"speed_mps": 10}), *one_braking(bus), bus.caption(2, MARKUP)
    )
    depot.transfers.receive([part(media_file(b"JPEG", number=2, camera="../rear"), b"JPEG")], NOW_S)
    note = {"id": str(uuid4()), "text": f"Ambulance sent. {MARKUP}"}
    for _twice in range(2):
        depot.post(depot.case(), "notes", **note)
    return depot.change(depot.case(), held=True, outcome="emergency")


@on_both_databases
def test_a_hold_keeps_the_whole_case_until_it_is_released(depot, bus):
    case = handled_case(depot, bus)
    depot.receive(bus.door(), bus.incident(9, ago_s=900), bus.occupancy(ago_s=900))
    depot.now_s += 400 * DAY_S
    for out_of_reach in (case, *case["incidents"]):
        out_of_reach["state"] = "unknown"
    list(retention.expire(depot.database, depot.now_s, 30 * DAY_S))
    assert depot.get(f"/api/cases/{depot.case()['case_id']}") == case
    assert depot.api.get(f"/api/media/{case['media'][0]['media_id']}").content == b"JPEG"
    assert (depot.get("/api/doors"), depot.get("/api/audit")[-1]["action"]) == ([], "add_note")
    depot.change(case, held=False)
    list(retention.expire(depot.database, depot.now_s, 30 * DAY_S))
    assert depot.get("/api/cases") == depot.get("/api/vehicles") == []


def test_the_export_has_a_report_the_events_the_media_and_their_hashes(depot, bus):
    response = depot.api.get(f"/api/cases/{handled_case(depot, bus)['case_id']}/export")
    assert 'filename="case_city_bus-1_2027-01-15_075954Z_fall.zip"' in response.headers["Content-Disposition"]
    with zipfile.ZipFile(io.BytesIO(response.content)) as zipped:
        files = {name: zipped.read(name) for name in zipped.namelist()}
    listed = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert listed == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert files["media/01_-rear.jpg"] == b"JPEG"
    assert [json.loads(line)["seq"] for line in files["events.jsonl"].splitlines()] == [2, 3, 4, 5]
    report = files["report.html"].decode()
    for text in ("A passenger fell", "59.90000, 10.70000", "36 km/h", "Emergency", "Hold"):
        assert text in report
    assert (report.count("Ambulance sent."), MARKUP in report) == (1, False)
    assert hashlib.sha256(response.content).hexdigest() in depot.get("/api/audit")[0]["detail"]


HERE, THERE = [0.1, 0.5, 0.4, 0.9], [0.38, 0.5, 0.7, 0.9]


@pytest.mark.parametrize(
    ("downs", "got_up", "alerts"),
    [
        ([{"box": [0.12, 0.6, 0.45, 0.9]}], False, 0),
        ([{"box": THERE}], False, 1),
        ([{"box": HERE, "camera": "rear"}], False, 1),
        ([{"box": None}], False, 1),
        ([{"box": HERE}, {"box": HERE}], False, 1),
        ([{"box": THERE}, {"box": HERE}], False, 1),
        ([{"box": HERE}], True, 1),
    ],
)
def test_an_acknowledgement_covers_only_the_person_who_fell(depot, bus, receiver, downs, got_up, alerts):
    depot.receive(bus.incident(1, ago_s=20, box=HERE), *[bus.incident(1, "end", ago_s=9)] * got_up)
    depot.post(depot.case(), "acknowledge")
    for number, fields in enumerate(downs, 2):
        depot.receive(bus.incident(number, kind="person_down", **fields))
    depot.call_all(receiver.url)
    assert waiting(depot) == [call["kind"] for call in receiver.calls[1:]] == ["person_down"] * alerts


def test_acknowledging_one_fall_leaves_the_other_person_waiting(depot, bus):
    depot.receive(bus.incident(1, ago_s=4, box=HERE), bus.incident(2, ago_s=4, box=THERE))
    depot.receive(
        bus.incident(3, kind="person_down", box=HERE), bus.incident(4, kind="person_down", box=THERE)
    )
    case = depot.post(depot.case(), "acknowledge", incident_ids=[incident_id(1)])
    assert [bool(incident["acknowledged"]) for incident in case["incidents"]] == [True, False, True, False]


@on_both_databases
@pytest.mark.parametrize("seen", [{"incident_ids": [incident_id(1)]}, {}], ids=["named", "not named"])
def test_an_outcome_does_not_cover_a_fall_that_has_just_joined(depot, bus, seen):
    depot.receive(bus.incident(1))
    on_screen = depot.case()
    depot.now_s += 2
    depot.receive(bus.incident(2, ago_s=-2))
    assert len(depot.change(on_screen, outcome="false_alarm", **seen)["incidents"]) == 1
    left = depot.case(open=True)
    assert (waiting(depot), left["outcome"], left["incidents"][0]["incident_id"]) == (
        ["fall"],
        None,
        incident_id(2),
    )
    depot.receive(bus.incident(2, "end", ago_s=-9))
    assert depot.case(open=True)["case_id"] == left["case_id"]


def test_a_program_that_gives_an_outcome_later_closes_the_whole_case(depot, bus):
    for number in (1, 2):
        depot.receive(bus.incident(number))
        depot.now_s += 61
    depot.change(depot.case(), outcome="assisted")
    assert (waiting(depot), len(depot.case()["incidents"])) == ([], 2)


@on_both_databases
@pytest.mark.parametrize(
    ("name", "theirs", "mine"), [("owner", "Night shift", "Day shift"), ("outcome", "no_action", "repair")]
)
def test_a_change_made_meanwhile_is_not_overwritten(depot, bus, name, theirs, mine):
    depot.receive(bus.incident())
    for _double_click in range(2):
        case = depot.change(depot.case(), **{name: theirs}, expected={name: None})
    refused = depot.api.patch(
        f"/api/cases/{case['case_id']}", json={name: mine, "held": True, "expected": {name: None}}
    )
    assert (refused.status_code, depot.case()[name], depot.case()["held"]) == (409, theirs, False)
    assert f"set the {name} to {theirs.replace('_', ' ')}." in refused.json()["detail"]
    assert depot.change(case, **{name: mine}, expected={name: theirs})[name] == mine


@on_both_databases
def test_someone_who_is_or_may_be_still_down_ranks_above_what_is_over(depot):
    down, lost, over = (Computer(name, NOW_S) for name in ("down", "lost", "over"))
    depot.receive(down.incident(1, ago_s=30), lost.incident(2, ago_s=20))
    for case in depot.get("/api/cases"):
        depot.post(case, "acknowledge")
    depot.receive(
        lost.incident(2, "end", end_reason="interrupted"), over.incident(3, "end", end_reason="cleared")
    )

    def board():
        return [(case["vehicle"], case["state"]) for case in depot.get("/api/cases", open=True)]

    assert board() == [("down", "going_on"), ("lost", "unknown"), ("over", "over")]
    depot.change(depot.case(vehicle="lost"), outcome="assisted")
    depot.receive(down.status("offline"))
    assert board() == [("down", "unknown"), ("over", "over")]


@on_both_databases
def test_the_tally_counts_the_cases_that_the_same_search_lists(depot, bus):
    depot.receive(*one_braking(bus), Computer("Øst-21", NOW_S).incident(6, **BRAKING))
    depot.change(depot.case(kind="fall"), outcome="false_alarm", held=True)
    searches = [({"kind": "harsh_braking"}, 2), ({"kind": "person_down"}, 1), ({"outcome": "none"}, 1)]
    searches += [({"held": True}, 1), ({"search": "21 CITY"}, 1), ({"search": "%"}, 0)]
    searches += [({"search": "øst"}, 1)] * (not depot.database.shared)  # The test's server has no locale.
    for search, cases in searches:
        counted = sum(row["cases"] for row in depot.get("/api/outcomes", **search))
        assert (counted, len(depot.get("/api/cases", **search))) == (cases, cases), search


def test_a_faulty_speed_does_not_stop_a_case_from_being_handled(depot, bus):
    depot.receive(bus.incident(signals={"speed_mps": 10**400}))
    assert depot.post(depot.case(), "acknowledge")["speeds"] == []
