"""The state of the outbox and of the connection to the broker."""

from typing import Literal

from pipeline.events.base import Model


class Status(Model):
    type: Literal["status"] = "status"
    state: Literal["online", "stopped", "offline"]


class OutboxHealth(Model):
    depth: int
    """Events that the broker has not accepted yet."""
    dropped: int
    """Events given up because the outbox was full or they grew too old."""
    error: str | None = None


class BrokerHealth(Model):
    connected: bool
    error: str | None = None
