"""gpsd and the FMS."""

import contextlib
import json
import os
import threading
from typing import get_args
from unittest.mock import Mock

import can
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pipeline.cabin.signals import SignalState
from pipeline.config.signals import FmsInterface, FmsSettings, SignalSettings
from pipeline.sources import fms, gpsd, signal_feeds
from pipeline.sources.signals import SignalParser
from tests.support.fms import DC1, DC2, fms_sending, frame, speed_frame
from tests.support.gpsd import gpsd_playing
from tests.support.parts import free_port, wait_for


@contextlib.contextmanager
def following(**settings):
    """The first feed, and what it has read."""
    readings, stop = [], threading.Event()
    feed = signal_feeds.signal_feeds(SignalSettings(**settings), readings.extend)[0]
    thread = threading.Thread(target=feed.run, args=[stop])
    thread.start()
    try:
        yield feed, readings
    finally:
        stop.set()
        thread.join()


def values(readings, signal):
    return [reading.value for reading in list(readings) if reading.signal == signal]


def test_a_track_through_gpsd_gives_place_and_speed_and_a_lost_fix_is_no_braking():
    with gpsd_playing([22] * 6 + [None] * 4) as settings, following(gpsd=settings) as (_, readings):
        wait_for(lambda: values(readings, "speed").count(None) > 6 and values(readings, "speed")[-1])
    assert set(values(readings, "speed")) == {11.318, None}
    places = {place and (round(place.lat, 5), round(place.lon, 5)) for place in values(readings, "position")}
    assert places == {(59.91, 10.75), None}
    state = SignalState()
    for reading in readings:
        state.update(reading)
        assert not state.braking_mps2(reading.time_s)


def test_gpsd_may_start_late_and_restart(monkeypatch):
    monkeypatch.setattr(signal_feeds, "RETRY_S", 0.05)
    port = free_port()
    with following(gpsd={"port": port}) as (feed, readings):
        for knots, speed_mps in ((10, 5.144), (20, 10.289)):
            wait_for(lambda: "can't be reached" in (feed.error or ""))
            with gpsd_playing([knots], port):
                wait_for(lambda speed_mps=speed_mps: speed_mps in values(readings, "speed"))
                assert feed.error is None


@given(st.binary() | st.sampled_from([b'{"class":"TPV","mode":3,"lat":"x"}', b'{"class":"TPV"}', b"[1]"]))
def test_a_malformed_report_gives_no_reading(line):
    assert list(gpsd.GpsdDecoder().decode(line, 0)) == []


def decoded(*timed_frames, **settings):
    decoder = fms.FmsDecoder(FmsSettings(**settings))
    readings = [reading for time_s, each in timed_frames for reading in decoder.decode(each, time_s)]
    return [(reading.door or reading.signal, reading.value) for reading in readings]


@pytest.mark.parametrize(
    ("identifier", "data", "expected"),
    [
        (0x18FEF100, "f30024cc000000ff", [("speed", 10)]),
        (0x0CFE6CEE, "ffffffffffff0012", [("speed", 5)]),
        (0x18FEF100, "ffffffffffffffff", []),
        (0x18FEF100, "ff00feffffffffff", []),
        (0x18FEF100, "ff00", []),
        (0x19FEF100, "f30024cc000000ff", []),
        (0x18FE4E21, "70", [("any_door", True)]),
        (0x18FE4E21, "71", [("any_door", True)]),
        (0x18FE4E21, "32", [("any_door", False)]),
        (0x18FE4E21, "fe", []),
        (0x18FDA521, "10f5ffffffffffff", [("front", False), ("2", True)]),
        (0x18FDA521, "ffbffffffffffff5", [("10", True)]),
    ],
)
def test_each_frame_is_read_by_its_layout(identifier, data, expected):
    assert decoded((0, frame(identifier, data)), doors=["front"]) == expected


def test_one_sender_of_speed_is_followed_until_it_is_silent():
    both = [
        (tenth / 10, speed_frame(km_h, sender)) for tenth in range(10) for sender, km_h in enumerate((36, 18))
    ]
    assert decoded(*both, (2, speed_frame(18, 1))) == [("speed", 10)] * 4 + [("speed", 5)]


