"""Who may connect to a site, and how a browser signs in and out."""

import hmac
import secrets
from pathlib import Path

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline.http.accounts import SIGNED_IN_S, Accounts
from pipeline.http.address import Address
from pipeline.http.refusals import refusal, wants_page

LOOK = Path(__file__).with_name("look")
"""The stylesheet, DOM helpers and sign-in page, served under /look."""
SIGN_IN = "POST", "/sign-in"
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
            answer = None
            if scope["path"] != "/healthz" and not scope["path"].startswith("/look/"):
                is_sign_in = self._token is not None and (request.method, scope["path"]) == SIGN_IN
                body = await request.body() if is_sign_in else b""
                answer = await run_in_threadpool(self._own_answer, request, body)
        except HTTPException as refused:
            answer = refusal(request, refused.status_code, refused.detail)
        await (answer or self._app)(scope, receive, send_with_headers)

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

    def _own_answer(self, request: Request, body: bytes) -> Response | None:
        """None lets the request through to its route."""
        route, cookie = (
            (request.method, request.scope["path"]),
            request.cookies.get(_cookie_name(request), ""),
        )
        accounts: Accounts = request.app.state.accounts
        if self._token is not None:
            scheme, _, offered = request.headers.get("authorization", "").partition(" ")
            key = offered.strip() if scheme.lower() == "bearer" else ""
            has_token = hmac.compare_digest(key.encode(), self._token.encode())
            if route == SIGN_IN:
                if has_token:
                    # Browsers send cookies to every port of a host, so the cookie is not the token itself.
                    accounts.open(self._digest(secret := secrets.token_urlsafe()))
                elif not (secret := _check_password(body, accounts)):
                    return _ask_to_sign_in(request, None)
                return self._replace_cookie(request, cookie, secret)
            if not (has_token or (cookie and accounts.is_open(self._digest(cookie)))):
                request.state.user = accounts.identify(request, key, cookie)
                if not request.state.user:
                    return _ask_to_sign_in(request, accounts)
        if route == ("GET", "/sign-in"):
            # Someone whom a proxy has signed in has no cookie, and can't sign out here.
            can_sign_out = self._token is not None and bool(cookie or not request.state.user)
            return JSONResponse({"signed_in": can_sign_out})
        return self._replace_cookie(request, cookie, None) if route == ("POST", "/sign-out") else None

    def _replace_cookie(self, request: Request, old: str, new: str | None) -> Response:
        """Ends the session of the `old` one."""
        if old:
            request.app.state.accounts.sign_out(old, self._digest(old))
        response, secure = Response(status_code=204), request.scope["scheme"] == "https"
        if new:
            response.set_cookie(_cookie_name(request), new, SIGNED_IN_S, httponly=True, secure=secure)
        else:
            response.delete_cookie(_cookie_name(request), httponly=True)
        return response

    def _digest(self, cookie: str) -> str:
        """It depends on the token, so changing the token ends every session."""
        return hmac.new((self._token or "").encode(), cookie.encode(), "sha256").hexdigest()


def _cookie_name(request: Request) -> str:
    host = Address.parse(request.headers["host"])
    return f"cabinsight-{(host and host.port) or 0}"


def _check_password(body: bytes, accounts: Accounts) -> str:
    """The secret for a cookie, which is empty unless the password is right."""
    try:
        credentials = _Credentials.model_validate_json(body)
    except ValueError:
        return ""
    return accounts.sign_in(credentials.name, credentials.password) or ""


def _is_from_another_site(request: Request) -> bool:
    headers = request.headers
    if "origin" in headers:
        return headers["origin"].partition("://")[2].lower() != headers["host"].lower()
    followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not followed_link


def _ask_to_sign_in(request: Request, accounts: Accounts | None) -> Response:
    if wants_page(request):
        by_name = accounts is not None and accounts.has_passwords()
        page = LOOK / ("sign-in-by-name.html" if by_name else "sign-in.html")
        response: Response = HTMLResponse(page.read_bytes(), 401)
    else:
        response = refusal(request, 401, "Send the token in the header `Authorization: Bearer TOKEN`.")
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
