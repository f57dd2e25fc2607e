"""One installer at the zone editor, in real Chromium."""

import pytest
from playwright.sync_api import expect

from pipeline.cabin.occupancy.fusion import Place
from tests.support import events
from tests.support.browser import tab
from tests.support.editor import (
    PHONE,
    TABLET,
    button,
    choose_camera,
    drag_finger,
    drag_mouse,
    editor_tab,
    expect_saved,
    expect_zones,
    near,
    on_canvas,
    press,
    save,
    serving_street,
    tap,
    touch,
)
from tests.support.page import DOOR, MARKUP, SEAT, ScriptedCabin

BY_MOUSE_AND_FINGER = pytest.mark.parametrize(
    ("drag", "device"), [(drag_mouse, {}), (drag_finger, TABLET)], ids=["mouse", "touch"]
)


@BY_MOUSE_AND_FINGER
def test_zones_are_drawn_dragged_and_deleted_with_undo(browser, tmp_path, drag, device):
    with serving_street(tmp_path) as (server, saved), editor_tab(browser, server, **device) as page:
        press(page, "Area")
        drag(page, (0.05, 0.05), (0.95, 0.95))
        drag(page, (0.5, 0.05), (0.5, 0.15))  # The dot between two corners makes a fifth.
        press(page, "Door")
        drag(page, (0.5, 0.8), (0.8, 0.8))
        press(page, "Move")
        drag(page, (0.2, 0.7), (0.25, 0.6))  # The whole seat,
        drag(page, (0.15, 0.4), (0.12, 0.3))  # then one of its corners.
        press(page, "Delete", "Undo", "Undo", "Redo", "Seat")
        for left in (0.4, 0.5, 0.6):  # Each starts at a corner of the last.
            drag(page, (left, 0.3), (left + 0.1, 0.5))
        save(page)
    camera = saved[0]["cabin"]
    assert camera.area == near((0.05, 0.05), (0.5, 0.15), (0.95, 0.05), (0.95, 0.95), (0.05, 0.95))
    assert camera.doors[0].sill == near((0.5, 0.8), (0.8, 0.8))
    assert camera.doors[0].inside[1] < 0.8
    assert camera.seats[0].polygon == near((0.12, 0.3), (0.35, 0.4), (0.35, 0.8), (0.15, 0.8))
    assert [seat.polygon for seat in camera.seats[1:]] == [
        near((left, 0.3), (left + 0.1, 0.3), (left + 0.1, 0.5), (left, 0.5)) for left in (0.4, 0.5, 0.6)
    ]


def test_a_suggestion_is_moved_renamed_refused_mended_saved_and_reverted(browser, tmp_path):
    with serving_street(tmp_path) as (server, saved), editor_tab(browser, server) as page:
        press(page, "1A")
        page.get_by_label("Name").fill("renamed")
        press(page, "Undo")
        expect_zones(page, "1A")
        press(page, "Suggest seats")
        expect(page.locator(".suggested")).to_have_count(1)
        drag_mouse(page, (0.7, 0.25), (0.7, 0.35))
        expect(page.locator(".suggested")).to_have_count(0)
        expect(page.get_by_label("Name")).to_have_value("seat-2")  # The rear camera has a seat-1.
        page.get_by_label("Name").fill("1A")
        press(page, "Save")
        expect(page.locator("#refusal")).to_contain_text("Two seats are named “1A”")
        page.get_by_label("Name").fill(MARKUP)
        save(page)
        expect_zones(page, "1A", MARKUP)
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Use the files' zones")
        expect_zones(page, "1A")
    assert [len(cameras["cabin"].seats) for cameras in saved] == [2, 1]
    assert saved[0]["cabin"].seats[1].polygon[0][1] == pytest.approx(0.21, abs=0.005)


