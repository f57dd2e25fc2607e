from datetime import UTC, datetime, timedelta

import pytest

from pipeline.errors import InputError
from pipeline.sources.gpx import read_gpx

START = datetime(2026, 3, 1, 7, 15, tzinfo=UTC)
METRE_OF_LATITUDE = 1 / 111_320


def point(time_s, north_m=0, inside="", zone="Z"):
    time = f"{START + timedelta(seconds=time_s):%Y-%m-%dT%H:%M:%S}{zone}"
    return f'<trkpt lat="{60 + north_m * METRE_OF_LATITUDE}" lon="10"><time>{time}</time>{inside}</trkpt>'


@pytest.fixture
def read(tmp_path):
    def read(*points, start=START, encoding="utf-8"):
        root = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" xmlns:x="urn:x">'
        track = f"<trk><name>Tøyen</name><trkseg>{''.join(points)}</trkseg></trk>"
        (tmp_path / "a.gpx").write_text(
            f'<?xml version="1.0" encoding="{encoding}"?>{root}{track}</gpx>', encoding
        )
        return read_gpx(tmp_path / "a.gpx", start)

    return read


def speeds(readings):
    return {reading.time_s: reading.value for reading in readings if reading.signal == "speed"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_speed_comes_from_the_positions_from_the_first_frame_on(read, encoding):
    readings = read(*(point(time_s, 8 * time_s) for time_s in (2, 1, 1, -1, -2)), encoding=encoding)

    assert speeds(readings) == pytest.approx({-1: 8, 1: 8, 2: 8}, abs=0.05)
    assert readings[0].value.lon == 10


@pytest.mark.parametrize("off_m", [-10, 25, 5000])
@pytest.mark.parametrize("odd", range(8))
def test_one_false_position_changes_no_speed(read, odd, off_m):
    readings = read(*(point(time_s, 10 * time_s + off_m * (time_s == odd)) for time_s in range(8)))

    assert {round(speed) for speed in speeds(readings).values()} == {10}


def test_a_first_point_with_a_false_date_does_not_start_the_track(read):
    assert speeds(read(point(-(10**8)), point(50), point(51, 5), start=None)) == pytest.approx(
        {0: 5, 1: 5}, 0.01
    )


def test_a_logged_zero_holds_only_where_the_positions_stand_still(read):
    zero = "<extensions><x:speed>0</x:speed></extensions>"
    readings = read(*(point(time_s, north_m, zero) for time_s, north_m in enumerate([0, 6, 12, 18, 18, 18])))

    assert [round(speed) for speed in speeds(readings).values()] == [6, 6, 6, 0, 0, 0]


def test_a_logged_speed_is_preferred(read):
    logged = "<extensions><x:TrackPointExtension><x:speed>4.5</x:speed></x:TrackPointExtension></extensions>"

    assert speeds(read(point(0, 0, logged), point(1, 9)))[0] == 4.5


def test_times_are_in_utc_unless_they_name_a_zone(read):
    assert list(speeds(read(point(1, zone=""), point(3602, zone="+01:00")))) == [1, 2]


def test_without_a_start_the_track_begins_with_the_first_frame(read, caplog):
    assert list(speeds(read(point(50), point(51), start=None))) == [0, 1]
    assert "--start" in caplog.text


def test_nothing_is_known_while_the_fix_is_lost(read):
    readings = read(point(0), point(1, 5), point(2, 900, "<fix>none</fix>"), point(100, 500))

    assert speeds(readings) == pytest.approx({0: 5, 1: 5, 100: None}, abs=0.05)
    assert [reading.at(60) for reading in readings if reading.time_s < 60] == [None] * 4


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (point(-3600), "check the time zone"),
        ('<trkpt lat="60" lon="10"/>', "no track point with a position and a time"),
        ('<trkpt lat="60,1" lon="10"/>', "not valid GPX"),
        ("<trkpt", "not valid GPX"),
    ],
)
def test_a_track_that_cannot_be_used_is_refused(read, points, message):
    with pytest.raises(InputError, match=message):
        read(points)
