"""The frames of one camera that the cabin logic may yet ask the detector about."""

from collections.abc import Set

from av import VideoFrame

from pipeline.sources.frame import Frame

FULL_SIZE_S = 1.0
"""An older frame is part of a late look-back, of which there can be many."""
SHRUNK_PX = 640
"""The longer side that is kept of it, which is more than a look-back shows the detector."""


class RecentFrames:
    def __init__(self) -> None:
        self._frames: dict[float, Frame] = {}

    def add(self, frame: Frame, kept: Set[float]) -> None:
        """`kept` has the times of the frames that are still needed."""
        self._frames = {
            time_s: old if frame.time_s - time_s <= FULL_SIZE_S else _shrunk(old)
            for time_s, old in (self._frames | {frame.time_s: frame}).items()
            if time_s in kept
        }

    def get(self, time_s: float) -> Frame | None:
        return self._frames.get(time_s)


def _shrunk(frame: Frame) -> Frame:
    if max(frame.size) <= SHRUNK_PX:
        return frame
    return Frame(VideoFrame.from_ndarray(frame.image(SHRUNK_PX), "bgr24"), frame.time_s, masks=frame.masks)
