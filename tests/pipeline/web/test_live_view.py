"""The live view, in real Chromium."""

from dataclasses import replace
from datetime import UTC, datetime

from playwright.sync_api import expect

from pipeline.events.cabin import Bay, Departure, Ranges
from pipeline.events.delivery import BrokerHealth
from pipeline.events.health import CameraHealth
from pipeline.events.surroundings import Surroundings
from tests.support import events
from tests.support.browser import tab
from tests.support.editor import PHONE, press
from tests.support.page import DOOR, MARKUP, passenger, serving, street_frame
from tests.support.parts import free_port

TOKEN = "sixteen-letters-or-more"
DASH = "\N{EN DASH}"


def health(warnings=(), connected=True, **states):
    cameras = {
        name: CameraHealth(state=state, fps=25, analysed_fps=2, frame_age_s=0.2, dropped=0)
        for name, state in states.items()
    }
    return events.health(warnings).model_copy(
        update={"cameras": cameras, "broker": BrokerHealth(connected=connected)}
    )


def test_the_live_view_after_signing_in(browser, tmp_path):
    fall = events.incident()
    with (
        serving(tmp_path, web={"listen": "127.0.0.1:0", "token": TOKEN}) as (server, _),
        tab(browser, server.url) as page,
    ):
        page.get_by_placeholder("Token").fill("wrong")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_be_visible()
        page.get_by_placeholder("Token").fill(TOKEN)
        press(page, "Sign in")

        server.show("cabin", street_frame(), [passenger(0.5, 0.5)])
        for event in (events.occupancy(4, ["1A"]), fall, events.caption(MARKUP, fall.incident_id)):
            server.publish(event)
        expect(page.locator("#counts .sitting strong")).to_have_text("4")
        expect(page.locator("#cameras .seat.taken")).to_have_text("1A")
        expect(page.locator("#incidents .quote")).to_contain_text(MARKUP)
        expect(page.locator("img[src]")).to_have_count(1)

        press(page, "Skeletons only")
        expect(page.locator("img[src]")).to_have_count(0)
        with page.expect_response("**/page/view?camera=cabin*") as view:
            page.reload()
        assert "picture=false" in view.value.url
        expect(page.locator("#counts .sitting strong")).to_have_text("4")

        server.stop()
        expect(page.locator("#trouble")).to_contain_text("No connection")
        expect(page.locator("#counts .sitting strong")).to_have_text(DASH)


def test_an_answer_streams_in_and_a_refusal_is_shown(browser, tmp_path):
    asked = []

    def ask(request_id, camera, text, _now_s, on_token):
        asked.append((request_id, camera, text, on_token))
        return "too many questions" if len(asked) > 1 else on_token("The road ")

    with (
        serving(tmp_path, ask=ask, web={"listen": "127.0.0.1:0", "token": TOKEN}) as (server, _),
        tab(browser, f"{server.url}#token={TOKEN}") as page,
    ):
        page.get_by_label("Camera to ask about").select_option("road")
        page.get_by_label("Question").fill("Is it clear?")
        press(page, "Ask")
        expect(page.locator("#answer")).to_contain_text("The road")
        request_id, camera, text, on_token = asked[0]
        on_token(MARKUP)
        expect(page.locator("#answer")).to_contain_text(f"UncheckedThe road {MARKUP}")
        server.publish(events.caption("It is clear.").model_copy(update={"request_id": request_id}))
        expect(page.locator("#answer")).to_contain_text("It is clear.")
        press(page, "Ask")
        expect(page.locator("#answer")).to_have_text("No answer: too many questions")
        page.get_by_label("Question").focus()
        page.keyboard.insert_text("?" * 300)
        press(page, "Ask")
        expect(page.locator("#answer")).to_contain_text("can have 300 characters, and this has 312")
        server.stop()
        press(page, "Ask")
        expect(page.locator("#answer")).to_have_text("No answer: There is no connection to the server.")
    assert (camera, text) == ("road", "Is it clear?")


