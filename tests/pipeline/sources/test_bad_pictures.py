"""A camera that goes wrong after two good seconds, through a real encoder, the detector and the logic."""

import pytest

from pipeline.analysis import analyse
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.inference.opening import open_detector
from pipeline.sources.recording import read_recording
from tests.support.media import NOISE, ffmpeg, street_video

CONFIG = Config(cameras=(Camera(name="cabin"),))
H264 = "-preset", "ultrafast", "-g", 5, "-qp", 18


@pytest.fixture(scope="module")
def detector(weights):
    return open_detector(CONFIG.detector)


def watch(video, detector):
    """Each announced total with its reasons, and each incident's kind and phase."""
    steps = analyse(read_recording(video, CONFIG.cameras[0]), CONFIG, detector)
    reports = [report for step in steps for report in step.reports]
    return (
        [(report.total, report.reasons) for report in reports if report.type == "occupancy"],
        [(report.kind, report.end_reason or report.phase) for report in reports if report.type == "incident"],
    )


def painted(colour, until_s):
    return f"drawbox=color={colour}:thickness=fill:enable='between(t,2,{until_s})'"


@pytest.mark.parametrize(
    "fault", [painted("black", 13), f"{painted('0xa06040', 13)},{NOISE}"], ids=["black", "covered"]
)
def test_a_blocked_camera_is_an_incident_and_never_an_empty_bus(tmp_path, detector, fault):
    video = street_video(tmp_path / "blocked.mp4", seconds=20, fps=5, filters=fault)
    counts, incidents = watch(video, detector)
    assert (None, ["blocked:cabin"]) in counts
    assert all(total is None or total >= 3 for total, _ in counts)
    assert counts[-1] == counts[0]
    assert incidents == [("camera_blocked", "start"), ("camera_blocked", "cleared")]


def test_a_frozen_picture_makes_the_count_unknown(tmp_path, detector):
    stuck = "tpad=stop=45:stop_mode=clone"
    video = street_video(tmp_path / "frozen.mp4", *H264, seconds=2, fps=5, filters=stuck)
    counts, incidents = watch(video, detector)
    assert counts[0][0] >= 3
    assert counts[-1] == (None, ["frozen:cabin"])
    assert not incidents


def test_a_picture_that_a_recorder_encodes_anew_behind_its_clock_is_not_good(tmp_path, detector):
    clock = "testsrc2=size=160x24:rate=5[clock];[stuck][clock]overlay=8:8:shortest=1"
    stuck = f"tpad=stop=45:stop_mode=clone[stuck];{clock}"
    encoder = "-preset", "veryfast", "-g", 5, "-crf", 26
    counts, _ = watch(
        street_video(tmp_path / "stuck.mp4", *encoder, seconds=2, fps=5, filters=stuck), detector
    )
    added = set(counts[-1][1]) - set(counts[0][1])  # So small a picture has `low_resolution` throughout.
    assert added in ({"still:cabin"}, {"frozen:cabin"})


def test_grey_frames_cause_no_empty_bus_and_no_incident(tmp_path, detector):
    video = street_video(tmp_path / "grey.mp4", seconds=11, fps=5, filters=painted("0x808080", 9))
    counts, incidents = watch(video, detector)
    assert all(total is None or total >= 3 for total, _ in counts)
    assert counts[-1] == counts[0]
    assert not incidents


def test_a_change_of_resolution_changes_no_count(tmp_path, detector):
    clean = street_video(tmp_path / "clean.mp4", seconds=2, fps=5)
    parts = [
        ffmpeg("-i", clean, "-s", size, *H264, tmp_path / f"{size}.ts") for size in ("360x480", "540x720")
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    counts, incidents = watch(tmp_path / "joined.ts", detector)
    assert {total for total, _ in counts} <= {3, 4}  # The fourth is a sliver at the picture's edge.
    # So small a picture of several people is always doubted, and the change must add no other reason.
    assert {reason for _, reasons in counts for reason in reasons} <= {
        "low_resolution:cabin",
        "no_seat_map:cabin",
    }
    assert not incidents
