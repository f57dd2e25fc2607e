"""Keeping clips of incidents."""

from pipeline.config.base import Section


class ClipSettings(Section):
    pass
