"""Keeping gpsd and the FMS connected, and noting what the signals have said."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from pipeline.cabin.signals import MOST_DOORS, Reading, Signal
from pipeline.config.cameras import Camera
from pipeline.config.signals import Origin, SignalSettings
from pipeline.sources.decoding import SourceError
from pipeline.sources.gpsd import read_gpsd

log = logging.getLogger(__name__)

RETRY_S = 1.0

OnReadings = Callable[[Sequence[Reading]], None]


class SignalFeed:
    def __init__(
        self,
        origin: Origin,
        name: str,
        read: Callable[[threading.Event], Iterator[Reading]],
        settings: SignalSettings,
        on_readings: OnReadings,
    ) -> None:
        self.origin, self.name = origin, name
        self.error: str | None = None
        """A sentence on why nothing arrives."""
        self._read, self._origins, self._on_readings = read, settings.origins, on_readings
        self._passed_over: set[Signal] = set()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            before = self.error
            self.run_once(stop)
            if self.error and self.error != before:
                log.warning("%s", self.error)
            stop.wait(RETRY_S)

    def run_once(self, stop: threading.Event) -> None:
        try:
            for reading in self._read(stop):
                self.error = None
                if self._origins[reading.signal] == self.origin:
                    self._on_readings([reading])
                elif reading.signal not in self._passed_over:
                    self._passed_over.add(reading.signal)
                    used = self._origins[reading.signal]
                    log.info(
                        "The %s from %s is passed over, for that from %s", reading.signal, self.name, used
                    )
        except SourceError as error:
            self.error = f"{self.name} gives no signals: {error}."


def signal_feeds(settings: SignalSettings, on_readings: OnReadings) -> list[SignalFeed]:
    """One for each source other than MQTT."""
    feeds = []
    if gpsd := settings.gpsd:
        name = f"gpsd at {gpsd.host}:{gpsd.port}"
        feeds.append(SignalFeed("gpsd", name, partial(read_gpsd, gpsd), settings, on_readings))
    if fms := settings.fms:
        from pipeline.sources.fms import read_fms

        feeds.append(
            SignalFeed("fms", f"The FMS on {fms.channel}", partial(read_fms, fms), settings, on_readings)
        )
    return feeds


class DoorNames:
    """The names that `each_door` has used. One thread may add while another reads."""

    def __init__(self) -> None:
        self.heard: frozenset[str] = frozenset()

    def add(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            if reading.door and len(self.heard) < MOST_DOORS:
                self.heard |= {reading.door}

    def mismatch(self, cameras: Iterable[Camera]) -> str | None:
        """A door without a camera, together with one that has not reported, suggests a wrong name."""
        counted = {door.name for camera in cameras for door in camera.doors}
        unheard, uncounted = sorted(counted - self.heard), sorted(self.heard - counted)
        if not (unheard and uncounted):
            return None
        return (
            f"The door signal names {', '.join(uncounted)}, but `cameras` has {', '.join(unheard)}. "
            "Give each door the signal's name for it, or it can't follow its own signal."
        )
