"""Which numbers of one stream have arrived. This shows gaps; an event's id decides what is a repeat."""

from bisect import bisect_right
from itertools import pairwise

from pydantic import BaseModel, Field

# A backlog opens a gap at each event of another type. Past this many, the oldest gaps are only counted.
MAX_RUNS = 1_000


class Sequence(BaseModel):
    runs: list[tuple[int, int]] = Field(default_factory=list)
    """First and last of each unbroken run, in order."""
    written_off: int = 0
    """How many numbers are missing inside the first run, all of them below `written_off_below`."""
    written_off_below: int = 0

    def __contains__(self, seq: int) -> bool:
        place = bisect_right(self.runs, seq, key=lambda run: run[0])
        return place > 0 and self.runs[place - 1][1] >= seq

    def add(self, seq: int) -> bool:
        """Takes the number of a new event. Return False if another event has had that number."""
        if seq in self:
            was_missing = self.written_off > 0 and seq < self.written_off_below
            self.written_off -= was_missing
            return was_missing
        start = end = bisect_right(self.runs, seq, key=lambda run: run[0])
        first = last = seq
        if start and self.runs[start - 1][1] == seq - 1:
            start -= 1
            first = self.runs[start][0]
        if end < len(self.runs) and self.runs[end][0] == seq + 1:
            last = self.runs[end][1]
            end += 1
        self.runs[start:end] = [(first, last)]
        while len(self.runs) > MAX_RUNS:
            oldest, following = self.runs[:2]
            self.written_off += following[0] - oldest[1] - 1
            self.written_off_below = max(self.written_off_below, following[0])
            self.runs[:2] = [(oldest[0], following[1])]
        return True

    @property
    def first(self) -> int:
        return self.runs[0][0]

    @property
    def last(self) -> int:
        return self.runs[-1][1]

    @property
    def gaps(self) -> list[tuple[int, int]]:
        """Numbers before the first are not a gap: the depot may have started after the vehicle."""
        return [(before[1] + 1, after[0] - 1) for before, after in pairwise(self.runs)]

    @property
    def missing(self) -> int:
        return self.written_off + sum(last - first + 1 for first, last in self.gaps)
