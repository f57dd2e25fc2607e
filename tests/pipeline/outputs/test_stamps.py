import json
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from pipeline.config.root import VehicleSettings
from pipeline.events.delivery import Status
from pipeline.outputs import stamps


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


def test_a_run_keeps_its_own_time_when_the_clock_is_set(monkeypatch):
    monkeypatch.setattr(stamps, "_since_boot_s", iter([100.0, 101.0, 160.5]).__next__)
    stamper, years = stamps.Stamper(VehicleSettings(), names_run=True), iter([1970, 2030])
    monkeypatch.setattr(
        stamps, "datetime", SimpleNamespace(now=lambda zone: datetime(next(years), 1, 1, tzinfo=zone))
    )
    before, after = (stamper.stamp(Status(state="online")).run for _ in range(2))
    assert (before.id, before.elapsed_s, after.elapsed_s) == (after.id, 1.0, 60.5)
