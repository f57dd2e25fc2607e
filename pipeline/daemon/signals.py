"""The vehicle's signals, from wherever each comes, on their way to the cabin logic."""

import time
from collections.abc import Iterable, Sequence

from pipeline.cabin.signals import Reading
from pipeline.config.cameras import Camera
from pipeline.config.signals import SignalSettings
from pipeline.events.base import Trip
from pipeline.sources.signal_feeds import DoorNames, OnReadings, signal_feeds
from pipeline.sources.signals import SignalParser

UNKNOWN_SERVICE = (
    "`in_service` is unknown, so `left_on_board` can't be raised. Publish that signal retained, or repeat it."
)


class LiveSignals:
    def __init__(self, settings: SignalSettings, on_readings: OnReadings) -> None:
        self._on_readings = on_readings
        self._parser = SignalParser(settings)
        self._doors = DoorNames()
        self._expects_service = settings.in_service is not None
        self._service: Reading | None = None
        self.topics = self._parser.topics
        self.feeds = signal_feeds(settings, self._received)

    def on_message(self, topic: str, payload: bytes, retained: bool) -> None:
        self._received(self._parser.parse(topic, payload, retained, time.monotonic()))

    @property
    def trip(self) -> Trip | None:
        return self._parser.trip.at(time.monotonic()) if self._parser.trip else None

    def warnings(self, cameras: Iterable[Camera]) -> list[str]:
        warnings = [*(feed.error for feed in self.feeds), self._doors.mismatch(cameras)]
        warnings += self._parser.warnings()
        if self._expects_service and (self._service is None or self._service.at(time.monotonic()) is None):
            warnings.append(UNKNOWN_SERVICE)
        return [warning for warning in warnings if warning]

    def _received(self, readings: Sequence[Reading]) -> None:
        self._doors.add(readings)
        self._service = next((one for one in readings if one.signal == "in_service"), self._service)
        self._on_readings(readings)
