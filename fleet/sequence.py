"""Which numbers of one stream have arrived."""

from bisect import bisect_right
from itertools import pairwise

from pydantic import BaseModel, Field

# A backlog that several collectors share opens some thousand gaps for a moment. Past this many, the oldest
# gap is closed and counted as lost for good.
MAX_RUNS = 10_000


class Sequence(BaseModel):
    runs: list[tuple[int, int]] = Field(default_factory=list)
    """First and last of each unbroken run, in order."""
    written_off: int = 0

    def add(self, seq: int) -> bool:
        """Return whether the number is new."""
        start = end = bisect_right(self.runs, seq, key=lambda run: run[0])
        first = last = seq
        if start and self.runs[start - 1][1] >= seq:
            return False
        if start and self.runs[start - 1][1] == seq - 1:
            start -= 1
            first = self.runs[start][0]
        if end < len(self.runs) and self.runs[end][0] == seq + 1:
            last = self.runs[end][1]
            end += 1
        self.runs[start:end] = [(first, last)]
        if len(self.runs) > MAX_RUNS:
            oldest, following = self.runs[:2]
            self.written_off += following[0] - oldest[1] - 1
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
        """What came before the first number is no gap: the depot may have started after the vehicle."""
        return [(before[1] + 1, after[0] - 1) for before, after in pairwise(self.runs)]

    @property
    def missing(self) -> int:
        return self.written_off + sum(last - first + 1 for first, last in self.gaps)
