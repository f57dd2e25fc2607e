"""Saving zones beside another installer, or over a poor connection, in real Chromium."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.browser import tab
from tests.support.editor import (
    TABLET,
    button,
    choose_camera,
    drag_finger,
    drag_mouse,
    editor_tab,
    expect_saved,
    expect_zones,
    press,
    save,
    seat_names,
    serving_street,
)

LEFT, RIGHT = ((0.4, 0.1), (0.5, 0.3)), ((0.7, 0.1), (0.8, 0.3))


@contextmanager
def two_installers(browser, tmp_path):
    """One with a mouse and one with a tablet, each holding the Seat tool."""
    with (
        serving_street(tmp_path) as (server, saved),
        editor_tab(browser, server) as first,
        editor_tab(browser, server, **TABLET) as second,
    ):
        for page in (first, second):
            press(page, "Seat")
        yield first, second, saved


def left_edges(camera):
    return sorted(round(seat.polygon[0][0], 1) for seat in camera.seats)


def test_a_conflict_survives_a_double_click_shows_both_sets_and_gives_three_ways_out(browser, tmp_path):
    with two_installers(browser, tmp_path) as (first, second, saved):
        outcomes = {
            "Keep both": [0.1, 0.4, 0.7],
            "Keep only mine": [0.1, 0.7],
            "Keep only theirs": [0.1, 0.4],
        }
        for choice, edges in outcomes.items():
            drag_finger(second, *RIGHT)
            drag_mouse(first, *LEFT)
            save(first)
            saves = len(saved)
            button(second, "Save").dblclick()
            expect(second.locator("#conflict")).to_contain_text(
                "They, in orange: added seat-2.You: added seat-2."
            )
            expect(second.locator("#canvas .theirs")).to_have_count(1)
            expect(button(second, "Save")).to_be_disabled()
            assert len(saved) == saves
            press(second, choice)
            expect_saved(second)
            assert left_edges(saved[-1]["cabin"]) == edges
            expect(first.locator("#zone-list button")).to_have_count(len(edges))
            second.once("dialog", lambda dialog: dialog.accept())
            press(second, "Use the files' zones")
            for page in (first, second):
                expect_zones(page, "1A")


def test_undo_takes_back_only_ones_own_steps_and_a_save_in_mid_drag_is_survived(browser, tmp_path):
    with two_installers(browser, tmp_path) as (first, second, saved):
        drag_finger(second, *RIGHT)
        save(second)
        expect_zones(first, "1A", "seat-2")
        drag_mouse(first, *LEFT)
        save(first)
        expect_zones(second, "1A", "seat-2", "seat-3")
        press(second, "Undo")
        expect(button(second, "Undo")).to_be_disabled()
        save(second)
        assert left_edges(saved[-1]["cabin"]) == [0.1, 0.4]

        def first_deletes_that_seat():
            expect_zones(first, "1A", "seat-3")
            press(first, "1A", "Delete")
            with second.expect_response("**/page/cameras"):
                save(first)

        press(second, "Move")
        drag_finger(second, (0.2, 0.7), (0.3, 0.7), midway=first_deletes_that_seat)
        press(second, "Seat")
        drag_finger(second, *RIGHT)
        press(second, "Save", "Keep both")
        expect_saved(second)
    assert left_edges(saved[-1]["cabin"]) == [0.2, 0.4, 0.7]


def test_seats_drawn_at_once_in_two_cameras_do_not_become_one(browser, tmp_path):
    with two_installers(browser, tmp_path) as (first, second, saved):
        choose_camera(second, "rear")
        drag_finger(second, *RIGHT)
        drag_mouse(first, *LEFT)
        second.route("**/page/overview", lambda route: route.abort())  # It hears nothing of the other's save.
        save(first)
        save(second)
    assert [seat_names(saved[-1][name]) for name in ("cabin", "rear")] == [
        ["1A", "seat-2"],
        ["seat-1", "seat-3"],
    ]


def test_two_tabs_keep_their_own_drafts_and_a_new_tab_can_take_in_both(browser, tmp_path):
    with serving_street(tmp_path) as (server, saved), editor_tab(browser, server) as first:

        def another_tab():
            page = first.context.new_page()
            page.goto(first.url)
            expect(page.locator("#canvas img")).to_be_visible()
            return page

        def draw_seat(page, box):
            press(page, "Seat")
            drag_mouse(page, *box)
            expect_zones(page, "1A", "seat-2")

        draw_seat(first, LEFT)
        second = another_tab()
        draw_seat(second, RIGHT)
        press(second, "Leave it out")
        for page in (first, second):
            page.reload()
            expect_zones(page, "1A", "seat-2")
            expect(button(page, "Take it into this tab")).to_have_count(1)
        third = another_tab()
        first.close(), second.close()
        offers = button(third, "Take it into this tab")
        for left in (2, 1):
            expect(offers).to_have_count(left)
            offers.first.click()
        save(third)
        assert third.evaluate("Object.keys(localStorage)") == []
    assert left_edges(saved[-1]["cabin"]) == [0.1, 0.4, 0.7]
    assert seat_names(saved[-1]["cabin"]) == ["1A", "seat-2", "seat-3"]


def test_save_is_busy_while_it_runs_and_a_lost_answer_loses_nothing(browser, tmp_path):
    with serving_street(tmp_path) as (server, saved), editor_tab(browser, server) as page:
        held = []
        page.route("**/page/zones", lambda route: held.append(route))
        press(page, "Seat")
        drag_mouse(page, *LEFT)
        button(page, "Save").dblclick()
        expect(button(page, "Saving…")).to_be_disabled()
        while not held:
            page.evaluate("null")  # Playwright hands over a request only during a call.
        drag_mouse(page, *RIGHT)
        held.pop().continue_()
        expect(page.locator(".toast")).to_contain_text("Saved")
        expect(page.locator("#unsaved")).to_have_text("Not saved: cabin")
        assert (held, left_edges(saved[-1]["cabin"])) == ([], [0.1, 0.4])

        page.unroute("**/page/zones")
        page.route("**/page/zones", lambda route: route.abort(), times=1)
        press(page, "Save")
        expect(page.locator("#refusal")).to_have_text(
            "There is no connection to the server. Your drawing is still here."
        )
        page.route("**/page/zones", lambda route: route.fetch() and route.abort(), times=1)
        save(page)
    assert left_edges(saved[-1]["cabin"]) == [0.1, 0.4, 0.7]


TWO_DRAFTS_AT_RANDOM = """async () => {
  const { Draft } = await import("/page/draft.js");
  const { newShape, toShapes, toZones } = await import("/page/shapes.js");
  let seed = 1, names = 0;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const points = () => [[random(1e6), 0], [1, 0], [1, 1]];
  const faults = [];
  for (let ride = 0; ride < 200; ride++) {
    let camera = { revision: 0, zones: { area: null, seats: [], doors: [], masks: [], floor: [] } };
    const drafts = ["a", "b"].map((owner) =>
      new Draft({ base: toShapes(camera.zones), revision: 0 }, () => `${owner}${++names}`));
    for (let step = 0; step < 60; step++) {
      const who = random(2), draft = drafts[who], isOwn = ({ name }) => name?.startsWith("ab"[who]);
      const others = () => String(camera.zones.seats.filter((seat) => !isOwn(seat)).map(JSON.stringify));
      const own = draft.shapes.filter(isOwn), before = others();
      draft.select(own[random(own.length || 1)]?.id);
      const catchUp = () => draft.revision !== camera.revision && draft.rebase(camera);
      const save = () => {
        catchUp();
        camera = { revision: camera.revision + 1, zones: toZones(draft.shapes) };
        Object.assign(draft, { base: draft.shapes, revision: camera.revision });
      };
      [
        () => draft.add(newShape("seat", { kind: "seat", points: points() })),
        () => draft.shape && draft.change({ points: points() }),
        () => draft.shape && draft.change({ name: `${"ab"[who]}${++names}` }),
        () => draft.shape && draft.remove(),
        () => draft.undo(), () => draft.undo(), () => draft.redo(), catchUp, save, save,
      ][random(10)]();
      draft.settle();
      if (others() !== before) faults.push([ride, step]);
    }
  }
  return faults;
}"""


def test_no_order_of_edits_undos_and_saves_touches_the_other_installers_seats(browser, tmp_path):
    with serving_street(tmp_path) as (server, _), tab(browser, f"{server.url}healthz") as page:
        assert page.evaluate(TWO_DRAFTS_AT_RANDOM) == []
