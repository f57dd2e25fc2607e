"""Event bodies, and a running `Delivery` to send them through."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import uuid4

from pipeline.config.root import Config
from pipeline.events.cabin import Counts, Door, Incident, Occupancy, Signals
from pipeline.events.caption import Caption, CaptionerHealth, Window
from pipeline.events.delivery import BrokerHealth, OutboxHealth
from pipeline.events.health import DetectorHealth, Health, Versions
from pipeline.outputs.delivery import Delivery
from pipeline.outputs.messages import Destination, Rank
from pipeline.outputs.stamps import Stamper
from tests.support.broker import Subscriber
from tests.support.parts import wait_for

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


def drained(delivery, subscriber):
    """Wait until the outbox is empty and the subscriber has had all that was in it."""
    marker = occupancy()
    delivery.publish(marker)
    wait_for(lambda: subscriber.events("occupancy", id=str(marker.id)))
    wait_for(lambda: delivery.outbox_health().depth == 0)
    last = health()
    delivery.publish(last)
    wait_for(lambda: subscriber.events("health", id=str(last.id)))


def retained(port):
    """What a new subscriber is told, by the last level of the topic."""
    with Subscriber(port) as late:
        late.client.publish("end", qos=1)
        wait_for(lambda: any(message.topic == "end" for message in late.messages))
    return {message.topic.split("/")[-1]: message.payload for message in late.messages if message.retain}


def waiting(outbox):
    """The events that the depot is still owed, oldest first."""
    messages = [message for rank in Rank for message in outbox.page(Destination.DEPOT, rank, 0, 100_000)]
    messages.sort(key=lambda message: message.position)
    return [json.loads(message.payload) for message in messages if outbox.is_waiting(message)]
