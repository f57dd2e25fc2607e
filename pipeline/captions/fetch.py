"""From the configuration to a worker's set-up, and getting its model ahead of time."""

from dataclasses import replace

from pipeline.config.captioner import CaptionerSettings
from pipeline.errors import InputError
from vlm.supervisor import Captioner
from vlm.types import CaptionerError, Setup


def setup_of(settings: CaptionerSettings, *, yields: bool = True) -> Setup:
    return Setup(
        backend=settings.backend,
        model=settings.model,
        device=settings.device,
        precision=settings.precision,
        python=str(settings.python.expanduser()) if settings.python else None,
        url=settings.url,
        api_key=settings.api_key.get_secret_value() if settings.api_key else None,
        timeout_s=settings.timeout_s,
        yields=yields,
    )


def fetch_captioner(settings: CaptionerSettings) -> str:
    """Download what the captioner would load on this computer. Returns a line that says what."""
    if settings.backend in ("none", "openai"):
        return f"nothing to download for the back end {settings.backend}"
    with Captioner(replace(setup_of(settings, yields=False), fetch_only=True)) as captioner:
        try:
            return str(captioner.start())
        except CaptionerError as error:
            raise InputError(str(error)) from error
