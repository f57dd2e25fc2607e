import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pipeline.config.signals import SignalSettings
from pipeline.errors import InputError
from pipeline.events.base import Location
from pipeline.sources.signal_values import MAX_MESSAGE_BYTES
from pipeline.sources.signals import MAX_MESSAGES_PER_S, SignalParser, read_signal_file, read_signal_files
from tests.support.parts import shared

RUTER = SignalSettings(preset="ruter-adt")


def parse(settings, topic, payload):
    payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return SignalParser(settings).parse(topic, payload, False, 0.0)


def ruter_example(name):
    return json.loads(shared(f"standards/ruter-adt-v3/{name}.example.json").read_text())["payload"]


@pytest.mark.parametrize(
    ("topic", "example", "expected"),
    [
        ("sensors/door", "sensors/door/door-01", [("any_door", None, True)]),
        ("pe/doors_individually", "pe/doors-individually/doors-individually", [("each_door", "01", True)]),
        (
            "sensors/location",
            "sensors/location/location-01",
            [("position", None, Location(lat=59.251356, lon=11.581231)), ("speed", None, 15.3)],
        ),
    ],
)
def test_the_preset_reads_ruters_own_examples(topic, example, expected):
    readings = parse(RUTER, topic, ruter_example(example))

    assert [(reading.signal, reading.door, reading.value) for reading in readings] == expected


def test_without_a_fix_speed_and_position_are_unknown():
    message = ruter_example("sensors/location/location-01") | {"signalQuality": 0}

    assert [reading.value for reading in parse(RUTER, "sensors/location", message)] == [None, None]


def test_own_topics_replace_the_presets_and_all_take_the_prefix():
    settings = SignalSettings(preset="ruter-adt", topic_prefix="bus/7/", any_door={"topic": "io/door"})

    assert SignalParser(settings).topics == [
        "bus/7/io/door",
        "bus/7/pe/doors_individually",
        "bus/7/sensors/location",
    ]
    assert parse(settings, "bus/8/io/door", b"1") == []


@pytest.mark.parametrize(
    ("signal", "source", "payload", "value"),
    [
        ("any_door", {}, b"OPEN\n", True),
        ("any_door", {}, b"0", False),
        ("any_door", {"field": "io.1.state"}, {"io": [{}, {"state": "closed"}]}, False),
        ("any_door", {"field": "a.b"}, {"a.b": 1.0}, True),
        ("any_door", {"field": "locked", "values": {"true": False, "false": True}}, {"locked": True}, False),
        ("in_service", {"values": {"ON_TRIP": True, "DEAD_RUN": False}}, b"DEAD_RUN", False),
        ("speed", {"unit": "km/h"}, b"36", 10.0),
        ("speed", {"field": "v", "unit": "knots"}, {"v": "10"}, 5.144),
        ("position", {}, {"lat": 0, "lon": -78.5}, Location(lat=0, lon=-78.5)),
    ],
)
def test_reads_values_as_gateways_send_them(signal, source, payload, value):
    [reading] = parse(SignalSettings(**{signal: {"topic": "t", **source}}), "t", payload)

    assert (reading.signal, reading.value) == (signal, value)


@pytest.mark.parametrize(
    ("signal", "payload"),
    [
        ("any_door", b""),
        ("any_door", b"ajar"),
        ("any_door", b"2"),
        ("any_door", b"\xff\xfe"),
        pytest.param("any_door", b"[" * 10_000, id="deep"),
        pytest.param("any_door", b"true".ljust(MAX_MESSAGE_BYTES + 1), id="long"),
        ("speed", b"NaN"),
        ("speed", b"true"),
        ("speed", b"-1"),
        ("speed", b"255.996"),
        ("position", {"lat": 0, "lon": 0}),
        ("position", {"lat": 5915.08, "lon": 1134.87}),
        ("position", {"lat": 59.2}),
    ],
)
def test_a_malformed_value_is_unknown(signal, payload):
    assert [r.value for r in parse(SignalSettings(**{signal: {"topic": "t"}}), "t", payload)] == [None]


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-02T09:15:00+01:00",
        "2026-03-02 08:15:00 UTC",
        "1772439300",
        *(1772439300 * 1000**n for n in range(4)),
    ],
)
def test_the_time_of_measurement_is_a_date_or_a_unix_time_in_any_unit(time):
    settings = SignalSettings(speed={"topic": "t", "field": "v", "time_field": "ts"})

    assert parse(settings, "t", {"v": 3, "ts": time})[0].measured_s == 1772439300


def test_a_speed_whose_time_cannot_be_read_is_kept_and_the_time_is_named():
    parser = SignalParser(SignalSettings(speed={"topic": "t", "field": "v", "time_field": "ts"}))

    [reading] = parser.parse("t", b'{"v": 3, "ts": 81500}', False, 0.0)

    assert (reading.value, reading.measured_s) == (3, None)
    assert "'81500' is neither" in parser.warnings()[0]


def test_of_two_files_that_give_the_speed_one_is_named_as_passed_over(tmp_path, caplog):
    for name in ("wheels", "phone"):
        (tmp_path / name).write_text('{"time_s": 0, "speed_mps": 9}')

    read_signal_files([tmp_path / "wheels", tmp_path / "phone"], RUTER, None)

    assert f"The speed from {tmp_path / 'phone'} is passed over" in caplog.text


