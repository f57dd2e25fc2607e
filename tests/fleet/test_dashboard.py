"""The dashboard in a real Chromium, fed through a real Mosquitto."""

import psycopg
import pytest
from playwright.sync_api import expect

from fleet.store.database import POSTGRESQL_TIMEOUTS
from tests.support.browser import point_at, tab
from tests.support.depot import TOKEN, Computer, incident_id, publish, service
from tests.support.parts import wait_for

CAPACITY = {"seats": 32, "standing_places": 48}
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MARKUP = "<img src=x onerror=alert(1)>"
COUNT_TONES = """
    window.tones = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (...when) { window.tones++; start.apply(this, when); };
"""


def test_a_fall_comes_first_sounds_and_is_acknowledged(browser, api, subscriber):
    bus = Computer()
    with tab(browser, str(api.base_url)) as page:
        page.evaluate(f"() => {{ {COUNT_TONES} }}")
        page.get_by_text("No open incidents").click()
        expect(page.locator("#sound")).to_have_text("Mute for 5 minutes")
        publish(subscriber, bus.incident(2, kind="harsh_braking", severity="warning"))
        expect(page.locator(".incident")).to_have_count(1)
        assert page.evaluate("tones") == 0

        publish(
            subscriber,
            bus.incident(1, ago_s=600, location={"lat": 59.9, "lon": 10.7}),
            bus.caption(1, MARKUP),
        )
        fall = page.locator(".incident").first
        for text in (
            MARKUP,
            "Fall",
            "Arrived late",
            "3 sitting · 1 standing",
            "59.90000, 10.70000",
            "may be wrong",
        ):
            expect(fall).to_contain_text(text)
        expect(page).to_have_title("(1) cabinsight fleet")
        assert page.evaluate("tones") > 0
        assert page.locator("img").count() == 0

        fall.get_by_role("button", name="Acknowledge").click()
        expect(fall).to_contain_text("Acknowledged")  # It goes on, so it stays above the warning.
        expect(page).to_have_title("cabinsight fleet")
    acknowledged = [item["incident_id"] for item in api.get("/api/incidents").json() if item["acknowledged"]]
    assert acknowledged == [incident_id(1)]


def test_vehicles_are_paged_and_searched_and_a_silent_one_never_looks_empty(browser, api, subscriber):
    lost = Computer("bus-00")
    publish(subscriber, lost.occupancy(20, 2, ago_s=600, capacity=CAPACITY), lost.status("offline"))
    publish(
        subscriber,
        *[Computer(f"bus-{number:02}").occupancy(number, 4, capacity=CAPACITY) for number in range(1, 30)],
    )
    with tab(browser, str(api.base_url)) as page:
        rows = page.locator("#vehicles tbody tr")
        expect(rows.first.locator("td")).to_have_text(
            ["city / bus-00", "No data · last 22 on board", "\u2013 / 32", "\u2013 / 48", "Offline", "10 min"]
        )
        page.get_by_role("button", name="Next").click()
        expect(rows).to_have_count(5)
        page.get_by_label("Search vehicles").fill("bus-16")
        expect(rows).to_have_count(1)
        expect(rows.locator("td")).to_contain_text(["bus-16", "25%", "16 / 32", "4 / 48", "Online"])
        page.get_by_label("Search vehicles").clear()
        page.get_by_role("button", name="Silent", exact=True).click()
        expect(rows).to_contain_text(["bus-00"])
        expect(rows).to_have_count(1)


def test_a_vehicles_day_shows_load_stops_incidents_and_gaps(browser, api, subscriber):
    bus = Computer("buss nr. 1%")
    at = [{"time": f"2026-01-05T10:{minute:02}:00.000Z"} for minute in range(12)]
    events = [bus.occupancy(5, **at[0]), bus.door(**at[1]), bus.occupancy(6, **at[1]), bus.incident(**at[2])]
    bus.seq += 2
    publish(subscriber, *events, bus.door(0, 0, quality="none", **at[10]), bus.occupancy(9, **at[11]))
    wait_for(lambda: len(api.get("/api/doors").json()) == 2)
    with tab(browser, str(api.base_url), timezone_id="Etc/GMT-13") as page:  # The day ends at 11:00 UTC.
        page.locator("#vehicles a").click()
        expect(page.locator("#equipment")).to_contain_text("missing 5\u20136")
        expect(page.locator("#vehicle-now")).to_contain_text("Who is on board now is not known")
        page.get_by_label("Day", exact=True).fill("2026-01-05")
        expect(page.locator("#chart i.stop")).to_have_count(2)
        expect(page.locator("#chart .stop.doubtful")).to_have_count(1)
        expect(page.locator("#chart .mark.critical")).to_have_count(1)
        for minute, reading in ((0, "5 sitting"), (6, "no data"), (11, "9 sitting")):
            point_at(page.locator("#chart"), (minute + 0.5) / 60)
            expect(page.locator("#chart output")).to_contain_text(reading)
        expect(page.locator("#day-incidents")).to_contain_text("Fall")
        page.reload()
        expect(page.locator("#day-incidents")).to_contain_text("Fall")


