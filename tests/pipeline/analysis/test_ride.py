import os
import shutil
from datetime import datetime
from functools import partial

import pytest

from pipeline.analysis.ride import find_ride
from pipeline.analysis.steps import Gap, drive
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.inference.opening import open_detector
from pipeline.inference.tiles import detect_tiles
from tests.support.media import street_video

BUS = Config(cameras=[{"name": "front"}, {"name": "rear"}])


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return street_video(tmp_path_factory.mktemp("media") / "street.mp4", seconds=3, fps=2)


@pytest.fixture
def ride_of(video, tmp_path):
    def make(*names, config=BUS):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(video, tmp_path / name) if "broken" not in name else (tmp_path / name).touch()
        return find_ride(tmp_path, config)

    return make


def times_s(recording):
    return [frame.time_s for frame in recording.frames(on_error=lambda _: None)]


def covering(*spans_s):
    return [half / 2 for start_s, end_s in spans_s for half in range(2 * start_s, 2 * end_s)]


@pytest.mark.parametrize(
    ("names", "spans_s"),
    [
        pytest.param(["9.mp4", "10.MP4", "11.mp4"], [(0, 9)], id="numbered"),
        pytest.param(["a1.mp4", "a2.mp4", "a4.mp4"], [(0, 6), (9, 12)], id="a number is skipped"),
        pytest.param(["0800.mp4", "0805.mp4"], [(0, 6)], id="numbers that are no count"),
        pytest.param(["1.mp4", "2-broken.mp4", "3.mp4"], [(0, 3), (6, 9)], id="one is broken"),
        pytest.param(["1-broken.mp4", "2.mp4"], [(3, 6)], id="the first is broken"),
        pytest.param(["z_20260301_235958.mp4", "a_20260302_000008.mp4"], [(0, 3), (10, 13)], id="dated"),
        pytest.param(["2026-03-01/08/15.00.mp4", "2026-03-01/08/15.04.mp4"], [(0, 6)], id="a second off"),
        pytest.param(["2026-03-01T08-15-00.mp4", "2026-03-01T08-15-01.mp4"], [(0, 4)], id="overlapping"),
        pytest.param(["2026-03-02/000001.mp4", "2026-03-02/000002.mp4"], [(0, 6)], id="a count in a day"),
        pytest.param(
            ["20260302_085900/1.mp4", "20260302_085900/2.mp4", "20260302_085910/1.mp4"],
            [(0, 6), (10, 13)],
            id="a folder for each start",
        ),
        pytest.param(["1772352900.mp4", "1772352920.mp4"], [(0, 3), (20, 23)], id="Unix time"),
        pytest.param(["1.mp4", "._1.mp4", "1.lrv", ".trash/2.mp4", "Thumbs.db"], [(0, 3)], id="stray files"),
    ],
)
def test_a_cameras_files_become_one_recording(ride_of, names, spans_s):
    (recording,) = ride_of(*(f"front/{name}" for name in names)).recordings

    assert times_s(recording) == covering(*spans_s)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d/001/dav/%H/%H.%M.%S-23.59.59[R][0@0][0].dav",
        "%Y-%m-%d/001/%H.%M.%S-23.59.59[R][@1a2][0].h264",
        "NVR_ch1_main_%Y%m%d%H%M%S_20260401120000.dav",
        "192.168.10.64_01_%Y%m%d%H%M%S123.mp4",
        "%Y/%m/%d/01_%Y%m%d%H%M%S.mp4",
        "%Y/%m/%d/%H%M%S.mp4",
        "%Y%m%d/%H/20260331_235000_AB12/%Y%m%d_%H/%Y%m%d_%H%M%S_1A2B.mkv",
        "%Y-%m-%d/record/1/0000000000000000-%y%m%d-%H%M%S-235959-01p401000000.264",
        "%Y%m%d/record000/P%y%m%d_%H%M%S_235959.264",
        "%YY%mM%dD%HH/%MM%SS60.mp4",
        "%Y-%m-%d/%H/front/%M.%S.mp4",
        "%Y%m%d/%H/%M.mp4",
        "%Y/%m/%d/%H/%M/%S.mp4",
        "%Y%m%d_%H%M.mp4",
        "%Y_%m%d_%H%M%S_001F.MP4",
        "FILE%y%m%d-%H%M%SF.MOV",
        "%d.%m.%Y %H.%M.%S.mp4",
        "%d%m%Y_%H%M%S.mp4",
        "Front %-m-%-d-%Y, %-I.%M.%S %p.mp4",
        "%Y-%m-%d at %-I.%M.%S\N{NARROW NO-BREAK SPACE}%p.mov",
        "%Y-%m-%dT%H_%M_%S+0100.mp4",
    ],
)
def test_recorders_layouts_give_the_order_and_the_time(ride_of, layout):
    times = [
        datetime.fromisoformat(f"2026-{time}Z") for time in ("03-31 23:58", "04-01 00:01", "04-01 13:00")
    ]
    (recording,) = ride_of(*(f"front/{time:{layout}}" for time in times)).recordings

    assert [part.start_s for part in recording.parts] == [0, 180, 46_920]


