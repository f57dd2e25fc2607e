"""The whole service, with its own processes, a real broker and a real Chromium."""

import json
import shutil
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.support.browser import point_at, tab
from tests.support.depot import command, publish
from tests.support.parts import wait_for
from tests.support.transit import BACK, OUT, Driver, at, write_feed

DAY, DAYS = "2026-01-15", "20260101,20991231"
RIDE = [(5, 0), None, (3, 2), None, (0, 1), (0, 5)]
MARKUP = "<img src=x>"


def as_analysed(events):
    for event in events:
        event["media_time_s"] = datetime.fromisoformat(event["time"]).timestamp() - at("04:00", DAY)
    return "\n".join(map(json.dumps, events))


def trip_ids(api):
    return [trip["trip_id"] for trip in reversed(api.get("/api/trips").json())]


def test_a_feed_is_replaced_without_a_restart_and_a_bad_one_leaves_the_old(broker, subscriber, tmp_path):
    def put(trips, **files):
        made = write_feed(tmp_path / "draft", trips, DAYS, **files)
        shutil.move(shutil.make_archive(made, "zip", made), tmp_path / "gtfs.zip")

    put({"old": (OUT, "7:00")})
    options = ["--mqtt", broker.url, "--db", tmp_path / "fleet.db", "--keep-days", 36_500]
    with command(*options, "--gtfs", tmp_path / "gtfs.zip") as (_, api):
        put({"new": (BACK, "7:15")}, routes=["route_id", "r2"])
        [problem] = wait_for(lambda: api.get("/api/timetable").json()["problems"])
        assert "line 2: route_id 'r1' is not in routes.txt. The one before it stays." in problem
        driver = Driver().drive(OUT, at("07:00", DAY), RIDE)
        publish(subscriber, *driver.take())
        wait_for(lambda: trip_ids(api) == ["old"])

        put({"new": (BACK, "7:15")})
        wait_for(lambda: not api.get("/api/timetable").json()["problems"])
        publish(subscriber, *driver.drive(BACK, at("07:15", DAY), RIDE).take())
        wait_for(lambda: trip_ids(api) == ["old", "new"])


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """A morning of one bus with door cameras only, imported with no broker."""
    folder = tmp_path_factory.mktemp("trial")
    stops = write_feed(folder / "feed", days=DAYS) / "stops.txt"
    stops.write_text(stops.read_text().replace("Stop C", MARKUP))
    events = Driver().drive(OUT, at("07:00", DAY), RIDE).drive(BACK, at("07:15", DAY), RIDE).take()
    (folder / "ride.jsonl").write_text(as_analysed(events))
    with command("--gtfs", folder / "feed", "--import", folder / "ride.jsonl") as (_, api):
        wait_for(lambda: len(trip_ids(api)) == 2)
        yield api


def test_a_planner_goes_from_the_route_to_a_trip_and_to_the_vehicles_day(browser, trial):
    phone = {"viewport": {"width": 320, "height": 640}, "timezone_id": "America/Los_Angeles"}
    with tab(browser, f"{trial.base_url}/#ridership", **phone) as page:
        point_at(page.locator("#ridership-view"), 7.5 / 24)
        expect(page.locator("#ridership-view output")).to_contain_text("07:00: 16 boardings on 2 trips")
        expect(page.locator("#route-days tfoot td")).to_have_text(["All routes", "16", "16"])
        page.get_by_label("Route", exact=True).select_option("r1")
        page.get_by_label("Balanced counts").check()
        expect(page.locator("#files")).to_contain_text(f"route 1 on service day {DAY}, with balanced counts")
        with page.expect_download() as download:
            page.get_by_text("board_alight.txt").click()
        assert download.value.url.endswith(f"?service_date={DAY}&route_id=r1&balanced=true")
        assert len(download.value.path().read_text().splitlines()) == 1 + 12

        page.get_by_text("1 to Stop F").click()
        point_at(page.locator("#trip-view"), 2.5 / 6)
        expect(page.locator("#trip-view output")).to_have_text(f"07:04 {MARKUP}: 3 on, 2 off, 6 on board")
        expect(page.locator("#trip-view tbody tr").last).to_contain_text("07:09")  # It left at 07:10.
        assert page.evaluate("document.documentElement.scrollWidth") == 320

        page.locator("#trip-view .name").click()
        expect(page.locator("#day-stops tfoot td")).to_have_text(["Total", "12 stops", "16", "16", ""])
        expect(page.locator("#chart")).to_contain_text("By door counts")
        assert page.locator("img").count() == 0


def test_a_ride_check_is_sent_once_and_its_verdict_is_shown(browser, trial):
    sheet = f"date;time;bus;stop;on;off\n{DAY};07:00;bus-1;A;4;0\n;07:08;;E;0;1\n;09:00;;B;1;1"
    with tab(browser, f"{trial.base_url}/#counters") as page:
        file = {"name": "check.csv", "mimeType": "text/csv", "buffer": sheet.encode()}
        held = []
        page.route("**/api/ride-checks?*", lambda route: held.append(route))  # A slow depot.
        page.locator("#counters-view input[type=file]").set_input_files(file)
        page.get_by_role("button", name="Compare").dblclick()
        expect(page.locator("#counters-view [role=status]")).to_have_text("Working…")
        assert [route.request.method for route in held].count("POST") == 1
        for route in held:
            route.continue_()
        for text in ("+25.00%", "Too few stops to know", "Line 4: No stop visit fits"):
            expect(page.locator("#counters-view [role=status]")).to_contain_text(text)
        page.unroute_all()
        page.reload()
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_label("Remove check.csv").click()
        expect(page.locator("#counters-view")).to_contain_text("None has been added.")


def test_an_import_is_listed_and_removed(browser, trial):
    events = Driver("bus-2").wander(at("05:00", DAY), at("05:01", DAY)).take()
    with tab(browser, f"{trial.base_url}/#ridership") as page:
        file = {"name": "ride.jsonl", "mimeType": "text/plain", "buffer": as_analysed(events).encode()}
        page.locator("#imports input").set_input_files(file)
        page.get_by_role("button", name="Import").click()
        expect(page.locator("#imports li b")).to_have_text(["bus-1", "bus-2"])
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_label("Remove the ride of bus-2").click()
        expect(page.locator("#imports li b")).to_have_text(["bus-1"])


def test_a_first_look_has_a_map_that_leads_to_the_trips(browser):
    with command("--simulate", 3) as (_, api), tab(browser, f"{api.base_url}/#map") as page:
        expect(page.locator("#map-view .route")).to_have_count(5)
        page.locator("#map-view .vehicle[href^='#trip']").first.dispatch_event("click")
        expect(page.locator("#trip-view")).to_contain_text("Load on leaving each stop")
        page.locator("#trip-view .name").click()
        expect(page.locator("#vehicle-now")).to_contain_text("bus-000")
        wait_for(lambda: len(trip_ids(api)) >= 11)
