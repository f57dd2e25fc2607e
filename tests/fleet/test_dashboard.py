"""The dashboard in a real Chromium, fed through a real Mosquitto."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, tab
from tests.support.depot import Computer, incident_id, publish, service
from tests.support.parts import wait_for

CAPACITY = {"seats": 32, "standing_places": 48}
MARKUP = "<img src=x onerror=alert(1)>"
COUNT_TONES = """
    window.tones = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (...when) { window.tones++; start.apply(this, when); };
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def api(address, broker):
    with service(address, broker) as client:
        yield client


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
        expect(page.locator(".incident").last).to_contain_text("Acknowledged")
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
        rows = page.locator("#vehicles tr")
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
    publish(subscriber, *events, bus.door(**at[10]), bus.occupancy(9, **at[11]))
    wait_for(lambda: len(api.get("/api/doors").json()) == 2)
    with tab(browser, str(api.base_url), timezone_id="UTC") as page:
        page.locator("#vehicles a").click()
        expect(page.locator("#equipment")).to_contain_text("missing 5\u20136")
        expect(page.locator("#vehicle-now")).to_contain_text("Who is on board now is not known")
        page.get_by_label("Day", exact=True).fill("2026-01-05")
        expect(page.locator("#chart .stop")).to_have_count(2)
        expect(page.locator("#chart .mark.critical")).to_have_count(1)
        assert page.locator("#chart .area.sitting").get_attribute("d").count("M") == 2
        expect(page.locator("#day-incidents")).to_contain_text("Fall")


def test_the_page_signs_in_and_says_when_the_broker_or_the_depot_is_gone(browser, address, broker):
    token = "0123456789abcdef"
    with tab(browser, "about:blank") as page:
        with service(address, broker, token=token) as api:
            page.goto(f"{api.base_url}/#token={token}")
            expect(page.locator("#marks")).to_have_text("Live")
            broker.stop()
            expect(page.get_by_role("alert")).to_contain_text("New events are not arriving")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