def test_a_tap_takes_what_was_tapped_and_a_suggestion_can_be_dismissed(browser, tmp_path):
    far_seat = {"name": "far", "polygon": [[0.42, 0.25], [0.46, 0.25], [0.46, 0.3], [0.42, 0.3]]}
    sitters, cameras = (
        [(0.5, 0.2), (0.6, 0.2, "sitting", 0.09), (0.2, 0.6)],
        [{"name": "cabin", "seats": [far_seat]}],
    )
    with (
        serving_street(tmp_path, sitters, cameras=cameras) as (server, _),
        editor_tab(browser, server, **TABLET) as page,
    ):
        press(page, "Suggest seats")
        suggested = page.locator(".suggested text")
        expect(suggested).to_have_text(["1", "2", "3"])
        tap(page, (0.44, 0.275))  # The seat, inside the first suggestion.
        expect(page.get_by_label("Name")).to_have_value("far")
        tap(page, (0.57, 0.22))  # The second suggestion, where it overlaps the first.
        expect(suggested).to_have_text(["1", "3"])
        button(page, "Dismiss 1").dblclick()
        expect(suggested).to_have_text(["3"])
        expect_zones(page, "far", "seat-1")


def test_on_a_phone_the_picture_is_steady_and_a_pinch_zooms(browser, tmp_path):
    with serving_street(tmp_path) as (server, saved), editor_tab(browser, server, **PHONE) as page:
        press(page, "Seat")
        corner = on_canvas(page, (0, 0))

        def raise_an_incident():
            server.publish(events.incident())
            for _ in range(2):
                with page.expect_response("**/page/overview"):
                    pass
            assert on_canvas(page, (0, 0)) == corner

        drag_finger(page, (0.5, 0.3), (0.7, 0.5), midway=raise_an_incident)
        expect(page.locator("#alerts")).to_contain_text("Fall")
        first, slid, second, *spread = on_canvas(
            page, (0.35, 0.55), (0.4, 0.6), (0.6, 0.6), (0.3, 0.6), (0.7, 0.6)
        )
        middle, width = on_canvas(page, (0.5, 0.6)), page.locator("#canvas").bounding_box()["width"]
        touch(page, [first], [slid], [slid, second], spread)
        assert page.locator("#canvas .picture").bounding_box()["width"] == pytest.approx(2 * width, rel=0.02)
        assert on_canvas(page, (0.5, 0.6)) == [pytest.approx(middle[0], abs=2)]
        save(page)
    _, drawn = saved[0]["cabin"].seats
    assert drawn.polygon == near((0.5, 0.3), (0.7, 0.3), (0.7, 0.5), (0.5, 0.5))


def test_work_on_several_cameras_outlives_a_reload_and_is_all_saved_and_exported(browser, tmp_path):
    with serving_street(tmp_path) as (server, saved), editor_tab(browser, server) as page:
        for camera in ("cabin", "rear"):
            choose_camera(page, camera)
            press(page, "Door")
            drag_mouse(page, (0.5, 0.8), (0.8, 0.8))
        page.get_by_label("Name").fill("door-1")
        expect(page.locator("#shared")).to_contain_text("Only one camera may count a door")
        press(page, "Undo")
        choose_camera(page, "road")
        press(page, "Mask")
        drag_mouse(page, (0.1, 0.1), (0.4, 0.4))
        page.reload()
        expect(page.locator("#unsaved")).to_have_text("Not saved: cabin, road, rear")
        with page.expect_download() as export:
            press(page, "Save and export YAML")
        assert all(word in export.value.path().read_text() for word in ("door-1", "door-2", "masks"))
        page.reload()
        expect_zones(page, "1A", "door-1")
        expect_saved(page)
    (cameras,) = saved
    assert (cameras["rear"].doors[0].name, len(cameras["road"].masks)) == ("door-2", 1)


