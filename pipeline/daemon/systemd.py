"""Telling systemd how the service is doing."""

import logging
import os
import socket

log = logging.getLogger(__name__)


class Notifier:
    """Does nothing outside a `Type=notify` unit."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def send(self, *assignments: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto("\n".join(assignments).encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("systemd can't be notified: %s", error)
