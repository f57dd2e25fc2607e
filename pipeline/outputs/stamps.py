"""Putting the envelope on an event: its id, its sender and the time."""

import ctypes
import sys
import time
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from pipeline.config.root import VehicleSettings
from pipeline.events import Body, Event, seal
from pipeline.events.base import Envelope, Location, Run

EARLIEST_PLAUSIBLE = datetime(2026, 1, 1, tzinfo=UTC)
"""This software is younger, so an earlier time is a clock that was never set."""
_TIME_ERROR = 5
_TIMEX_BYTES = 512


def kernel_clock_is_synced() -> bool:
    """What NTP or GPS daemons have told the kernel; setting the clock by hand withdraws it."""
    if sys.platform != "linux":
        return False
    read_only_request = ctypes.create_string_buffer(_TIMEX_BYTES)
    return ctypes.CDLL(None).adjtimex(read_only_request) not in (-1, _TIME_ERROR)


def _since_boot_s() -> float:
    """Unlike the monotonic clock, this goes on while a parked vehicle's computer sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


class Stamper:
    def __init__(self, vehicle: VehicleSettings, *, names_run: bool = False) -> None:
        """With `names_run`, each event says how long ago this stamper was made."""
        self._vehicle = vehicle
        self._run_id, self._started_s = uuid4() if names_run else None, _since_boot_s()

    def utc(self, time_s: float) -> datetime:
        """A moment of the monotonic clock, by the wall clock as it stands now."""
        return datetime.now(UTC) + timedelta(seconds=time_s - time.monotonic())

    def stamp(
        self,
        body: Body,
        location: Location | None = None,
        *,
        source: str | None = None,
        media_time_s: float | None = None,
        recorded: datetime | None = None,
    ) -> Event:
        """`recorded` dates an event of a recording whose start is known."""
        now, elapsed_s = datetime.now(UTC), round(_since_boot_s() - self._started_s, 3)
        envelope = Envelope(
            id=uuid4(),
            fleet=self._vehicle.fleet,
            vehicle=self._vehicle.id,
            time=recorded or now,
            clock_synced=recorded is not None or (now >= EARLIEST_PLAUSIBLE and kernel_clock_is_synced()),
            location=location,
            run=Run(id=self._run_id, elapsed_s=elapsed_s) if self._run_id else None,
            source=source,
            media_time_s=media_time_s,
        )
        return seal(body, envelope)