def test_the_camera_model_is_set_by_finger_and_the_plan_shows_everyone(browser, tmp_path):
    fixed = ((0, 0), (0.3, 0), (0.3, 0.3))
    cabin = ScriptedCabin(places=[Place(x_m=1.5, y_m=0.4, posture="sitting", seat="1A")])
    marks = {
        (0.4, 0.5): ("0", "0"),
        (0.9, 0.5): ("0", "2,2"),
        (0.9, 0.9): ("4.5", "2,2"),
        (0.4, 0.9): ("4.5", ""),
    }
    with (
        serving_street(tmp_path, cameras=[{"name": "cabin", "masks": [fixed]}], cabin=cabin) as (
            server,
            saved,
        ),
        editor_tab(browser, server, **TABLET) as page,
    ):
        page.get_by_label("Mounting").select_option("overhead")
        page.get_by_label("Lens").select_option("fisheye")
        tap(page, (0.25, 0.1))
        expect(page.locator("#selection")).to_be_hidden()  # The configured mask can't be picked up.
        press(page, "Mask")
        drag_finger(page, (0.6, 0.1), (0.9, 0.3))
        press(page, "Floor")
        for point, (along, across) in marks.items():
            tap(page, point)
            page.get_by_label("from the front").fill(along)
            page.get_by_label("from the left").press_sequentially(across)
        press(page, "Save")
        expect(page.locator("#refusal")).to_contain_text("Floor mark 4 needs both of its distances")
        page.get_by_label("from the left").fill("0")
        save(page)
        server.publish(events.occupancy(sitting=1))
        expect(page.locator("#zones .plan .place.sitting")).to_have_attribute("cx", "1.5")
    camera = saved[0]["cabin"]
    assert (camera.view, camera.lens) == ("overhead", "fisheye")
    assert camera.masks == (fixed, near((0.6, 0.1), (0.9, 0.1), (0.9, 0.3), (0.6, 0.3)))
    assert tuple(mark.at for mark in camera.floor) == near(*marks)
    assert [mark.metres for mark in camera.floor] == [(0, 0), (0, 2.2), (4.5, 2.2), (4.5, 0)]


def test_a_moved_view_is_accepted_and_doors_are_tried_apart_from_the_totals(browser, tmp_path):
    cabin, cameras = ScriptedCabin(moved=["cabin"]), [{"name": "cabin", "seats": [SEAT], "doors": [DOOR]}]
    with (
        serving_street(tmp_path, cameras=cameras, cabin=cabin) as (server, _),
        editor_tab(browser, server) as page,
    ):
        press(page, "Accept this view")
        expect(page.locator("#moved")).to_be_hidden()
        press(page, "Start a trial")
        expect(page.locator("#alerts")).to_contain_text("A door trial is on")
        cabin.crossings = {"rear": (2, 1)}
        expect(page.locator("#trial td")).to_have_text(["rear", "2", "1"])
        expect(page.locator("#doors td")).to_have_text(["rear", "7", "5"])
        press(page, "End the trial")
        expect(page.locator("#alerts")).to_be_empty()
    assert (cabin.moved, cabin.crossings) == (set(), None)


def test_a_trial_that_ends_by_itself_or_by_a_restart_says_so(browser, tmp_path):
    cabin, cameras = ScriptedCabin(), [{"name": "cabin", "doors": [DOOR]}]
    with (
        serving_street(tmp_path, cameras=cameras, cabin=cabin) as (server, _),
        editor_tab(browser, server) as page,
    ):
        alerts = page.locator("#alerts")
        for ending, why in (({"end_reason": "moving"}, "vehicle moved"), ({"crossings": None}, "restarted")):
            press(page, "Start a trial")
            expect(alerts).to_contain_text("A door trial is on")
            vars(cabin).update(ending)
            for place in (alerts, page.locator("#trial")):
                expect(place).to_contain_text(why)
                expect(place).to_contain_text("Crossings count as real boardings again")
            button(alerts, "Dismiss").click()
            expect(alerts).to_be_empty()


def test_a_withheld_picture_says_why_until_its_masks_are_confirmed(browser, tmp_path):
    (tmp_path / "zones.json").write_text("{")
    with serving_street(tmp_path) as (server, _), tab(browser, f"{server.url}#zones") as page:
        expect(page.locator("#canvas .withheld")).to_contain_text("Confirm masks")
        expect(page.locator("img")).to_have_count(0)
        press(page, "Confirm masks")
        expect(page.locator("#canvas img")).to_be_visible()
        expect(page.locator("#withheld")).to_have_count(0)
