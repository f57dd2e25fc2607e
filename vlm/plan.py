"""The memory plan: the best precision and frame count that fit, worked out before anything is loaded."""

from collections.abc import Mapping
from dataclasses import dataclass

from vlm.profiles import PROFILES, Profile
from vlm.types import CaptionerError, Plan, Setup

GIB = 2**30
FOUR_BIT = "4bit"
_TEXT_TOKENS = 256
"""The prompt and the answer."""
_FOUR_BIT_BYTES = 0.5625
"""Half a byte, and a 32-bit scale for every 64 weights."""
_RUNTIME_BYTES = 0.3 * GIB
_ACTIVATION_SHARE = 0.05
"""Of the largest form of the weights. With the runtime's part, 1 GiB for a 7B model: an estimate."""
_GPU_HEADROOM_BYTES = 1.0 * GIB
"""The detector's weights and buffers, and a second process's driver context."""
_HOST_BYTES, _HOST_SHARE = 1.0 * GIB, 0.17
"""What a worker on a GPU takes of the host's memory: the runtime, and a share of the largest form of the
weights while they load. That makes the 3.3 GiB measured for Video-LLaVA."""
_HOST_HEADROOM_BYTES = 0.6 * GIB
"""What the daemon is allowed with four cameras."""


@dataclass(frozen=True)
class Device:
    name: str
    free_bytes: int
    shares_memory: bool = False
    """It is a GPU whose memory is the computer's own."""

    @property
    def is_cpu(self) -> bool:
        return self.name.lower() == "cpu"


@dataclass(frozen=True)
class Size:
    """What a model needs."""

    weight_bytes: Mapping[str, float]
    """By precision, best first."""
    cache_bytes_per_token: int
    """At 16 bits."""
    family: str = "other"
    """The name of its profile."""


@dataclass(frozen=True)
class Parameters:
    decoder: int
    """In the language model's linear layers, which are all that is ever quantised."""
    other: int
    """Vision towers, projector, embeddings and output layer."""

    @property
    def total(self) -> int:
        return self.decoder + self.other

    def weight_bytes(self, device: Device) -> dict[str, float]:
        # Most CPUs only emulate 16-bit arithmetic, at several times the cost.
        full, width = ("32bit", 4) if device.is_cpu else ("16bit", 2)
        return {
            full: self.total * width,
            FOUR_BIT: self.decoder * _FOUR_BIT_BYTES + self.other * width,
        }


def make_plan(model: str, size: Size, device: Device, setup: Setup) -> Plan:
    """Precision is given up before frames are. Each setback takes the next smaller plan that fits."""
    options = _options(size, setup.precision)
    fitting = [
        option for option in options if sum(needs(size, device, *option).values()) <= device.free_bytes
    ]
    if not fitting:
        precision, frames = options[-1]
        remedy = "Set captioner.precision to auto, free" if setup.precision == "full" else "Free"
        raise CaptionerError(
            f"{model} does not fit on {device.name}: at {precision} with {frames} frames it "
            f"{_sum_in_words(size, device, precision, frames)}. {remedy} some memory or name a smaller model"
        )
    if device.is_cpu:  # 4-bit is slower there, so it is no cure for a hang.
        fitting = [option for option in fitting if option[0] == fitting[0][0]]
    precision, frames = fitting[min(setup.failed_workers, len(fitting) - 1)]
    memory = _sum_in_words(size, device, precision, frames)
    return Plan(model, device.name, precision, frames, memory, size.family)


def tokens_for(profile: Profile, frames: int) -> int:
    return frames * profile.tokens_per_frame + _TEXT_TOKENS


def _options(size: Size, wanted: str) -> list[tuple[str, int]]:
    precisions = [
        precision
        for precision in size.weight_bytes
        if wanted == "auto" or (precision == FOUR_BIT) == (wanted == FOUR_BIT)
    ]
    most, *fewer = PROFILES[size.family].frame_counts
    return [(precision, most) for precision in precisions] + [(precisions[-1], frames) for frames in fewer]


def needs(size: Size, device: Device, precision: str, frames: int) -> dict[str, float]:
    tokens = tokens_for(PROFILES[size.family], frames)
    largest_bytes = max(size.weight_bytes.values())
    return {
        "weights": size.weight_bytes[precision],
        "KV cache": tokens * size.cache_bytes_per_token * (2 if device.is_cpu else 1),
        "working space": _RUNTIME_BYTES + _ACTIVATION_SHARE * largest_bytes,
        "detector": _HOST_HEADROOM_BYTES if device.is_cpu else _GPU_HEADROOM_BYTES,
    } | ({"host": _HOST_BYTES + _HOST_SHARE * largest_bytes} if device.shares_memory else {})


def _sum_in_words(size: Size, device: Device, precision: str, frames: int) -> str:
    needed = needs(size, device, precision, frames)
    parts = ", ".join(f"{name} {count / GIB:.1f}" for name, count in needed.items())
    return f"needs {sum(needed.values()) / GIB:.1f} GiB ({parts}) of {device.free_bytes / GIB:.1f} GiB free"
