"""Blurring every frame of a recording, of which the detector has seen only some."""

from collections import deque
from collections.abc import Callable, Sequence

from detectors.types import Image, Person
from pipeline.privacy.blur import blur_changes, blur_road
from pipeline.privacy.heads import BRIDGED_S, Cover, HeadTracker, covered
from pipeline.sources.frame import Frame

Write = Callable[[Image], object]


class VideoBlur:
    """A frame waits for the next detection, for `BRIDGED_S` at most. Frames are written in their order."""

    def __init__(self, size_px: int, is_road: bool = False) -> None:
        self._size_px, self._is_road = size_px, is_road
        self._heads = HeadTracker()
        self._covers: list[Cover] = []
        self._searched: Image | None = None
        self._waiting: deque[tuple[float, Image, Write]] = deque()

    def add(self, frame: Frame, people: Sequence[Person] | None, write: Write) -> None:
        """`people` is None for a frame that was not analysed."""
        image = frame.image(self._size_px)
        if self._is_road:
            write(blur_road(image))
        elif people is None:
            self._waiting.append((frame.time_s, image, write))
            while frame.time_s - self._waiting[0][0] > BRIDGED_S:
                self._write_next(self._covers)
        else:
            cover = self._heads.update(frame, people)
            while self._waiting:
                self._write_next([*self._covers, cover])
            self._covers, self._searched = [cover], image
            write(covered(image, self._covers))

    def flush(self) -> None:
        while self._waiting:
            self._write_next(self._covers)

    def _write_next(self, around: Sequence[Cover]) -> None:
        _, image, write = self._waiting.popleft()
        is_bridged = len(around) == 2 and around[0].leads_to(around[1])
        write(covered(image if is_bridged else blur_changes(image, self._searched), around))
