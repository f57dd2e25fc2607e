"""A real Mosquitto on loopback, and a subscriber to it."""

import getpass
import json
import subprocess
import threading

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.parts import free_port, is_listening, program, wait_for


class Mosquitto:
    """It can be stopped and started again on the same port. `settings` follow the `listener` line."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / f"mosquitto-{self.port}.conf"
        self.config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self.log = self.config.with_suffix(".log")

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", self.config], stdout=log, stderr=log)
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


class Subscriber:
    """Keeps every message in order of arrival. `client` also publishes."""

    def __init__(self, port, topic="#"):
        self.messages = []
        subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.on_connect = lambda *_: self.client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        wait_for(subscribed.is_set)

    def events(self, event_type, **fields):
        """The events of one type that have the given values."""
        events = [json.loads(m.payload) for m in list(self.messages) if m.topic.endswith(f"/{event_type}")]
        return [event for event in events if all(event.get(key) == value for key, value in fields.items())]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