def test_the_topic_can_name_the_door():
    [reading] = parse(SignalSettings(each_door={"topic": "doors/+/state"}), "doors/rear/state", b"open")

    assert (reading.door, reading.value) == ("rear", True)


def test_a_flood_is_unknown_and_logged_once_and_then_the_signal_recovers(caplog):
    parser = SignalParser(SignalSettings(any_door={"topic": "t"}))

    flood = [reading.value for _ in range(5000) for reading in parser.parse("t", b"0", False, 7.5)]

    assert flood == [False] * MAX_MESSAGES_PER_S + [None]
    assert len(caplog.records) == 1
    assert parser.parse("t", b"1", False, 8.0)[0].value is True


FIELDS = "doorOpen doorRef isOpen eventTimestamp signalQuality speedOverGround latitudeDegree longitudeDegree"
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.integers())


@given(st.binary() | st.fixed_dictionaries(dict.fromkeys(FIELDS.split(), VALUES)))
def test_any_message_gives_a_reading_for_each_signal_on_its_topic(payload):
    assert [len(parse(RUTER, topic, payload)) for topic in SignalParser(RUTER).topics] == [1, 1, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"speed": {"topic": "a/#/b"}}, "alone"),
        ({"speed": {"topic": "door+"}}, "alone"),
        ({"each_door": {"topic": "doors"}}, "which door"),
        ({"topic_prefix": "ruter/+/+"}, "other vehicles"),
    ],
)
def test_refuses_settings_that_cannot_work(settings, message):
    with pytest.raises(ValidationError, match=message):
        SignalSettings(**settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_holds_values_and_messages_in_any_order(tmp_path, encoding):
    lines = [
        '{"time_s": 4, "topic": "sensors/door", "payload": {"doorOpen": false}, "retained": true}',
        "",
        '{"time_s": 0, "speed_mps": null, "in_service": true}',
        '{"time_s": 1.5, "doors_open": true, "door": "rear"}',
    ]
    (path := tmp_path / "signals.jsonl").write_bytes("\r\n".join(lines).encode(encoding))

    assert [(r.time_s, r.signal, r.value, r.door, r.retained) for r in read_signal_file(path, RUTER)] == [
        (0, "speed", None, None, False),
        (0, "in_service", True, None, False),
        (1.5, "each_door", True, "rear", False),
        (4, "any_door", False, None, True),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,speed", "line 1: each line should be one JSON object"),
        ('\n{"time_s": 0, "speed": 3}', "line 2: speed: unknown key; the keys are time_s"),
        ('{"doors_open": true}', "line 1: time_s: Field required"),
        ('{"time_s": 1767000000, "doors_open": true}', "seconds from the recording's first frame"),
        ('{"time_s": 0, "topic": "sensors/door"}', "topic and payload go together"),
        ('{"time_s": 0, "topic": "elsewhere", "payload": 1}', "holds no signal"),
    ],
)
def test_a_bad_file_gets_one_clear_message(tmp_path, text, message):
    (path := tmp_path / "signals.jsonl").write_text(text)

    with pytest.raises(InputError, match=re.escape(message)):
        read_signal_file(path, RUTER)


@pytest.mark.parametrize(
    ("field", "valid", "invalid"),
    [
        (
            "status",
            ["A", "a", "D", "OK", "3D fix", "FIX", "RTK_FIXED"],
            ["V", "N", "void", "NO_FIX", "searching", ""],
        ),
        ("quality", [1, 2, "4", 1.0, True], [0, "0", -1, False, None, "nan", [], {}]),
        ("mode", [2, 3, "3", "A"], [0, 1, "1", "N"]),
        ("fixType", [2, 3], [0, 1]),
    ],
)
def test_only_a_value_known_to_mean_valid_gives_a_fix(field, valid, invalid):
    settings = SignalSettings(position={"topic": "fix", "valid_field": field})

    def has_fix(flag):
        return parse(settings, "fix", {"lat": 59, "lon": 10, field: flag})[0].value is not None

    assert [flag for flag in valid + invalid if has_fix(flag)] == valid


def test_valid_values_replace_the_usual_ones():
    settings = SignalSettings(
        speed={"topic": "s", "field": "v", "valid_field": "state", "valid_values": ["0"]}
    )

    assert [parse(settings, "s", {"v": 3, "state": state})[0].value for state in (0, 1)] == [3, None]


@pytest.mark.parametrize(
    ("field", "payload", "trip"),
    [
        *((None, text.encode(), text) for text in ("03010001", "1.10", "1e5", "42", "RUT:1-a")),
        (None, b' "a b" ', "a b"),
        ("trip.id", b'{"trip": {"id": 42}}', "42"),
        *(
            ("id", payload, None)
            for payload in (b"", b'{"id": null}', b'{"id": 1.1}', b"{}", b'{"id": "\\u0000"}')
        ),
        *((None, payload, None) for payload in (b" ", b"null", b"{}", b"x" * 201)),
    ],
)
def test_a_trip_keeps_its_exact_characters_until_it_is_stale(field, payload, trip):
    parser = SignalParser(SignalSettings(trip={"topic": "trip", "field": field, "stale_after_s": 10}))
    parser.parse("trip", b'{"id": "old"}' if field else b"old", False, 0.0)
    parser.parse("trip", payload, True, 1.0)

    assert (parser.trip.at(11) and parser.trip.at(11).id) == trip
    assert parser.trip.at(12) is None
