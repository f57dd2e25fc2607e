"""The address, login and certificates of the depot's broker."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from pipeline.errors import InputError

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


@dataclass(frozen=True)
class TlsFiles:
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None

    def context(self) -> ssl.SSLContext:
        for path in (self.ca, self.certificate, self.key):
            if path and not path.is_file():
                raise InputError(f"{path} is not a file")
        if self.key and not self.certificate:
            raise InputError("--key-file needs --cert-file")
        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError as error:
            raise InputError(f"{self.ca} holds no readable PEM certificate: {error}") from None
        try:
            if self.certificate:
                # The empty password keeps OpenSSL from asking a terminal for one.
                context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise InputError(
                f"{self.certificate} needs a PEM certificate and its unencrypted key: {error}"
            ) from None
        return context


@dataclass(frozen=True)
class Broker:
    scheme: str
    host: str
    port: int
    path: str
    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None

    @staticmethod
    def parse(url: str, password: str | None, files: TlsFiles) -> "Broker":
        """`password` is literal, and goes before one in the URL."""
        usage = InputError(
            "--mqtt takes mqtt://[USER@]HOST[:PORT], or the same with mqtts://, ws:// or wss://. "
            "Put a password in CABINSIGHT_FLEET_MQTT_PASSWORD"
        )
        try:
            parts = urlsplit(url)
            port = parts.port or DEFAULT_PORTS[parts.scheme]
            (parts.hostname or "").encode("idna")
        except (ValueError, KeyError):
            raise usage from None
        if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
            raise usage
        secure = parts.scheme in ("mqtts", "wss")
        if files != TlsFiles() and not secure:
            raise InputError("certificate files need an mqtts:// or wss:// address")
        if password and not parts.username:
            raise InputError("a broker password needs a user: write --mqtt SCHEME://USER@HOST")
        return Broker(
            scheme=parts.scheme,
            host=parts.hostname,
            port=port,
            path=parts.path or "/mqtt",
            username=parts.username and unquote(parts.username),
            password=password or (parts.password and unquote(parts.password)),
            tls=files.context() if secure else None,
        )

    def client(self, client_id: str) -> Client:
        """Not yet connected. It acknowledges nothing by itself."""
        client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTv5,
            transport="websockets" if self.scheme.startswith("ws") else "tcp",
            manual_ack=True,
        )
        client.ws_set_options(self.path)
        if self.username:
            client.username_pw_set(self.username, self.password)
        if self.tls:
            client.tls_set_context(self.tls)
        return client

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"
