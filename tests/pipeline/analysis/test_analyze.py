import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import cv2
import pytest

from pipeline.config.cameras import Camera
from pipeline.config.loader import load_config
from pipeline.config.saved_zones import SavedZones, Zones
from pipeline.sources.recording import read_recording
from tests.support.captioner import ChatServer
from tests.support.daemon import CAPTIONING_CABINSIGHT
from tests.support.media import STREET, street_video
from tests.support.parts import ROOT

pytestmark = pytest.mark.usefixtures("weights")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return street_video(tmp_path_factory.mktemp("media") / "street.mp4", seconds=2)


def analyze(*arguments):
    done = subprocess.run(
        [*CAPTIONING_CABINSIGHT, "analyze", *arguments], capture_output=True, text=True, cwd=ROOT
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done, [json.loads(line) for line in done.stdout.splitlines()]


def of_type(events, event_type):
    return [event for event in events if event["type"] == event_type]


def test_videos_and_pictures_are_counted_listed_and_drawn(video, tmp_path):
    done, events = analyze(video, STREET, "--people", "--annotate", tmp_path / "out")
    assert done.returncode == 0
    for source in (video, STREET):
        own = [event for event in events if event["source"] == str(source)]
        assert of_type(own, "occupancy")[0]["media_time_s"] <= 1
        assert of_type(own, "occupancy")[-1]["standing"] >= 3
        assert set(of_type(own, "people")[-1]["people"][0]) == {"track", "box", "posture", "confidence"}
    assert not [event for event in events if "seq" in event]
    assert len(list(read_recording(tmp_path / "out" / "street.annotated.mp4", Camera()))) == 20
    assert len(list(read_recording(tmp_path / "out" / "bus.annotated.jpg", Camera()))) == 1


def test_an_annotated_copy_has_the_saved_masks_and_blurred_heads_unless_told_otherwise(tmp_path):
    config = tmp_path / "bus.yaml"
    config.write_text(f"{{state_dir: {tmp_path}, cameras: [{{name: cabin}}]}}")
    sky = Zones(area=None, seats=(), doors=(), masks=[[(0.5, 0), (1, 0), (1, 0.2), (0.5, 0.2)]])
    SavedZones(load_config([config])).save({"cabin": sky})

    def sharpness_of_a_face(*flags):
        analyze(STREET, "--config", config, "--annotate", tmp_path / "out.png", *flags)
        image = cv2.imread(tmp_path / "out.png")
        assert not image[:180, 380:].any()
        return cv2.Laplacian(image[375:415, 236:272], cv2.CV_32F).var()

    assert sharpness_of_a_face() < sharpness_of_a_face("--no-blur") / 5

    config.write_text(config.read_text().replace("cabin}", "front}"))
    done, _ = analyze(STREET, "--config", config, "--annotate", tmp_path / "renamed.png")
    assert (done.returncode, (tmp_path / "renamed.png").exists()) == (2, False)
    assert "it may be camera cabin" in done.stderr


def test_each_file_stands_alone_and_a_bad_one_costs_no_other(video, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    done, events = analyze(video, tmp_path / "broken.mp4", video, "--people")
    lines = [{key: value for key, value in event.items() if key not in ("id", "time")} for event in events]
    assert lines
    assert lines[: len(lines) // 2] == lines[len(lines) // 2 :]
    assert done.returncode == 2
    assert "broken.mp4 can't be read" in done.stderr


def test_the_named_camera_gives_the_zones_and_signals_are_replayed(video, tmp_path):
    sky = "[[0, 0], [1, 0], [1, 0.2], [0, 0.2]]"
    (tmp_path / "zones.yaml").write_text(f"cameras: [{{name: all}}, {{name: sky, area: {sky}}}]")
    (tmp_path / "signals.jsonl").write_text('{"time_s": 0, "speed_mps": 4}\n')
    options = "--config", tmp_path / "zones.yaml", "--camera", "sky", "--signals", tmp_path / "signals.jsonl"
    count = of_type(analyze(video, *options)[1], "occupancy")[-1]
    assert (count["total"], list(count["cameras"]), count["signals"]["speed_mps"]) == (0, ["sky"], 4)


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


def test_a_ride_is_one_dated_timeline_of_all_its_cameras(video, server, tmp_path):
    ride = tmp_path / "ride"
    (ride / "Rear").mkdir(parents=True)
    for name in ("front.MP4", "Rear/9.mp4", "Rear/10.mp4"):
        shutil.copy(video, ride / name)
    (ride / "Rear/11.mp4").write_bytes(b"cut off by a loss of power")
    captioner = f"captioner: {{backend: openai, url: '{server.url}', interval_s: 1}}"
    server.sees = {"pram"}
    (ride / "bus.yaml").write_text("cameras: [{name: front}, {name: rear}]\n" + captioner)
    point = '<trkpt lat="59.9" lon="10.7"><time>2026-03-01T07:15:00Z</time><speed>6</speed></trkpt>'
    (ride / "track.gpx").write_text(f'<gpx version="1.0"><trk><trkseg>{point}</trkseg></trk></gpx>')
    (ride / "doors.jsonl").write_text('{"time_s": 0, "doors_open": false}')

    done, events = analyze(
        *("--ride", ride, "--config", ride / "bus.yaml", "--start", "2026-03-01 08:15+01:00", "--people"),
        *("--signals", ride / "track.gpx", "--signals", ride / "doors.jsonl", "--annotate", tmp_path / "out"),
        "--captions",
    )

    assert done.returncode == 2
    assert "11.mp4 can't be read" in done.stderr
    count = of_type(events, "occupancy")[0]
    assert min(count["cameras"][name]["total"] for name in ("front", "rear")) >= 3
    assert (count["signals"]["speed_mps"], count["signals"]["doors_open"]) == (6, False)
    assert count["location"] == {"lat": 59.9, "lon": 10.7}
    assert {event["camera"] for event in of_type(events, "caption") if event["text"]} == {"front", "rear"}
    times_s = [event["media_time_s"] for event in events]
    assert times_s == sorted(times_s)
    start = datetime(2026, 3, 1, 7, 15, tzinfo=UTC)
    dated_s = [(datetime.fromisoformat(event["time"]) - start).total_seconds() for event in events]
    assert dated_s == pytest.approx(times_s, abs=0.002)
    assert len(list(read_recording(tmp_path / "out" / "front.annotated.mp4", Camera()))) == 20
    assert len(list(read_recording(tmp_path / "out" / "rear.annotated.mp4", Camera()))) == 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([STREET, "--camera", "front", "--camera", "rear"], "use --ride DIR"),
        ([STREET, "--ride", "."], "either videos and pictures, or one --ride"),
        ([STREET, "--start", "01/03/2026 08:15"], "as in 2026-03-01T08:15:00+01:00"),
        (["absent.mp4"], "absent.mp4 is not a file"),
        ([STREET, "--camera", "rear"], "no camera rear"),
        ([STREET, "--annotate", STREET], "would overwrite"),
        ([STREET, "--annotate", "out.mp4"], "end the name with .jpg"),
    ],
)
def test_bad_usage_gets_one_message(arguments, message):
    done, events = analyze(*arguments)
    assert (done.returncode, events) == (2, [])
    assert message in done.stderr


def test_help_loads_nothing_heavy():
    script = "import sys, pipeline.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT, check=True
    )
    assert not {"numpy", "av", "cv2", "torch", "openvino", "fastapi", "sqlalchemy"} & set(
        loaded.stdout.split()
    )


def test_a_turned_raw_export_is_said_to_be_so_and_options_mend_it(tmp_path):
    export = street_video(tmp_path / "export.mjpeg", "-q:v", 3, seconds=1, filters="hflip,vflip")
    done, _ = analyze(export)
    assert "`rotate: 180`" in done.stderr
    assert "is a guess" in done.stderr
    done, events = analyze(export, "--rotate", "180", "--fps", "10", "--aspect", "3:4")
    assert done.stderr == f"{export}: analysed 0.9 s\n"
    assert of_type(events, "occupancy")[-1]["standing"] >= 3
    assert "--rotate: Input should be 0, 90" in analyze(export, "--rotate", "45")[0].stderr
