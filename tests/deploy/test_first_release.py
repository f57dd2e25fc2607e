"""Today's code opens an outbox that release 0.1.0, from this repository's history, has written."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from pipeline.outputs.outbox.outbox import Outbox
from tests.support.events import configured, occupancy, waiting
from tests.support.parts import ROOT, missing

STORE = """
from pipeline.outputs.outbox.outbox import Outbox
outbox = Outbox(configured(sys.argv[1]), 0)
for message in outbox.store([occupancy() for _ in range(600)], 0)[:300]:
    outbox.accept(message.position)
outbox.close()
"""


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    if subprocess.run(["git", "archive", "-o", folder / "tree.tar", "4c334af"], cwd=ROOT).returncode:
        missing("this clone lacks the history; `git fetch --unshallow` gets it")
    subprocess.run(["tar", "-xf", "tree.tar"], cwd=folder, check=True)

    def run(script, *arguments):
        command = [
            sys.executable,
            "-c",
            f"import sys\nfrom tests.support.events import *{script}",
            *arguments,
        ]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)}, check=True)

    return run


def test_the_events_that_wait_in_its_outbox_go_on_in_their_stream(tmp_path, first_release):
    first_release(STORE, tmp_path)
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        outbox.store([occupancy()], 0)
        assert [event["seq"] for event in waiting(outbox)] == list(range(301, 602))
        assert len({event["stream_id"] for event in waiting(outbox)}) == 1


def test_its_damaged_outbox_is_salvaged_without_what_it_had_delivered(tmp_path, first_release):
    first_release(STORE, tmp_path)
    with (tmp_path / "outbox.sqlite").open("r+b") as file:
        for page in (2, 80):
            file.seek(page * 4096)
            file.write(bytes(4096))
    with closing(Outbox(configured(tmp_path), 0)) as outbox:
        numbers = [event["seq"] for event in waiting(outbox)]
        assert numbers[0] == 301
        assert 0 < outbox.health().dropped == 300 - len(numbers) < 10