def test_a_phones_first_screen_has_what_is_urgent_and_nothing_sticks_out(browser, tmp_path):
    long, summary = (
        "W" * 64,
        "A standing passenger fell in view of camera rear, at 31 km/h, 1 s after harsh braking",
    )
    cameras = [{"name": long, "doors": [DOOR, DOOR | {"name": long}]}, {"name": "road", "role": "road"}]
    sideways = "Camera road is on its side. Set `rotate: 90`."
    with (
        serving(tmp_path, cameras=cameras, vehicle={"id": long}) as (server, _),
        tab(browser, server.url, locale="en-GB", **PHONE) as page,
    ):
        server.publish(
            events.incident(camera=long).model_copy(update={"time": datetime(2024, 3, 5, 12, tzinfo=UTC)})
        )
        for _ in range(3):
            server.publish(events.incident().model_copy(update={"summary": summary}))
        server.publish(health([sideways], connected=False, **{long: "offline", "road": "online"}))
        server.publish(events.stamp(Surroundings(camera="road", people=1, cyclists=None, vehicles=3)))
        unseen = {"quality": "none", "reasons": ["offline:side"]}
        server.publish(events.door(long, cycle=(0, 0), totals=(0, 0)).model_copy(update=unseen))
        for urgent in (summary, "The broker is not connected"):
            expect(page.locator("#alerts").get_by_text(urgent).last).to_be_in_viewport(ratio=1)
        expect(page.locator("#incidents h3")).to_have_text([summary, summary, summary, "Fall"])
        expect(page.locator("#incidents li").last).to_contain_text("Mar 2024")
        expect(page.locator("#doors td")).to_have_text(
            ["rear", "7", "5", f"{long}Last stop in doubt · No picture (side)", DASH, DASH]
        )
        expect(page.locator("#cameras")).to_contain_text(f"Nearby: 1 person · {DASH} cyclists · 3 vehicles")
        for section in ("Live", "Zones"):
            press(page, section)
            expect(page.locator(f"#{section.lower()}")).to_be_visible()
            expect(page.get_by_text(sideways.replace("`", ""))).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_each_tab_has_its_own_view_and_a_picture_from_before_a_restart_is_veiled(browser, tmp_path):
    options = {"web": {"listen": f"127.0.0.1:{free_port()}"}, "cameras": [{"name": "cabin"}]}
    frame = street_frame()
    with serving(tmp_path, **options) as (server, _), tab(browser, server.url) as page:
        server.publish(health(cabin="online"))
        server.show("cabin", frame, [])
        picture, veil = page.locator("#cameras img"), page.locator("#cameras .veil")
        expect(picture).to_be_visible()
        other = page.context.new_page()
        other.goto(server.url)
        press(other, "Skeletons only")
        before = picture.get_attribute("src")
        server.show("cabin", replace(frame, time_s=1), [passenger(0.5, 0.5)])
        expect(picture).not_to_have_attribute("src", before)
        expect(other.locator("#cameras .person")).to_be_visible()
        expect(other.locator("img[src]")).to_have_count(0)
        other.close()

        expect(veil).to_be_hidden()
        server.stop()
        with serving(tmp_path, **options) as (restarted, _):
            restarted.publish(health(cabin="connecting"))
            expect(page.locator("#cameras .badge")).to_have_text("Connecting")
            expect(veil).to_have_text("Waiting for a picture")
            restarted.show("cabin", frame, [])
            expect(veil).to_be_hidden()


def departure(state, *reasons, valid_for_s=600):
    fields = {"open_incidents": [], "frame_age_s": 0.1, "valid_for_s": valid_for_s}
    return events.stamp(Departure(state=state, reasons=list(reasons), **fields))


def test_departure_says_why_and_ready_expires_while_no_answer_comes(browser, tmp_path):
    with serving(tmp_path) as (server, _), tab(browser, server.url) as page:
        state, why = page.locator("#departure strong"), page.locator("#departure p")
        expect(state).to_have_text("Unknown")
        server.publish(departure("wait", "rising:cabin", "a_new_reason"))
        expect(state).to_have_text("Wait")
        expect(why).to_have_text("Someone is getting up (cabin) · A new reason")

        page.clock.install()
        server.publish(departure("ready"))
        expect(state).to_have_text("Ready to move off")
        held = []
        page.route("**/page/overview", lambda route: held.append(route))
        page.evaluate("() => { AbortSignal.timeout = () => undefined }")  # So that the next request hangs.
        while not held:
            page.evaluate("null")
        page.clock.fast_forward(600_000)
        expect(state).to_have_text("Unknown")


def test_an_estimate_has_its_range_and_an_interrupted_incident_is_not_over(browser, tmp_path):
    ranges = Ranges(total=(4, 9), sitting=(4, 8), standing=(0, 0))
    bays = {"front": Bay(state="taken", by="pram"), "rear": Bay(state="unknown")}
    good = events.occupancy(6).model_copy(update={"ranges": ranges, "bays": bays})
    with serving(tmp_path) as (server, _), tab(browser, server.url) as page:
        total = page.locator("#counts .total")
        server.publish(good)
        expect(total).to_have_text("On board6")
        server.publish(good.model_copy(update={"quality": "degraded", "reasons": ["dark:cabin"]}))
        expect(total.locator("*")).to_have_text(["On board", "about 6", "about", "4 to 9"])
        expect(page.locator("#counts .badge")).to_have_text(
            ["Counts degraded", "Bay front: taken (pram)", "Bay rear: unknown"]
        )
        for end_reason in ("cleared", "interrupted"):
            server.publish(events.incident("end").model_copy(update={"end_reason": end_reason}))
        expect(page.locator("#incidents .badge")).to_have_text(["Interrupted: may still hold", "Over"])
        expect(page.locator("#incidents .solid")).to_have_count(1)
