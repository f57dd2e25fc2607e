"""One connection to a broker, from its first packet to its last."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags, MQTTMessage, MQTTv5
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from pipeline.outputs.brokers.endpoint import CONNECT_TIMEOUT_S, Endpoint
from pipeline.outputs.messages import Message

MAX_IN_FLIGHT = 20  # Mosquitto's default.
PUBLISH_OVERHEAD_BYTES = 15  # A PUBLISH packet's bytes besides its topic and payload, at most.
POLL_S = 0.5


@dataclass(frozen=True)
class Will:
    topic: str
    payload: bytes
    qos: int = 1
    retain: bool = True


class Listener:
    """Called on the connection's thread. A subclass overrides what it needs."""

    def opened(self, connection: "Connection") -> None: ...
    def answered(self, packet_id: int, refusal: str | None) -> None: ...
    def received(self, topic: str, payload: bytes, retained: bool) -> None: ...
    def subscription_refused(self, topic: str, reason: str) -> None: ...


class Connection:
    """Each has a new paho client, so that paho resends nothing: the outbox decides what goes again."""

    def __init__(self, endpoint: Endpoint, client: Client, listener: Listener, will: Will | None) -> None:
        self.retains = will is None or will.retain
        """Turns false when the broker says that it has no retained messages."""
        self.max_qos = 1
        self.hung_up = False
        """The broker took the socket, and closed it with no answer."""
        self.was_open = False
        self.fell_silent = False
        self.max_in_flight = MAX_IN_FLIGHT
        self._max_packet_bytes: int | None = None
        self._endpoint, self._client, self._listener = endpoint, client, listener
        self._failure: str | None = None
        self.refusal: str | None = None
        self._subscribing: dict[int | None, str] = {}
        self._expiring: tuple[Message, float] | None = None
        self._expiring_lock = threading.Lock()
        if will:
            client.will_set(will.topic, will.payload, will.qos, will.retain)
        client.max_inflight_messages = 0  # The route keeps its own window.
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.on_publish = self._on_publish
        client.on_subscribe = self._on_subscribe
        # With this set, paho wakes `run` to write, and never writes from the caller's thread.
        client.on_socket_register_write = lambda *_: None

    def run(self, abandoned: Callable[[], bool]) -> str:
        """Connect, and block for as long as the connection lasts. Return why it ended."""
        try:
            self._endpoint.connect(self._client)
            deadline_s = time.monotonic() + CONNECT_TIMEOUT_S
            while self._client.loop(POLL_S) == MQTTErrorCode.MQTT_ERR_SUCCESS:
                self._flush_expiring()
                if abandoned() or self.fell_silent or not (self.was_open or time.monotonic() < deadline_s):
                    break
            else:
                self.hung_up = not (self.was_open or self.fell_silent or self.refusal)
        except OSError as error:
            self._failure = self._endpoint.explain_error(error)
        except Exception as error:  # paho raises all kinds at a packet that it can't parse.
            self._failure = f"{self._endpoint.name} sent something unreadable ({type(error).__name__})."
        finally:
            if opened := self._client.socket():
                opened.close()
        if self._failure:
            return self._failure
        if not self.was_open:
            return self._endpoint.explain_silence()
        return (
            f"{self._endpoint.name} {'stopped answering' if self.fell_silent else 'closed the connection'}."
        )

    def fits(self, message: Message) -> bool:
        size = len(message.topic.encode()) + len(message.payload) + PUBLISH_OVERHEAD_BYTES
        return self._max_packet_bytes is None or size <= self._max_packet_bytes

    def send(self, message: Message, retain: bool) -> int:
        """Return the packet id that `answered` will quote."""
        return self._client.publish(message.topic, message.payload, 1, retain and self.retains).mid

    def send_expiring(self, message: Message, valid_for_s: float) -> None:
        """For any thread. While the socket is busy only the newest waits, and only until it expires."""
        with self._expiring_lock:
            self._expiring = message, time.monotonic() + valid_for_s
        self._flush_expiring()

    def _flush_expiring(self) -> None:
        """At QoS 0 and unretained, so that a broker keeps it for nobody."""
        with self._expiring_lock:
            if self._expiring is None or self._client.want_write():
                return
            (message, expires_s), self._expiring = self._expiring, None
            if (left_s := expires_s - time.monotonic()) <= 0 or not self.fits(message):
                return
            properties = None
            if self._client.protocol == MQTTv5:
                properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
                properties.MessageExpiryInterval = math.ceil(left_s)
            self._client.publish(message.topic, message.payload, qos=0, properties=properties)

    def subscribe(self, topic: str) -> None:
        _, packet_id = self._client.subscribe(topic, qos=1)
        self._subscribing[packet_id] = topic

    def give_up(self) -> None:
        """Drop the connection as dead. The broker will publish the last will."""
        self.fell_silent = True

    def close(self) -> None:
        """End it in good order, after what was already sent. The last will is not published."""
        self._client.disconnect()

    def _on_connect(
        self,
        _client: Client,
        _data: None,
        _flags: ConnectFlags,
        reason: ReasonCode,
        limits: Properties | None,
    ) -> None:
        if reason == "Retain not supported" or not getattr(limits, "RetainAvailable", True):
            self.retains = False
        if reason.is_failure:
            self.refusal = str(reason)
            self._failure = self._endpoint.explain_refusal(reason)
            return
        self.was_open = True
        self.max_qos = getattr(limits, "MaximumQoS", 1)
        self.max_in_flight = min(MAX_IN_FLIGHT, getattr(limits, "ReceiveMaximum", MAX_IN_FLIGHT))
        self._max_packet_bytes = getattr(limits, "MaximumPacketSize", None)
        self._listener.opened(self)

    def _on_disconnect(
        self, _client: Client, _data: None, flags: DisconnectFlags, reason: ReasonCode, _: Properties | None
    ) -> None:
        if flags.is_disconnect_packet_from_server:
            self._failure = f"{self._endpoint.name} closed the connection ({reason})."
        elif reason == "Keep alive timeout":
            self.fell_silent = True
        elif reason == "Protocol error" and not self.was_open:
            self._failure = self._failure or self._endpoint.explain_silence()

    def _on_publish(
        self, _client: Client, _data: None, packet_id: int, reason: ReasonCode, _: Properties
    ) -> None:
        self._listener.answered(packet_id, str(reason) if reason.is_failure else None)

    def _on_subscribe(
        self, _client: Client, _data: None, packet_id: int, reasons: list[ReasonCode], _: Properties | None
    ) -> None:
        topic = self._subscribing.pop(packet_id, "a topic")
        if reasons[0].is_failure:
            self._listener.subscription_refused(topic, str(reasons[0]))

    def _on_message(self, _client: Client, _data: None, message: MQTTMessage) -> None:
        self._listener.received(message.topic, bytes(message.payload), bool(message.retain))
