"""What the agency's own GTFS-Realtime feed says of the vehicles."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import httpx
from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedMessage, TripDescriptor
from sqlalchemy import bindparam, update

from fleet import clock
from fleet.ridership.sheets import Names
from fleet.ridership.vehicle_ids import AgencyIds, real_vehicles
from fleet.store.database import Database, insert
from fleet.store.ridership import queue
from fleet.store.ridership.tables import agency_reports, matching

POLL_S = 15.0
TIMEOUT_S = 20.0
MAX_FEED_BYTES = 50_000_000  # A large city's vehicle positions take 1 MB.
FALLBACK = "Trips are matched from positions."
OLDEST_S = 900.0  # Older positions are ignored, since feeds go on listing parked vehicles.


class AgencyFeed:
    def __init__(self, url: str, headers: Mapping[str, str], ids: AgencyIds, database: Database) -> None:
        self.problem: str | None = None
        self._url, self._headers, self._ids, self._database = url, dict(headers), ids, database

    def poll(self) -> None:
        problem = None
        try:
            self._store(FeedMessage.FromString(self._fetch()), clock.now_s())
        except httpx.HTTPStatusError as error:  # Its own message has the address, which often holds a key.
            problem = f"it answers {error.response.status_code}"
        except httpx.HTTPError as error:
            problem = f"it can't be reached ({type(error).__name__})"
        except DecodeError:
            problem = "its answer is not a GTFS-Realtime protocol buffer"
        except ValueError as error:
            problem = str(error)
        self.problem = problem and f"The agency's feed is of no use now: {problem}. {FALLBACK}"

    def _fetch(self) -> bytes:
        content, deadline_s = bytearray(), time.monotonic() + TIMEOUT_S
        # A redirect would take a key in a header along to another host.
        follow = not self._headers
        with httpx.stream(
            "GET", self._url, headers=self._headers, timeout=TIMEOUT_S, follow_redirects=follow
        ) as answer:
            for block in answer.raise_for_status().iter_bytes():
                content += block
                if len(content) > MAX_FEED_BYTES or time.monotonic() > deadline_s:
                    raise ValueError(f"it is over {MAX_FEED_BYTES / 1e6:g} MB, or takes over {TIMEOUT_S:g} s")
        return bytes(content)

    def _store(self, feed: Any, now_s: float) -> None:
        ours = self._database.read(real_vehicles)
        ids = self._ids.among(ours).ids
        names = Names((ids.get(name, name[1]), number) for name, number in ours.items())
        claims = defaultdict(list)
        for vehicle, report in _reports(feed, now_s):
            texts = [_text(vehicle.id), _text(vehicle.label)]
            # An id goes before a label, and a name as it stands before one that is only spelled alike.
            ways = enumerate(find(text) for find in (names.exactly, names.find) for text in texts)
            way, numbers = next(((way, numbers) for way, numbers in ways if numbers), (0, []))
            if len(numbers) == 1:
                claims[numbers[0]].append((way, texts[0], report))
        found = {}
        for number, claimed in claims.items():
            way, agency_id, report = min(claimed, key=lambda claim: claim[0])
            if all(claim[0] > way or claim[1] == agency_id for claim in claimed):
                found[number] = agency_id, report
        if not found:
            raise ValueError(
                "it has no recent position of these vehicles. If it names them otherwise, give --vehicle-ids"
            )
        with self._database.writing() as connection:
            rows = [report | {"vehicle_id": number} for number, (_, report) in sorted(found.items())]
            connection.execute(insert(connection, agency_reports).on_conflict_do_nothing(), rows)
            queue.add(connection, {row["vehicle_id"]: row["at_s"] for row in rows})
            differs = matching.c.agency_id.is_distinct_from(bindparam("name"))
            connection.execute(
                update(matching)
                .where(matching.c.vehicle_id == bindparam("number"), differs)
                .values(agency_id=bindparam("name")),
                [{"number": number, "name": name or None} for number, (name, _) in sorted(found.items())],
            )


def _reports(feed: Any, now_s: float) -> Iterator[tuple[Any, dict[str, Any]]]:
    for position in (entity.vehicle for entity in feed.entity if entity.HasField("vehicle")):
        at_s = position.timestamp or feed.header.timestamp or now_s
        lat, lon = position.position.latitude, position.position.longitude
        is_placed = (lat or lon) and abs(lat) <= 90 and abs(lon) <= 180
        is_cancelled = position.trip.schedule_relationship == TripDescriptor.CANCELED
        trip_id = "" if is_cancelled else _text(position.trip.trip_id)
        if abs(now_s - at_s) <= OLDEST_S:
            place = {"lat": lat, "lon": lon} if is_placed else {"lat": None, "lon": None}
            yield position.vehicle, {"at_s": float(at_s), "trip_id": trip_id or None} | place


def _text(value: object) -> str:
    """Protocol buffers give bytes for a string that is not UTF-8."""
    return value.replace("\0", "")[:200] if isinstance(value, str) else ""
