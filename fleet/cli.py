"""`cabinsight fleet`. Every command loads this module, through an entry point in `pyproject.toml`."""

import gc
import os
import signal
import threading
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.errors import InputError

PREFIX = "CABINSIGHT_FLEET_"
MAX_SIMULATED = 20_000  # More than one process can invent and store in real time.
GC_THRESHOLD = 50_000  # A batch's objects are freed when it ends. Python's 700 searches them again and again.


def _option(name: str, metavar: str, explanation: str, **limits: Any) -> Any:
    """Each option is also an environment variable, which keeps secrets off the command line."""
    return typer.Option(envvar=PREFIX + name, show_envvar=False, metavar=metavar, help=explanation, **limits)


def fleet(
    mqtt: Annotated[
        str | None, _option("MQTT", "URL", "The broker: mqtt, mqtts, ws or wss://USER@HOST:PORT.")
    ] = None,
    db: Annotated[
        str | None,
        _option(
            "DB", "URL", "sqlite:///FILE or postgresql://USER@HOST/NAME. Default: SQLite in your data folder."
        ),
    ] = None,
    listen: Annotated[
        str, _option("LISTEN", "HOST:PORT", "Beyond loopback it needs a token.")
    ] = "127.0.0.1:8090",
    webhook: Annotated[str | None, _option("WEBHOOK", "URL", "Where to POST each alert.")] = None,
    webhook_format: Annotated[str, _option("WEBHOOK_FORMAT", "NAME", "json, teams or google-chat.")] = "json",
    public_url: Annotated[
        str | None, _option("PUBLIC_URL", "URL", "Where people reach the dashboard, for the webhook's links.")
    ] = None,
    proxy_user_header: Annotated[
        str | None,
        _option("PROXY_USER_HEADER", "NAME", "The header in which a sign-on proxy names the user."),
    ] = None,
    proxy_role: Annotated[
        str | None,
        _option("PROXY_ROLE", "ROLE", "For names from the proxy that are not users. Default: refused."),
    ] = None,
    keep_days: Annotated[
        int, _option("KEEP_DAYS", "DAYS", "How long history is kept.", min=1, max=36_500)
    ] = 30,
    ca_file: Annotated[Path | None, _option("CA_FILE", "FILE", "The broker's certificate authority.")] = None,
    cert_file: Annotated[
        Path | None, _option("CERT_FILE", "FILE", "A client certificate for the broker.")
    ] = None,
    key_file: Annotated[Path | None, _option("KEY_FILE", "FILE", "Its key, if not in the same file.")] = None,
    gtfs: Annotated[
        Path | None, _option("GTFS", "FEED", "The timetable, as a zip or a folder. Replace it at any time.")
    ] = None,
    agency_feed: Annotated[
        str | None, _option("AGENCY_FEED", "URL", "The agency's GTFS-Realtime vehicle positions, for trips.")
    ] = None,
    vehicle_ids: Annotated[
        Path | None, _option("VEHICLE_IDS", "FILE", "A CSV of each vehicle and its agency_id.")
    ] = None,
    imports: Annotated[
        list[Path] | None,
        typer.Option("--import", metavar="FILE", help="Load what analyze --ride printed. Needs no broker."),
    ] = None,
    simulate: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=MAX_SIMULATED, help="Show N simulated buses. Needs no broker."),
    ] = 0,
) -> None:
    """Run the depot service: collector, control-room dashboard, alerts, ridership and feeds.

    Secrets go in the environment: CABINSIGHT_FLEET_TOKEN for the dashboard
    and the API, CABINSIGHT_FLEET_MQTT_PASSWORD, CABINSIGHT_FLEET_PROXY_SECRET
    and CABINSIGHT_FLEET_AGENCY_FEED_HEADER.
    Options can go there too, as CABINSIGHT_FLEET_DB and so on.
    """
    if not (mqtt or simulate or imports):
        raise InputError("Give the broker with --mqtt URL, or try --simulate 50 for a first look.")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    from fleet.alerts.webhook import Webhook
    from fleet.collecting.broker import Broker, TlsFiles
    from fleet.daemon.service import Service
    from fleet.daemon.settings import Settings, checked_agency_feed, checked_proxy, web_address
    from fleet.ridership.vehicle_ids import AgencyIds
    from pipeline.http.site import Site
    from pipeline.logs import start_logging

    start_logging()
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    secrets = ("TOKEN", "MQTT_PASSWORD", "PROXY_SECRET", "AGENCY_FEED_HEADER")
    token, password, proxy_secret, agency_header = (os.environ.get(PREFIX + name) or None for name in secrets)
    site = Site(listen, token, token_setting=f"{PREFIX}TOKEN", title="cabinsight fleet")
    settings = Settings(
        database=db,
        broker=Broker.parse(mqtt, password, TlsFiles(ca_file, cert_file, key_file)) if mqtt else None,
        webhook=Webhook(web_address(webhook, "--webhook"), webhook_format) if webhook else None,
        public_url=public_url and web_address(public_url, "--public-url"),
        proxy=checked_proxy(proxy_user_header, proxy_role, proxy_secret, token),
        keep_days=keep_days,
        simulate=simulate,
        gtfs=gtfs,
        agency_feed=checked_agency_feed(agency_feed, agency_header, gtfs),
        agency_ids=AgencyIds.read(vehicle_ids) if vehicle_ids else AgencyIds(),
        imports=imports or (),
    )
    Service(settings, site, stop).run()
