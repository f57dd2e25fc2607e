"""The depot's side of the exchange in `pipeline.events.media`."""

import logging
from collections.abc import Iterable

from sqlalchemy import select

from fleet.store import media
from fleet.store.database import Database
from fleet.store.tables import vehicles
from pipeline.events.media import UP, Answer, media_topic

log = logging.getLogger(__name__)

Message = tuple[str, bytes]


class Transfers:
    """Both methods return what to publish. A receipt is given only for what is on disk."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def receive(self, messages: Iterable[Message], now_s: float) -> list[Message]:
        receipts = []
        with self._database.writing() as connection:
            for topic, payload in messages:
                *_, fleet, vehicle, _ = topic.split("/")
                header, _, content = payload.partition(b"\n")
                try:
                    message = UP.validate_json(header)
                except ValueError:
                    log.warning("Ignored an unreadable message on %.200r", topic)
                    continue
                vehicle_id = connection.scalar(select(vehicles.c.id).filter_by(fleet=fleet, vehicle=vehicle))
                if vehicle_id is None:
                    continue  # The vehicle's first event has not arrived yet. It will send this again.
                if isinstance(message, Answer):
                    media.take_answer(connection, vehicle_id, message)
                else:
                    receipt = media.take_part(connection, vehicle_id, message, content, now_s)
                    receipts.append((media_topic(fleet, vehicle, "down"), receipt.model_dump_json().encode()))
        return receipts

    def requests(self, now_s: float) -> list[Message]:
        if not (due := self._database.read(media.due_requests, now_s)):
            return []
        with self._database.writing() as connection:
            return [
                (media_topic(row.fleet, row.vehicle, "down"), request.model_dump_json().encode())
                for row in due
                if (request := media.postpone(connection, row, now_s))
            ]
