"""From a real daemon's camera, over a slow uplink and the shipped ACL, to a dispatcher's browser."""

import io
import math
import subprocess

import av
import pytest
from playwright.sync_api import expect

from tests.support.broker import Mosquitto
from tests.support.browser import tab
from tests.support.daemon import running_daemon, write_config
from tests.support.depot import service
from tests.support.media import street_video
from tests.support.parts import ROOT, program, shared, wait_for
from tests.support.uplink import Uplink

pytestmark = pytest.mark.usefixtures("weights")


@pytest.fixture
def guarded_broker(tmp_path):
    (passwords := tmp_path / "passwords").touch(0o600)
    for user in ("bus-42", "fleet"):
        subprocess.run([program("mosquitto_passwd"), "-b", passwords, user, "secret"], check=True)
    settings = f"password_file {passwords}\nacl_file {ROOT}/deploy/mosquitto/cabinsight.acl"
    with Mosquitto(tmp_path, settings) as broker:
        broker.url = broker.url.replace("//", "//fleet:secret@")
        yield broker


def test_a_fall_is_seen_on_the_dashboard_and_its_clips_outlast_a_dead_zone(
    tmp_path, address, guarded_broker, browser
):
    road = street_video(tmp_path / "road.mp4", filters="scale=180:240")
    cameras = {
        "cabin": {"source": str(shared("footage/falls/gm-s1-fall-15.mp4")), "loop": True},
        "road": {"source": str(road), "loop": True, "role": "road"},
    }
    with service(address, guarded_broker) as api, Uplink(guarded_broker.port, 256_000 / 8) as uplink:
        config = write_config(
            tmp_path,
            uplink.url,
            cameras,
            mqtt={"url": uplink.url, "username": "bus-42", "password": "secret"},
            vehicle={"fleet": "city", "id": "bus-42"},
            clips={"keep": True, "send": True},
        )

        def media(kind):
            return [file for file in api.get(f"/api/cases/{case_id}").json()["media"] if file["kind"] == kind]

        with running_daemon(config), tab(browser, str(api.base_url)) as page:
            # On a busy computer the drop itself can be missed, and then `person_down` is the alert.
            case_id = wait_for(lambda: api.get("/page/summary").json()["alarm"], 180)["case_id"]
            assert not api.get(f"/api/cases/{case_id}").json()["time_uncertain"]  # Also with no NTP here.
            card = page.locator(f"[data-case='{case_id}']")
            expect(card.locator("img")).to_have_js_property("naturalWidth", 640)
            card.get_by_role("link", name="Open case").click()
            page.get_by_role("button", name="Fresh still").click()
            expect(page.locator("#case-pictures")).to_contain_text("road camera,")
            page.get_by_role("button", name="Get clips").click()
            wait_for(lambda: any(file["received_bytes"] for file in media("clip")), 120)
            uplink.cut()
            uplink.bytes_per_s = math.inf
            for camera in cameras:
                video = page.locator("figure", has_text=f"{camera} camera, clip").locator("video").first
                expect(video).to_have_js_property("readyState", 4, timeout=180_000)
        clip = next(file for file in media("clip") if file["complete"] and file["camera"] == "cabin")
        content = api.get(f"/api/media/{clip['media_id']}").content
    assert content == (tmp_path / f"state/clips/{clip['incident_id']}-cabin.mp4").read_bytes()
    with av.open(io.BytesIO(content)) as container:
        assert container.streams.video[0].frames > 20