def test_the_page_signs_in_and_says_when_the_broker_or_the_depot_is_gone(browser, address, broker):
    with tab(browser, "about:blank") as page:
        with service(address, broker, token=TOKEN) as api:
            page.goto(f"{api.base_url}/#token={TOKEN}")
            expect(page.locator("#marks")).to_have_text("Live")
            broker.stop()
            expect(page.get_by_role("alert")).to_contain_text("New events are not arriving")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")


def acknowledged(api):
    return sorted(item["vehicle"] for item in api.get("/api/incidents").json() if item["acknowledged"])


def centre(button):
    expect(button).to_be_enabled()
    box = button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_click_acknowledges_only_what_it_was_aimed_at_and_can_be_undone(browser, api, subscriber):
    buses = [Computer(f"bus-{number}") for number in range(3)]
    for number in (0, 1):
        publish(subscriber, buses[number].incident(number), buses[number].incident(number, "end"))
    with tab(browser, str(api.base_url)) as page:
        cards, buttons = page.locator(".incident"), page.get_by_role("button", name="Acknowledge")
        expect(page.get_by_text("Ended after")).to_have_count(2)
        page.mouse.move(*centre(buttons.first))
        page.mouse.down(), page.mouse.up()
        expect(cards).to_have_count(1)
        centre(buttons.first)  # The next fall is under the pointer, and ready.
        page.mouse.down(click_count=2), page.mouse.up(click_count=2)
        expect(page.get_by_role("status")).to_contain_text("Acknowledged: Fall on bus-1")
        assert acknowledged(api) == ["bus-1"]
        page.get_by_role("button", name="Undo").click()
        expect(cards).to_have_count(2)

        # A click at the very moment that a third fall takes the first one's place.
        page.evaluate("""() => new MutationObserver((_, observer) => {
            const buttons = document.querySelectorAll(".acknowledge");
            if (buttons.length < 3) return;
            observer.disconnect();
            buttons.forEach((button) => button.click());
            window.clicked = true;
        }).observe(document.body, {childList: true, subtree: true})""")
        publish(subscriber, buses[2].incident(2))
        page.wait_for_function("() => window.clicked")
        centre(buttons.first)
        assert acknowledged(api) == []


def test_a_fall_is_seen_and_heard_on_a_scrolled_and_muted_phone(browser, api, subscriber):
    publish(
        subscriber,
        *[
            Computer(f"bus-{number}").occupancy(0, 0, quality="degraded", capacity=CAPACITY)
            for number in range(20)
        ],
    )
    first = Computer("a-bus-with-a-name-that-goes-on-and-on-and-on")
    publish(subscriber, first.incident(1), first.incident(1, "end", end_reason="interrupted"))
    with tab(browser, str(api.base_url), viewport={"width": 320, "height": 568}, has_touch=True) as page:
        page.evaluate(f"() => {{ {COUNT_TONES} }}")
        page.get_by_text("Interrupted: may still hold").tap()
        page.get_by_role("button", name="Mute for 5 minutes").tap()
        expect(page.locator("#sound")).to_have_text("Muted. Turn sound on")
        expect(page.locator("#vehicles tbody tr").last).to_contain_text("No data")
        assert "%" not in page.locator("#vehicles").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.evaluate("scrollTo(0, 1e6), tones = 0")
        publish(subscriber, Computer("bus-7").incident(2))
        expect(page.locator("#alarm")).to_have_text("Fall: bus-7, and 1 more alert")
        expect(page.locator("#alarm")).to_be_in_viewport(ratio=1)
        page.wait_for_function("() => tones > 0")


