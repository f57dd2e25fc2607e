import re
import signal
import socket
import subprocess
from functools import partial

import av
import httpx
import pytest

from pipeline.analysis import analyse
from pipeline.config.cameras import Camera
from pipeline.config.detector import DetectorSettings
from pipeline.config.root import Config
from pipeline.demo import parts
from pipeline.demo.show import run_demo
from pipeline.demo.transcript import Transcript
from pipeline.errors import InputError
from pipeline.inference.opening import open_detector
from pipeline.sources.recording import read_recording
from tests.support import events
from tests.support.captioner import faulty_python
from tests.support.media import ONE_MAN, STREET, street_video
from tests.support.parts import CABINSIGHT, CACHE, missing, shared
from vlm.checkpoints import SMOLVLM

pytestmark = pytest.mark.usefixtures("captioner_at_normal_priority")


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    """An empty models folder behind a firewall: every download goes to a loopback port that refuses it."""
    folder = tmp_path / "models"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("CABINSIGHT_MODELS", str(folder))
        monkeypatch.setenv("HF_HUB_CACHE", str(folder))
        yield folder


def put_in_place(models, pattern):
    for path in list((CACHE / "models").glob(pattern)) or missing(f"no {pattern}; `make test` gets it"):
        (models / path.name).symlink_to(path)


def sizes_in(video):
    with av.open(video) as container:
        return [(frame.width, frame.height) for frame in container.decode(video=0)]


def test_behind_a_firewall_it_says_what_it_swapped_and_still_counts_and_captions(
    models, tmp_path, monkeypatch, capsys
):
    put_in_place(models, "hub")
    monkeypatch.setattr(
        parts, "CaptionerSettings", partial(parts.CaptionerSettings, python=faulty_python(tmp_path))
    )
    fetched = []
    monkeypatch.setattr(parts, "fetch_captioner", fetched.append)
    monkeypatch.setattr(parts, "_STILL_FRAMES", 4)
    run_demo([], stay=False)
    output = capsys.readouterr().out
    (swaps,) = re.findall(".*swaps in.*", output)
    assert all(part in swaps for part in ("detr-resnet-50", "photograph", "yolo11n-pose.pt", str(models)))
    assert re.search(r"Page: +http://127\.0\.0\.1:\d+/", output)
    assert re.search(r"occupancy +0 sitting, 4 standing", output)
    assert re.search(r'caption +ask, camera cabin: "No\."', output)
    assert [settings.model for settings in fetched] == [SMOLVLM]
    assert set(sizes_in("cabinsight-demo.mp4")) == {(480, 360)}


def test_a_slow_computer_steps_through_the_clips_and_still_shows_the_fall(
    models, tmp_path, monkeypatch, capsys
):
    put_in_place(models, "yolo11n-pose*")
    fall, *others = (clip.name for clip in parts.CLIPS.values())
    (models / fall).symlink_to(shared(f"footage/falls/{fall}"))
    for name in others:
        street_video(models / name, seconds=1, fps=3)
    monkeypatch.setattr(
        parts, "CaptionerSettings", partial(parts.CaptionerSettings, python=faulty_python(tmp_path))
    )
    monkeypatch.setattr(parts, "fetch_captioner", lambda _: None)
    monkeypatch.setattr(parts, "_SLOWEST_ROUND_S", 0)
    monkeypatch.setattr(parts, "_TIMED_ROUNDS", 1)
    run_demo([], stay=False)
    output = capsys.readouterr().out
    assert "too slow or busy" in output
    assert "fall starts (critical), camera front" in output
    assert re.search(r'caption +fall, camera front, id \w+: "', output)
    assert set(sizes_in("cabinsight-demo.mp4")) == {(1440, 480)}


def test_the_warm_up_compiles_every_shape_that_a_fall_needs(models, monkeypatch):
    put_in_place(models, "yolo11n*")
    video, shapes = shared(f"footage/falls/{parts.CLIPS['front'].name}"), set()
    detector = open_detector(DetectorSettings())
    detect = detector.detect
    detector.detect = lambda image, stage: shapes.add((stage, image.shape)) or detect(image, stage)
    monkeypatch.setattr(parts, "_TIMED_ROUNDS", 1)
    parts._warm_up(detector, [video])
    warmed = set(shapes)
    steps = analyse(read_recording(video, Camera()), Config(cameras=[Camera()]), detector)
    assert any(report.type == "incident" for step in steps for report in step.reports)
    assert shapes == warmed


def test_stay_serves_the_page_until_interrupted_and_then_leaves_the_video(models, tmp_path, weights):
    put_in_place(models, "yolo11n-pose*")
    video = street_video(tmp_path / "my ride.mp4", seconds=10, filters=ONE_MAN)
    as_background_job = "sh", "-c", 'trap "" INT; exec "$@"', "sh"
    command = [*as_background_job, *CABINSIGHT, "demo", "--stay", video, video]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = next(found[1] for line in demo.stdout if (found := re.match(r"Page: +(\S+)", line)))
            assert any("(good)" in line for line in demo.stdout)
            occupancy = httpx.get(f"{address}api/state").json()["occupancy"]
            demo.send_signal(signal.SIGINT)
            ending = demo.stdout.read()
            demo.wait()
        finally:
            demo.kill()
    assert list(occupancy["cameras"]) == ["camera-1", "camera-2"]
    assert demo.returncode == 0
    assert "stopped" in ending
    assert set(sizes_in("cabinsight-demo.mp4")) == {(720, 480)}


def test_an_incident_is_told_by_its_summary_first():
    incident = events.incident().model_copy(update={"summary": "A standing passenger fell."})

    assert re.search(
        r"incident +A standing passenger fell\. \[fall starts", Transcript().line(incident, 1).plain
    )


@pytest.mark.parametrize(("name", "reason"), [("absent.mp4", "No such file"), (STREET, "is a picture")])
def test_a_bad_video_is_refused_before_anything_is_downloaded(tmp_path, name, reason):
    with pytest.raises(InputError, match=reason):
        parts.gather([tmp_path / name], tmp_path, SMOLVLM)
