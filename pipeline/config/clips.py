"""Keeping clips of incidents, and sending pictures to the depot."""

from pydantic import PositiveFloat

from pipeline.config.base import Section


class ClipSettings(Section):
    keep: bool = False
    """Save a short video of each incident, heads blurred, in `clips` under `state_dir`."""
    retention_h: PositiveFloat = 72
    """Hours after which clips, unsent pictures and the page's ended incidents are deleted."""
    max_megabytes: PositiveFloat = 500
    """Megabytes for all clips together. The oldest are deleted first."""
    send: bool = False
    """Send the depot a blurred still of each critical incident, and stills and kept clips on request."""
    daily_megabytes: PositiveFloat = 20
    """Megabytes a day that sending may use. What is left over waits for the next day."""
