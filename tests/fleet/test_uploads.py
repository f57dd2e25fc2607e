"""A vehicle's uploader against the depot's store, over a link that the test controls."""

import io
import random
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import av
import numpy as np
import pytest

from pipeline.config.root import Config
from pipeline.events.media import DOWN, media_topic
from pipeline.outputs.uploads.spool import SpoolFullError
from pipeline.outputs.uploads.uploader import PART_BYTES, Uploader
from pipeline.privacy.encoding import encode_clip, encode_still
from tests.support.depot import incident_id

MORNING = datetime(2027, 1, 15, 8, tzinfo=UTC)
CLIP = random.Random(0).randbytes(10 * PART_BYTES)


class Link:
    def __init__(self, depot, state_dir, **settings):
        self.depot, self.config = depot, Config(state_dir=state_dir, clips=settings)
        self.sent, self.now_s, self.masks = [], 0.0, ()
        self.restart()

    def restart(self):
        self.uploader = Uploader(
            self.config, lambda payload: self.sent.append(payload) or True, lambda _: self.masks
        )
        self.uploader.spool.scan()

    def add(self, kind, content):
        self.uploader.add(file_id := uuid4(), kind, UUID(incident_id(1)), "cabin", content)
        return f"/api/media/{file_id}"

    def run(self, seconds, is_lost=lambda: False):
        for _ in range(seconds):
            self.now_s += 1
            before = len(self.sent)
            self.uploader.step(MORNING + timedelta(seconds=self.now_s), self.now_s)
            arrived = [
                (media_topic("city", "bus-1", "up"), sent) for sent in self.sent[before:] if not is_lost()
            ]
            for _, receipt in self.depot.transfers.receive(arrived, self.depot.now_s) if arrived else []:
                if not is_lost():
                    self.uploader.take_receipt(DOWN.validate_json(receipt))

    @property
    def content_bytes(self):
        return sum(len(payload.partition(b"\n")[2]) for payload in self.sent)


@pytest.fixture(autouse=True)
def asked_for_clips(depot, bus):
    depot.receive(bus.unnumbered("health", pictures={"clips": True}), bus.incident())
    depot.post(depot.case(), "requests", kind="clip")


@pytest.mark.parametrize("seed", range(3))
def test_a_clip_arrives_whole_whatever_is_lost_and_however_often_the_power_is_cut(depot, tmp_path, seed):
    link, chance = Link(depot, tmp_path), random.Random(seed)
    path = link.add("clip", CLIP)
    for _ in range(60):
        link.run(10, lambda: chance.random() < 0.2)
        link.restart()
    assert depot.api.get(path).content == CLIP
    assert link.content_bytes < 2 * len(CLIP)
    assert list(tmp_path.glob("uploads/clips/*")) == []


