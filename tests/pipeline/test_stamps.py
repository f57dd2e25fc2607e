import json
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from pipeline import stamps
from pipeline.config.root import VehicleSettings
from pipeline.events.delivery import Status


@pytest.mark.parametrize(
    ("year", "kernel_synced", "trusted"), [(1970, True, False), (2099, False, False), (2030, True, True)]
)
def test_a_doubtful_clock_is_flagged(monkeypatch, year, kernel_synced, trusted):
    monkeypatch.setattr(
        stamps, "datetime", SimpleNamespace(now=lambda zone: datetime(year, 1, 1, tzinfo=zone))
    )
    monkeypatch.setattr(stamps, "kernel_clock_is_synced", lambda: kernel_synced)
    event = json.loads(stamps.Stamper(VehicleSettings()).stamp(Status(state="online")).model_dump_json())
    assert (event["time"], event["clock_synced"]) == (f"{year}-01-01T00:00:00.000Z", trusted)


def test_a_past_moment_is_dated_by_the_present_clock():
    moment = stamps.Stamper(VehicleSettings()).utc(time.monotonic() - 3600)
    assert timedelta(minutes=59) < datetime.now(UTC) - moment < timedelta(minutes=61)
