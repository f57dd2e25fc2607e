"""Reading feeds as agencies publish them."""

import io
import json
import tracemalloc
import zipfile
from datetime import date
from pathlib import Path
from random import Random

import numpy as np
import pytest

from fleet.timetable import files, model, shapes, storage
from fleet.timetable.files import Feed, FeedError
from fleet.timetable.reader import read_timetable
from fleet.timetable.shapes import route_map
from tests.support.transit import BACK, OUT, at, write_feed

ONE = {"t": (OUT, "8:00")}
TIMES = "trip_id,arrival_time,departure_time,stop_id,stop_sequence"


def read(path):
    return storage.from_bytes(storage.to_bytes(read_timetable(Feed(path)).timetable))


def departures(timetable):
    return timetable.patterns[0].trips[0].times_s[1].tolist()


def trips_of(timetable):
    return {trip.id: (pattern.stops, trip) for pattern in timetable.patterns for trip in pattern.trips}


def starts(timetable, since_s, until_s):
    runs = timetable.runs(timetable.patterns[0], since_s, until_s)
    return [(run.service_date.isoformat(), run.day_start_s + run.first_s) for run in runs]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace(",10\n", ",10.0\n").replace("daily,0,", "daily,0.0,"),
        lambda text: "\n" + text.replace("\n", "\n\n,,\n"),
        lambda text: "\n".join(
            ",".join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines()
        ),
        lambda text: "\n".join([text.splitlines()[0].upper(), *reversed(text.splitlines()[1:])]),
        lambda text: text.replace(",08:", ",8:").replace("\n", ",\n"),
    ],
)
def test_a_zip_with_a_folder_in_it_is_read_however_its_files_were_saved(tmp_path, change):
    with zipfile.ZipFile(tmp_path / "feed.zip", "w") as archive:
        for file in write_feed(tmp_path / "feed", ONE).iterdir():
            archive.writestr(f"gtfs/{file.name}", change(file.read_text()))
            archive.writestr(f"__MACOSX/gtfs/._{file.name}", b"\0\5")
    timetable = read(tmp_path / "feed.zip")
    assert [timetable.stops[stop].id for stop in timetable.patterns[0].stops] == list(OUT)
    assert departures(timetable) == [0, 120, 240, 360, 480, 600]
    assert starts(timetable, at("07:00"), at("09:00")) == [("2027-01-15", at("08:00"))]


def test_empty_times_are_filled_by_distance_and_midnight_is_passed(tmp_path):
    rows = [TIMES, "t,23:58:00,,A,1", "t,,,B,2", "t,,,D,3", "t,00:06:00,00:06:00,E,4"]
    assert departures(read(write_feed(tmp_path, ONE, stop_times=rows))) == [0, 120, 360, 480]


@pytest.mark.parametrize(
    ("start", "day", "expected_s"),
    [
        ("25:30", "2027-01-15", at("01:30", "2027-01-16")),
        ("8:00", "2027-03-28", at("08:00", "2027-03-28")),  # The clocks go forward.
        ("1:30", "2027-03-28", at("00:30", "2027-03-28")),  # GTFS counts from noon.
        ("8:00", "2027-10-31", at("08:00", "2027-10-31")),
    ],
)
def test_times_are_of_the_service_day_in_the_agencys_zone(tmp_path, start, day, expected_s):
    timetable = read(write_feed(tmp_path, {"t": (OUT, start)}))
    assert starts(timetable, expected_s - 7_200, expected_s + 7_200) == [(day, expected_s)]


def test_calendar_dates_add_and_remove_days_with_or_without_a_calendar(tmp_path):
    exceptions = ["service_id,date,exception_type", "daily,20270115,2", "daily,20280101,1"]
    timetable = read(write_feed(tmp_path, ONE, calendar_dates=exceptions))
    assert starts(timetable, at("07:00"), at("09:00")) == []
    assert read_timetable(Feed(tmp_path))[2:] == (date(2027, 1, 1), date(2028, 1, 1))
    (tmp_path / "calendar.txt").unlink()
    assert read_timetable(Feed(tmp_path))[2:] == (date(2028, 1, 1), date(2028, 1, 1))


