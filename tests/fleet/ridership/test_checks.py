"""Knowing that the counts are right: the ranking, ride checks and imported rides."""

import json
from datetime import datetime

import pytest

from fleet.clock import DAY_S
from fleet.ridership.ride_checks import judge
from fleet.store import retention
from tests.support.depot import NOW_S, on_both_databases
from tests.support.transit import BACK, OUT, Driver, at, match, visits

RIDE = [(5, 0), None, (3, 2), None, (0, 1), (0, 5)]
SHEET = """date,time,vehicle,stop,boardings,alightings
2027-01-15,07:00,bus-1,A,6,0
2027-01-15,07:04,bus-1,C,3,2
2027-01-15,07:10,bus-1,F,0,5
2027-01-15,07:19,bus-1,D,1,3
"""


@on_both_databases
def test_the_counters_that_need_a_visit_come_first_with_the_door_to_look_at(depot):
    doubtful = {"boardings": 1, "alightings": 1, "quality": "degraded"}
    cycles = {"sound": (2, 2), "lopsided": (3, 2), "dead": (0, 0), "dazzled": doubtful}
    for name, cycle in cycles.items():
        driver = Driver(name)
        for minute in range(30):
            driver.door(at("05:00") + 60 * minute, 0j, cycle)
            driver.door(at("05:00") + 60 * minute + 1, 0j, {"boardings": 1, "alightings": 1, "door": "front"})
        depot.receive(*driver.take())
    match(depot)
    assert [(vehicle["vehicle"], *vehicle["warnings"]) for vehicle in depot.get("/api/counters")] == [
        ("dazzled", "The rear door was in doubt in 30 of 30 cycles"),
        ("lopsided", "120 boarded and 90 alighted"),
        ("dead", "The rear door counted nobody 30 times in a row"),
        ("sound",),
    ]
    assert depot.get("/api/counters", last_day="2027-01-14") == []


@on_both_databases
def test_a_counter_that_sends_nothing_comes_first(town):
    both, yesterday = {"rear": "good", "front": "good"}, "2027-01-14"
    drivers = [
        Driver("lopsided").drive(OUT, at("07:00"), [(90, 0), None, (0, 1)]),
        Driver("mute").drive(OUT, at("07:00")),
        Driver("half", doors=both).drive(OUT, at("07:00"), RIDE),
        Driver("stopped")
        .drive(OUT, at("07:00", yesterday), RIDE)
        .drive(OUT, at("07:00"))
        .drive(BACK, at("07:15")),
        Driver("no-counter", doors={}).drive(OUT, at("07:00")),
        Driver("parked", signals={"in_service": False}).wander(at("07:00"), at("07:01")),
    ]
    town.receive(*(event for driver in drivers for event in driver.take()))
    match(town)
    assert [(bus["vehicle"], bus["boardings"], *bus["warnings"]) for bus in town.get("/api/counters")] == [
        ("half", 8, "The front door has sent no count in this period"),
        ("mute", None, "The rear door has sent no count in this period"),
        ("stopped", 8, "The rear door has sent no count since 2027-01-14"),
        ("lopsided", 90, "90 boarded and 1 alighted"),
    ]
    assert [(bus["vehicle"], bus["concern"]) for bus in town.get("/api/counters", last_day=yesterday)] == [
        ("stopped", 0)
    ]


@pytest.fixture
def check(town):
    town.receive(*Driver().drive(OUT, at("07:00"), RIDE).drive(BACK, at("07:15"), RIDE).take())
    match(town)

    def post(sheet, **parameters):
        content = sheet if isinstance(sheet, bytes) else sheet.encode()
        return town.api.post("/api/ride-checks", content=content, params=parameters).json()

    return post


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        f"Trøndelag, 7\n\n{SHEET.replace(',', ';').replace('2027-01-15', '15.01.27')};;;;;\n".encode(
            "cp1252"
        ),
        SHEET.replace(",", "\t").replace("2027-01-15", "1/15/2027").replace("\n", "\r\n").encode("utf-16"),
        "\ufeffsep=,\nService Date,Arrival,Bus,Stop name,On,Off,Notes\n"
        "46402,7:00 AM,BUS-1,stop a,6.0,,x\n"
        ",0.294444,,Stop C,3,2\n,7.10,,Stop F,-,5\n,0719,,Stop D,1,3\n",
        SHEET.replace("boardings,alightings", "Boards,Alights"),
        SHEET.replace("alightings\n", "alightings\n,,,name,people,people\n") + "Total,,,,10,10\nWet day\n",
        SHEET.replace("A,6,0", "A\0,6.00E+00,0.00E+00"),
        SHEET.replace("boardings,alightings", "Passengers On,No. of passengers (off),Total on"),
        SHEET.replace("date,time,vehicle", "DateTime,Fleet No.").replace("15,07", "15T07"),
        SHEET.replace("date,time", "Day,Date,Departure").replace("2027", "Fri,2027"),
        "date,trip_id,stop_sequence,on,off\n"
        "15 Jan 2027,out-0700,10,6,0\n,,030,3,2\n,,60,0,5\n,back-0715,30,1,3",
    ],
)
def test_a_ride_check_gives_the_same_bias_however_it_was_saved(check, sheet):
    result = check(sheet)
    assert (result["stops"], result["unused"], result["passes"]) == (4, [], False)
    assert [result["boardings"]["bias"][key] for key in ("true", "counted", "bias")] == [10, 11, 0.1]
    assert result["boardings"]["more_stops"] is None


