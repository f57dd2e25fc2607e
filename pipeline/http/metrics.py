"""Prometheus metrics. What is unknown has no sample, so that it never reads as zero."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric


def metric(
    name: str, meaning: str, values: Mapping[Any, float | None] | float | None, *labels: str
) -> Metric:
    """`values` is one number, or numbers by their label or tuple of labels."""
    family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    made = family(f"cabinsight_{name}", f"{meaning}.", labels=labels)
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        if value is not None:
            made.add_metric(key if isinstance(key, tuple) else [key], value)
    return made


def render(metrics: Iterable[Metric]) -> bytes:
    return generate_latest(SimpleNamespace(collect=lambda: metrics))
