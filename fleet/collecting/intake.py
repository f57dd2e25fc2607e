"""Parses and stores batches of messages, for collectors, imports and the simulator."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic_core import to_json
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from fleet.store.database import Database, describe
from fleet.store.ingest import ingest
from fleet.vehicles import messages
from fleet.vehicles.messages import Arrival, Refusal
from pipeline.events.base import topic

log = logging.getLogger(__name__)

OUTCOMES = ("stored", "repeat", "oversized", "malformed", "wrong_topic")


class Intake:
    def __init__(self, database: Database, webhook: bool) -> None:
        self.outcomes = Counter(dict.fromkeys(OUTCOMES, 0))
        """Messages since the start of this process."""
        self._database = database
        self._webhook = webhook
        self._counting = threading.Lock()

    def store(self, received: Iterable[tuple[str, bytes, bool]], now_s: float, waited: bool = False) -> None:
        """Takes topic, payload and retained flag. On return all are on disk, as events or set aside."""
        read = (messages.read(name, payload, now_s, retained, waited) for name, payload, retained in received)
        if batch := [message for message in read if message]:
            self.store_read(batch)

    def store_read(self, batch: Sequence[Arrival | Refusal]) -> None:
        try:
            outcomes = self._database.write(ingest, batch, self._webhook)
        except Exception as error:
            if _is_outage(error):
                raise
            # One message that can't be stored would come back for ever, and hold up all behind it.
            if len(batch) > 1:
                self.store_read(batch[: len(batch) // 2])
                self.store_read(batch[len(batch) // 2 :])
            elif isinstance(batch[0], Arrival):
                self.store_read([_unstorable(batch[0], error)])
            else:
                raise
            return
        with self._counting:
            self.outcomes.update(outcomes)
        if refusal := next((message for message in batch if isinstance(message, Refusal)), None):
            log.warning("Set aside a message on %.200r: %.200r", refusal.topic, refusal.detail)


def _is_outage(error: Exception) -> bool:
    """Whether the database is at fault and not a message, so that the batch must wait at the broker."""
    is_of_database = isinstance(error, DBAPIError | PoolTimeoutError | MemoryError)
    return is_of_database and not isinstance(error, DataError | IntegrityError)


def _unstorable(arrival: Arrival, error: Exception) -> Refusal:
    name = topic(arrival.event.fleet, arrival.event.vehicle, arrival.event.type)
    return Refusal(name, to_json(arrival.fields), arrival.received_s, "malformed", describe(error))
