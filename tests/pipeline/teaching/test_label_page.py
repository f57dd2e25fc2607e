import cv2
import pytest
from playwright.sync_api import expect

from pipeline.teaching.dataset import Labelled, read_dataset
from pipeline.teaching.labelling import labelling_site
from tests.support.browser import chromium, tab
from tests.support.media import STREET
from tests.support.parts import wait_for

GUESS = Labelled("sitting", (0.25, 0.25, 0.5, 0.75))


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "data.yaml").write_text("train: images\nnames: [sitting, standing, pram]\n")
    for name in ("1 <b>&#.jpg", "2.jpg", "3.jpg"):
        cv2.imwrite(str(tmp_path / "images" / name), cv2.resize(cv2.imread(str(STREET)), (320, 240)))
    dataset = read_dataset(tmp_path)
    for picture in dataset.pictures:
        dataset.save(picture, [GUESS], is_checked=False)
    return dataset


@pytest.fixture
def url(dataset):
    site = labelling_site(dataset, 0)
    site.start()
    yield site.url
    site.stop()


def at(page, x, y):
    page.wait_for_function("() => document.querySelector('.sheet img')?.naturalWidth")
    page.wait_for_timeout(400)  # A picture can't be accepted before it has been seen.
    frame = page.locator(".sheet").bounding_box()
    return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]


def saved(dataset, *names):
    wait_for(lambda: tuple(each.name for each in dataset.labels(dataset.pictures[0])) == names)


def test_each_correction_is_saved_and_can_be_undone(browser, dataset, url):
    with tab(browser, url) as page:
        expect(page.get_by_role("heading")).to_have_text("3 of 3 left")
        page.mouse.click(*at(page, 0.3, 0.3))
        saved(dataset, "standing")
        page.mouse.move(*at(page, 0.9, 0.6))
        page.mouse.down()
        page.mouse.move(*at(page, 0.4, 0.5))
        page.mouse.up()
        saved(dataset, "standing", "sitting")
        page.keyboard.press("3")
        saved(dataset, "standing", "pram")
        assert dataset.labels(dataset.pictures[0])[1].box == pytest.approx((0.4, 0.5, 0.9, 0.6), abs=0.01)
        page.mouse.move(*at(page, 0.3, 0.3))
        expect(page.locator(".chosen")).to_have_text("standing")
        page.keyboard.press("Delete")
        saved(dataset, "pram")
        page.get_by_role("button", name="Accept").dblclick()
        expect(page.get_by_role("heading")).to_have_text("2 of 3 left")
        page.keyboard.press("z")
        expect(page.get_by_role("heading")).to_have_text("3 of 3 left")
        page.keyboard.press("Control+z")
        saved(dataset, "standing", "pram")
        at(page, 0, 0)
        page.keyboard.press("Enter")
        wait_for(lambda: dataset.unchecked() == dataset.pictures[1:])
        expect(page.get_by_role("status")).to_have_text("Saved")
        page.reload()
        expect(page.get_by_role("banner")).to_contain_text("2 of 3 lefttrain/2.jpg")


def test_a_picture_that_arrives_late_does_not_block_the_one_on_screen(browser, dataset, url):
    with tab(browser, url) as page:
        at(page, 0, 0)
        held = []
        page.route("**/picture?*2.jpg", lambda route: held.append(route))
        with page.expect_request("**/picture?*2.jpg"):
            page.keyboard.press("ArrowRight")
        page.keyboard.press("ArrowLeft")
        at(page, 0, 0)
        with page.expect_response("**/picture?*2.jpg"):
            held[0].continue_()
        at(page, 0, 0)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_have_text("2 of 3 left")


def test_a_lost_connection_loses_nothing_and_a_second_browser_overwrites_nothing(browser, dataset, url):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    with tab(browser, url, **phone) as page, tab(browser, url) as second:
        place = at(second, 0.3, 0.3)
        page.route("**/api/sheet", lambda route: route.abort())
        page.touchscreen.tap(*at(page, 0.3, 0.3))
        expect(page.get_by_role("status")).to_have_text("Not saved")
        assert page.evaluate("() => document.documentElement.scrollWidth") == 390
        page.unroute("**/api/sheet")
        page.get_by_role("button", name="Try again").click()
        saved(dataset, "standing")
        second.mouse.move(*place)
        second.get_by_role("button", name="Delete").click()
        expect(second.get_by_text("changed elsewhere")).to_be_visible()
        saved(dataset, "standing")
