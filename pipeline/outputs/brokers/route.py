"""What goes to one broker next: news and the present state, and then the backlog by rank and age.

Alerts go at once, and all else at the pace of the link.
"""

import heapq
import math
from collections import deque
from dataclasses import replace
from itertools import count

from pipeline.outputs.brokers.connection import Connection
from pipeline.outputs.brokers.pacing import Pacer
from pipeline.outputs.brokers.refusals import Refusals
from pipeline.outputs.messages import Destination, Message, Rank
from pipeline.outputs.outbox.outbox import Outbox
from pipeline.outputs.transit import is_too_late

MAX_NEWS = 1000  # Beyond this, stored messages wait in the backlog and the others are dropped.
NEWEST_INCIDENTS = 10  # After an outage these go first, since they may still be going on.
ALERT_S = 30  # An incident that was raised this shortly before a connection opens is not paced either.
HELD_SURROUNDINGS = 20  # An incident's road is not stored, but the newest wait in memory for the depot.
PAGE_SIZE = 200  # Read at one go, in about a millisecond.
ANSWER_TIMEOUT_S = 30  # For a broker that answers pings but not messages.
# A broker may refuse by hanging up. After it does, this many messages go one by one, to find the culprit.
ONE_BY_ONE_MESSAGES = 40


class Route:
    """For one thread. `connection` is None while there is none."""

    def __init__(self, destination: Destination, outbox: Outbox) -> None:
        self.connection: Connection | None = None
        self.refusals = Refusals()
        self.pacer = Pacer()
        self.withheld = 0
        """How many counts were too old for Waltti."""
        self._destination, self._outbox = destination, outbox
        self._present: dict[str, Message] = {}
        self._urgent: deque[Message] = deque()
        self._raised: deque[tuple[int | None, float]] = deque(maxlen=NEWEST_INCIDENTS)
        self._news: list[tuple[Rank, int, Message]] = []
        self._held: deque[Message] = deque(maxlen=HELD_SURROUNDINGS * (destination is Destination.DEPOT))
        self._arrivals = count()
        self._in_flight: dict[int, Message] = {}
        self._taken: set[int | None] = set()  # The positions of the news and of what is in flight.
        self._page: deque[Message] = deque()
        self._unread: dict[Rank, int] = {}  # For each rank with a backlog, the last position read.
        self._one_by_one = 0
        self._recoveries = outbox.recoveries
        self._leaving = False

    @property
    def idle(self) -> bool:
        return not (self._urgent or self._news or self._in_flight or self._page or self._unread)

    def add(self, message: Message, now_s: float) -> None:
        if message.is_state:
            self._present[message.topic] = message
        elif message.rank is Rank.INCIDENT_SURROUNDINGS:
            self._held.append(message)
        elif message.rank is Rank.INCIDENT:
            self._raised.append((message.position, now_s))
        if self.connection is None or self._leaving:
            return
        # A running total that overtook an earlier one would read as a counter that was reset.
        if message.rank != Rank.RUNNING_TOTAL and len(self._urgent) + len(self._news) < MAX_NEWS:
            self._add_news(message, urgent=message.rank is Rank.INCIDENT)
        elif message.position is not None:
            self._unread.setdefault(message.rank, message.position - 1)

    def open(self, connection: Connection, first_status: Message, now_s: float) -> None:
        self.connection, self.pacer = connection, Pacer()
        self._present.pop(first_status.topic, None)
        self._add_news(first_status, urgent=True)
        alerts = {position for position, raised_s in self._raised if now_s - raised_s < ALERT_S}
        for message in self._outbox.newest(self._destination, Rank.INCIDENT, NEWEST_INCIDENTS):
            if self._is_due(message) and not self.refusals.expects(message):
                self._add_news(message, urgent=message.position in alerts)
        for message in (*self._present.values(), *self._held):
            self._add_news(message)
        self._present[first_status.topic] = first_status
        self._rewind()

    def leave(self, last_status: Message | None) -> None:
        """Send no more backlog, and end the news with `last_status`."""
        self._leaving = True
        self._page.clear()
        self._unread.clear()
        if last_status is None:
            return
        self._present[last_status.topic] = last_status
        if self.connection:
            heapq.heappush(self._news, (max(Rank), next(self._arrivals), last_status))

    def closed(self, now_s: float) -> None:
        if self.connection and self._in_flight and not self.connection.fell_silent:
            if self._one_by_one:
                message = next(iter(self._in_flight.values()))
                self.refusals.refused(message, "it hung up", now_s, fatal=True)
            self._one_by_one = ONE_BY_ONE_MESSAGES
        self.connection = None
        for held in (self._urgent, self._news, self._in_flight, self._taken, self._page, self._unread):
            held.clear()

    def answered(self, packet_id: int, refusal: str | None, now_s: float) -> None:
        if (message := self._in_flight.pop(packet_id, None)) is None:
            return  # The connection sent it by itself, at QoS 0.
        self.pacer.answered(packet_id, now_s)
        self._taken.discard(message.position)
        if message in self._held:
            self._held.remove(message)
        self._one_by_one = max(self._one_by_one - 1, 0)
        if refusal:
            self.refusals.refused(message, refusal, now_s)
            return
        self.refusals.accepted(message)
        if message.position is not None:
            self._outbox.accept(message.position)
            if self._present.get(message.topic) == message:
                self._present[message.topic] = replace(message, position=None)

    def send(self, now_s: float) -> float:
        """Send what may go now, reading one page at most. Return how soon there may be more."""
        connection = self.connection
        if connection is None:
            return math.inf
        if self.pacer.unanswered_s(now_s) > ANSWER_TIMEOUT_S:
            connection.give_up()
        recovered = self._recoveries != self._outbox.recoveries
        if (recovered or now_s >= self.refusals.retry_s) and not self._leaving:
            self._retry()
        if not self._page:
            self._read_page()
        window = 1 if self._one_by_one else connection.max_in_flight
        while len(self._in_flight) < window and (message := self._next(now_s)):
            if message.position is not None and is_too_late(message):
                self._outbox.accept(message.position)
                self.withheld += 1
            elif connection.fits(message):
                retain = self._present.get(message.topic) == message
                packet_id = connection.send(message, retain)
                self._in_flight[packet_id] = message
                self.pacer.sent(packet_id, len(message.topic) + len(message.payload), now_s)
                self._taken.add(message.position)
            else:
                self.refusals.refused(message, "Packet too large", now_s)
        if self.idle:
            self.refusals.settle()
        has_more = self._news or self._page or self._unread
        return self.pacer.wait_s(now_s) if has_more and len(self._in_flight) < window else math.inf

    def _next(self, now_s: float) -> Message | None:
        held_back = self.pacer.wait_s(now_s) > 0 and not self._leaving
        while self._urgent or (self._news and not held_back):
            message = self._urgent.popleft() if self._urgent else heapq.heappop(self._news)[-1]
            self._taken.discard(message.position)
            if message.rank is Rank.HEALTH and message != self._present[message.topic]:
                continue  # A newer one waits behind it.
            # A hang-up may have been the network's doing, so a new alert is always worth a try.
            if message.rank == Rank.INCIDENT or not self.refusals.expects_fatal(message):
                return message
        while self._page and not held_back:
            message = self._page.popleft()
            if not self.refusals.expects(message):
                return message
        return None

    def _read_page(self) -> None:
        while self._unread:
            rank = min(self._unread)
            page = self._outbox.page(self._destination, rank, self._unread.pop(rank), PAGE_SIZE)
            if page:
                self._unread[rank] = page[-1].position or 0
                self._page.extend(filter(self._is_due, page))
                return

    def _is_due(self, message: Message) -> bool:
        return message.position not in self._taken and self._outbox.is_waiting(message)

    def _add_news(self, message: Message, *, urgent: bool = False) -> None:
        if urgent:
            self._urgent.append(message)
        else:
            heapq.heappush(self._news, (message.rank, next(self._arrivals), message))
        self._taken.add(message.position)

    def _retry(self) -> None:
        for topic in self.refusals.retry() & self._present.keys():
            self._add_news(self._present[topic])
        self._rewind()

    def _rewind(self) -> None:
        self._page.clear()
        self._unread = dict.fromkeys(Rank, 0)
        self._recoveries = self._outbox.recoveries
