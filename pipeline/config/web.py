"""The page on the vehicle."""

from pipeline.config.base import Section


class WebSettings(Section):
    listen: str = "127.0.0.1:8080"
    """`HOST:PORT`."""
