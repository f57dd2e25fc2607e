"""Event bodies, and a running `Delivery` to send them through."""

from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import uuid4

from pipeline.config.root import Config
from pipeline.events.cabin import Counts, Door, Incident, Occupancy, Signals
from pipeline.events.caption import Caption, CaptionerHealth, Window
from pipeline.events.delivery import BrokerHealth, OutboxHealth
from pipeline.events.health import DetectorHealth, Health, Versions
from pipeline.outputs.delivery import Delivery
from pipeline.stamps import Stamper

VEHICLE = {"id": "bus-42", "fleet": "city"}
TOPIC = "cabinsight/v1/city/bus-42"
stamp = Stamper(Config(vehicle=VEHICLE).vehicle).stamp


def occupancy(sitting=3, seats_taken=()):
    counts = Counts(sitting=sitting, standing=0, lying=0, unknown=0, total=sitting)
    body = Occupancy(
        **dict(counts),
        quality="good",
        reasons=[],
        status="MANY_SEATS_AVAILABLE",
        cameras={"cabin": counts},
        seats_taken=list(seats_taken),
    )
    return stamp(body)


def door(name="rear", cycle=(2, 1), totals=(2, 1)):
    body = Door(
        door=name,
        boardings=cycle[0],
        alightings=cycle[1],
        total_boardings=totals[0],
        total_alightings=totals[1],
    )
    return stamp(body)


def incident(phase="start", incident_id=None, camera="cabin"):
    body = Incident(
        incident_id=incident_id or uuid4(),
        kind="fall",
        phase=phase,
        severity="critical",
        camera=camera,
        counts=Counts(),
        signals=Signals(),
    )
    return stamp(body)


def caption(text="A person sits down.", incident_id=None):
    now = datetime.now(UTC)
    body = Caption(
        incident_id=incident_id,
        trigger="fall" if incident_id else "timer",
        camera="cabin",
        text=text,
        model="tiny",
        window=Window(start=now, end=now),
        latency_s=1,
        counts=Counts(),
        signals=Signals(),
    )
    return stamp(body)


def health(warnings=()):
    body = Health(
        cameras={},
        detector=DetectorHealth(backend="openvino", device="CPU", latency_s=None, overloaded=False),
        captioner=CaptionerHealth(state="off"),
        outbox=OutboxHealth(depth=0, dropped=0),
        broker=BrokerHealth(connected=True),
        warnings=list(warnings),
        versions=Versions(software="0", detector="none", captioner=None, configuration="0"),
        uptime_s=1,
    )
    return stamp(body)


def configured(state_dir, **sections):
    return Config.model_validate({"vehicle": VEHICLE, "state_dir": state_dir} | sections)


@contextmanager
def delivering(state_dir, url, mqtt=None, **sections):
    delivery = Delivery(configured(state_dir, mqtt={"url": url} | (mqtt or {}), **sections), stamp)
    delivery.start()
    try:
        yield delivery
    finally:
        delivery.stop()