def test_another_days_or_buses_data_never_stands_under_a_new_heading(browser, api, subscriber):
    publish(subscriber, Computer().incident(time="2026-01-05T10:00:00.000Z"), Computer("bus-2").occupancy())
    with tab(browser, f"{api.base_url}/#city/bus-1?day=2026-01-05", timezone_id="Asia/Tokyo") as page:
        incidents, held = page.locator("#day-incidents"), []
        expect(incidents).to_contain_text("Fall")
        page.route("**/api/incidents?*", lambda route: held.append(route))
        page.get_by_label("Day", exact=True).fill("2026-01-06")
        assert "Fall" not in incidents.inner_text()
        with page.expect_download() as download:
            page.locator("#day-csv").click()
        assert download.value.suggested_filename == "doors_city_bus-1_2026-01-06.csv"

        with page.expect_request("**/api/incidents?*since=2026-01-05*"):
            page.get_by_label("Day", exact=True).fill("2026-01-05")
        page.route("**/api/incidents?*bus-2*", lambda route: route.abort())
        page.evaluate("location.hash = 'city/bus-2'")
        expect(incidents).to_contain_text("could not be loaded")
        with page.expect_response("**/api/incidents?*since=2026-01-05*"):
            for route in held:
                route.continue_()
        expect(page.locator("#vehicle-now")).to_contain_text("bus-2")
        assert "Fall" not in incidents.inner_text()
        assert "vehicle=bus-2" in page.locator("#day-csv").get_attribute("href")


def test_a_new_dispatcher_follows_a_link_and_handles_the_case(browser, address, broker, subscriber):
    bus, password = Computer(), "correct horse battery"
    with (
        service(address, broker, token=TOKEN) as api,
        tab(browser, f"{api.base_url}/#token={TOKEN}") as chief,
    ):
        publish(
            subscriber,
            bus.incident(summary="A passenger fell"),
            bus.caption(1, "A van.", camera="road"),
            bus.caption(1),
        )
        chief.get_by_role("link", name="People").click()
        chief.get_by_label("Name").fill("Desk-2")
        chief.get_by_label("Role").select_option("dispatcher")
        chief.get_by_label("Password", exact=True).fill(password)
        chief.get_by_role("button", name="Add user").click()
        expect(chief.locator("#users")).to_contain_text("desk-2")

        with tab(browser, f"{api.base_url}/incidents/{incident_id(1)}") as page:
            page.get_by_label("Name").fill("desk-2")
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Sign in").click()
            expect(page.locator("#case-head")).to_contain_text("A passenger fell")
            expect(page.locator("#case-view .quote b")).to_have_text(["cabin camera", "road camera"])
            page.get_by_role("button", name="Take it").click()
            page.get_by_label("Note").fill(MARKUP)
            page.get_by_role("button", name="Add note").dblclick()
            page.locator("#outcome").select_option("False alarm")
            page.get_by_role("button", name="Save").click()
            expect(page.get_by_text("No open incidents")).to_be_visible()
            expect(page.locator("#notes .written")).to_have_text([MARKUP])
            with page.expect_download() as download:
                page.get_by_role("link", name="Export").click()
            assert download.value.suggested_filename.startswith("case_city_bus-1_")
            page.get_by_role("link", name="desk-2, dispatcher").click()
            page.get_by_label("Present password").fill(password)
            page.get_by_label("New password").fill("one of their own")
            page.get_by_role("button", name="Change, and sign in again").click()
            expect(page.get_by_role("button", name="Sign in", exact=True)).to_be_visible()

        chief.get_by_role("button", name="Change", exact=True).click()
        chief.get_by_label("New password").fill(password)
        chief.get_by_role("button", name="Change user").click()
        expect(chief.get_by_role("button", name="Add user")).to_be_enabled()
        assert [user["role"] for user in api.get("/api/users", headers=BEARER).json()] == ["dispatcher"]

        expect(chief.locator("#audit")).to_contain_text("Set outcome: false_alarm")
        chief.get_by_role("link", name="History").click()
        expect(chief.locator("#history-cases")).to_contain_text("False alarm · desk-2")
        expect(chief.locator("#tally tbody tr").first.locator("td")).to_have_text(["All", "", "1", "1", "1"])
        chief.get_by_role("searchbox").fill("BUS")
        expect(chief.locator("#history-cases")).to_contain_text("False alarm · desk-2")
        chief.locator("#history-view select[name=outcome]").select_option("None yet")
        expect(chief.locator("#history-cases")).to_contain_text("No case matches.")
        expect(chief.locator("#tally")).to_contain_text("None.")


