"""Posts alerts to the address of `--webhook`."""

import logging
import re
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx

from fleet import clock
from fleet.alerts.incidents import is_late
from fleet.alerts.webhook_formats import FORMATS, Alert
from fleet.store import calls, history, views
from fleet.store.database import Database
from pipeline.errors import InputError

log = logging.getLogger(__name__)

TIMEOUT_S = 5.0


class Webhook:
    """The address is never logged: chat services put their secret in its path."""

    def __init__(self, url: str, format_name: str = "json") -> None:
        if format_name not in FORMATS:
            raise InputError(f"--webhook-format takes one of {', '.join(FORMATS)}")
        self._url, self._format = url, FORMATS[format_name]
        self._client = httpx.Client(timeout=TIMEOUT_S)

    def call_next(self, database: Database, site_url: str) -> bool:
        """Make the most urgent call that is due. Return whether there was one."""
        with database.writing() as connection:
            call = calls.claim(connection, clock.now_s())
            incident = call and history.find_incident(connection, call.incident_id, call.vehicle_id)
        if not call or not incident:
            return False
        failure = retry_after_s = None
        try:
            self._post(incident, site_url)
        except httpx.HTTPStatusError as error:
            failure = f"HTTP {error.response.status_code}"
            retry_after_s = _retry_after_s(error.response, call)
        except (httpx.HTTPError, UnicodeError) as error:
            failure = type(error).__name__
        if failure:
            log.warning("Webhook call %d for %s failed (%s)", call.attempts, call.incident_id, failure)
        database.write(calls.settle, call, failure is None, clock.now_s(), retry_after_s)
        return True

    def close(self) -> None:
        self._client.close()

    def _post(self, incident: views.Incident, site_url: str) -> None:
        headers = {"Idempotency-Key": str(incident.incident_id)}
        late = is_late(incident.kind, incident.time.timestamp(), clock.now_s())  # Also if retries made it so.
        body = self._format(Alert(incident, late, f"{site_url.rstrip('/')}/incidents/{incident.incident_id}"))
        with self._client.stream("POST", self._url, json=body, headers=headers) as response:
            response.raise_for_status()


def _retry_after_s(response: httpx.Response, call: calls.Call) -> float | None:
    """`Retry-After` holds seconds or a date. A 429 without it also pauses every call."""
    told = response.headers.get("Retry-After", "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", told):
        return float(told)
    with suppress(ValueError, OverflowError):
        until = parsedate_to_datetime(told)
        return until.replace(tzinfo=until.tzinfo or UTC).timestamp() - clock.now_s()
    return call.pause_s if response.status_code == httpx.codes.TOO_MANY_REQUESTS else None
