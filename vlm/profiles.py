"""How each family of models is shown a clip: the rate, count and size of its frames."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    frame_counts: tuple[int, ...]
    """The most first. The memory plan steps down through them."""
    tokens_per_frame: int
    side_px: int = 512
    """The longer side of what the model is given. Uncapped, three frames have asked a GPU for 11 GB."""
    kept_side_px: int = 768
    """Of the frames kept, which are larger so that a crop still has detail."""
    rate_hz: float = 5
    """Of the frames kept. A fall takes about a second."""


PROFILES = {
    # It was trained on eight frames only.
    "video_llava": Profile((8,), tokens_per_frame=257, side_px=224, kept_side_px=640),
    # Shown several frames at once it describes the wrong one, or invents a fall. Below 512 px it takes
    # floors for beds.
    "smolvlm": Profile((1,), tokens_per_frame=64),
    # Four frames fit the 4,096 tokens of context that small servers have.
    "server": Profile((4, 2, 1), tokens_per_frame=0),
    # At this size Qwen-VL needs 162 tokens for a frame, and LLaVA-NeXT-Video 144.
    "other": Profile((8, 4, 2), tokens_per_frame=257),
}
"""By a checkpoint's `model_type`."""
DEFAULT = PROFILES["other"]
"""It keeps no less than any other, so it also serves until the model is known."""
