"""Position and speed from gpsd, by its JSON protocol."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pipeline.cabin.signals import Reading
from pipeline.config.signals import GpsdSettings, PositionSource, SpeedSource
from pipeline.sources import signal_values as values
from pipeline.sources.decoding import SourceError

SILENT_S = 5.0
"""A receiver reports every second, with or without a fix."""

_POSITION = PositionSource(topic="TPV", valid_field="mode")
_SPEED = SpeedSource(topic="TPV", field="speed", time_field="time")


def read_gpsd(settings: GpsdSettings, stop: threading.Event) -> Iterator[Reading]:
    """One connection's readings, until `stop` is set. Raises SourceError."""
    decoder = GpsdDecoder()
    watch = {"enable": True, "json": True} | ({"device": settings.device} if settings.device else {})
    try:
        connection = socket.create_connection((settings.host, settings.port), SILENT_S)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SourceError(f"it can't be reached ({reason}). Start gpsd, or check `host` and `port`") from None
    with connection, connection.makefile("rb") as lines:
        try:
            connection.sendall(f"?WATCH={json.dumps(watch)};\n".encode())
            while not stop.is_set():
                if not (line := lines.readline(values.MAX_MESSAGE_BYTES)):
                    raise ConnectionResetError
                yield from decoder.decode(line, time.monotonic())
        except TimeoutError:
            raise SourceError("it reports nothing. `gpspipe -w` shows whether it has a receiver") from None
        except OSError:
            raise SourceError("it closed the connection") from None


class GpsdDecoder:
    """Only a TPV report has a fix. gpsd may send several for one second, as the receiver's sentences come."""

    def __init__(self) -> None:
        self._had_course: dict[str, bool] = {}

    def decode(self, line: bytes, now_s: float) -> Iterator[Reading]:
        with suppress(ValueError):
            report = values.decode(line)
            if not isinstance(report, dict) or report.get("class") != "TPV":
                return
            receiver = f"gpsd's device {report.get('device', '')}".strip()
            reading = partial(Reading, now_s, sender=receiver)
            if not values.is_valid(_POSITION, report):
                yield reading("position", None)
                yield reading("speed", None)
                return
            yield reading("position", values.location(_POSITION, report), _POSITION.stale_after_s)
            speed_mps = values.speed_mps(_SPEED, report)
            # Until the receiver's own speed and course come, gpsd works one out from two positions. Among
            # the measured ones it would look like braking. At a standstill no report has a course.
            is_derived = self._had_course.get(receiver) and "track" not in report
            self._had_course[receiver] = "track" in report
            if not is_derived:
                measured_s = values.measured_s(_SPEED, report) if "time" in report else None
                yield reading("speed", speed_mps, _SPEED.stale_after_s, measured_s=measured_s)
