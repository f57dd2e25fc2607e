"""The brokers and the outbox."""

from pydantic import SecretStr

from pipeline.config.base import Section


class MqttSettings(Section):
    url: SecretStr = SecretStr("mqtt://127.0.0.1:1883")
    """The depot's broker: `mqtt://`, `mqtts://`, `ws://` or `wss://`."""


class OutboxSettings(Section):
    pass


class TransitSettings(Section):
    pass
