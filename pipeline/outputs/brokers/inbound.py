"""Handing incoming messages to their subscribers, within limits of size and rate."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

from paho.mqtt.client import topic_matches_sub

logger = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 16_384  # Signals and questions take a few hundred.
MAX_MESSAGES_PER_S = 100  # For each subscription. A CAN gateway reports speed at 10 to 50 Hz.
BURST = 200  # Retained messages, and a network that hiccups, bring many at once.
COMPLAINT_S = 60  # How long a complaint stays in `health`, and the quiet needed before it is logged again.

Callback = Callable[[str, bytes, bool], None]
"""Takes the topic, the payload, and whether the broker had retained it."""


@dataclass
class _Subscription:
    topic: str
    callback: Callback
    allowance: float = BURST
    counted_s: float = -math.inf

    def admits_one(self, now_s: float) -> bool:
        self.allowance = min(BURST, self.allowance + (now_s - self.counted_s) * MAX_MESSAGES_PER_S)
        self.counted_s = now_s
        if self.allowance < 1:
            return False
        self.allowance -= 1
        return True


class Inbound:
    def __init__(self) -> None:
        self._subscriptions: list[_Subscription] = []
        self._complaints: dict[str, float] = {}

    @property
    def topics(self) -> set[str]:
        return {subscription.topic for subscription in self._subscriptions}

    def add(self, topic: str, callback: Callback) -> None:
        self._subscriptions = [*self._subscriptions, _Subscription(topic, callback)]

    def deliver(self, topic: str, payload: bytes, retained: bool, now_s: float) -> None:
        for subscription in self._subscriptions:
            if not topic_matches_sub(subscription.topic, topic):
                continue
            ignored = f"Messages on {subscription.topic} were ignored"
            if len(payload) > MAX_MESSAGE_BYTES:
                self._complain(f"{ignored}: they are over {MAX_MESSAGE_BYTES} bytes.", now_s)
            elif not subscription.admits_one(now_s):
                self._complain(f"{ignored}: more than {MAX_MESSAGES_PER_S} came in a second.", now_s)
            else:
                try:
                    subscription.callback(topic, payload, retained)
                except Exception as error:  # A message from outside must not be able to end the connection.
                    self._complain(f"{ignored}: they caused a {type(error).__name__}.", now_s, error)

    def complaints(self, now_s: float) -> list[str]:
        return [text for text, made_s in self._complaints.copy().items() if now_s - made_s < COMPLAINT_S]

    def _complain(self, text: str, now_s: float, cause: Exception | None = None) -> None:
        if text not in self.complaints(now_s):
            logger.warning("%s", text, exc_info=cause)
        self._complaints[text] = now_s
