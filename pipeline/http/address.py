"""Where a site may listen. The configuration checks this too, so it needs no web framework."""

import ipaddress
import re
from dataclasses import dataclass

from pipeline.errors import InputError

TOKEN = re.compile(r"[!-~]{16,}")
"""A token fits an HTTP header. It is too long to guess, so attempts need no rate limit."""

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?")


@dataclass(frozen=True)
class Address:
    host: str
    port: int | None

    @staticmethod
    def parse(text: str) -> "Address | None":
        match = _ADDRESS.fullmatch(text)
        if match is None:
            return None
        return Address(match["ipv6"] or match["name"], int(match["port"]) if match["port"] else None)

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def checked_address(listen: str, token: str | None, token_setting: str) -> Address:
    """Refuse to listen beyond this machine without a token. `token_setting` says where one is given."""
    address = Address.parse(listen)
    if address is None or address.port is None or address.port > 65535:
        raise InputError(f"{listen!r} is not an address to listen on. Write HOST:PORT, like 127.0.0.1:8080.")
    if token is not None and not TOKEN.fullmatch(token):
        raise InputError(
            f"{token_setting} needs at least 16 ASCII characters and no spaces. "
            "`openssl rand -hex 16` makes one."
        )
    if token is None and not address.is_loopback:
        raise InputError(
            f"Other machines can reach {listen}, so it needs a token. "
            f"Set {token_setting}, or listen on 127.0.0.1."
        )
    return address
