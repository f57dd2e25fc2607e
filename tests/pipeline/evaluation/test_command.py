import json
import re
import shutil

import pytest
from typer.testing import CliRunner

from pipeline.cli import app
from tests.support.media import STREET
from tests.support.parts import shared

pytestmark = pytest.mark.usefixtures("weights")


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_table_names_the_files_that_went_wrong(tmp_path):
    labels = {"right.jpg": "standing", "[wrong].jpg": "lying"}
    for name in labels:
        shutil.copy(STREET, tmp_path / name)
    man = [0.06, 0.37, 0.3, 0.84]
    truth = {name: {"people": [{"box": man, "posture": posture}]} for name, posture in labels.items()}
    (tmp_path / "truth.json").write_text(json.dumps(truth))

    table = evaluate(tmp_path)

    assert re.search(r"right posture +1 of 2 \(50.0%\)", table)
    assert "[wrong].jpg" in table
    assert "right.jpg" not in table


def test_a_real_stop_is_counted_right_both_ways():
    summary = json.loads(evaluate(shared("footage"), "--only", "doors/rear-3", "--json"))

    assert summary["crossings_miscounted"] == {"hits": 0, "of": 2}
    assert summary["files"]["doors/rear-3.mp4"]["boardings"] == {"counted": 1, "true": 1}
    assert summary["false_alarms"] == {"hits": 0, "of": 1}
