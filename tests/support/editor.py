"""The zone editor in a browser, worked by mouse or finger. Points are fractions of the picture."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.support.browser import tab
from tests.support.page import CAMERAS, SEAT, passenger, serving, street_frame

TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@contextmanager
def serving_street(tmp_path, sitters=((0.7, 0.2),), **options):
    """The page on the street photograph, and the cameras by name as each save leaves them."""
    saved = []
    cameras = [*CAMERAS, {"name": "rear", "seats": [SEAT | {"name": "seat-1"}]}]

    def rezone(zoned):
        saved.append({camera.name: camera for camera in zoned})

    with serving(tmp_path, rezone, **{"cameras": cameras} | options) as (server, _):
        frame = street_frame()
        people = [replace(passenger(*place), track=track) for track, place in enumerate(sitters)]
        for time_s in range(8):
            server.show("cabin", replace(frame, time_s=time_s), people)
        for name in {camera["name"] for camera in options.get("cameras", cameras)} - {"cabin"}:
            server.show(name, frame, [])
        yield server, saved


@contextmanager
def editor_tab(browser, server, **options):
    with tab(browser, f"{server.url}#zones", **options) as page:
        expect(page.locator("#canvas img")).to_be_visible()
        yield page


def choose_camera(page, name):
    page.locator("#zones-camera").select_option(name)
    expect(page.locator("#canvas img")).to_be_visible()


def on_canvas(page, *points):
    box = page.locator("#canvas").evaluate(
        "canvas => (canvas.scrollIntoView({block: 'nearest'}), canvas.firstChild.getBoundingClientRect())"
    )
    return [{"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]} for x, y in points]


def drag_mouse(page, start, end, midway=lambda: None):
    first, last = on_canvas(page, start, end)
    page.mouse.move(**first)
    page.mouse.down()
    page.mouse.move((first["x"] + last["x"]) / 2, (first["y"] + last["y"]) / 2)
    midway()
    page.mouse.move(**last)
    page.mouse.up()


def touch(page, *steps):
    """Each step is where all fingers are on the screen, or something to call."""
    screen, down = page.context.new_cdp_session(page), 0
    for step in steps:
        if callable(step):
            step()
            continue
        kind, down = "touchStart" if len(step) > down else "touchMove", len(step)
        fingers = [finger | {"id": number} for number, finger in enumerate(step)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    screen.detach()


def drag_finger(page, start, end, midway=lambda: None):
    first, last = on_canvas(page, start, end)
    touch(page, [first], [{axis: (first[axis] + last[axis]) / 2 for axis in "xy"}], midway, [last])


def tap(page, point):
    page.touchscreen.tap(**on_canvas(page, point)[0])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, *names):
    for name in names:
        button(page, name).click()


def expect_saved(page):
    expect(page.locator("#unsaved")).to_be_empty()


def save(page):
    press(page, "Save")
    expect_saved(page)


def expect_zones(page, *labels):
    expect(page.locator("#zone-list button")).to_have_text(labels)


def seat_names(camera):
    return [seat.name for seat in camera.seats]


def near(*points):
    return tuple(pytest.approx(point, abs=0.006) for point in points)