@pytest.mark.parametrize("kind", ["still", "clip"])
@pytest.mark.parametrize("sending_s", [0, 2], ids=["waiting", "partly sent"])
def test_a_new_mask_covers_what_the_depot_does_not_have_yet(depot, tmp_path, kind, sending_s):
    noise = np.random.default_rng(0).integers(128, 256, (20, 382, 640, 3), np.uint8)
    link = Link(depot, tmp_path)
    link.add(kind, encode_still(noise[0]) if kind == "still" else encode_clip(enumerate(noise)))
    link.run(sending_s, is_lost=lambda: kind == "still" and bool(link.sent[1:]))
    [original] = tmp_path.glob("uploads/*/*")
    made_s = original.stat().st_mtime
    link.masks = (((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)
    link.restart()
    link.run(1)
    [copy] = tmp_path.glob("uploads/*/*")
    assert copy.stat().st_mtime == made_s
    link.restart()
    link.run(100)
    assert [file["media_id"] for file in depot.case()["media"] if file["complete"]] == [copy.name]
    with av.open(io.BytesIO(depot.api.get(f"/api/media/{copy.name}").content)) as received:
        images = np.array([frame.to_ndarray(format="gray") for frame in received.decode(video=0)])
    assert len(images) == (1 if kind == "still" else len(noise))
    assert images[:, :350, :300].max() < 30
    assert min(images[:, :, 340:].mean(), images[:, 370:].mean()) > 150  # The bar with the time stays too.


def test_a_file_that_cannot_be_masked_is_not_sent(depot, tmp_path):
    link = Link(depot, tmp_path)
    link.add("clip", CLIP)
    link.masks = (((0, 0), (1, 0), (1, 1)),)
    with pytest.raises(av.FFmpegError):
        link.run(1)
    link.run(10)
    assert not link.sent


def test_a_still_overtakes_a_clip(depot, tmp_path):
    link = Link(depot, tmp_path)
    clip = link.add("clip", CLIP)
    link.run(3)
    still = link.add("still", CLIP[:PART_BYTES])
    link.run(1)
    assert [depot.api.get(path).status_code for path in (still, clip)] == [200, 404]


def test_a_depot_that_never_answers_costs_one_part_and_a_question_a_minute(depot, tmp_path):
    link = Link(depot, tmp_path)
    link.add("still", CLIP[: 4 * PART_BYTES])
    link.run(3600, is_lost=lambda: True)
    assert link.content_bytes == PART_BYTES
    assert len(link.sent) < 70
    assert "ACL" in link.uploader.error
    link.run(61)
    assert link.uploader.error is None


def test_clips_leave_some_budget_for_stills_and_go_on_the_next_day(depot, tmp_path):
    link = Link(depot, tmp_path, daily_megabytes=0.1)
    clip = link.add("clip", CLIP)
    link.run(60)
    assert [(file["over_budget"], file["complete"]) for file in depot.case()["media"]] == [(True, False)]
    still = link.add("still", b"JPEG")
    link.run(60)
    link.restart()
    link.run(60)
    assert depot.api.get(still).content == b"JPEG"
    assert sum(map(len, link.sent)) <= 100_000
    link.now_s += 17 * 3600
    link.run(60)
    assert depot.api.get(clip).content == CLIP


def test_a_waiting_clip_is_never_dropped_for_another_but_a_damaged_one_is(depot, tmp_path):
    link = Link(depot, tmp_path, max_megabytes=0.2)
    link.add("clip", CLIP)
    with pytest.raises(SpoolFullError):
        link.add("clip", CLIP)
    [waiting] = tmp_path.glob("uploads/clips/*")
    waiting.write_bytes(waiting.read_bytes()[:-1])
    link.restart()
    link.add("clip", CLIP)
    assert not waiting.exists()


@pytest.mark.parametrize("damage", [lambda content: content[:-1] + b"?", lambda content: content[:-99], None])
def test_a_still_that_is_damaged_while_it_waits_costs_nothing_and_holds_up_no_clip(depot, tmp_path, damage):
    link = Link(depot, tmp_path)
    clip, _ = link.add("clip", CLIP), link.add("still", CLIP[:20_000])
    [still] = tmp_path.glob("uploads/stills/*")
    still.write_bytes(damage(still.read_bytes())) if damage else still.unlink()
    link.run(60)
    assert depot.api.get(clip).content == CLIP
    assert (link.content_bytes, link.uploader.spool.files, still.exists()) == (len(CLIP), {}, False)
    assert ("damaged" in (link.uploader.error or "")) == bool(damage)


def test_a_still_that_is_always_garbled_on_the_way_waits_for_the_next_day(depot, tmp_path, monkeypatch):
    link, receive = Link(depot, tmp_path), depot.transfers.receive
    clip, still = link.add("clip", CLIP), link.add("still", b"JPEG" * 5000)
    with monkeypatch.context() as patch:
        patch.setattr(
            depot.transfers,
            "receive",
            lambda arrived, now_s: receive(
                [(to, sent.replace(b"JPEG", b"GEPJ")) for to, sent in arrived], now_s
            ),
        )
        link.run(100)
    assert depot.api.get(clip).content == CLIP
    assert link.content_bytes <= len(CLIP) + 3 * 20_000
    assert "keeps failing" in link.uploader.error
    link.now_s += 17 * 3600
    link.run(10)
    assert depot.api.get(still).status_code == 200


def test_a_still_is_sent_though_the_disk_takes_nothing(depot, tmp_path):
    (tmp_path / "uploads").touch()
    link = Link(depot, tmp_path)
    still = link.add("still", CLIP[:20_000])
    link.uploader.spool.scan()
    link.run(10)
    assert depot.api.get(still).content == CLIP[:20_000]
    assert "can't be saved" in link.uploader.error
