"""Writing pictures to an H.264 file that any player opens."""

from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, Self

import av
from av.video.stream import VideoStream

from detectors.types import Image

_MILLISECOND = Fraction(1, 1000)


class VideoWriter:
    """Frames keep their own times. The first one sets the size."""

    def __init__(
        self, to: Path | BinaryIO, container_format: str | None = None, max_kbps: int | None = None
    ) -> None:
        self._options = {"preset": "veryfast"}
        if max_kbps:  # Written beside the detector. This preset takes half the time.
            limits = {"maxrate": f"{max_kbps}k", "bufsize": f"{2 * max_kbps}k"}
            self._options = {"preset": "superfast", "crf": "26"} | limits
        self._container = av.open(f"file:{to}" if isinstance(to, Path) else to, "w", container_format)
        self._stream: VideoStream | None = None
        self._pts = -1

    def write(self, image: Image, time_s: float) -> None:
        if self._stream is None:
            self._stream = self._container.add_stream("libx264", options=self._options)
            self._stream.height, self._stream.width = (side + side % 2 for side in image.shape[:2])
            self._stream.codec_context.time_base = _MILLISECOND
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        self._pts = max(self._pts + 1, round(time_s / _MILLISECOND))
        frame.pts, frame.time_base = self._pts, _MILLISECOND
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._stream is not None:
            self._container.mux(self._stream.encode(None))
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
