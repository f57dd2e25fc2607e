"""A broker of the demo's own on loopback, and an ordinary subscriber to it."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from amqtt.broker import Broker
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from pipeline.events.base import TOPIC_ROOT

HOST = "127.0.0.1"
TIMEOUT_S = 30


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Gives its port. It speaks MQTT 3.1.1 only."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # It warns of every client that leaves.
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]

    async def start() -> Broker:
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        broker = Broker({"listeners": {"default": {"bind": f"{HOST}:{port}"}}, "plugins": plugins})
        await broker.start()
        return broker

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        broker, loop = runner.run(start()), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield port
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(broker.shutdown())


@contextmanager
def subscriber(port: int, payloads: "SimpleQueue[bytes]") -> Iterator[Client]:
    """Puts every event on the queue, from before this returns."""
    subscribed = threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _data, message: payloads.put(bytes(message.payload))
    client.connect(HOST, port)
    client.subscribe(f"{TOPIC_ROOT}/+/+/+", qos=1)
    client.loop_start()
    try:
        if not subscribed.wait(TIMEOUT_S):
            raise TimeoutError("the demo's own broker does not answer")
        yield client
    finally:
        client.disconnect()
        client.loop_stop()