@pytest.mark.parametrize("rows", [["07:12,bus-1,F,5,5"], ["07:10,bus-1,F,0,5", "07:15,bus-1,F,5,0"]])
def test_a_terminus_may_be_noted_in_one_row_or_two(check, rows):
    result = check("\n2027-01-15,".join([SHEET.splitlines()[0], *rows]))
    assert [result[column]["bias"]["counted"] for column in ("boardings", "alightings")] == [5, 5]
    assert result["unused"] == []


def test_rows_that_fit_no_single_visit_are_named_and_not_guessed(check):
    rows = ["2027-01-15,,bus-1,C,1,1", "2027-01-15,08:30,bus-1,B,1,1", "2027-01-16,07:00,bus-1,A,1,1"]
    result = check(
        SHEET + "\n".join([*rows, "2027-01-15,07:01,bus-1,A,6,0", "2027-01-15,07:02,bus-1,B,,", ",,,,9,9"])
    )
    assert [(row["line"], row["reason"].split()[1]) for row in result["unused"]] == [
        (6, "fits"), (7, "stop"), (8, "matched"), (9, "is"), (10, "counts"), (11, "names")
    ]  # fmt: skip
    assert result["stops"] == 4


@pytest.mark.parametrize(
    ("sheet", "complaint"),
    [
        (SHEET.replace("2027-01-15", "03/01/2027"), "Line 2: '03/01/2027' may be January 3 or March 1"),
        (SHEET.replace("2027-01-15", "Friday"), "Line 2: 'Friday' is not a date"),
        (SHEET.replace("C,3", '"C,3'), "Line 3 opens a quotation mark"),
        (SHEET.replace("stop,", "stop,manual on,"), "Line 1: the columns 'manual on' and 'boardings' mean"),
        (
            SHEET.replace("alightings", "left"),
            "Line 1 seems to be the header, but has no column for alightings.",
        ),
        (b"PK\x03\x04", "This is a workbook"),
        (b"", "No header row"),
    ],
)
def test_a_sheet_that_is_unclear_is_refused_with_its_line(check, sheet, complaint):
    assert check(sheet)["detail"].startswith(complaint)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("C,3", "C,5o", "The boardings are '5o'"),
        ("C,3", "C,-3", "The boardings are '-3'"),
        ("C,3", "C,1.000", "The boardings are '1.000'"),
        ("07:04", "soon", "'soon' is not a time"),
        ("01-15,07:04", "01-51,07:04", "'2027-01-51' is not a date"),
    ],
)
def test_a_typo_loses_only_its_row(check, old, new, reason):
    result = check(SHEET.replace(old, new))
    [unused] = result["unused"]
    assert (result["stops"], unused["line"], unused["reason"][: len(reason)]) == (3, 3, reason)


@pytest.mark.parametrize(
    ("counted", "result"),
    [
        ({2: 10}, "too_few_stops"),
        ({2: 9, 3: 1}, "too_few_stops"),
        ({2: 100, 1: 30}, "fails"),
        ({2: 5_990, 3: 100, 1: 110}, "passes"),
        ({2: 5_990, 3: 50, 1: 160}, "fails"),
    ],
)
def test_the_verdict_tells_too_few_stops_from_a_failure(counted, result):
    stops = [
        {"boardings": people, "true_boardings": 2, "alightings": 2, "true_alightings": 2}
        for people, times in counted.items()
        for _ in range(times)
    ]
    assert judge(stops, 0.01).result == result


