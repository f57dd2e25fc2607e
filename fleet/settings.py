"""What `cabinsight fleet` was started with, checked."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from fleet.collecting.broker import Broker
from fleet.errors import SetupError
from fleet.ridership.service import RidershipSettings
from fleet.ridership.vehicle_ids import AgencyIds
from fleet.store.roles import Role
from fleet.web.accounts import Proxy
from pipeline.http.address import TOKEN


@dataclass(frozen=True)
class Settings:
    broker: Broker | None
    database: str | None = field(repr=False)
    webhook: str | None = field(repr=False)
    keep_days: int
    simulate: int
    webhook_format: str = "json"
    public_url: str | None = None
    proxy: Proxy | None = None
    ridership: RidershipSettings = field(default_factory=RidershipSettings)


def web_address(url: str, option: str) -> httpx.URL:
    """The message never repeats it: chat services put their secret in its path."""
    usage = SetupError(f"{option} takes an http:// or https:// address")
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        raise usage from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise usage
    return parsed


def checked_ridership(
    gtfs: Path | None, vehicle_ids: Path | None, feed_url: str | None, header: str | None, imports: list[Path]
) -> RidershipSettings:
    if feed_url and not gtfs:
        raise SetupError("--agency-feed needs the timetable that its trips are from. Give --gtfs FEED")
    found = re.fullmatch(r"([\w-]+): *([!-~][ -~]*)", (header or "").strip(), re.ASCII)
    if header and not found:
        raise SetupError("CABINSIGHT_FLEET_AGENCY_FEED_HEADER takes one header, such as 'api_key: SECRET'")
    return RidershipSettings(
        gtfs,
        AgencyIds.read(vehicle_ids) if vehicle_ids else AgencyIds(),
        web_address(feed_url, "--agency-feed") if feed_url else None,
        {found[1]: found[2]} if found else {},
        tuple(imports),
    )


def checked_proxy(
    user_header: str | None, role: str | None, secret: str | None, token: str | None
) -> Proxy | None:
    if user_header is None:
        if role or secret:
            raise SetupError("single sign-on needs --proxy-user-header, such as X-Forwarded-User")
        return None
    if not re.fullmatch(r"[\w-]+", user_header, re.ASCII):
        raise SetupError("--proxy-user-header takes the name of a header, such as X-Forwarded-User")
    if not secret or not TOKEN.fullmatch(secret):
        raise SetupError(
            "--proxy-user-header needs CABINSIGHT_FLEET_PROXY_SECRET, of at least 16 ASCII characters, "
            "which the proxy must send as X-Proxy-Secret"
        )
    if token is None:
        raise SetupError(
            "--proxy-user-header needs CABINSIGHT_FLEET_TOKEN, or anyone could go round the proxy"
        )
    if role not in (None, Role.VIEWER, Role.DISPATCHER, Role.ADMINISTRATOR):
        raise SetupError("--proxy-role takes viewer, dispatcher or administrator")
    return Proxy(secret, user_header, Role(role) if role else None)
