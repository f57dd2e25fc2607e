"""Who may connect to a site, and how a browser signs in and out."""

import hmac
import secrets
from pathlib import Path
from typing import Protocol

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.http.address import Address
from pipeline.http.refusals import refusal, wants_page
from pipeline.http.sessions import SIGNED_IN_S, Sessions

LOOK = Path(__file__).with_name("look")
"""The stylesheet, DOM helpers and sign-in page, served under /look."""
MAX_BODY_BYTES = 1_000_000
"""A seat map is a few kilobytes. Paths that take files have their own limits, in `app.state.body_limits`."""
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Accounts(Protocol):
    """Ways in besides the token, which a site may put in `app.state.accounts`. They raise HTTPException."""

    def identify(self, request: Request, key: str, cookie: str) -> object | None:
        """Whoever it returns is let in, and becomes `request.state.user`."""

    def sign_in(self, name: str, password: str) -> str | None:
        """The secret for a cookie, if the password is right."""

    def sign_out(self, cookie: str) -> None: ...

    def has_passwords(self) -> bool: ...


class _Credentials(BaseModel):
    name: str
    password: str


class Guard:
    """The access rules, applied before any route."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        request.state.user, request.state.has_token = None, self._token is not None
        try:
            self._check(request)
            answer = await self._own_answer(request) or self._app
        except HTTPException as refused:
            answer = refusal(request, refused.status_code, refused.detail)
        await answer(scope, receive, send_with_headers)

    def _check(self, request: Request) -> None:
        host = Address.parse(request.headers.get("host", ""))
        # A site that points its own name at 127.0.0.1 passes the Origin check, but not this or a token.
        if host is None or (self._token is None and not host.is_loopback):
            raise HTTPException(403, "Without a token, this server answers only to localhost and 127.0.0.1.")
        if _is_from_another_site(request):
            raise HTTPException(403, "Requests from other sites' pages are refused.")
        if "transfer-encoding" in request.headers:
            raise HTTPException(411, "The request needs a Content-Length.")
        most = getattr(request.app.state, "body_limits", {}).get(request.scope["path"], MAX_BODY_BYTES)
        if int(request.headers.get("content-length", 0)) > most:
            raise HTTPException(413, f"The request is over {most:,} bytes.")

    async def _own_answer(self, request: Request) -> Response | None:
        method, path = request.method, request.scope["path"]
        if path == "/healthz" or path.startswith("/look/"):
            return None
        accounts: Accounts | None = getattr(request.app.state, "accounts", None)
        cookie = request.cookies.get(_cookie_name(request), "")
        sessions: Sessions = request.app.state.sessions
        if self._token is not None:
            scheme, _, offered = request.headers.get("authorization", "").partition(" ")
            key = offered.strip() if scheme.lower() == "bearer" else ""
            if (method, path) == ("POST", "/sign-in"):
                if _same(key, self._token):
                    # Browsers send cookies to every port of a host, so the cookie is not the token itself.
                    secret = secrets.token_urlsafe()
                    await run_in_threadpool(sessions.open, self._digest(secret))
                elif not (secret := await _check_password(request, accounts)):
                    return await _ask_to_sign_in(request, None)
                await run_in_threadpool(self._sign_out, cookie, sessions, accounts)
                return _signed_in(request, secret)
            has_token = _same(key, self._token)
            if not (
                has_token or (cookie and await run_in_threadpool(sessions.is_open, self._digest(cookie)))
            ):
                request.state.user = accounts and await run_in_threadpool(
                    accounts.identify, request, key, cookie
                )
                if not request.state.user:
                    return await _ask_to_sign_in(request, accounts)
        if (method, path) == ("GET", "/sign-in"):
            # Someone whom a proxy has signed in has no cookie, and can't sign out here.
            return JSONResponse(
                {"signed_in": self._token is not None and bool(cookie or not request.state.user)}
            )
        if (method, path) == ("POST", "/sign-out"):
            await run_in_threadpool(self._sign_out, cookie, sessions, accounts)
            signed_out = Response(status_code=204)
            signed_out.delete_cookie(_cookie_name(request), httponly=True)
            return signed_out
        return None

    def _sign_out(self, cookie: str, sessions: Sessions, accounts: Accounts | None) -> None:
        if cookie:
            sessions.close(self._digest(cookie))
            if accounts:
                accounts.sign_out(cookie)

    def _digest(self, cookie: str) -> str:
        """It depends on the token, so changing the token ends every session."""
        return hmac.new((self._token or "").encode(), cookie.encode(), "sha256").hexdigest()


def _cookie_name(request: Request) -> str:
    host = Address.parse(request.headers["host"])
    return f"cabinsight-{(host and host.port) or 0}"


async def _check_password(request: Request, accounts: Accounts | None) -> str:
    """The secret for a cookie, which is empty unless the password is right."""
    if accounts is None:
        return ""
    try:
        credentials = _Credentials.model_validate_json(await request.body())
    except ValueError:
        return ""
    return await run_in_threadpool(accounts.sign_in, credentials.name, credentials.password) or ""


def _signed_in(request: Request, secret: str) -> Response:
    signed_in, secure = Response(status_code=204), request.scope["scheme"] == "https"
    signed_in.set_cookie(_cookie_name(request), secret, SIGNED_IN_S, httponly=True, secure=secure)
    return signed_in


def _is_from_another_site(request: Request) -> bool:
    headers = request.headers
    if "origin" in headers:
        return headers["origin"].partition("://")[2].lower() != headers["host"].lower()
    followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not followed_link


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(), secret.encode())


async def _ask_to_sign_in(request: Request, accounts: Accounts | None) -> Response:
    if wants_page(request):
        by_name = accounts is not None and await run_in_threadpool(accounts.has_passwords)
        page = LOOK / ("sign-in-by-name.html" if by_name else "sign-in.html")
        response: Response = HTMLResponse(page.read_bytes(), 401)
    else:
        response = refusal(request, 401, "Send the token in the header `Authorization: Bearer TOKEN`.")
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
