"""The web server that the vehicle's page and the depot's dashboard share.

The depot installs few libraries, so this package imports nothing of the vehicle's.
"""

import errno
import socket
import threading
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from pipeline.errors import InputError
from pipeline.http.accounts import Accounts
from pipeline.http.address import Address, checked_address
from pipeline.http.guard import LOOK, Guard
from pipeline.http.refusals import explain_errors

STOP_WAIT_S = 1
"""How long open requests get at shutdown: a stalled viewer must not hold up the service."""


class Site:
    """A guarded web application, served from a thread of its own. Add routes to `app`, then `start`."""

    def __init__(
        self,
        listen: str,
        token: str | None,
        *,
        token_setting: str,
        title: str,
        sessions_file: Path | None = None,
    ) -> None:
        self.address = checked_address(listen, token, token_setting)
        self.stopping = threading.Event()
        """Endless responses end when this is set."""
        # FastAPI's own documentation pages load their scripts from a CDN.
        self.app = FastAPI(title=title, docs_url=None, redoc_url=None)
        self.app.mount("/look", StaticFiles(directory=LOOK))
        self.app.state.accounts = Accounts(sessions_file)
        explain_errors(self.app)
        self.app.add_middleware(Guard, token=token)
        self._server = uvicorn.Server(
            uvicorn.Config(
                self.app,
                log_config=None,
                log_level="error",
                access_log=False,
                server_header=False,
                lifespan="off",
                ws="none",
                timeout_graceful_shutdown=STOP_WAIT_S,
            )
        )
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        """Where this machine's browser finds the site. After `start`, port 0 has become a real one."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address.host, self.address.host)
        return f"http://{Address(host, self.address.port)}/"

    def start(self) -> None:
        listener = _listen(self.address)
        self.address = Address(self.address.host, listener.getsockname()[1])
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="web", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self.stopping.set()
        self._server.should_exit = True
        if self._thread:
            self._thread.join(2 * STOP_WAIT_S)


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (address.host, address.port), family=family, dualstack_ipv6=address.host == "::"
        )
    except OSError as error:
        reasons = {
            errno.EADDRINUSE: "another program has that port. Stop it, or choose another port",
            errno.EADDRNOTAVAIL: "this machine has no such address. 0.0.0.0 means all that it has",
            errno.EACCES: "this user may not open that port. Choose one above 1023",
        }
        reason = reasons.get(error.errno or 0, error.strerror)
        raise InputError(f"Can't listen on {address}: {reason}.") from error
    # Connections inherit this. Without it each answer's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