@pytest.mark.parametrize(
    ("names", "change"),
    [
        (["20261025_025958", "20261025_020001"], "2026-10-25T01:00:00Z"),
        (["20260329_015958", "20260329_030001"], "2026-03-29T01:00:00Z"),
        (["20261101_015958", "20261101_010001"], "2026-11-01T08:00:00Z"),
    ],
)
def test_a_clock_change_is_settled_by_modification_times_or_named(ride_of, tmp_path, caplog, names, change):
    ride_of(*(f"front/{name}.mp4" for name in names))
    assert "daylight saving" in caplog.text

    for name, after_s in zip(names, (1, 4), strict=True):
        os.utime(tmp_path / f"front/{name}.mp4", (0, datetime.fromisoformat(change).timestamp() + after_s))
    (recording,) = ride_of().recordings

    assert [(part.path.stem, part.start_s) for part in recording.parts] == list(
        zip(names, (0, 3), strict=True)
    )


def test_files_are_in_natural_order(ride_of):
    (recording,) = ride_of("front/Part10.mp4", "front/part9.mp4").recordings

    assert [part.path.stem for part in recording.parts] == ["part9", "Part10"]


def test_dated_files_align_the_cameras(ride_of):
    front, rear = ride_of("front/20260301081501.mp4", "rear/20260301081500.mp4").recordings

    assert (times_s(front), times_s(rear)) == (covering((1, 4)), covering((0, 3)))


def test_a_missing_camera_and_an_unknown_name_are_told(ride_of, caplog):
    ride = ride_of("FRONT.MOV", "raer.mp4", "front.yaml")

    assert [recording.camera.name for recording in ride.recordings] == ["front"]
    assert ride.config == BUS
    assert "raer.mp4 is left out" in caplog.text
    assert "no video of camera rear" in caplog.text


def test_without_configured_cameras_each_name_is_one(ride_of):
    ride = ride_of("a.mp4", "b/1.mp4", "a.annotated.mp4", config=Config())

    assert [camera.name for camera in ride.config.cameras] == ["a", "b"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "holds no video"),
        (["front/20260302_085900_F.mp4", "front/20260302_085900_R.mp4"], "two channels or two copies"),
        ([f"front/2026-03-02/00{n}/dav/08/08.59.00-08.59.03.dav" for n in (1, 2)], "two channels"),
        (["ch1.mp4"], "it has ch1, and the cameras are front, rear"),
        (["front.mp4", "Front/1.mp4"], "both named after camera front"),
        (["front/20000101_000000.mp4", "rear/20260301_081500.mp4"], "not of one ride"),
    ],
)
def test_a_folder_that_is_no_ride_is_refused(ride_of, names, message):
    with pytest.raises(InputError, match=message):
        ride_of(*names)


@pytest.mark.usefixtures("weights")
def test_in_a_long_gap_the_count_becomes_unknown(ride_of):
    config = Config(cameras=[{"name": "front"}])
    (recording,) = ride_of("front/20260301_200000.mp4", "front/20260302_060000.mp4", config=config).recordings
    detect = partial(detect_tiles, open_detector(config.detector))

    steps = list(drive({"front": recording.frames()}, config, detect, gaps=True))

    counts = [(step, report) for step in steps for report in step.reports if report.type == "occupancy"]
    assert counts[0][1].total >= 3
    assert any(isinstance(step, Gap) and step.time_s < 120 and count.total is None for step, count in counts)
    assert counts[-1][1].total >= 3
    assert len(steps) < 2000
