"""Keeping up with a live stream."""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pipeline.sources.decoders import Packet
from pipeline.sources.decoding import SourceError
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.frame import Frame

NO_PICTURE_TIMEOUT_S = 20.0
"""For data that decodes to nothing. It is long because some cameras send a key frame only every 10 s."""
MAX_LAG_S = 2.5
"""Further behind than this, decoding skips ahead to a key frame, before the camera is taken as offline."""
CAUGHT_UP_WAIT_S = 0.015
"""A read that waits this long found nothing queued, so its packet is the camera's newest."""
CAUGHT_UP_SHARE, SHARE_MEMORY_S = 0.6, 1.0
"""That holds only while reads take this share of the time. A starved thread waits in every step."""
LONGEST_STEP_S = 2.0
"""No camera is slower, so a longer step between timestamps is a jump, and says nothing about time."""


def sent_s(packet: Packet) -> float | None:
    return None if packet.dts is None or packet.time_base is None else float(packet.dts * packet.time_base)


class Lag:
    """How long packets have queued on their way.

    It adds up steps and never compares the two clocks, so no timestamp can make a packet seem late.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._last: tuple[float, float] | None = None
        self._reading_share = 1.0

    def update(self, stamp_s: float, now_s: float, waited_s: float) -> None:
        last_stamp_s, last_s = self._last or (stamp_s, now_s)
        self._last, step_s, elapsed_s = (stamp_s, now_s), stamp_s - last_stamp_s, max(now_s - last_s, 1e-9)
        fading = 1 - math.exp(-elapsed_s / SHARE_MEMORY_S)
        self._reading_share += fading * (min(waited_s / elapsed_s, 1) - self._reading_share)
        if waited_s > CAUGHT_UP_WAIT_S and self._reading_share > CAUGHT_UP_SHARE:
            self.seconds = 0.0
        else:
            sent_s = step_s if 0 < step_s <= LONGEST_STEP_S else 0
            self.seconds = max(0.0, self.seconds + elapsed_s - sent_s)


class Intake:
    """Drops packets rather than fall behind."""

    def __init__(self, stop: threading.Event, diagnostics: Diagnostics) -> None:
        self._stop, self._diagnostics = stop, diagnostics
        self._lag = Lag()
        self._frame_s, self._has_skipped = time.monotonic(), False

    def timed(self, frame: Frame) -> Frame:
        """The frame that was just decoded, with the time when it reached this computer. That always rises."""
        self._frame_s = max(time.monotonic() - self._lag.seconds, self._frame_s + 0.001)
        has_skipped, self._has_skipped = self._has_skipped, False
        return replace(frame, time_s=self._frame_s, follows_skip=has_skipped)

    def keep_up(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        needs_key_frame = True  # Joined between key frames, a decoder paints what it missed grey.
        asked_s = time.monotonic()
        for packet in packets:
            now_s = time.monotonic()
            if self._stop.is_set():
                return
            if now_s - self._frame_s > NO_PICTURE_TIMEOUT_S:
                raise SourceError("what it sends decodes to no picture")
            if (stamp_s := sent_s(packet)) is not None:
                self._lag.update(stamp_s, now_s, now_s - asked_s)
            is_too_late = self._lag.seconds > MAX_LAG_S
            self._has_skipped |= is_too_late
            needs_key_frame = is_too_late or (needs_key_frame and not packet.is_keyframe)
            if not needs_key_frame:
                yield packet
            elif packet.size:
                self._diagnostics.discarded += 1
            asked_s = time.monotonic()
