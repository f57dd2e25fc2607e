"""The page in real Chromium, on the real daemon."""

import httpx
from playwright.sync_api import expect

from pipeline.config.loader import load_config
from tests.support import events
from tests.support.browser import tab
from tests.support.daemon import running_daemon, write_config
from tests.support.editor import drag_mouse, press, save
from tests.support.media import street_video
from tests.support.parts import free_port, is_listening, wait_for

PAVEMENT = {(0.1, 0.95): (0, 0), (0.9, 0.95): (2, 0), (0.8, 0.7): (2, 4), (0.2, 0.7): (0, 4)}


def test_an_installers_visit_after_a_power_cut(browser, broker, subscriber, weights, tmp_path):
    """The cut left an incident open and the saved zones empty."""
    port, video = free_port(), street_video(tmp_path / "street.mp4", seconds=9)
    floor = [{"at": list(at), "metres": list(metres)} for at, metres in PAVEMENT.items()]
    area = [[0.1, 0], [1, 0], [1, 1], [0.1, 1]]  # Without the sliver of a fourth person.
    cameras = {"cabin": {"source": str(video), "loop": True, "floor": floor, "area": area}}
    web = {"listen": f"127.0.0.1:{port}"}
    config = write_config(tmp_path, broker.url, cameras, web=web, vehicle=events.VEHICLE)
    with events.delivering(tmp_path / "state", broker.url) as delivery:
        delivery.publish(
            events.incident().model_copy(update={"kind": "person_down", "summary": "Someone is down"})
        )
        wait_for(lambda: subscriber.events("incident"))
    (tmp_path / "state" / "zones.json").touch()
    url = f"http://127.0.0.1:{port}/"
    with running_daemon(config):
        wait_for(lambda: is_listening(port), timeout_s=240)
        with tab(browser, f"{url}#zones") as page:
            expect(page.locator("#incidents")).to_contain_text("Someone is down")
            expect(page.locator("#alerts")).to_contain_text("zones.json are damaged")
            press(page, "Confirm masks")
            sitting = page.locator("#camera-counts .sitting strong")
            expect(page.locator("#canvas .person.standing").nth(2)).to_be_visible()
            expect(page.locator("#zones .plan .place").nth(2)).to_be_visible()
            expect(sitting).to_have_text("0")
            press(page, "Seat")
            drag_mouse(page, (0.26, 0.37), (0.44, 0.63))  # Round the man in the dark coat, down to his hips.
            page.get_by_label("Name").fill("window")
            save(page)
            expect(page.locator("#alerts")).not_to_contain_text("zones.json")
            # The seat is in use at once, but does not make a sitter of someone who plainly stands.
            wait_for(lambda: subscriber.events("occupancy", status="STANDING_ROOM_ONLY", standing=3))
            page.get_by_label("Kind").select_option("driver")
            save(page)
            expect(page.locator("#camera-counts .standing strong")).to_have_text("2")
            wait_for(lambda: subscriber.events("occupancy", total=2))

            press(page, "Mask")
            drag_mouse(page, (0.01, 0.3), (0.5, 0.9))  # Over all but the man on the right.
            with page.expect_download() as export:
                press(page, "Save and export YAML")
            expect(page.locator("#canvas .person")).to_have_count(1)
            (camera,) = load_config([config, export.value.path()]).cameras
            assert (camera.seats[0].name, len(camera.masks)) == ("window", 1)
        assert 'cabinsight_camera_state{camera="cabin"' in httpx.get(f"{url}metrics", trust_env=False).text
