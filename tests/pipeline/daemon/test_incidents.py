"""Incidents that are not of the present: decided from an old frame, or left by an earlier run."""

import time
from contextlib import contextmanager
from datetime import datetime
from types import SimpleNamespace

import av
import numpy as np
import pytest

from pipeline.cabin.detection.requests import DetectionResult
from pipeline.cabin.incidents import lifecycle
from pipeline.captions.buffer import decode_jpeg
from pipeline.daemon.service import Daemon
from pipeline.events.cabin import Incident
from pipeline.sources.frame import Frame
from tests.support.captioner import ChatServer
from tests.support.daemon import on_a_thread
from tests.support.events import configured, delivering, drained, incident
from tests.support.parts import wait_for
from tests.support.rtsp import silent_camera

pytestmark = pytest.mark.usefixtures("captioner_at_normal_priority")

UNUSED_DETECTOR = SimpleNamespace(model="none", device="CPU", parallelism=1, warnings=[])
BOX = 0.4, 0.4, 0.6, 0.9


@pytest.fixture
def start(tmp_path, broker, subscriber):
    @contextmanager
    def running():
        with silent_camera() as source, ChatServer() as server:
            config = configured(
                tmp_path,
                cameras=[{"name": "cabin", "source": source}],
                mqtt={"url": broker.url},
                captioner={"backend": "openai", "url": server.url, "interval_s": 0},
                clips={"keep": True, "send": True},
                web={"listen": "127.0.0.1:0"},
            )
            with on_a_thread(Daemon(config, UNUSED_DETECTOR)) as daemon:
                wait_for(lambda: subscriber.events("health"))
                yield daemon

    return running


def age_s(image):
    return image[:100].mean() / 10


@pytest.mark.parametrize(
    ("late_s", "window_s", "clip_s", "still_s"),
    [(8, (12, 6.5), (18, 3), 8), (30, (19.8, 18.3), (19.8, 14.8), 19.8)],
    ids=["in the buffer", "older than the buffer"],
)
def test_the_caption_clip_and_still_of_a_late_fall_show_the_fall(
    start, tmp_path, subscriber, monkeypatch, late_s, window_s, clip_s, still_s
):
    """Each frame's grey level is ten times its age."""
    fall = Incident.model_validate(incident().model_dump(include=set(Incident.model_fields)) | {"box": BOX})
    with start() as daemon:
        now_s = time.monotonic()
        for level in range(250, -1, -2):
            picture = av.VideoFrame.from_ndarray(np.full((120, 160, 3), level, np.uint8))
            daemon._captions.keep("cabin", Frame(picture, now_s - level / 10))
        monkeypatch.setattr(daemon._cabin._vehicle, "add_detections", lambda *_: [fall])
        daemon._cabin.add_detections("cabin", DetectionResult(now_s - late_s, {}))
        [caption] = wait_for(lambda: subscriber.events("caption"))
        [clip] = wait_for(lambda: list(tmp_path.glob("clips/*.mp4")))
        spool = daemon._pictures._uploader.spool
        [still] = wait_for(lambda: list(spool.files.values()))
        now = daemon._stamper.utc(now_s)
    ages_s = [(now - datetime.fromisoformat(moment)).total_seconds() for moment in caption["window"].values()]
    assert (caption["error"], ages_s) == (None, pytest.approx(window_s, abs=0.5))
    with av.open(clip) as container:
        first, *_, last = (age_s(frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0))
    assert (first, last) == pytest.approx(clip_s, abs=0.6)
    assert age_s(decode_jpeg(spool.content(still)[0])) == pytest.approx(still_s, abs=0.5)


def test_an_incident_of_a_camera_that_is_gone_ends_as_interrupted(
    start, tmp_path, broker, subscriber, monkeypatch, caplog
):
    monkeypatch.setattr(lifecycle, "RESUME_WITHIN_S", 1)
    down = incident(camera="renamed").model_copy(update={"kind": "person_down", "box": BOX})
    with delivering(tmp_path, broker.url) as delivery:
        delivery.publish(down)
        drained(delivery, subscriber)
    with start():
        [end] = wait_for(
            lambda: subscriber.events("incident", incident_id=str(down.incident_id), phase="end")
        )
    assert (end["camera"], end["end_reason"]) == ("renamed", "interrupted")
    assert not [record for record in caplog.records if record.exc_info]
