"""Stretches of a track that pass the stops of a pattern in their order.

It is a local alignment, as of two gene sequences: each step from stop to stop earns the distance driven, and
pays for stops left out, detours and long waits. A score is in nats, the natural logarithm of a likelihood.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fleet.ridership.track import BREAK_S, Passage, Track
from fleet.timetable.model import Pattern, Timetable

METRES_PER_NAT = 150.0  # About half of the way between two stops in a town.
MISSED_STOP_NATS = 1.0
WINDING, WINDING_M = 1.6, 200.0  # The street between two stops is seldom longer than this makes their line.
LONGEST_WAIT_S = 1_800.0  # Between two stops, beyond what the timetable allows.
PATIENCE_S, WAIT_S_PER_NAT = 300.0, 200.0
LEAST_COVERAGE = 0.6  # Of the stops that it could be seen to pass. A bus that only shares a street has less.
OPEN_CHAINS = 4  # Followed at once in each pattern, as on a street that it drives in both directions.


@dataclass(frozen=True, slots=True)
class Traversal:
    pattern: Pattern
    places: list[int]
    """Which of the pattern's stops were passed."""
    passages: list[Passage]
    open_start: bool
    """The positions begin too late to show the pattern's first stops."""
    open_end: bool
    seen_until_s: float
    """When the positions next break off."""
    score: float

    @property
    def start_s(self) -> float:
        return self.passages[0].departure_s

    @property
    def end_s(self) -> float:
        return max(self.passages[-1].arrival_s, self.start_s)


@dataclass(slots=True)
class _Link:
    place: int
    passage: Passage
    score: float = 0.0
    previous: "_Link | None" = None
    used: bool = False


def find_traversals(timetable: Timetable, track: Track) -> Iterator[Traversal]:
    """They may overlap: the timetable decides between them."""
    passages: defaultdict[int, list[Passage]] = defaultdict(list)
    for passage in track.passages(timetable):
        for number in timetable.patterns_at[passage.stop]:
            passages[number].append(passage)
    for number in sorted(passages):
        pattern, places = timetable.patterns[number], defaultdict[int, list[int]](list)
        for place, stop in enumerate(pattern.stops):
            places[stop].insert(0, place)
        links = [_Link(place, passage) for passage in passages[number] for place in places[passage.stop]]
        aligner = _Aligner(timetable, pattern, track)
        aligner.link(links)
        for chain in _chains(links):
            if traversal := aligner.traversal(chain):
                yield traversal


class _Aligner:
    def __init__(self, timetable: Timetable, pattern: Pattern, track: Track) -> None:
        self._pattern, self._track = pattern, track
        self._along_m: list[float] = timetable.distances_m(pattern).tolist()
        self._due_s: list[int] = pattern.trips[0].times_s[0].tolist()

    def link(self, links: Sequence[_Link]) -> None:
        """Give each the predecessor that scores best."""
        at_place: defaultdict[int, list[_Link]] = defaultdict(list)
        heads: list[_Link] = []
        for link in links:
            for earlier in (*at_place[link.place - 1][:-3:-1], *at_place[link.place - 2][-1:], *heads):
                if earlier.place < link.place and earlier.passage is not link.passage:
                    score = earlier.score + self._gain(earlier, link)
                    if score > link.score:
                        link.score, link.previous = score, earlier
            at_place[link.place].append(link)
            if link.previous:
                heads = self._with_head(heads, link)

    def traversal(self, chain: Sequence[_Link]) -> Traversal | None:
        first, last, end = chain[0], chain[-1], len(self._along_m) - 1
        (since_s, since_m), _ = self._track.stretch_at(first.passage.time_s)
        _, (until_s, until_m) = self._track.stretch_at(last.passage.time_s)
        open_start = first.place > 0 and self._is_within(
            first.place - 1, first.passage.driven_m - since_m, first.passage.arrival_s - since_s
        )
        open_end = last.place < end and self._is_within(
            last.place, until_m - last.passage.driven_m, until_s - last.passage.departure_s
        )
        missed_ends = (0 if open_start else first.place) + (0 if open_end else end - last.place)
        missed = sum(self._missed(link.previous, link) for link in chain[1:] if link.previous)
        if len(chain) < LEAST_COVERAGE * (len(chain) + missed + missed_ends):
            return None
        if len(chain) == 1 and (first.place > 0 or not open_end):
            return None
        score = last.score - first.score - MISSED_STOP_NATS * missed_ends
        places, passages = [link.place for link in chain], [link.passage for link in chain]
        return Traversal(self._pattern, places, passages, open_start, open_end, until_s, score)

    def _gain(self, earlier: _Link, link: _Link) -> float:
        driven_m = link.passage.driven_m - earlier.passage.driven_m
        due_s = self._due_s[link.place] - self._due_s[earlier.place]
        wait_s = link.passage.arrival_s - earlier.passage.departure_s - due_s
        if wait_s > LONGEST_WAIT_S:
            return float("-inf")
        line_m = self._along_m[link.place] - self._along_m[earlier.place]
        detour_m = max(0.0, driven_m - WINDING * line_m - WINDING_M)
        missed = self._missed(earlier, link)
        # Distance past missed stops earns less, and a detour earns nothing.
        explained_m = min(driven_m, line_m) / (1 + missed)
        waited = max(0.0, wait_s - PATIENCE_S) / WAIT_S_PER_NAT
        return (explained_m - detour_m + 1) / METRES_PER_NAT - MISSED_STOP_NATS * missed - waited

    def _missed(self, earlier: _Link, link: _Link) -> int:
        """Stops between the two that it was seen not to pass."""
        between = link.place - earlier.place - 1
        if between and link.passage.time_s - earlier.passage.time_s > BREAK_S:
            _, (until_s, _) = self._track.stretch_at(earlier.passage.time_s)
            (since_s, _), _ = self._track.stretch_at(link.passage.time_s)
            unseen = max(0.0, since_s - until_s) / (link.passage.time_s - earlier.passage.time_s)
            return round(between * (1 - unseen))
        return between

    def _is_within(self, place: int, driven_m: float, spent_s: float) -> bool:
        """Whether a vehicle that went so far, for so long, may still be between this stop and the next."""
        line_m = self._along_m[place + 1] - self._along_m[place]
        due_s = self._due_s[place + 1] - self._due_s[place]
        return driven_m <= WINDING * line_m + WINDING_M and spent_s <= due_s + LONGEST_WAIT_S

    @staticmethod
    def _with_head(heads: list[_Link], link: _Link) -> list[_Link]:
        """The newest ends of chains, and the best of the last half hour, which a detour may yet rejoin."""
        since_s = link.passage.time_s - LONGEST_WAIT_S
        others = [head for head in heads if head is not link.previous or head.score > link.score]
        if len(others) >= OPEN_CHAINS:
            others.remove(min(others, key=lambda head: (head.passage.time_s > since_s, head.score)))
        return [link, *others]


def _chains(links: Sequence[_Link]) -> Iterator[list[_Link]]:
    """The best first. No link is in two."""
    for end in sorted(links, key=lambda link: -link.score):
        chain: list[_Link] = []
        link: _Link | None = end
        while link and not link.used:
            link.used = True
            chain.append(link)
            link = link.previous
        if chain:
            yield chain[::-1]
