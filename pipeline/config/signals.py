"""Where vehicle signals come from."""

from pipeline.config.base import Section


class SignalSettings(Section):
    pass
