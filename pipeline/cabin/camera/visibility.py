"""Whether a camera can see. Counts, doors, incidents, health and the page all read this one value."""

import math
from enum import StrEnum

import numpy as np

from detectors.types import Image
from pipeline.cabin.camera import detail, zones
from pipeline.cabin.camera.freeze import FreezeDetector
from pipeline.cabin.camera.reference import ReferenceView
from pipeline.config.cameras import Camera


class Visibility(StrEnum):
    CLEAR = "clear"
    CHANGING = "changing"
    """The light or the view has only just changed, and it is too soon to say why."""
    DARK = "dark"
    GLARE = "glare"
    OBSTRUCTED = "obstructed"
    MOVED = "moved"
    STILL = "still"
    """Nothing moves in it, although people are in view or the vehicle is under way. It may be stuck."""
    BLANK = "blank"
    """Featureless, but not for long yet."""
    BLOCKED = "blocked"
    UNLIT = "unlit"
    """Black, with no sign of a cover: every camera is, or it faces the road."""
    FROZEN = "frozen"
    OFFLINE = "offline"
    NOT_ANALYSED = "not_analysed"

    @property
    def has_picture(self) -> bool:
        """Whether whoever is detected is really there now."""
        return self not in (self.BLANK, self.BLOCKED, self.UNLIT, self.FROZEN, self.OFFLINE)

    @property
    def is_blind(self) -> bool:
        """Whether the camera has seen nothing for so long that its count is unknown."""
        return self is self.NOT_ANALYSED or not (self.has_picture or self is self.BLANK)

    @property
    def reason(self) -> str | None:
        """The word in an event's `reasons`."""
        return None if self in (self.CLEAR, self.CHANGING) else "dark" if self is self.UNLIT else self.value


OFFLINE_AFTER_S = 3.0
"""Three frames of the slowest camera that can be counted from."""
BLOCKED_AFTER_S = 6.0
"""Longer than a passenger's back against the lens, or a camera finding its exposure in a tunnel."""
GREY_BLOCKED_AFTER_S = 12.0
"""A decoder that lacks a key frame shows mid-grey, and key frames can be ten seconds apart."""
DECODER_GREY = range(124, 135)
BLACK_LEVEL = 12.0
"""Added to the brightness, so that the noise of a black picture is not taken for contrast."""
BLANK_BELOW = 0.12
"""The share of cells with detail. Leaves room for a clock burnt into a covered picture."""

DARK_BELOW = 40
"""What nine in ten watched pixels stay under, of 255, when the detector starts to lose people."""
GLARE_SHARE = 0.4
"""Of watched pixels burnt out. Windows alone take up to a quarter."""
BURNT_OUT = 245
VEILED_ABOVE = 150
"""Sun on the lens lifts even the darkest tenth of the picture above this."""
FLASH_RATIO = 1.5
"""Brightness that changes this much between two thumbnails is the light changing, not the people."""
FLASH_SETTLE_S = 0.7


class VisibilityMonitor:
    """Judges one camera's picture from its thumbnails."""

    _open: zones.Mask
    _watched: zones.Mask

    def __init__(self, camera: Camera, reference: ReferenceView | None = None) -> None:
        self.reference = reference or ReferenceView()
        self.freeze = FreezeDetector()
        self._updated_s = self._flash_s = -math.inf
        self._brightness = 0.0
        self._light = Visibility.CLEAR
        self._blank_since_s = math.inf
        self.rezone(camera)

    def rezone(self, camera: Camera) -> None:
        self._camera = camera
        self._shape: tuple[int, ...] = ()

    def update(self, time_s: float, thumbnail: Image) -> None:
        if thumbnail.shape != self._shape:
            self._fit(thumbnail.shape)
        if time_s - self._updated_s > OFFLINE_AFTER_S:
            self._blank_since_s, self._brightness = math.inf, 0.0
            self.freeze.note_life(time_s)
        self._updated_s = time_s

        before, self._brightness = self._brightness, float(thumbnail[self._open].mean()) + BLACK_LEVEL
        if before and not 1 / FLASH_RATIO < self._brightness / before < FLASH_RATIO:
            self._flash_s = time_s
        self._light = _light(thumbnail[self._watched])
        edges = detail.cells(detail.edges(thumbnail) * self._open) / self._brightness
        detailed = detail.detailed(edges) & (not detail.is_snow(thumbnail, edges * self._brightness))
        self.freeze.update(time_s, thumbnail, detailed)
        if np.count_nonzero(detailed) < BLANK_BELOW * self._open.sum() / detail.CELL_PX**2:
            self._blank_since_s = min(self._blank_since_s, time_s)
            return
        self._blank_since_s = math.inf
        if self._light is Visibility.CLEAR:
            self.reference.update(time_s, edges)

    def condition(self, now_s: float) -> Visibility:
        """As far as this camera's picture alone can tell."""
        if now_s - self._updated_s > OFFLINE_AFTER_S:
            return Visibility.OFFLINE
        if self._blank_since_s <= self._updated_s:
            grey = round(self._brightness - BLACK_LEVEL) in DECODER_GREY
            limit_s = GREY_BLOCKED_AFTER_S if grey else BLOCKED_AFTER_S
            return (
                Visibility.BLOCKED if self._updated_s - self._blank_since_s >= limit_s else Visibility.BLANK
            )
        if self.freeze.is_frozen:
            return Visibility.FROZEN
        if self._light is not Visibility.CLEAR:
            return self._light
        if self.reference.change:
            return Visibility(self.reference.change)
        return Visibility.CHANGING if self._updated_s - self._flash_s <= FLASH_SETTLE_S else Visibility.CLEAR

    @property
    def is_dark(self) -> bool:
        return self._light is Visibility.DARK

    def _fit(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._open = zones.unmasked(self._camera, shape)
        if not self._open.any():
            self._open = np.ones(shape, bool)
        watched = zones.watched(self._camera, shape) & self._open
        self._watched = watched if watched.any() else self._open


def _light(pixels: Image) -> Visibility:
    at_most = np.cumsum(np.bincount(pixels, minlength=256)) / pixels.size
    if at_most[DARK_BELOW] > 0.9:
        return Visibility.DARK
    is_dazzled = 1 - at_most[BURNT_OUT] > GLARE_SHARE or at_most[VEILED_ABOVE] < 0.1
    return Visibility.GLARE if is_dazzled else Visibility.CLEAR
