"""Recordings through the same logic as the daemon's, by their own timestamps."""

from pipeline.analysis.steps import Step, analyse

__all__ = ["Step", "analyse"]
