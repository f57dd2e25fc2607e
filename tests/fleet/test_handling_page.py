"""Dispatchers handle a case, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import tab
from tests.support.depot import Computer, publish
from tests.support.editor import PHONE, button
from tests.support.parts import wait_for


@pytest.fixture
def fallen(api, subscriber):
    """A bus with a fall, and the address of that case's page."""
    bus = Computer()
    publish(subscriber, bus.incident(summary="A passenger fell"), bus.caption())
    [case] = wait_for(lambda: api.get("/api/cases").json())
    return bus, f"{api.base_url}/#case={case['case_id']}"


def handling(api):
    return [(case["owner"], case["outcome"]) for case in api.get("/api/cases").json()]


def test_only_save_saves_and_never_over_someone_elses_change(browser, api, fallen):
    with tab(browser, fallen[1]) as first, tab(browser, fallen[1]) as second:
        changes = []
        first.on("request", lambda request: request.method == "PATCH" and changes.append(request))
        first.get_by_label("Outcome").focus()
        for _ in range(3):
            first.keyboard.press("ArrowDown")
        second.get_by_label("Owner").fill("desk 2")
        second.get_by_label("Outcome").select_option("emergency")
        button(second, "Save").click()
        expect(first.get_by_label("Owner")).to_have_value("desk 2")
        expect(first.get_by_label("Outcome")).to_have_value("assisted")
        assert changes == []

        button(first, "Save").dblclick()
        expect(first.locator("#handling")).to_contain_text("Your change was not saved")
        expect(first.get_by_label("Outcome")).to_have_value("emergency")
        assert (len(changes), handling(api)) == (1, [("desk 2", "emergency")])
        first.get_by_label("Outcome").select_option("assisted")
        button(first, "Save").click()
        expect(second.get_by_label("Outcome")).to_have_value("assisted")


def test_a_fall_that_joins_after_an_outcome_was_chosen_keeps_ringing(browser, api, subscriber, fallen):
    bus, url = fallen
    with tab(browser, url) as page:
        page.get_by_label("Note").fill("Half a thou")
        page.reload()
        expect(page.get_by_label("Note")).to_have_value("Half a thou")
        page.get_by_label("Outcome").select_option("no_action")
        publish(subscriber, bus.incident(2))
        expect(page.locator("#case-view .list > .lines")).to_have_count(2)
        button(page, "Save").click()
        wait_for(lambda: (None, "no_action") in handling(api))
        expect(page.locator(".incident.waiting")).to_have_count(1)
        expect(page.locator("#alarm")).to_have_text("Fall: bus-1")
    assert [bool(item["acknowledged"]) for item in api.get("/api/incidents").json()] == [False, True]


def test_on_a_phone_a_false_alarm_is_one_tap_on_the_first_screen_and_can_be_undone(browser, api, fallen):
    with tab(browser, str(api.base_url), **PHONE) as page:
        for url in (str(api.base_url), fallen[1]):
            page.goto(url)
            for name in ("Acknowledge", "False alarm"):
                expect(button(page, name)).to_be_in_viewport(ratio=1)
            button(page, "False alarm").tap()
            expect(page.locator("#alarm")).to_have_text("No alert is waiting")
            assert handling(api) == [(None, "false_alarm")]
            button(page, "Undo").tap()
            expect(page.locator("#alarm")).to_have_text("Fall: bus-1")
            assert handling(api) == [(None, None)]
