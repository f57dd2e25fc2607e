"""A decoded frame, turned into pixels only when and as far as someone asks."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.video.reformatter import VideoReformatter
from threadpoolctl import threadpool_limits

from detectors.types import WHOLE_PICTURE, Box, Image
from pipeline.config.base import Polygon

# Cameras already work side by side, and these libraries' own threads spin while they wait.
cv2.setNumThreads(0)
threadpool_limits(1, "blas")

MAX_SCALERS = 64
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Frame:
    """Every picture that it gives is upright, has square pixels and has the privacy masks applied."""

    decoded: VideoFrame
    time_s: float
    """The monotonic clock at arrival from a camera; seconds from the first frame in a recording."""
    rotate: int = 0
    pixel_aspect: float = 1.0
    masks: tuple[Polygon, ...] = ()
    flipped: bool = False
    """Top to bottom, before `rotate`. Between them they give every mirrored orientation."""
    tilt_deg: float = 0.0
    """A declared clockwise angle that is no quarter turn. It cuts off the corners, as FFmpeg does."""
    follows_skip: bool = False
    """The frames before it were dropped, because this computer had fallen behind the camera."""
    _scaled: dict[tuple[int, int, str], Image] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    """By width, height and pixel format, so that all who want one size share one scaling."""

    @property
    def size(self) -> tuple[int, int]:
        width, height = round(self.decoded.width * self.pixel_aspect), self.decoded.height
        return (height, width) if self.rotate % 180 else (width, height)

    @property
    def aspect(self) -> float:
        width, height = self.size
        return width / height

    def image(self, size_px: int | None = None, box: Box = WHOLE_PICTURE) -> Image:
        """The part `box` in BGR, scaled so that its longer side is `size_px`."""
        width, height = self.size
        x1, y1, x2, y2 = box
        scale = size_px / max((x2 - x1) * width, (y2 - y1) * height) if size_px else 1.0
        whole = self._convert(min(scale, 1.0), "bgr24")
        rows, columns = whole.shape[:2]
        top, left = min(round(y1 * rows), rows - 1), min(round(x1 * columns), columns - 1)
        part = whole[top : max(round(y2 * rows), top + 1), left : max(round(x2 * columns), left + 1)]
        wanted = max(1, round((x2 - x1) * width * scale)), max(1, round((y2 - y1) * height * scale))
        return np.asarray(cv2.resize(part, wanted))

    def grey(self, size_px: int) -> Image:
        return self._convert(size_px / max(self.size), "gray")

    def _convert(self, scale: float, pixel_format: str) -> Image:
        width = max(1, round(self.decoded.width * self.pixel_aspect * scale))
        height = max(1, round(self.decoded.height * scale))
        if (key := (width, height, pixel_format)) not in self._scaled:
            self._scaled[key] = self._scale(*key)
        return self._scaled[key]

    def _scale(self, width: int, height: int, pixel_format: str) -> Image:
        source = _top_field(self.decoded) if self.decoded.interlaced_frame else self.decoded
        scaler = _scaler(threading.get_ident(), source.width, source.height, width, height, pixel_format)
        scaled = scaler.reformat(source, width, height, pixel_format, interpolation="AREA", threads=1)
        pixels = np.array(scaled.to_ndarray(), np.uint8)
        if self.flipped:
            pixels = np.asarray(cv2.flip(pixels, 0))
        if self.tilt_deg:
            turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -self.tilt_deg, 1)
            pixels = np.asarray(cv2.warpAffine(pixels, turn, (width, height)))
        if self.rotate:
            pixels = np.asarray(cv2.rotate(pixels, _TURNS[self.rotate]))
        black_out(pixels, self.masks)
        return pixels


@lru_cache(MAX_SCALERS)
def _scaler(*_thread_and_sizes: int | str) -> VideoReformatter:
    """Setting one up costs five times as much as scaling a thumbnail with it. Threads can't share one."""
    return VideoReformatter()


def black_out(pixels: Image, masks: Iterable[Polygon]) -> None:
    for mask in masks:
        cv2.fillPoly(pixels, [np.rint(np.multiply(mask, pixels.shape[1::-1])).astype(np.int32)], (0, 0, 0))


def _top_field(decoded: VideoFrame) -> VideoFrame:
    """Every other line of an interlaced picture: one moment, in which movement leaves no combs."""
    graph = Graph()
    source = graph.add_buffer(
        None, decoded.width, decoded.height, decoded.format, time_base=decoded.time_base
    )
    graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
    graph.vpush(decoded)
    return graph.vpull()