def test_trips_without_times_are_left_out_and_an_absent_shape_is_drawn_by_its_stops(tmp_path):
    trips = ["trip_id,route_id,service_id,shape_id", "t,r1,daily,gone", "idle,r1,daily,", "u,r1,daily,s"]
    points = ["shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence", "s,61,11,10", "s,60,10,9"]
    write_feed(tmp_path, ONE | {"u": (OUT, "9:00")}, shapes=points)
    (tmp_path / "trips.txt").write_text("\n".join(trips))
    timetable = read(tmp_path)
    assert list(trips_of(timetable)) == ["t", "u"]
    [route] = json.loads(route_map(Feed(tmp_path), timetable))["features"]
    assert route["geometry"]["coordinates"] == [[[10, 60], [10.03597, 60]], [[10, 60], [11, 61]]]


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("stop_times", b"08:04:00,C", b"8.04,C", "stop_times.txt, line 4: departure_time is '8.04'"),
        ("stop_times", b",C,", b",Z,", "stop_times.txt, line 4: stop_id 'Z' is not in stops.txt"),
        ("stop_times", b"C,30", b"C,20", "stop_times.txt, line 4: the trip has this stop_sequence twice"),
        ("stop_times", b"08:04:00", b"07:04:00", "stop_times.txt, line 4: the time is earlier"),
        ("stop_times", b"08:10:00", b"", "stop_times.txt, line 7: a trip's first and last stops need a time"),
        ("stops", b"Stop B", "Olsøya".encode("latin-1"), "stops.txt, line 3: it is not UTF-8"),
        ("stops", b"Stop B", b"Stop, B", "stops.txt, line 3: 5 values under 4 columns"),
        ("stops", b"B,60.0", b"B,nan", "stops.txt, line 3: stop_lat is 'nan'"),
        ("stops", b"B,Stop", b"A,Stop", "stops.txt, line 3: stop_id 'A' is there twice"),
        (
            "stops",
            b",",
            b";",
            "stops.txt, line 1: the header has no stop_id. GTFS separates columns with commas",
        ),
        ("agency", b"Europe/Oslo", b"../Oslo", "agency.txt, line 2: agency_timezone is '../Oslo'"),
        ("trips", b"daily", b"never", "trips.txt, line 2: service_id 'never' is not in calendar.txt"),
        ("calendar", b"20271231", b"31/12/27", "calendar.txt, line 2: end_date is '31/12/27'"),
    ],
)
def test_a_bad_feed_is_refused_with_its_file_line_and_cause(tmp_path, name, old, new, complaint):
    file = write_feed(tmp_path, ONE) / f"{name}.txt"
    file.write_bytes(file.read_bytes().replace(old, new))
    with pytest.raises(FeedError) as refusal:
        read(tmp_path)
    assert str(refusal.value).startswith(complaint)


def test_what_is_no_feed_or_too_large_is_refused_unread(tmp_path, monkeypatch):
    with pytest.raises(FeedError, match=r"stop_times\.txt is missing"):
        Feed(tmp_path)
    with pytest.raises(FeedError, match="can't be read as a zip"):
        Feed(write_feed(tmp_path) / "stops.txt")
    monkeypatch.setattr(files, "MAX_FEED_BYTES", 100)
    with pytest.raises(FeedError, match="the limit is"):
        Feed(tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("stop_times", "bad,09:04:00,09:04:00", "bad,08:04:00,08:04:00", "line 16: the time is earlier"),
        ("stop_times", "09:04:00,C", "9.04,C", "line 16: departure_time is '9.04'"),
        ("stop_times", "09:04:00,C", "09:04:00,Z", "line 16: stop_id 'Z' is not in stops.txt"),
        ("stop_times", "09:04:00,C,30", "09:04:00,C,30,x", "line 16: 6 values under 5 columns"),
        ("stop_times", "09:04:00,C,30", "09:04:00,C,20", "line 16: the trip has this stop_sequence twice"),
        ("trips", "bad,r1", "bad,r2", "line 4: route_id 'r2' is not in routes.txt"),
        (
            "trips",
            "bad,r1,daily,0,",
            "bad,r1,daily,0,\nbad,r1,daily,1,",
            "line 5: trip_id 'bad' is there twice",
        ),
        ("trips", "bad,r1,daily,0,", "", "line 14: trip_id 'bad' is not in trips.txt"),
        ("stops", "H,Stop H,", "H,Stop H,north", "line 9: stop_lat is 'north"),
        ("frequencies", "bad,9:00,10:00,600", "bad,9:00,10:00,0", "line 2: it needs a start_time"),
    ],
)
def test_one_bad_trip_is_set_aside_and_reported(tmp_path, name, old, new, fault):
    trips = ONE | {"u": (BACK, "7:00"), "bad": ("ABCDGH", "9:00")}
    write_feed(
        tmp_path, trips, frequencies=["trip_id,start_time,end_time,headway_secs", "bad,9:00,10:00,600"]
    )
    file = tmp_path / f"{name}.txt"
    file.write_text(file.read_text().replace(old, new))
    reading = read_timetable(feed := Feed(tmp_path))
    assert (list(trips_of(reading.timetable)), reading.trips) == (["t", "u"], 2)
    assert fault in feed.faults[0]


