import json
import os
import re
import subprocess

import pytest

from pipeline.checks.captioner import check_captioner
from pipeline.checks.report import memory_of
from pipeline.config.root import Config
from pipeline.outputs.outbox.files import lock_folder
from tests.support.captioner import ChatServer, events, faulty_python
from tests.support.media import street_video
from tests.support.parts import CABINSIGHT

pytestmark = pytest.mark.usefixtures("captioner_at_normal_priority")


def results(**sections):
    return list(check_captioner(Config.model_validate(sections), None))


@pytest.mark.usefixtures("weights")
def test_the_report_has_versions_known_answers_timings_and_memory_and_nothing_of_the_vehicle(tmp_path):
    config = {
        "vehicle": {"id": "private-bus"},
        "state_dir": str(tmp_path / "private-state"),
        "cameras": [
            {"name": "private-camera", "source": str(street_video(tmp_path / "private.mp4", seconds=1))}
        ],
        "captioner": {"python": faulty_python(tmp_path)},
    }
    (tmp_path / "bus.yaml").write_text(json.dumps(config))
    command = [*CABINSIGHT, "check", "--config", "bus.yaml", "--report", "report.json"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    report = json.loads(text := (tmp_path / "report.json").read_text())
    assert "private" not in text
    assert {"cabinsight", "openvino", "torch"} <= report["versions"].keys()
    trials = {trial["subject"]: trial for trial in report["trials"]}
    assert "on xpu, 16bit, 8 frames: needs 16.8 GiB" in trials["captioner plan"]["found"]
    assert trials["captioner known answer"]["found"] == 'it calls a green picture "Green."'
    assert min(trials["detector known answer"]["measured"].values()) > 0.5
    assert trials["detector"]["measured"]["detection_s"] > 0
    assert trials["caption"]["measured"]["host_peak_bytes"] > 10**7
    assert re.fullmatch(
        r'[\d.]+ s for "Nothing unusual.*"; a detection took \d+ ms beside it and \d+ ms alone',
        trials["caption"]["found"],
    )


def test_failures_are_told_apart_even_without_a_detector():
    (plan,) = results(captioner={"python": "/no/such/python"})
    assert (plan.subject, plan.verdict) == ("captioner plan", "failed")
    with ChatServer() as server:
        server.replies.extend([(401, ""), (200, events("I see no picture."))])
        _, caption = results(captioner={"backend": "openai", "url": server.url})
        _, known, _ = results(captioner={"backend": "openai", "url": server.url})
    assert (caption.subject, caption.verdict) == ("caption", "failed")
    assert "api_key" in caption.found
    assert (known.subject, known.verdict) == ("captioner known answer", "failed")


def test_no_second_copy_is_loaded_beside_a_running_daemon(tmp_path):
    lock = lock_folder(tmp_path / "state")
    sections = {"state_dir": tmp_path / "state", "captioner": {"python": "/no/such/python"}}
    assert ["the daemon is running" in result.found for result in results(**sections)] == [True]
    os.close(lock)
    assert [result.verdict for result in results(**sections)] == ["failed"]


def test_gpu_memory_is_counted_once_for_each_client_of_the_driver(tmp_path):
    (tmp_path / "7/fdinfo").mkdir(parents=True)
    (tmp_path / "7/status").write_text("VmHWM:\t    2048 kB\n")
    for descriptor in "34":
        (tmp_path / "7/fdinfo" / descriptor).write_text(
            "drm-client-id:\t9\ndrm-total-gtt:\t4 KiB\ndrm-total-vram0:\t6 MiB\ndrm-total-cycles-rcs:\t777\n"
        )
    assert memory_of(7, tmp_path) == {"host_peak_bytes": 2**21, "gpu_bytes": 6 * 2**20 + 4096}
