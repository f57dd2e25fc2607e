"""Trial logins, which publish nothing: for `cabinsight check`, and to find a broker's limits."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from paho.mqtt.client import Client

from pipeline.config.mqtt import MqttSettings
from pipeline.errors import InputError
from pipeline.outputs.brokers.connection import Connection, Listener, Will
from pipeline.outputs.brokers.endpoint import QOS_REMEDY, Endpoint

Limit = Literal["will", "qos", "retain"]
REMEDIES: dict[Limit, str] = {
    "will": "Its limit on a message's size, or its ACL, does not allow the last will.",
    "qos": QOS_REMEDY,
}


class _HangUp(Listener):
    def opened(self, connection: Connection) -> None:
        connection.close()


def log_in(endpoint: Endpoint, client: Client, will: Will | None = None) -> tuple[Connection, str]:
    """Connect and leave at once, which cancels the will. Return the spent connection, and why it ended."""
    connection = Connection(endpoint, client, _HangUp(), will)
    return connection, connection.run(abandoned=lambda: False)


def find_limit(endpoint: Endpoint, new_client: Callable[[], Client], will: Will) -> Limit | None:
    """What the broker has against a will. Under MQTT 3.1.1 it can't say, so each login asks for more."""
    trials: dict[Limit | None, Will | None] = {
        None: None,
        "will": replace(will, qos=0, retain=False),
        "qos": replace(will, retain=False),
        "retain": replace(will, retain=True),
    }
    refused = (
        limit for limit, trial in trials.items() if not log_in(endpoint, new_client(), trial)[0].was_open
    )
    return next(refused, None)


def probe(settings: MqttSettings) -> str:
    """Say what was found. Raises InputError with the fault and its remedy."""
    endpoint, name = Endpoint(settings), f"cabinsight-{secrets.token_hex(6)}"
    connection, ending = log_in(endpoint, endpoint.client(name))
    if not connection.was_open:
        raise InputError(ending)
    limit = None
    if settings.protocol != "5":  # Were a trial cut off, its empty will would still store nothing.
        limit = find_limit(endpoint, lambda: endpoint.client(name), Will(f"cabinsight/check/{name}", b""))
    if limit == "qos" or connection.max_qos == 0:
        raise InputError(f"{endpoint.name} takes no events. {QOS_REMEDY}")
    caveat = "" if settings.protocol == "5" else ", under which it can't report a refused event"
    if limit == "retain" or not connection.retains:
        caveat += ", but keeps no retained messages"
    return f"{endpoint.name} accepts the login, with MQTT {settings.protocol}{caveat}"