@pytest.mark.parametrize("seed", [1, 2])
def test_rows_in_any_order_and_repeated_give_the_same_trips(tmp_path, monkeypatch, seed):
    expected = trips_of(read(write_feed(tmp_path)))
    for file in (tmp_path / "stop_times.txt", tmp_path / "trips.txt"):
        header, *rows = file.read_text().splitlines()
        file.write_text("\n".join([header, *Random(seed).sample(rows * 2, 2 * len(rows))]))
    monkeypatch.setattr(model, "MAX_PATTERN_ROWS", 20)
    assert trips_of(read_timetable(feed := Feed(tmp_path)).timetable) == expected
    assert feed.faults == []


def test_memory_grows_by_a_small_part_of_the_feeds_size(tmp_path, monkeypatch):
    def peak_and_size(count):
        write_feed(tmp_path, {f"trip-{number}": (OUT, "8:00") for number in range(count)})
        tracemalloc.start()
        read_timetable(Feed(tmp_path))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak, sum(file.stat().st_size for file in tmp_path.iterdir())

    monkeypatch.setattr(model, "MAX_PATTERN_ROWS", 500)
    memory, size = np.subtract(*map(peak_and_size, (2_200, 200)))
    assert memory < size / 4


def test_a_map_of_many_points_is_drawn_more_coarsely(tmp_path, monkeypatch):
    zigzag = [f"s,{60 + number % 2 / 1000},{10 + number / 1000},{number}" for number in range(200)]
    trips = ["trip_id,route_id,service_id,shape_id", "t,r1,daily,s"]
    write_feed(tmp_path, ONE, shapes=["shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence", *zigzag])
    (tmp_path / "trips.txt").write_text("\n".join(trips))
    monkeypatch.setattr(shapes, "MAP_POINTS", 50)
    [route] = json.loads(route_map(Feed(tmp_path), read(tmp_path)))["features"]
    [line] = route["geometry"]["coordinates"]
    assert (len(line) <= 50, line[0], line[-1]) == (True, [10, 60], [10.199, 60.001])


def test_a_timetable_of_format_1_opens_whole():
    """Commit 81afe60 wrote it."""
    timetable = storage.from_bytes(Path(__file__).with_name("timetable_format_1.npz").read_bytes())
    assert [timetable.stops[stop].id for stop in timetable.patterns[0].stops] == list(OUT)
    assert departures(timetable) == [0, 120, 240, 360, 480, 600]
    assert starts(timetable, at("07:00"), at("09:00")) == [("2027-01-15", at("08:00"))]
    assert starts(timetable, at("07:00", "2027-01-16"), at("09:00", "2027-01-16")) == []
    repeated = timetable.runs(timetable.patterns[1], at("05:00"), at("07:00"))
    assert [(run.trip.id, run.trip.repeated, run.first_s) for run in repeated] == [
        ("u", True, 21_600),
        ("u", True, 23_400),
    ]


def test_a_timetable_of_a_newer_format_is_refused():
    np.savez(file := io.BytesIO(), format=storage.FORMAT + 1)
    with pytest.raises(storage.FormatError, match="of a newer cabinsight"):
        storage.from_bytes(file.getvalue())
