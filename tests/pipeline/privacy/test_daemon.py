"""Masks on the running daemon: its page, its clips and its `health`."""

import time

import av
import httpx
import pytest

from pipeline.config.saved_zones import SavedZones, Zones
from pipeline.daemon.service import Daemon
from pipeline.inference.opening import open_detector
from pipeline.privacy import clips
from tests.support.daemon import on_a_thread
from tests.support.events import configured, incident
from tests.support.media import street_video
from tests.support.parts import wait_for

LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]
ZONES = {"area": None, "seats": [], "doors": [], "masks": [LEFT_HALF]}


@pytest.fixture
def daemon(tmp_path, broker, weights, monkeypatch):
    """Camera `new` may be `old`, which had a mask. Camera `known` had none."""
    monkeypatch.setattr(clips, "AFTER_S", 0)
    known = {"name": "known", "source": str(street_video(tmp_path / "a.mp4", seconds=1)), "loop": True}
    SavedZones(configured(tmp_path, cameras=[known, {"name": "old"}])).save({"old": Zones(**ZONES)})
    sections = {"web": {"listen": "127.0.0.1:0"}, "captioner": {"backend": "none"}, "clips": {"keep": True}}
    config = configured(
        tmp_path, cameras=[known, known | {"name": "new"}], mqtt={"url": broker.url}, **sections
    )
    with on_a_thread(Daemon(config, open_detector(config.detector))) as daemon:
        wait_for(lambda: daemon.page_url)
        yield daemon


def test_saved_masks_apply_to_waiting_pictures_before_the_camera_gives_a_frame(tmp_path, weights):
    config = configured(tmp_path, cameras=[{"name": "cabin", "source": "rtsp://127.0.0.1:1/"}])
    saved = SavedZones(config)
    saved.save({"cabin": Zones(**ZONES)})
    daemon = Daemon(config, open_detector(config.detector))
    daemon._delivery.stop()
    assert daemon._captions.buffers["cabin"].masks == saved.config.cameras[0].masks != ()


def test_a_clip_has_the_mask_saved_just_before_and_a_camera_in_doubt_leaves_none(daemon, tmp_path):
    with httpx.Client(base_url=daemon.page_url, trust_env=False, timeout=60) as client:
        wait_for(lambda: client.get("/api/state").json()["health"], timeout_s=120)
        assert "No picture of camera new" in client.get("/api/state").json()["health"]["warnings"][0]
        wait_for(
            lambda: client.get("/page/view", params={"camera": "new", "picture": False}).json(), timeout_s=120
        )
        assert client.get("/page/view", params={"camera": "new", "picture": True}).json()["picture"] is None
        change = {
            "camera": "known",
            "revision": client.get("/page/cameras").json()[0]["revision"],
            "zones": ZONES,
        }
        client.put("/page/zones", json=[change]).raise_for_status()
    daemon._pictures.add_incident(event := incident(camera=None), time.monotonic())
    wait_for(lambda: daemon._pictures._clips.clips_of(event.incident_id), timeout_s=120)
    wait_for(lambda: list(tmp_path.glob("clips/*.mp4")))
    [clip] = tmp_path.glob("clips/*.mp4")
    assert clip.stem.endswith("-known")
    with av.open(clip) as container:
        images = [frame.to_ndarray(format="gray")[:-30] for frame in container.decode(video=0)]
    middle = images[0].shape[1] // 2
    assert len(images) > 3
    assert all(image[:, : middle - 30].max() < 30 < image[:, middle:].mean() for image in images)
