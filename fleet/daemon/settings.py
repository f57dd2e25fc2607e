"""What `cabinsight fleet` was started with, checked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from fleet.alerts.webhook import Webhook
from fleet.collecting.broker import Broker
from fleet.ridership.vehicle_ids import AgencyIds
from fleet.store.people import Role
from fleet.web.accounts import Proxy
from pipeline.errors import InputError
from pipeline.http.address import TOKEN


@dataclass(frozen=True)
class Settings:
    database: str | None = field(repr=False)
    broker: Broker | None = None
    webhook: Webhook | None = None
    public_url: str | None = None
    proxy: Proxy | None = None
    keep_days: int = 30
    simulate: int = 0
    gtfs: Path | None = None
    agency_feed: tuple[str, dict[str, str]] | None = field(default=None, repr=False)
    """Its address, and the headers to send."""
    agency_ids: AgencyIds = field(default_factory=AgencyIds)
    imports: Sequence[Path] = ()


def web_address(url: str, option: str) -> str:
    """The error never repeats the address: chat services put their secret in its path."""
    with suppress(httpx.InvalidURL, ValueError):
        if (parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host:
            return str(parsed)
    raise InputError(f"{option} takes an http:// or https:// address")


def checked_agency_feed(
    url: str | None, header: str | None, gtfs: Path | None
) -> tuple[str, dict[str, str]] | None:
    if url and not gtfs:
        raise InputError("--agency-feed needs the timetable that its trips are from. Give --gtfs FEED")
    found = re.fullmatch(r"([\w-]+): *([!-~][ -~]*)", (header or "").strip(), re.ASCII)
    if header and not found:
        raise InputError("CABINSIGHT_FLEET_AGENCY_FEED_HEADER takes one header, such as 'api_key: SECRET'")
    return (web_address(url, "--agency-feed"), {found[1]: found[2]} if found else {}) if url else None


def checked_proxy(
    user_header: str | None, role: str | None, secret: str | None, token: str | None
) -> Proxy | None:
    if user_header is None:
        if role or secret:
            raise InputError("single sign-on needs --proxy-user-header, such as X-Forwarded-User")
        return None
    if not re.fullmatch(r"[\w-]+", user_header, re.ASCII):
        raise InputError("--proxy-user-header takes the name of a header, such as X-Forwarded-User")
    if not secret or not TOKEN.fullmatch(secret):
        raise InputError(
            "--proxy-user-header needs CABINSIGHT_FLEET_PROXY_SECRET, of at least 16 ASCII characters, "
            "which the proxy must send as X-Proxy-Secret"
        )
    if token is None:
        raise InputError(
            "--proxy-user-header needs CABINSIGHT_FLEET_TOKEN, or anyone could go round the proxy"
        )
    if role not in (None, Role.VIEWER, Role.DISPATCHER, Role.ADMINISTRATOR):
        raise InputError("--proxy-role takes viewer, dispatcher or administrator")
    return Proxy(secret, user_header, Role(role) if role else None)
