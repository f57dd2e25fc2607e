"""Keeping messages that a broker refuses from holding up the ones it would take.

Brokers refuse by topic (an ACL) or by size, so one refusal applies to every message on that topic that is as
large. Those stay in the outbox and are skipped until the next retry.
"""

import logging
import math

from pipeline.outputs.messages import Message

logger = logging.getLogger(__name__)

FIRST_RETRY_S = 2.0  # A broker that is over its quota recovers quickly.
LAST_RETRY_S = 60.0  # An ACL takes a person to mend, and each retry costs mobile data.


class Refusals:
    def __init__(self) -> None:
        self.retry_s = math.inf
        self._wait_s = FIRST_RETRY_S
        self._smallest_bytes: dict[str, int] = {}
        self._fatal: set[str] = set()
        self._latest: tuple[Message, str] | None = None

    @property
    def error(self) -> str | None:
        if (latest := self._latest) is None:  # Read once: other threads ask too.
            return None
        message, reason = latest
        return (
            f"The broker refused {len(message.payload)} bytes on {message.topic} ({reason}). "
            "Check its ACL, its size limit, and that it allows QoS 1."
        )

    def refused(self, message: Message, reason: str, now_s: float, *, fatal: bool = False) -> None:
        """A `fatal` refusal is one that cost the connection."""
        size = len(message.payload)
        self._smallest_bytes[message.topic] = min(size, self._smallest_bytes.get(message.topic, size))
        first, self._latest = self._latest is None, (message, reason)
        if first:
            logger.warning("%s", self.error)
        if fatal:
            self._fatal.add(message.topic)
        if self.retry_s == math.inf:
            self.retry_s = now_s + self._wait_s
            self._wait_s = min(2 * self._wait_s, LAST_RETRY_S)

    def accepted(self, message: Message) -> None:
        if self.expects(message):
            del self._smallest_bytes[message.topic]
            self._fatal.discard(message.topic)

    def expects(self, message: Message) -> bool:
        return len(message.payload) >= self._smallest_bytes.get(message.topic, math.inf)

    def expects_fatal(self, message: Message) -> bool:
        return message.topic in self._fatal and self.expects(message)

    def retry(self) -> set[str]:
        """Give every message another chance, and return the topics that were held up."""
        topics = set(self._smallest_bytes)
        self._smallest_bytes.clear()
        self._fatal.clear()
        self.retry_s = math.inf
        return topics

    def settle(self) -> None:
        """Call when nothing is left to send: if a retry has passed without a refusal, all is well again."""
        if self.retry_s == math.inf:
            self._latest, self._wait_s = None, FIRST_RETRY_S
