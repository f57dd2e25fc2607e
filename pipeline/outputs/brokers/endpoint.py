"""Turning a broker's settings into a connected socket, and a failure into a sentence without secrets."""

import socket
import ssl
from typing import NoReturn
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTv5, MQTTv311, WebsocketConnectionError
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from pipeline.config.mqtt import DEFAULT_PORTS, MqttSettings
from pipeline.errors import InputError

KEEPALIVE_S = 15  # A silent uplink is noticed within twice this. Shorter ones drop on a slow cell.
CONNECT_TIMEOUT_S = 10
MAX_PACKET_BYTES = 262_144  # An MQTT 5 broker doesn't even send us more, which spares the data plan.
STRICT_CHECK_CODES = range(78, 94)  # OpenSSL's X509_V_ERR codes for what only a strict check refuses.

QOS_REMEDY = "Its limit is QoS 0, at which events could be lost. Allow QoS 1 (`max_qos` in Mosquitto)."
REFUSAL_REMEDIES = {
    "Unsupported protocol version": "Try the other `protocol`: 5 or 3.1.1.",
    "Not authorized": "Check `username` and `password`, or the client certificate.",
    "Bad user name or password": "Check `username` and `password`.",
    "QoS not supported": QOS_REMEDY,
    "Packet too large": "Raise its limit on a message's size.",
    "Client identifier not valid": f"Check its limits on client ids and on the keepalive ({KEEPALIVE_S} s).",
}


class Endpoint:
    """Raises InputError for a certificate that can't be loaded."""

    def __init__(self, settings: MqttSettings) -> None:
        self._settings = settings
        self._address = address = settings.address
        self._host = address.hostname or ""
        self._port = address.port or DEFAULT_PORTS[address.scheme]
        self._tls = _tls_context(settings) if settings.encrypted else None
        host = f"[{self._host}]" if ":" in self._host else self._host
        self.name = f"{address.scheme}://{host}:{self._port}"

    def client(self, client_id: str, persistent: bool = False) -> Client:
        """A client for one connection. `persistent` sessions are for MQTT 3.1.1 only."""
        settings, address = self._settings, self._address
        modern = settings.protocol == "5"
        client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if modern else not persistent,
            protocol=MQTTv5 if modern else MQTTv311,
            transport="websockets" if address.scheme.startswith("ws") else "tcp",
        )
        client.connect_timeout = CONNECT_TIMEOUT_S
        client.ws_set_options((address.path or "/mqtt") + (f"?{address.query}" if address.query else ""))
        if username := settings.username or unquote(address.username or ""):
            given = settings.password.get_secret_value() if settings.password else None
            client.username_pw_set(username, given or unquote(address.password or "") or None)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def connect(self, client: Client) -> None:
        """Open the socket and ask for a session. Raises OSError."""
        properties = None
        if client.protocol == MQTTv5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = MAX_PACKET_BYTES
        client.connect(self._host, self._port, KEEPALIVE_S, properties=properties)
        if opened := client.socket():
            with socket.socket(fileno=socket.dup(opened.fileno())) as raw:  # Under TLS and WebSockets too.
                raw.setblocking(False)
                raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def explain_error(self, error: OSError) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = "Check `ca_file`, the host name in `url`, and this computer's clock."
            if error.verify_code in STRICT_CHECK_CODES:
                remedy = (
                    "Python 3.13 and later need the standard extensions, such as keyUsage in the CA. "
                    "Make the certificates again as docs/integration.md shows."
                )
            return f"The certificate of {self.name} was rejected ({error.verify_message}). {remedy}"
        if isinstance(error, ssl.SSLError):
            return f"TLS with {self.name} failed ({error.reason}). Check the port, and `cert_file`."
        if isinstance(error, WebsocketConnectionError):
            return f"{self.name} did not accept a WebSocket. Check the port and the path in `url`."
        if isinstance(error, ConnectionResetError | BrokenPipeError):
            return self.explain_silence()
        return f"{self.name} can't be reached ({error.strerror or error}). Check the network and `url`."

    def explain_refusal(self, reason: ReasonCode) -> str:
        remedy = REFUSAL_REMEDIES.get(str(reason), "See the broker's log.")
        return f"{self.name} refused the connection ({reason}). {remedy}"

    def explain_silence(self) -> str:
        suspect = "a client certificate" if self._tls else "TLS (mqtts:// or wss://)"
        return (
            f"{self.name} did not answer as a broker. Check the port, `protocol`, if it needs {suspect}, "
            "and its limit on connections."
        )


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    def refuse_passphrase() -> NoReturn:  # OpenSSL would ask at the terminal.
        raise InputError(f"{settings.key_file or settings.cert_file} is encrypted. Give an unencrypted key.")

    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        problem = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"ca_file {settings.ca_file} can't be used: {problem}.") from error
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, refuse_passphrase)
        except OSError as error:
            problem = (
                "not a PEM certificate and its key" if isinstance(error, ssl.SSLError) else error.strerror
            )
            files = f"cert_file {settings.cert_file} with key_file {settings.key_file or settings.cert_file}"
            raise InputError(f"{files} can't be used: {problem}.") from error
    return context
