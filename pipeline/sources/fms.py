"""Doors and speed from a bus's FMS interface, which speaks J1939. The adapter only listens.

docs/signals.md has the frame layouts and their source.
"""

import json
import math
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import can
from can.typechecking import CanFilter

from pipeline.cabin.signals import Reading, Signal
from pipeline.config.signals import FmsInterface, FmsSettings
from pipeline.sources.decoding import SourceError

CCVS, TCO1, DC1, DC2 = 65265, 65132, 65102, 64933
"""Parameter group numbers: wheel speed, tachograph, all doors, and each door."""
PGN_MASK = 0x3FFFF
SPEED_AT_BIT = {CCVS: 8, TCO1: 48}
MPS_PER_BIT = 1 / 256 / 3.6
HIGHEST_VALID_COUNT = 0xFAFF
ANY_DOOR_OPEN = {0: True, 1: True, 2: False}
"""1 is "closing the last door", which someone can still step through."""
DOOR_OPEN = {0: False, 1: True}

SILENT_S = 3.0
"""Each of these frames comes at least ten times a second."""
CHANGE_SENDER_S = 1.0
"""Two senders' speeds differ enough to look like braking, so one is followed until it is silent this long."""
REPEAT_S = 0.25
"""A speed, or a door that has not moved, is passed on no more often than this."""
POLL_S = 0.2
LISTEN_ONLY: dict[FmsInterface, dict[str, Any]] = {
    "socketcan": {},
    "slcan": {"listen_only": True},
    "seeedstudio": {"operation_mode": "silent", "frame_type": "EXT"},
    "pcan": {"state": can.BusState.PASSIVE},
    "kvaser": {"driver_mode": False},
    "virtual": {},
}
"""In its normal mode an adapter transmits acknowledgements, and error frames if its bit rate is wrong."""


@dataclass
class _Followed:
    sender: int
    heard_s: float
    passed_s: float = -math.inf
    value: bool | float | None = None


class FmsDecoder:
    def __init__(self, settings: FmsSettings) -> None:
        self._doors = settings.door_names
        self._followed: dict[tuple[Signal, str | None], _Followed] = {}

    def decode(self, message: can.Message, now_s: float) -> Iterator[Reading]:
        if not message.is_extended_id or message.is_error_frame or message.is_remote_frame:
            return
        for signal, door, value in self._values(message):
            if self._is_news(signal, door, value, message.arbitration_id, now_s):
                measured_s = (message.timestamp or None) if signal == "speed" else None
                yield Reading(now_s, signal, value, SILENT_S, door, measured_s=measured_s)

    def _values(self, message: can.Message) -> Iterator[tuple[Signal, str | None, bool | float | None]]:
        """None stands for J1939's "error" and "not available", whose bits a missing byte has too."""
        group = message.arbitration_id >> 8 & PGN_MASK
        bits = int.from_bytes(bytes(message.data).ljust(8, b"\xff"), "little")
        if group in SPEED_AT_BIT:
            count = bits >> SPEED_AT_BIT[group] & 0xFFFF
            yield "speed", None, round(count * MPS_PER_BIT, 3) if count <= HIGHEST_VALID_COUNT else None
        elif group == DC1:
            yield "any_door", None, ANY_DOOR_OPEN.get(bits & 0xF)
        elif group == DC2:  # Each door has two bits each for locked, open and enabled.
            for index, door in enumerate(self._doors):
                yield "each_door", door, DOOR_OPEN.get(bits >> (6 * index + 2) & 3)

    def _is_news(
        self, signal: Signal, door: str | None, value: bool | float | None, sender: int, now_s: float
    ) -> bool:
        followed = self._followed.get((signal, door))
        if followed is None or followed.sender != sender:
            if value is None or (followed and now_s - followed.heard_s < CHANGE_SENDER_S):
                return False
            followed = self._followed[signal, door] = _Followed(sender, now_s)
        if value is None:
            del self._followed[signal, door]
            return True
        followed.heard_s = now_s
        if now_s - followed.passed_s < REPEAT_S and (signal == "speed" or value == followed.value):
            return False
        followed.passed_s, followed.value = now_s, value
        return True


def _require_listen_only(channel: str) -> None:
    """A SocketCAN link takes its mode from the system, so it can only be checked here."""
    command = ["ip", "-details", "-json", "link", "show", "dev", channel]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=SILENT_S, check=False)
    if shown.returncode:
        raise SourceError(f"there is no such link ({shown.stderr.strip()}). Check `channel` and the adapter")
    link = json.loads(shown.stdout)[0].get("linkinfo", {})
    if link.get("info_kind") != "vcan" and "LISTEN-ONLY" not in link.get("info_data", {}).get("ctrlmode", []):
        raise SourceError("the link is not listen-only, so it could disturb the vehicle. See docs/signals.md")


def read_fms(settings: FmsSettings, stop: threading.Event) -> Iterator[Reading]:
    """Readings until `stop` is set. Raises SourceError."""
    decoder, heard_s = FmsDecoder(settings), time.monotonic()
    filters: list[CanFilter] = [
        {"can_id": group << 8, "can_mask": PGN_MASK << 8, "extended": True}
        for group in (CCVS, TCO1, DC1, DC2)
    ]
    try:
        if settings.interface == "socketcan":
            _require_listen_only(settings.channel)
        with can.Bus(
            settings.channel,
            settings.interface,
            ignore_config=True,
            bitrate=settings.bitrate,
            can_filters=filters,
            **LISTEN_ONLY[settings.interface],
        ) as bus:
            while not stop.is_set():
                message, now_s = bus.recv(POLL_S), time.monotonic()
                if message is not None:
                    heard_s = now_s
                    yield from decoder.decode(message, now_s)
                elif now_s - heard_s > SILENT_S:
                    raise SourceError("no door or speed frame comes. Check the ignition, wiring and bit rate")
    except SourceError:
        raise
    except Exception as error:  # Each of python-can's interfaces has its own errors.
        raise SourceError(
            f"it can't be read ({error}). Check `interface` and `channel`, and that the link is up"
        ) from None
