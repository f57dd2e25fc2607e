import errno
import os
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pytest

from detectors.types import Person
from pipeline.captions.buffer import FrameBuffer
from pipeline.config.root import Config
from pipeline.privacy import clips
from pipeline.privacy.footage import Footage, WallClock
from pipeline.privacy.pictures import Pictures
from pipeline.privacy.retention import Pruner, Retention
from pipeline.sources.frame import Frame
from tests.support.events import incident
from tests.support.parts import wait_for

CHEQUERED = np.repeat((np.indices((480, 640)) // 4).sum(axis=0)[..., None] % 2 * 255, 3, 2).astype(np.uint8)
STANDING = Person(1, (0.4, 0.1, 0.6, 0.9), np.zeros((17, 3), np.float32), 0.9)
HEAD, LEGS = np.s_[80:160, 280:360], np.s_[300:400, 280:360]
MASK = ((0.8, 0.0), (1.0, 0.0), (1.0, 1.0), (0.8, 1.0))
NOW = datetime(2027, 3, 1, tzinfo=UTC)
HOURS_72 = 72 * 3600
UNSET = datetime(1970, 1, 2, tzinfo=UTC)


def frame(time_s, image=CHEQUERED):
    return Frame(av.VideoFrame.from_ndarray(image, format="bgr24"), time_s, masks=(MASK,))


def film(state_dir, camera, until, **settings):
    """Two seconds of three cameras, with one detection. Then an incident."""
    cameras = [{"name": "cabin"}, {"name": "rear"}, {"name": "road", "role": "road"}]
    rings = {camera["name"]: FrameBuffer() for camera in cameras}
    pictures = Pictures(Config(state_dir=state_dir, clips=settings, cameras=cameras), rings, delivery=None)
    start_s = int(time.monotonic()) - 3
    for name, ring in rings.items():
        pictures.show(name, frame(start_s), [STANDING] * (name != "road"))
        for number in range(20):
            ring.keep(frame(start_s + number / 10))
    pictures.add_incident(event := incident(camera=camera), time.monotonic())
    wait_for(until)
    pictures.stop()
    return {path.stem.removeprefix(f"{event.incident_id}-"): path for path in state_dir.glob("clips/*")}


@pytest.fixture(autouse=True)
def patient_stop(monkeypatch):
    monkeypatch.setattr(clips, "STOP_TIMEOUT_S", 60)


def test_a_clip_is_smooth_and_timed_with_heads_blurred_and_masks_black(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "AFTER_S", 0.1)
    saved_clips = film(tmp_path, "cabin", lambda: list(tmp_path.glob("clips/*.mp4")), keep=True)
    assert saved_clips.keys() == {"cabin", "road"}
    with av.open(saved_clips["cabin"]) as container:
        times_s, images = zip(
            *[(f.time, f.to_ndarray(format="gray")) for f in container.decode(video=0)], strict=True
        )
    assert times_s == pytest.approx(np.arange(20) / 10)
    assert images[-1][HEAD].std() < 20 < 80 < images[-1][LEGS].std()
    assert images[-1][:470, 540:].max() < 20
    assert np.abs(images[0][480:].astype(int) - images[-1][480:]).max() > 100  # The time has moved on.
    with av.open(saved_clips["road"]) as container:
        assert next(container.decode(video=0)).to_ndarray(format="gray")[20:460, 20:480].std() < 30


def test_stopping_saves_what_there_is_of_every_camera_for_the_whole_vehicles_incident(tmp_path):
    assert film(tmp_path, None, lambda: True, keep=True).keys() == {"cabin", "rear", "road"}


def picture_at_one_second(frames, detections):
    footage = Footage(ring := FrameBuffer(), 10, is_road=False, label="cabin")
    for time_s, image in frames:
        ring.keep(frame(time_s, image))
    for time_s, people in detections:
        footage.add(frame(time_s, dict(frames).get(time_s, frames[0][1])), people)
    return dict(footage.cut(-99, 99).pictures(WallClock(NOW, 0, synced=True)))[1][..., 0]


@pytest.mark.parametrize("missed_s", [1, 15, 600])
def test_a_head_stays_blurred_while_the_detector_misses_it(missed_s):
    detections = (1 - missed_s, [STANDING]), (0.9, []), (1, [])
    assert picture_at_one_second([(1, CHEQUERED)], detections)[HEAD].std() < 20


LEFT, RIGHT = (replace(STANDING, box=(x, 0.1, x + 0.1, 0.9)) for x in (0.1, 0.65))


@pytest.mark.parametrize(
    "detections",
    [
        pytest.param([(0.8, [LEFT]), (1.2, [RIGHT])], id="between two detections"),
        pytest.param([(0.8, []), (1.2, [RIGHT])], id="before its first detection"),
        pytest.param([(0.8, [LEFT]), (1, []), (1.2, [])], id="lost on the way"),
        pytest.param([(0.8, [])], id="after the last detection"),
        pytest.param([], id="with no detector"),
    ],
)
def test_a_head_is_blurred_where_no_detection_has_it(detections):
    empty = np.full_like(CHEQUERED, 128)
    passing = empty.copy()
    passing[HEAD] = CHEQUERED[HEAD]
    assert picture_at_one_second([(0.8, empty), (1, passing), (1.2, empty)], detections)[HEAD].std() < 20


def test_by_default_nothing_is_kept_or_left_to_send_and_old_clips_still_expire(tmp_path):
    old = saved(tmp_path / "clips", "old", datetime.now(UTC) - timedelta(hours=73))
    saved(tmp_path / "uploads", "from when sending was on", NOW)
    film(tmp_path, "cabin", lambda: not old.exists())
    assert list(tmp_path.rglob("*")) == [tmp_path / "clips"]


def test_on_a_full_disk_a_clip_is_reported_can_be_asked_for_and_is_saved_later(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(clips, "AFTER_S", 0.1)
    monkeypatch.setattr(clips, "RETRY_S", 0.1)
    footage = Footage(ring := FrameBuffer(), 10, is_road=False, label="cabin")
    ring.keep(frame(time.monotonic()))
    keeper, incident_id = (
        clips.ClipKeeper(Config(state_dir=tmp_path), {"cabin": footage}),
        incident().incident_id,
    )
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        keeper.keep(incident_id, ["cabin"], time.monotonic(), WallClock(NOW, time.monotonic(), synced=True))
        wait_for(lambda: "No space left" in (keeper.error or ""))
        waiting = keeper.clips_of(incident_id)["cabin"].content
    wait_for(lambda: keeper.error is None)
    keeper.stop()
    assert [path.read_bytes() for path in tmp_path.glob("clips/*")] == [waiting]


@pytest.mark.parametrize(
    ("name", "retention_h"),
    [
        ("clips/a.mp4.new", 72),
        ("uploads/clips/a", 72),
        ("uploads/stills/a", 72),
        ("uploads/unfinished", 72),
        ("incidents.json", 72),
        ("outbox-damaged-2.sqlite-wal", 7 * 24),
    ],
)
def test_every_file_with_pictures_or_events_expires(tmp_path, name, retention_h):
    for age_h, is_kept in ((retention_h - 1, True), (retention_h + 1, False)):
        moment = datetime.now(UTC) - timedelta(hours=age_h)
        files = [saved(tmp_path, each, moment) for each in (name, "zones.json", "outbox.sqlite")]
        Pruner(Config(state_dir=tmp_path)).prune()
        assert [path.exists() for path in files] == [is_kept, True, True]


def saved(folder, name, moment):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(bytes(1000))
    os.utime(folder / name, (moment.timestamp(), moment.timestamp()))
    return folder / name


@pytest.mark.parametrize(("max_megabytes", "kept"), [(500, {"1", "2", "71"}), (0.0025, {"1", "2"})])
def test_the_oldest_go_first(tmp_path, max_megabytes, kept):
    for age_h in (2, 73, 1, 71):
        saved(tmp_path, str(age_h), NOW - timedelta(hours=age_h))
    Retention(tmp_path, "*", HOURS_72, max_megabytes * 1e6).prune(NOW, 0)
    assert {path.name for path in tmp_path.iterdir()} == kept


@pytest.mark.parametrize("dated", [UNSET, NOW + timedelta(days=900)], ids=["1970", "years ahead"])
def test_a_clip_with_a_wrong_date_is_kept_and_expires_after_a_restart(tmp_path, dated):
    clip = saved(tmp_path, "clip", dated)
    Retention(tmp_path, "*", HOURS_72).prune(NOW, 0)
    assert clip.exists()
    Retention(tmp_path, "*", HOURS_72).prune(NOW + timedelta(hours=73), 0)
    assert not clip.exists()


def test_under_an_unset_clock_clips_expire_by_running_time(tmp_path):
    clip = saved(tmp_path, "clip", NOW)
    retention = Retention(tmp_path, "*", HOURS_72)
    retention.prune(UNSET, 0)
    assert clip.exists()
    retention.prune(UNSET, 73 * 3600)
    assert not clip.exists()
