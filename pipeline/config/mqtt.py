"""The brokers, the outbox and the transit formats."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, field_validator, model_validator

from pipeline.config.base import Section

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not (re.fullmatch(pattern, text) and text.isprintable()):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


_VERSION_AS_TEXT = BeforeValidator(lambda written: str(written).removesuffix(".0"))
TopicPrefix = Annotated[str, _matching(r"[^+#]{0,199}[^+#/]", "must be a topic without + or # or a final /")]
# Waltti's brokers give `.` a meaning of its own, as MQTT does `/`, `+` and `#`.
WalttiId = Annotated[str, _matching(r"[A-Za-z0-9_-]{1,64}", "may hold only letters, digits, - and _")]


class MqttSettings(Section):
    url: SecretStr = SecretStr("mqtt://127.0.0.1:1883")
    """The broker: `mqtt://`, `mqtts://`, `ws://` or `wss://`. A user and password in it are
    percent-encoded."""
    username: str | None = None
    """Taken literally. Overrides the one in `url`."""
    password: SecretStr | None = None
    """Taken literally. Overrides the one in `url`."""
    protocol: Annotated[Literal["5", "3.1.1"], _VERSION_AS_TEXT] = "5"
    """The MQTT version. Under 3.1.1 a broker can't say that it refused an event, so keep 5 if you can."""
    ca_file: Path | None = None
    """The PEM certificates that the broker's must be signed by. Without it, the system's."""
    cert_file: Path | None = None
    """A PEM client certificate."""
    key_file: Path | None = None
    """Its unencrypted key, unless that is in `cert_file`."""

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value())

    @property
    def encrypted(self) -> bool:
        return self.address.scheme in ("mqtts", "wss")

    @field_validator("url")
    @classmethod
    def _names_a_broker(cls, url: SecretStr) -> SecretStr:
        # No message quotes the address: a mistake can put the password in any part of it.
        try:
            parts = urlsplit(url.get_secret_value())
            valid = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        except ValueError:
            valid = False
        if not valid or parts.scheme not in DEFAULT_PORTS or "@" in parts.path + parts.query + parts.fragment:
            raise ValueError(
                "must look like mqtt://host:1883, or start with mqtts://, ws:// or wss://; "
                "percent-encode a password in it, or give it under `password`"
            )
        return url

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.ca_file or self.cert_file) and not self.encrypted:
            raise ValueError("certificates need a `url` that starts with mqtts:// or wss://")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        if self.password and not (self.username or self.address.username):
            raise ValueError("`password` needs `username`")
        return self


class OutboxSettings(Section):
    max_days: float = Field(default=7, gt=0, le=3650)
    """How long an event waits for the broker, in days of running time."""
    max_megabytes: float = Field(default=256, ge=1, le=1_000_000)
    """The size at which events are dropped: occupancy first, incidents last."""


class RuterSettings(Section):
    topic: TopicPrefix | None = None
    """The door's name is added to it. Unless set: `sensors/apc` on `local_mqtt`, or without that broker,
    `ruter/FLEET/VEHICLE/adt/v3/sensors/apc` on `mqtt`."""


class WalttiBroker(MqttSettings):
    url: SecretStr
    """Waltti's broker, as `mqtts://host`."""
    protocol: Annotated[Literal["3.1.1"], _VERSION_AS_TEXT] = "3.1.1"
    """Waltti accepts no other."""


class WalttiSettings(Section):
    mqtt: WalttiBroker
    """Waltti's broker, with the same keys as the top-level `mqtt`."""
    vendor_id: WalttiId
    """As given by Waltti."""
    counting_system_id: WalttiId
    """As registered with Waltti for this vehicle."""


class TransitSettings(Section):
    ruter: RuterSettings | None = None
    """Sends Ruter ADT v3 passenger counts. `ruter: {}` switches it on."""
    waltti: WalttiSettings | None = None
    """Sends Waltti APC 1-3-0 passenger counts."""
