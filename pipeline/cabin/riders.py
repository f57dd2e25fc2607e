"""Who is on board in one camera's view, including those who are hidden for the moment."""

from collections.abc import Sequence

from detectors.types import Person


class Riders:
    def __init__(self) -> None:
        self._riders: dict[int, tuple[float, Person]] = {}

    def update(self, people: Sequence[Person], time_s: float) -> None:
        self._riders |= {person.track: (time_s, person) for person in people}
        self._riders = {track: seen for track, seen in self._riders.items() if time_s - seen[0] < 1}

    @property
    def present(self) -> list[Person]:
        return [person for _, person in self._riders.values()]
