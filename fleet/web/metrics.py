"""Prometheus metrics. None has a label by vehicle: 5,000 series of each would swamp the server."""

from collections.abc import Iterator, Mapping

from prometheus_client import Metric

from fleet.store.views import Summary
from pipeline.http.metrics import metric

GAUGES = {
    "vehicles": ("vehicles", "Vehicles in the store"),
    "simulated": ("vehicles_simulated", "Of those, the simulated ones. They are part of every other figure"),
    "online": ("vehicles_online", "Vehicles that are reporting"),
    "silent": ("vehicles_silent", "Vehicles in service that are not"),
    "troubled": ("vehicles_troubled", "Vehicles with an equipment problem or missing events"),
    "missing_events": ("missing_events", "Events that gaps in seq show not to have arrived"),
    "open_incidents": ("open_incidents", "Incidents on the dashboard"),
    "open_cases": ("open_cases", "The cases that those make"),
    "waiting_alerts": ("waiting_alerts", "Cases with an alert that nobody has acknowledged"),
    "failing_calls": ("failing_webhook_calls", "Webhook calls that are being retried"),
}


def metrics(summary: Summary | None, outcomes: Mapping[str, int], collecting: bool) -> Iterator[Metric]:
    """`summary` is None while the database can't be read."""
    yield metric("fleet_collecting", "Whether this process is storing events", collecting)
    yield metric("fleet_messages_total", "Messages this process took in", outcomes, "outcome")
    for field, (name, meaning) in GAUGES.items() if summary else ():
        yield metric(f"fleet_{name}", meaning, getattr(summary, field))