@on_both_databases
def test_checks_add_up_and_a_corrected_sheet_counts_once(check, town):
    first = check(SHEET, name="first.csv")
    corrected = check(SHEET.replace("D,1,3", "D,2,2"))
    check("date,trip,stop,door,on,off\n2027-01-15,out-0700,E,Rear,0,1")
    together = town.get("/api/ride-checks", margin=0.9)
    assert (together["stops"], together["boardings"]["bias"]["bias"], together["passes"]) == (5, 0, True)
    assert town.get("/api/ride-checks")["boardings"]["more_stops"] > 1_000
    town.api.delete(f"/api/ride-checks/{corrected['check_id']}").raise_for_status()
    left = town.get("/api/ride-checks")
    assert (left["stops"], left["boardings"]["bias"]["true"]) == (5, 10)
    assert [(sheet["name"], sheet["stops"]) for sheet in left["checks"]] == [(None, 1), ("first.csv", 4)]
    town.api.delete(f"/api/ride-checks/{first['check_id']}").raise_for_status()
    assert town.get("/api/ride-checks")["stops"] == 1


def analysed(start_s, changes=None, incident=1):
    """As `analyze --ride` prints it, with a fall that never ends."""
    driver = Driver(cabin=True).drive(OUT, start_s, RIDE)
    lines = []
    for event in [*driver.events, driver.computer.incident(incident, ago_s=NOW_S - start_s - 620)]:
        media_time_s = datetime.fromisoformat(event["time"]).timestamp() - start_s + 40
        del event["seq"], event["stream_id"]
        lines.append(json.dumps(event | {"source": "ride", "media_time_s": media_time_s} | (changes or {})))
    return "\n".join(lines)


@on_both_databases
def test_an_imported_ride_is_marked_matched_and_raises_nothing(town, receiver):
    ride = analysed(at("08:30"))
    for content in (ride, ride):
        assert town.api.post("/api/imports", content=content).json()["fleet"] == "city (imported)"
    assert visits(town, "imported", "trip_id", "boardings") == [
        (True, "out-0830", on) for on in (5, 0, 3, 0, 0, 0)
    ]
    town.wait(120)
    town.call_all(receiver.url)
    [fall], summary = town.get("/api/incidents"), town.get("/page/summary")
    assert (fall["imported"], fall["alert"], receiver.calls) == (True, False, [])
    assert [summary[key] for key in ("open_incidents", "waiting_alerts", "silent", "troubled")] == [0] * 4
    assert b"bus-1" not in town.api.get("/gtfs-rt/vehicle-positions.pb").content
    assert "Another ride" in town.api.post("/api/imports", content=analysed(at("08:30"))).json()["detail"]
    town.api.delete("/api/imports").raise_for_status()
    assert town.get("/api/vehicles") == visits(town) == []


@on_both_databases
def test_imported_rides_are_listed_and_removed_one_by_one(town):
    rides = [analysed(at("07:00")), analysed(at("07:30"), incident=2)]
    for ride in rides:
        town.api.post("/api/imports", content=ride).raise_for_status()
    later, earlier = town.get("/api/imports")
    assert (later["first"][11:16], later["events"], len(visits(town))) == ("06:29", 33, 12)
    for _ in range(2):
        town.api.delete(f"/api/imports/{earlier['import_id']}").raise_for_status()
    assert (visits(town, "trip_id"), town.get("/api/imports")) == (["out-0730"] * 6, [later])
    assert [len(town.get(f"/api/{path}")) for path in ("doors", "incidents", "cases")] == [4, 1, 1]
    town.api.post("/api/imports", content=rides[0]).raise_for_status()
    assert visits(town, "boardings") == [5, 0, 3, 0, 0, 0] * 2
    for ride in (earlier, later):
        town.api.delete(f"/api/imports/{ride['import_id']}").raise_for_status()
    assert town.get("/api/vehicles") == []


def test_an_old_recording_is_kept_from_its_import_on(town):
    town.api.post("/api/imports", content=analysed(at("07:00", "2027-01-02"))).raise_for_status()
    list(retention.expire(town.database, town.now_s, 7 * DAY_S))
    assert len(visits(town)) == 6


@pytest.mark.parametrize(
    ("ride", "complaint"),
    [
        (
            analysed(at("07:00"), {"time": "2027-01-15T06:00:00Z"}),
            "Line 2 is not dated in the past by its video",
        ),
        (analysed(at("07:00")) + "\nDone in 3 s", "Line 34 is not an event"),
        (analysed(at("07:00"), {"location": "home"}), "Line 1 is not an event: location"),
        ("", "The file has no events"),
    ],
    ids=["undated", "chatter", "malformed", "empty"],
)
def test_a_bad_ride_is_refused_whole(town, ride, complaint):
    assert town.api.post("/api/imports", content=ride).json()["detail"].startswith(complaint)
    assert town.get("/api/vehicles") == []
