"""What the cabin logic asks of the detector, and what it gets back."""

from dataclasses import dataclass, field

from detectors.types import WHOLE_PICTURE, Box, Detections, Stage
from pipeline.cabin.camera.lens import View

THUMBNAIL_INTERVAL_S = 0.09
"""About ten thumbnails a second show any movement."""
THUMBNAIL_SIZE_PX = 160
"""The longer side of the grey thumbnail in which movement, light and obstruction are judged."""


@dataclass(frozen=True)
class Tile:
    """One input for the detector, cut from a frame."""

    stage: Stage = "pose"
    scale: float = 1.0
    """Its longer side, as a share of the size in that stage's profile."""
    box: Box = WHOLE_PICTURE
    turns: int = 0
    """Quarter turns anticlockwise. The detector finds people more easily once they look upright."""
    view: View | None = None
    """In place of `box`: a straightened part of the picture."""
    model: str | None = field(default=None, repr=False)
    """In place of the stage's model: the camera's taught one, which is shown the whole picture."""
    is_close_up: bool = field(default=False, repr=False)
    """Of one person who is going down."""


@dataclass(frozen=True)
class DetectionRequest:
    time_s: float
    """Of the frame, which is one that a thumbnail was taken of."""
    due_s: float
    """Since when the camera has been waiting for the detector."""
    tiles: tuple[Tile, ...] = (Tile(),)
    urgent: bool = False
    """Someone may be crossing a sill, so this goes before a count."""
    looks_back: bool = False
    """Someone may have fallen, so this goes before everything else."""
    fall_chance: float = 0.0
    """By the frames so far. The likelier fall is looked at more often."""


@dataclass(frozen=True)
class DetectionResult:
    """What was found in each tile of one frame, in the coordinates of the whole picture."""

    time_s: float
    found: dict[Tile, Detections]
    has_second_opinion: bool = True
    """The stages are different models, or one at different sizes."""
    width_px: int = 1280
    """Of the camera's own picture."""
