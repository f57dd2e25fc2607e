"""Loading what `cabinsight analyze --ride` printed, as the history of a vehicle marked as imported."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from pydantic_core import from_json, to_json

from fleet import clock
from fleet.collecting.intake import Intake
from fleet.store.database import Database
from fleet.store.history import Scope
from fleet.store.ridership import imports
from fleet.store.ridership.views import Imported, StoredImport
from fleet.store.views import IMPORTED, is_imported
from fleet.vehicles import messages
from fleet.vehicles.dating import clock_trusted
from fleet.vehicles.messages import Arrival
from pipeline.errors import InputError
from pipeline.events.base import topic

log = logging.getLogger(__name__)

MAX_BYTES = 50_000_000  # A vehicle's day is about 6 MB.
BATCH_EVENTS = 200  # So that live events never wait long.
NUMBERED = ("occupancy", "door", "incident", "caption")
CLOCK_SLIP_S = 2.0


class RideError(Exception):
    """A sentence for whoever imports. Nothing has been stored."""


def import_file(path: Path, database: Database, intake: Intake) -> None:
    """For `--import`."""
    try:
        with path.open("rb") as file:
            ride = import_ride(file.read(MAX_BYTES + 1), database, intake)
    except (OSError, RideError) as error:
        raise InputError(f"--import {path}: {getattr(error, 'strerror', error)}") from None
    log.info("Imported %d events of %s/%s, from %s", ride.events, ride.fleet, ride.vehicle, ride.first.date())
    for warning in ride.warnings:
        log.warning("%s: %s", path, warning)


def import_ride(content: bytes, database: Database, intake: Intake) -> Imported:
    """The same file again changes nothing."""
    if len(content) > MAX_BYTES:
        raise RideError(f"The file is over {MAX_BYTES / 1e6:g} MB. Import a day at a time, without --people.")
    arrivals = list(_arrivals(content, clock.now_s()))
    numbered = [arrival for arrival in arrivals if arrival.event.seq]
    if not numbered:
        raise RideError(
            "The file has no events. Give what `cabinsight analyze --ride DIR --start TIME` prints."
        )
    if len(names := {(arrival.event.fleet, arrival.event.vehicle) for arrival in arrivals}) > 1:
        raise RideError(f"The file has events of {len(names)} vehicles. Import one ride at a time.")
    times = [arrival.event.time for arrival in numbered]
    [(fleet, vehicle)] = names
    ride = StoredImport(
        import_id=numbered[0].fields["stream_id"],
        fleet=fleet,
        vehicle=vehicle,
        events=len(arrivals),
        first=min(times),
        last=max(times),
    )
    for other in database.read(imports.newest_first, Scope(fleet, vehicle)):
        shared = min(ride.last, other.last) - max(ride.first, other.first)
        # A ride that is analysed again has new ids, and would count everyone twice.
        if other.import_id != ride.import_id and shared.total_seconds() > CLOCK_SLIP_S:
            raise RideError(
                f"Another ride of {vehicle} has been imported for that time. Remove it first, "
                "or give this one another vehicle.id."
            )
    for first in range(0, len(arrivals), BATCH_EVENTS):
        intake.store_read(arrivals[first : first + BATCH_EVENTS])
        if first == 0:  # The vehicle is now stored. An import that is cut short can then be removed.
            database.write(imports.add, ride)
    warnings = []
    if not any(arrival.event.location for arrival in arrivals):
        warnings.append(
            "It has no positions, so it matches no trip. Give `analyze` a GPX track with --signals."
        )
    if not any(arrival.event.type == "door" for arrival in arrivals):
        warnings.append("It has no door cycles, so it gives no boardings. Draw a counting line at each door.")
    return Imported(**dict(ride), warnings=warnings)


def _arrivals(content: bytes, now_s: float) -> Iterator[Arrival]:
    stream_id, seq = str(uuid5(NAMESPACE_OID, hashlib.sha256(content).hexdigest())), 0
    starts_s: dict[str | None, float] = {}
    text = content.decode(json.detect_encoding(content), errors="replace")
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1):
        if not line.strip() or (fields := _fields(number, line))["type"] not in (*NUMBERED, "surroundings"):
            continue
        fields["fleet"] += "" if is_imported(fields["fleet"]) else IMPORTED
        if fields["type"] in NUMBERED:
            fields |= {"stream_id": stream_id, "seq": (seq := seq + 1)}
        name = topic(fields["fleet"], fields["vehicle"], fields["type"])
        read = messages.read(name, to_json(fields), now_s)
        if not isinstance(read, Arrival):
            raise RideError(f"Line {number} is not an event: {read and read.detail}.")
        if read.event.media_time_s is None:
            raise RideError(f"Line {number} has no media_time_s, so `cabinsight analyze` did not print it.")
        # Without --start, `time` is when the analysis got there, and does not keep step with the video.
        began_s = read.event.time.timestamp() - read.event.media_time_s
        slip_s = abs(starts_s.setdefault(read.event.source, began_s) - began_s)
        if not clock_trusted(read) or slip_s > CLOCK_SLIP_S:
            raise RideError(
                f"Line {number} is not dated in the past by its video. Give `analyze` the ride's --start."
            )
        yield read


def _fields(number: int, line: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError, KeyError):
        fields: dict[str, Any] = from_json(line, allow_inf_nan=False)
        if all(isinstance(fields[key], str) for key in ("type", "fleet", "vehicle")):
            return fields
    raise RideError(f"Line {number} is not an event. Save only the standard output of `cabinsight analyze`.")
