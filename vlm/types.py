"""The values that pass between the daemon, the worker and its back end."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from vlm.profiles import PROFILES, Profile

if TYPE_CHECKING:
    from PIL.Image import Image

Box = tuple[float, float, float, float]
"""x1, y1, x2, y2 as fractions of the picture."""

MAX_NEW_TOKENS = 72
"""Room for two sentences. An alert is read at a glance, and small models invent more the longer they go."""
LIKELIEST_TOKENS = 10
"""How many a back end reports with each piece: enough for each spelling of yes and no."""


class CaptionerError(Exception):
    """There is no caption. The message says why and, where it can, how to mend that."""


class NotFiniteError(ArithmeticError):
    """A device fault. It is no CaptionerError, since the worker can't be trusted afterwards."""

    def __init__(self) -> None:
        super().__init__("the model gave NaN or infinity on this device")


class UnsuitedError(CaptionerError):
    """The model that `auto` prefers does not suit this computer. It is not counted as a fault."""


@dataclass(frozen=True)
class Setup:
    """What a worker is started with."""

    backend: str = "auto"
    model: str = "auto"
    device: str = "auto"
    precision: str = "auto"
    python: str | None = None
    url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    timeout_s: float = 120.0
    low_priority: bool = True
    """Run only on CPU time that nothing else wants."""
    fetch_only: bool = False
    """Plan and download, then end."""
    failed_workers: int = 0
    """How many workers have failed before this one. Each makes the plan a step smaller."""
    if_it_fits: bool = False
    """The model was not named, and is only wanted on a GPU that has room for it."""
    models_folder: str = ""
    """Where conversions and compiled models are kept."""
    host_free_bytes: int = 0
    questions: Sequence[str] = ()
    """Asked about a blank picture while loading, so that no caption waits for that."""
    needs_known_answer: bool = True
    """False only for a server, and for tests with random weights."""


@dataclass(frozen=True)
class Plan:
    """What a worker will load, and why that fits."""

    model: str
    device: str
    precision: str
    frames: int
    memory: str
    """The memory that it needs and that is free, in words."""
    family: str = "other"

    @property
    def profile(self) -> Profile:
        return PROFILES[self.family]

    def __str__(self) -> str:
        frames = f"{self.frames} frames" if self.frames > 1 else "1 frame"
        return f"{self.model} on {self.device}, {self.precision}, {frames}: {self.memory}"


@dataclass(frozen=True)
class Shot:
    time_s: float
    jpeg: bytes = field(repr=False)
    masks: frozenset[Hashable] = frozenset()
    """The privacy masks that are already blacked out in it."""


@dataclass(frozen=True)
class Clip:
    shots: Sequence[Shot]
    """At least one, oldest first. A model that reads no video sees only the last."""
    box: Box | None = None
    """Where the person concerned is."""


@dataclass(frozen=True)
class Pictures:
    """The frames chosen from a clip: RGB, all of one size, oldest first. One alone is a still."""

    images: Sequence["Image"]
    duration_s: float


class Listener(Protocol):
    def hear(self, piece: str, likeliest: Mapping[str, float] | None = None) -> None:
        """Take the next piece of the answer. An empty one only shows that work goes on.

        `likeliest` has the probabilities of the best tokens for its place, where the runtime tells them.
        """

    def wants_more(self) -> bool: ...


Generate = Callable[[Pictures, str, Listener], None]
"""Answer a prompt about the pictures, piece by piece, for as long as the listener wants more."""
Locate = Callable[[str], Path]
"""The folder that holds a model, after downloading it if need be."""


class Backend(Protocol):
    """What each module of `vlm.backends` offers."""

    def plan(self, setup: Setup, locate: Locate) -> Plan:
        """Choose what to load and put its files in place, or raise CaptionerError."""

    def load(self, setup: Setup, plan: Plan, locate: Locate) -> Generate: ...
