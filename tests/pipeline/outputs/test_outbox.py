"""Numbering, limits and the file's format."""

import json
import random
import shutil
import sqlite3
import time
from contextlib import closing
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.outputs.messages import Destination, Rank
from pipeline.outputs.outbox import files
from pipeline.outputs.outbox.outbox import ERASE_AFTER_S, NOTICE_S, Outbox
from tests.support.events import caption, configured, door, incident, occupancy, waiting

DAY_S = 86_400
VERSION_1 = """
CREATE TABLE ledger (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
CREATE TABLE messages (
    position INTEGER PRIMARY KEY, destination TEXT NOT NULL, rank INTEGER NOT NULL, topic TEXT NOT NULL,
    payload BLOB NOT NULL, checksum INTEGER NOT NULL
);
CREATE INDEX messages_by_rank ON messages (rank, position);
PRAGMA user_version = 1;
INSERT INTO messages VALUES (
    900, 'depot', 30, 'cabinsight/v1/city/bus-42/door', CAST('{"seq": 41}' AS BLOB), 2814901446
);
INSERT INTO ledger VALUES (1, '{
    "owner": "city/bus-42", "stream_id": "5b1e0c9e-3d0a-4a55-9f0e-0d6f1c2b7a10", "seq": 41, "clock_us": 1000,
    "dropped": 3, "totals": {"rear": [12, 9]}, "door_cycles": {"rear": 6}, "waltti_suffix": "a1B2c3D4e5",
    "open_incidents": [{
        "type": "incident", "incident_id": "0e7d5c1a-8b2f-4c6d-a3e9-71f4b5d6c802", "kind": "fall",
        "phase": "start", "severity": "critical", "camera": "cabin", "box": null, "counts": {}, "signals": {}
    }]
}');
"""


def write_database(folder, script):
    with closing(sqlite3.connect(folder / "outbox.sqlite")) as database:
        database.executescript(script)


def test_a_version_1_outbox_carries_on(tmp_path):
    write_database(tmp_path, VERSION_1)
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        outbox.store([occupancy()], 0)
        assert [event["seq"] for event in waiting(outbox)] == [41, 42]
        assert waiting(outbox)[1]["stream_id"] == "5b1e0c9e-3d0a-4a55-9f0e-0d6f1c2b7a10"
        assert (outbox.checkpoint.totals, outbox.checkpoint.door_cycles) == ({"rear": (12, 9)}, {"rear": 6})
        assert [opened.kind for opened in outbox.checkpoint.open_incidents] == ["fall"]
        assert (outbox.health().dropped, outbox.checkpoint.waltti_suffix) == (3, "a1B2c3D4e5")


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    write_database(tmp_path, VERSION_1 + "PRAGMA user_version = 2;")
    before = (tmp_path / "outbox.sqlite").read_bytes()
    for _ in range(2):  # The first refusal must give the lock back.
        with pytest.raises(InputError, match="has format 2, and this cabinsight reads format 1"):
            Outbox(configured(tmp_path), 0)
    assert (tmp_path / "outbox.sqlite").read_bytes() == before


def test_a_state_dir_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(InputError, match="can't be used as a folder"):
        Outbox(configured(tmp_path / "state"), 0)


def test_a_state_dir_may_have_any_name(tmp_path):
    with closing(Outbox(configured(tmp_path / "bus #1? 100% ø"), 0)):
        assert (tmp_path / "bus #1? 100% ø" / "outbox.sqlite").exists()


def test_a_disk_cloned_to_another_vehicle_starts_afresh_but_keeps_the_backlog(tmp_path):
    with closing(Outbox(configured(tmp_path), 0)) as original:
        original.store([door(), incident()], 0)
    with closing(Outbox(configured(tmp_path, vehicle={"id": "bus-43"}), 0)) as clone:
        assert (clone.checkpoint.seq, clone.checkpoint.totals, clone.checkpoint.open_incidents) == (0, {}, [])
        assert clone.checkpoint.stream_id != original.checkpoint.stream_id
        assert clone.checkpoint.waltti_suffix != original.checkpoint.waltti_suffix
        assert len(waiting(clone)) == 2


def test_text_that_is_not_unicode_is_stored_all_the_same(tmp_path):
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        outbox.store([caption("blå \ud800")], 0)
        assert waiting(outbox)[0]["text"] == "blå ?"


def test_only_incidents_without_an_end_are_restored(tmp_path):
    over, going_on = uuid4(), uuid4()
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        outbox.store([incident("start", over), incident("start", going_on), incident("end", over)], 0)
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        assert [opened.incident_id for opened in outbox.checkpoint.open_incidents] == [going_on]


def test_events_expire_after_a_week_of_running_time_across_restarts(tmp_path):
    with closing(Outbox(configured(tmp_path), 500)) as outbox:
        outbox.store([occupancy()], 500)
        outbox.store([occupancy()], 500 + 4 * DAY_S)
    with closing(Outbox(configured(tmp_path), 9e6)) as outbox:  # Each boot has its own monotonic clock.
        outbox.store([occupancy()], 9e6 + 2.9 * DAY_S)
        assert [event["seq"] for event in waiting(outbox)] == [1, 2, 3]
        outbox.store([occupancy()], 9e6 + 3.1 * DAY_S)
        assert [event["seq"] for event in waiting(outbox)] == [2, 3, 4]
        assert "too old" in outbox.health().error
        outbox.store([], 9e6 + 3.1 * DAY_S + NOTICE_S)
        assert (outbox.health().dropped, outbox.health().error) == (1, None)


