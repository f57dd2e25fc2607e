"""Altered copies of a recording, made frame by frame as it is read."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from av import VideoFrame

from pipeline.config.cameras import Camera
from pipeline.sources.frame import Frame

HELD_S, HELD_FPS = 10, 10
SUB_STREAM_PX = 640
RATES = {"3 fps": 3, "5 fps": 5}


@cache
def _noise(shape, sigma):
    return np.random.default_rng(0).normal(0, sigma, (shape[0] + 64, *shape[1:])).astype(np.int16)


def _noisy(image, time_s, sigma=8):
    top = int(np.random.default_rng(round(time_s * 1000)).integers(64))
    return cv2.add(image, _noise(image.shape, sigma)[top : top + len(image)], dtype=cv2.CV_8U)


def _behind_seats(image, _time_s):
    rows, columns = image.shape[:2]
    backs = np.random.default_rng(1).integers(30, 140, (2, 12, 3), np.uint8)
    image = image.copy()
    image[rows - rows // 4 :] = cv2.resize(backs, (columns, rows // 4), interpolation=cv2.INTER_NEAREST)
    return image


def _as_in_a_bus(image, time_s):
    """The picture shakes by about a hundredth of its height, and a band of sun crosses it every 3 s."""
    rows, columns = image.shape[:2]
    across, down = (
        rows * 0.005 * (np.sin(time_s * np.array([17.0, 23.0])) + np.sin(time_s * np.array([7.0, 11.0])))
    )
    shaken = cv2.warpAffine(
        image, np.array([[1, 0, across], [0, 1, down]]), (columns, rows), borderMode=cv2.BORDER_REFLECT
    )
    band = np.exp(-(((np.linspace(0, 1, columns) - (time_s / 3 % 1 * 1.6 - 0.3)) / 0.12) ** 2))
    return np.minimum(shaken * (0.8 + 0.7 * band).astype(np.float32)[:, None], 255).astype(np.uint8)


def _as_a_sub_stream(image, _time_s):
    """Small, and with the blocks of a low bit rate."""
    scale = min(SUB_STREAM_PX / image.shape[1], 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 60))[1], cv2.IMREAD_COLOR)


PIXELS = {
    "mirrored": lambda image, _: cv2.flip(image, 1),
    "grey": lambda image, _: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
    "dim": lambda image, _: image // 2,
    "noisy": _noisy,
    "smaller": lambda image, _: cv2.resize(image, None, fx=2 / 3, fy=2 / 3, interpolation=cv2.INTER_AREA),
    "sub-stream": _as_a_sub_stream,
    "behind seats": _behind_seats,
    "shaken": _as_in_a_bus,
    "held": lambda image, time_s: _noisy(image, time_s, sigma=4),
}
"""By name: what becomes of a picture at a time."""


def times_s(originals_s: list[float], alteration: str) -> Iterator[tuple[int, float]]:
    """The copy's frames, each as the index of an original and its own time."""
    if rate := RATES.get(alteration):
        slots = {int(time_s * rate + 1e-3): index for index, time_s in reversed(list(enumerate(originals_s)))}
        yield from ((index, originals_s[index]) for index in sorted(slots.values()))
        return
    yield from enumerate(originals_s)
    if alteration == "held":
        last = len(originals_s) - 1
        yield from ((last, originals_s[last] + step / HELD_FPS) for step in range(1, HELD_S * HELD_FPS + 1))


def altered(frame: Frame, alteration: str, time_s: float) -> Frame:
    if alteration not in PIXELS:
        return frame
    return Frame(VideoFrame.from_ndarray(PIXELS[alteration](frame.image(), time_s), "bgr24"), time_s)


def mirrored(camera: Camera) -> Camera:
    """The zones of a mirrored picture. Its floor is mirrored too."""

    def flip(value, key=""):
        match value:
            case (int() | float() as x, int() | float() as y):
                return (-x if key == "metres" else 1 - x), y
            case tuple():
                return tuple(map(flip, value))
            case dict():
                return {name: flip(part, name) for name, part in value.items()}
        return value

    return Camera.model_validate(flip(camera.model_dump()))
