"""One connection to a persistent session at the broker, driven by the thread that also stores."""

import select
import time
from collections.abc import Iterable, Sequence
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from fleet.clock import DAY_S
from fleet.collecting.broker import Broker
from pipeline.events.base import topic
from pipeline.events.media import media_topic

EVENTS = topic("+", "+", "+")
PICTURES = media_topic("+", "+", "up")
SESSION_EXPIRY_S = 7 * DAY_S  # How long the broker keeps events for a depot that is down.
KEEP_ALIVE_S = 15
BATCH_S = 0.1  # One commit then serves many events, and no incident is delayed by more than this.
BATCH_MESSAGES = 1_000
BATCH_BYTES = 16_000_000
# Unacknowledged messages that the broker may send. Mosquitto's own 20 would make a batch of 20.
WINDOW_MESSAGES = 2 * BATCH_MESSAGES


class Subscription:
    """Any failure is an OSError. On the next connection the broker repeats what is unacknowledged."""

    def __init__(self, broker: Broker, client_id: str, group: str | None) -> None:
        """Members of one `group` share the events between them."""
        self.ready = False
        self.caught_up = False
        """Whether all that waited in the session has been received. The broker sends that first."""
        self.session_expiry_s = SESSION_EXPIRY_S
        """What the broker has granted."""
        self._group = group
        self._messages: list[MQTTMessage] = []
        self._size_bytes = 0
        self._refusal: str | None = None
        self._pictures_packet: int | None = None
        self._client = broker.client(client_id)
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        self._client.on_message = self._on_message
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION_EXPIRY_S
        properties.ReceiveMaximum = WINDOW_MESSAGES
        self._client.connect(broker.host, broker.port, KEEP_ALIVE_S, clean_start=False, properties=properties)

    def receive(self) -> list[MQTTMessage]:
        """What arrives in a moment, which may be nothing."""
        self._messages, self._size_bytes = [], 0
        deadline_s = time.monotonic() + BATCH_S
        while len(self._messages) < BATCH_MESSAGES and self._size_bytes < BATCH_BYTES:
            if (left_s := deadline_s - time.monotonic()) <= 0:
                break
            if self._client.loop(left_s) or self._refusal:
                raise ConnectionError(self._refusal or "the connection closed")
        if self.ready and not self.caught_up and (socket := self._client.socket()):
            self.caught_up = not select.select([socket], [], [], 0)[0]
        return self._messages

    def acknowledge(self, messages: Sequence[MQTTMessage]) -> None:
        for message in messages:
            self._client.ack(message.mid, message.qos)

    def publish(self, messages: Iterable[tuple[str, bytes]]) -> None:
        """At most once: whoever needs an answer asks again."""
        for name, payload in messages:
            self._client.publish(name, payload)

    def close(self) -> None:
        self._client.disconnect()

    def _on_connect(
        self, client: Client, _data: Any, flags: ConnectFlags, reason: ReasonCode, granted: Properties | None
    ) -> None:
        if reason.is_failure:
            self._refusal = f"it refused the MQTT 5 connection: {reason}"
            return
        self.session_expiry_s = getattr(granted, "SessionExpiryInterval", SESSION_EXPIRY_S)
        # At QoS 0, so that the broker queues none for a depot that is down.
        _, self._pictures_packet = client.subscribe(
            f"$share/{self._group}/{PICTURES}" if self._group else PICTURES
        )
        if self._group is None:
            client.subscribe(
                EVENTS, options=SubscribeOptions(1, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
            )
        else:
            client.subscribe(f"$share/{self._group}/{EVENTS}", qos=1)
            # A shared subscription is sent no retained messages, so hold a plain one for an instant.
            if not flags.session_present:
                client.subscribe(EVENTS, qos=1)
            client.unsubscribe(EVENTS)

    def _on_subscribe(
        self, _client: Client, _data: Any, packet: int, reasons: list[ReasonCode], _: Any
    ) -> None:
        if packet == self._pictures_packet:
            return  # An ACL from before pictures may refuse it, and events must still be collected.
        if reasons[0].is_failure:
            self._refusal = f"it refused the subscription to {EVENTS}: {reasons[0]}"
        else:
            self.ready = True

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self._messages.append(message)
        self._size_bytes += len(message.payload)
