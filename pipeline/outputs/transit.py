"""Door counts in the formats that transit authorities already read."""

import json
from datetime import UTC, datetime
from urllib.parse import quote

from pipeline.config.mqtt import WalttiSettings
from pipeline.config.root import Config
from pipeline.events import DoorEvent
from pipeline.events.base import rfc3339
from pipeline.outputs.messages import Destination, Message, Rank

WALTTI_MAX_AGE_S = 15
"""Waltti adds a count to the stop where the vehicle is when the count arrives."""
WALTTI_QUALITIES = {"good": "regular", "degraded": "other", "none": "defect"}


def transit_messages(event: DoorEvent, cycle: int, config: Config) -> list[Message]:
    """`cycle` counts this door's events from 1."""
    messages = []
    # Ruter's format has no quality, and unchanged totals would say that nobody passed.
    if (ruter := config.transit.ruter) and event.quality != "none":
        destination = Destination.LOCAL if config.local_mqtt else Destination.DEPOT
        # The payload names no vehicle, so off the vehicle the topic must.
        vehicle = "" if config.local_mqtt else f"ruter/{event.fleet}/{event.vehicle}/adt/v3/"
        messages.append(_ruter_counts(event, cycle, ruter.topic or f"{vehicle}sensors/apc", destination))
    if (waltti := config.transit.waltti) and (event.boardings or event.alightings or event.quality != "good"):
        messages.append(_waltti_counts(event, waltti))
    return messages


def is_too_late(message: Message) -> bool:
    if (message.destination, message.rank) != (Destination.WALTTI, Rank.DOOR):
        return False
    counted = datetime.fromisoformat(json.loads(message.payload)["APC"]["tst"])
    return abs((datetime.now(UTC) - counted).total_seconds()) > WALTTI_MAX_AGE_S


def waltti_status(settings: WalttiSettings, text: str) -> Message:
    topic = f"{_waltti_topic(settings)}/connection-status"
    return Message(Destination.WALTTI, Rank.STATUS, topic, text.encode())


def _ruter_counts(event: DoorEvent, cycle: int, prefix: str, destination: Destination) -> Message:
    totals = {"boardingCount": event.total_boardings, "alightingCount": event.total_alightings}
    payload = {
        "traceId": str(event.id),
        "eventTimestamp": rfc3339(event.time),
        "messageNumber": cycle,
        "doorRef": event.door,
        **totals,
        "categoryActivities": [{"categoryRef": "UNKNOWN", **totals}],  # No ages are told apart.
    }
    topic = f"{prefix}/{quote(event.door, safe='')}"
    return Message(destination, Rank.RUNNING_TOTAL, topic, json.dumps(payload).encode())


def _waltti_counts(event: DoorEvent, settings: WalttiSettings) -> Message:
    count = {"class": "other", "in": event.boardings, "out": event.alightings}
    payload = {
        "schemaVersion": "1-3-0",
        "countingSystemId": settings.counting_system_id,
        "messageId": str(event.id),
        "tst": rfc3339(event.time),
        "vehiclecounts": {
            "countquality": WALTTI_QUALITIES[event.quality],
            "doorcounts": [{"door": event.door, "count": [count]}],
        },
    }
    return Message(
        Destination.WALTTI, Rank.DOOR, _waltti_topic(settings), json.dumps({"APC": payload}).encode()
    )


def _waltti_topic(settings: WalttiSettings) -> str:
    return f"apc-from-vehicle/v1/fi/waltti/{settings.vendor_id}/{settings.counting_system_id}"