def test_a_full_outbox_drops_old_occupancy_first_and_incidents_last(tmp_path):
    config = configured(tmp_path, outbox={"max_megabytes": 1})
    with closing(Outbox(config, 0)) as outbox:
        outbox.store([incident(), caption(incident_id=uuid4()), door(), caption(), occupancy()], 0)
        outbox.store([occupancy() for _ in range(2500)], 0)
        kept = [event["seq"] for event in waiting(outbox)]
        assert kept == [1, 2, 3, 4, *range(kept[4], 2506)]
        assert outbox.health().dropped == kept[4] - 5 > 0
        assert outbox.health().depth == len(kept)
        assert "the outbox was full" in outbox.health().error

        outbox.store([incident("end") for _ in range(2500)], 0)
        assert {event["type"] for event in waiting(outbox)} == {"incident"}
        assert waiting(outbox)[-1]["seq"] == 5005
    assert (tmp_path / "outbox.sqlite").stat().st_size < 3_000_000
    with closing(Outbox(config, 0)) as restarted:
        assert restarted.health().dropped == outbox.health().dropped


def test_an_acceptance_costs_no_write_of_its_own_while_events_keep_coming(tmp_path):
    log = tmp_path / "outbox.sqlite-wal"
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        [message] = outbox.store([occupancy()], 0)
        written = log.stat().st_size
        outbox.accept(message.position)
        outbox.store([], 10)
        assert (log.stat().st_size, outbox.health().depth) == (written, 0)
        outbox.store([], ERASE_AFTER_S)
        assert outbox.page(Destination.DEPOT, Rank.OCCUPANCY, 0, 10) == []


@pytest.mark.parametrize("seed", range(3))
def test_an_accepted_event_is_in_no_file_15_seconds_later(tmp_path, seed):
    chance, unaccepted, accepted = random.Random(seed), [], {}
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        for now_s in range(150):
            makers = chance.choices([occupancy, door, caption], k=chance.randrange(12) * (now_s < 130))
            unaccepted += outbox.store([make() for make in makers], now_s)
            chance.shuffle(unaccepted)
            for _ in range(min(len(unaccepted), chance.randrange(30) * (now_s > 40))):
                outbox.accept((message := unaccepted.pop()).position)
                accepted[json.loads(message.payload)["id"].encode()] = now_s
            if now_s % 7 == 0 and now_s > 90:  # The backlog has been sent.
                stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
                assert not [key for key, at_s in accepted.items() if now_s - at_s >= 15 and key in stored]
    assert len(accepted) > 300


def test_a_state_dir_that_is_restored_from_a_copy_reuses_no_number(tmp_path):
    def run():
        with closing(Outbox(configured(tmp_path / "state"), 0)) as outbox:
            [message] = outbox.store([door(totals=(7, 5))], 0)
        return tuple(map(json.loads(message.payload).get, ["stream_id", "seq"]))

    first = run()
    shutil.copytree(tmp_path / "state", tmp_path / "copy")
    second = run()
    time.sleep(0.02)  # Files are dated by a clock that ticks coarsely.
    shutil.copytree(tmp_path / "copy", tmp_path / "state", dirs_exist_ok=True)
    restored = run()
    assert second == (first[0], 2)
    assert restored[0] != first[0]
    assert run() == (restored[0], 2)


def test_a_state_dir_is_closed_to_other_users_unless_it_is_theirs_too(tmp_path, monkeypatch):
    tmp_path.chmod(0o1777)
    monkeypatch.setattr(files, "SYSTEM_FOLDERS", [str(tmp_path.resolve())])
    with pytest.raises(InputError, match="Other users can open"):
        Outbox(configured(tmp_path), 0)
    assert (tmp_path.stat().st_mode & 0o7777, list(tmp_path.iterdir())) == (0o1777, [])
    monkeypatch.undo()
    tmp_path.chmod(0o755)
    Outbox(configured(tmp_path), 0).close()
    assert tmp_path.stat().st_mode & 0o7777 == 0o700


@settings(max_examples=15)
@given(st.lists(st.sampled_from([occupancy, door, incident, caption, "accept", "restart"]), max_size=25))
def test_whatever_happens_seq_rises_by_one_and_only_accepted_events_leave(tmp_path_factory, steps):
    config = configured(tmp_path_factory.mktemp("state"))
    outbox, numbers, unaccepted = Outbox(config, 0), [], []
    for step in steps:
        if step == "restart":
            outbox.close()
            outbox = Outbox(config, 0)
        elif step != "accept":
            unaccepted += outbox.store([step()], 0)
            numbers.append(json.loads(unaccepted[-1].payload)["seq"])
        elif unaccepted:
            outbox.accept(unaccepted.pop(len(unaccepted) // 2).position)
    assert numbers == list(range(1, len(numbers) + 1))
    assert waiting(outbox) == [json.loads(message.payload) for message in unaccepted]
    assert outbox.health().depth == len(unaccepted)
    outbox.close()
