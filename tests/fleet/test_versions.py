"""The list of what each vehicle runs."""

from playwright.sync_api import expect

from tests.support.browser import tab
from tests.support.depot import NOW_S, Computer, publish

USUAL = {"software": "0.2.0+aa", "detector": "yolo11n-pose", "captioner": None, "configuration": "c0ffee"}


def a_fleet(**clock):
    odd = {
        "bus-2": {"software": "0.1.0"},
        "bus-10": {"captioner": "<b>SmolVLM2</b>", "configuration": "f00d"},
    }
    names = "bus-1", "bus-2", "bus-3", "bus-10"
    return [
        Computer(name, **clock).unnumbered("health", versions=USUAL | odd.get(name, {})) for name in names
    ]


def test_each_vehicle_is_compared_with_most_of_its_fleet(depot):
    depot.receive(
        *a_fleet(now_s=NOW_S), Computer("bus-11", now_s=NOW_S).unnumbered("health", versions="unheard of")
    )
    depot.receive(Computer("bus-12", now_s=NOW_S).occupancy())
    listed = depot.get("/api/versions")
    assert listed[0].items() >= USUAL.items()
    assert [(each["vehicle"], each["differs"]) for each in listed] == [
        ("bus-1", []),
        ("bus-2", ["software"]),
        ("bus-3", []),
        ("bus-10", ["captioner", "configuration"]),
        ("bus-11", ["software", "detector", "configuration"]),
    ]


def test_the_dashboard_groups_them_and_marks_what_differs(browser, api, subscriber):
    publish(subscriber, *a_fleet())
    with tab(browser, str(api.base_url)) as page:
        expect(page.locator("#vehicles tbody tr")).to_have_count(4)
        page.get_by_role("link", name="Versions").click()
        expect(page.locator("#versions-view tbody tr").first).to_contain_text("city / bus-1, city / bus-3")
        expect(page.locator("#versions-view .badge")).to_have_text(["0.1.0", "<b>SmolVLM2</b>", "f00d"])
        expect(page.locator("#versions-view")).to_contain_text("2 of 4 vehicles")
