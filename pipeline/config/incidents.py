"""When incidents are raised."""

from pipeline.config.base import Section


class IncidentSettings(Section):
    pass
