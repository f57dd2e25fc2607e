"""What one trial found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Result:
    subject: str
    """What was tried, such as `camera rear` or `broker`."""
    verdict: Literal["ok", "warning", "failed"]
    """With a `warning` the daemon runs, but worse than it could. `failed` makes `check` exit with 1."""
    found: str
    """One line on what was seen. It holds no secret."""
    remedy: str | None = None
    """What to do about a warning or a failure."""
    measured: Mapping[str, float] = field(default_factory=dict)
    """Figures for the report, by names that end in their units."""