def test_a_door_is_passed_on_at_once_when_it_moves_or_fails():
    states = enumerate(("72", "72", "70", "70", "7e", "7e"))
    frames = [(number / 100, frame(DC1.arbitration_id, data)) for number, data in states]
    assert decoded(*frames) == [("any_door", False), ("any_door", True), ("any_door", None)]


@given(st.sampled_from([0x18FEF100, 0x0CFE6CEE, 0x18FE4E21, 0x18FDA521]), st.binary(max_size=64))
def test_any_frame_gives_only_possible_values(identifier, data):
    readings = decoded((0, can.Message(arbitration_id=identifier, data=data)))
    assert all(0 <= value <= 70 for _, value in readings)


def test_a_virtual_bus_gives_doors_and_speed_and_its_silence_is_said(monkeypatch):
    monkeypatch.setattr(fms, "SILENT_S", 0.5)
    with contextlib.ExitStack() as ignition:
        settings = ignition.enter_context(fms_sending(speed_frame(36), DC1, DC2))
        with following(fms=settings, speed={"topic": "speed"}) as (feed, readings):
            wait_for(
                lambda: values(readings, "any_door") and values(readings, "each_door")[:2] == [False, True]
            )
            ignition.close()
            wait_for(lambda: "Check the ignition" in (feed.error or ""))
    assert not values(readings, "speed")


def test_an_adapter_that_cannot_be_set_to_listen_only_is_refused():
    assert set(get_args(FmsInterface)) == set(fms.LISTEN_ONLY)
    with pytest.raises(ValidationError, match="'socketcan', 'slcan'"):
        FmsSettings(interface="gs_usb")


@pytest.mark.parametrize(
    ("interface", "opening"),
    [("slcan", b"C\rS5\r\rL\rL\r"), ("seeedstudio", bytes.fromhex("aa55120502" + "00" * 8 + "02"))],
)
def test_a_serial_adapter_is_opened_in_its_listen_only_mode(interface, opening):
    adapter, port = os.openpty()
    with following(fms={"interface": interface, "channel": os.ttyname(port)}):
        commands = b""
        while len(commands) < len(opening):
            commands += os.read(adapter, 100)
    os.close(adapter)
    os.close(port)
    assert commands.startswith(opening)


@pytest.mark.parametrize(
    ("link", "is_opened"),
    [
        ({"info_kind": "can", "info_data": {"ctrlmode": ["LISTEN-ONLY"]}}, True),
        ({"info_kind": "vcan"}, True),
        ({"info_kind": "can", "info_data": {"ctrlmode_supported": ["LISTEN-ONLY"]}}, False),
        ({}, False),
    ],
)
def test_a_socketcan_link_is_opened_only_if_it_is_listen_only(tmp_path, monkeypatch, link, is_opened):
    (tmp_path / "ip").write_text(f"#!/bin/sh\necho '{json.dumps([{'linkinfo': link}])}'")
    (tmp_path / "ip").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(can, "Bus", Mock(side_effect=OSError("opened")))
    with following(fms={}) as (feed, _):
        assert ("opened" if is_opened else "not listen-only") in wait_for(lambda: feed.error)


def test_a_second_receiver_without_a_fix_is_passed_over_and_named():
    decoder, state = gpsd.GpsdDecoder(), SignalState()
    fix = {"class": "TPV", "device": "/dev/ttyACM0", "mode": 3, "lat": 10, "lon": 20}
    for time_s, speed in enumerate([12, 12, 7, 2]):
        for report in (fix | {"speed": speed}, {"class": "TPV", "device": "/dev/ttyUSB1", "mode": 1}):
            for reading in decoder.decode(json.dumps(report).encode(), time_s):
                state.update(reading)
    assert (state.braking_mps2(3), state.location(3).lat) == (5, 10)
    assert "gpsd's device /dev/ttyUSB1 is passed over" in state.warnings()[0]


def test_each_signal_has_one_source():
    settings = SignalSettings(preset="ruter-adt", gpsd={}, fms={}, any_door={"topic": "door"})
    assert settings.origins == {"any_door": "mqtt", "each_door": "fms", "speed": "fms", "position": "gpsd"}
    assert SignalParser(settings).topics == ["door"]