def test_an_estimate_has_its_range_and_captions_are_searched(browser, api, subscriber):
    ranges = {"total": [0, 3], "sitting": [0, 2], "standing": [0, 0]}
    bays = {"front": {"state": "taken", "by": "wheelchair"}}
    bus, quiet = Computer(), Computer("bus-2")
    publish(
        subscriber,
        bus.occupancy(0, 0, quality="degraded", ranges=ranges, bays=bays),
        quiet.occupancy(ago_s=600, ranges="odd", bays=bays | {"odd": None}),
        bus.caption(text="A dog.", incident_id=None, trigger="interval", ago_s=1),
        bus.caption(text=MARKUP, incident_id=None, trigger="interval"),
    )
    wait_for(lambda: len(api.get("/api/captions").json()) == 2)
    with tab(browser, str(api.base_url)) as page:
        expect(page.locator("#vehicles tbody tr")).to_contain_text(
            ["about 0 on board (0 to 3)Bay taken", "Bays unknown, unknown"]
        )
        page.get_by_role("link", name="bus-1").click()
        expect(page.locator("#vehicle-now .sitting.stat")).to_contain_text("about 0")
        expect(page.locator("#vehicle-now")).to_contain_text("Bay front: taken (wheelchair)")
        expect(page.locator("#captions q")).to_have_text([MARKUP, "A dog."])
        page.get_by_label("Search captions").press_sequentially("DOG")
        expect(page.locator("#captions q")).to_have_text(["A dog."])


MIDNIGHTS = """async (zone) => {
    const { midnight, setTimeZone } = await import("/look/format.js");
    setTimeZone(zone);
    return ["2026-03-29", "2026-03-30", "2026-04-05", "2026-10-25"].map((day) => midnight(day).slice(19));
}"""


def test_a_day_begins_at_midnight_in_the_agencys_zone_when_the_clocks_change(browser, api):
    offsets = {
        "Europe/Oslo": ["+01:00", "+02:00", "+02:00", "+02:00"],
        "Australia/Adelaide": ["+10:30"] * 4,
        "America/St_Johns": ["-02:30"] * 4,
        "Nowhere/Known": ["+09:00"] * 4,
    }
    with tab(browser, f"{api.base_url}/healthz", timezone_id="Asia/Tokyo") as page:
        assert {zone: page.evaluate(MIDNIGHTS, zone) for zone in offsets} == offsets


def test_a_blind_bus_sounds_and_a_fall_of_unknown_date_does_not_pass_for_new(browser, api, subscriber):
    blind, unset = Computer("bus-10"), Computer("bus-2")
    with tab(browser, str(api.base_url)) as page:
        page.evaluate(f"() => {{ {COUNT_TONES} }}")
        page.get_by_text("No open incidents").click()
        covered = {"quality": "none", "reasons": ["blocked:cabin"]}
        publish(subscriber, *[blind.occupancy(None, ago_s=s, **covered) for s in range(70, -20, -10)])
        expect(page.locator(".incident")).to_contain_text("(cabin blocked), so a fall would go unseen")
        page.wait_for_function("() => tones > 0")
        publish(subscriber, unset.incident(time="1970-01-01T00:10:00.000Z", clock_synced=False))
        expect(page.locator(".incident").first).to_contain_text("Time uncertain")
        expect(page.locator("#vehicles b")).to_have_text(["bus-2", "bus-10"])


@pytest.mark.parametrize("address", ["postgresql"], indirect=True)
def test_a_locked_table_is_a_banner_and_the_fall_behind_it_follows(
    browser, address, broker, subscriber, monkeypatch
):
    monkeypatch.setitem(POSTGRESQL_TIMEOUTS, "options", "-c lock_timeout=500ms")
    with service(address, broker) as api, tab(browser, str(api.base_url)) as page:
        with psycopg.connect(address) as locker:
            locker.execute("LOCK TABLE events")
            publish(subscriber, Computer().incident())
            expect(page.locator("#alarm")).to_have_text("Not live")
            expect(page.get_by_role("alert")).not_to_be_empty()
        expect(page.locator("#alarm")).to_have_text("Fall: bus-1")
