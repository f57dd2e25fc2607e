"""From the configuration to a worker's set-up, and getting its model ahead of time."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from detectors.weights import models_folder
from pipeline.captions.statements import QUESTIONS
from pipeline.config.captioner import CaptionerSettings
from pipeline.errors import InputError
from vlm.checkpoints import VIDEO_LLAVA, folder_named, locate
from vlm.choices import first_choice, module_for, small_choice
from vlm.supervisor import Captioner
from vlm.types import CaptionerError, Plan, Setup

logger = logging.getLogger(__name__)


def setup_of(settings: CaptionerSettings, *, low_priority: bool = True) -> Setup:
    is_local = settings.backend != "openai"  # A server may well start after the daemon.
    return Setup(
        backend=settings.backend,
        model=settings.model,
        device=settings.device,
        precision=settings.precision,
        python=str(settings.python.expanduser()) if settings.python else None,
        url=settings.url,
        api_key=settings.api_key.get_secret_value() if settings.api_key else None,
        timeout_s=settings.timeout_s,
        low_priority=low_priority,
        models_folder=str(models_folder()),
        questions=QUESTIONS if is_local else (),
        needs_known_answer=is_local,
    )


def fetch_captioner(settings: CaptionerSettings) -> str:
    """Download and convert what the captioner would load on this computer. Returns a line that says what."""
    if settings.backend in ("none", "openai"):
        return f"nothing to download for the back end {settings.backend}"
    setup = replace(setup_of(settings, low_priority=False), fetch_only=True)
    plan = _fetched(setup)
    if settings.model == "auto" and plan.model == VIDEO_LLAVA:
        _fetched(small_choice(setup))  # For the day when the GPU is busy or gone, and there is no internet.
    return str(plan)


def portable_captioner(settings: CaptionerSettings) -> tuple[dict[str, Path], bool]:
    """Download and convert for another computer, where `model: auto` means SmolVLM2.

    Returns the files by their paths in its models folder, and whether its daemon's Python needs torch.
    """
    if settings.backend in ("none", "openai"):
        return {}, False
    asked = setup_of(settings)
    setup = small_choice(asked) if asked.model == "auto" else first_choice(asked)
    own = folder_named(setup.model, setup.models_folder)
    if own and not (own.is_relative_to(setup.models_folder) and own != Path(setup.model).expanduser()):
        raise InputError(
            f"captioner.model: the vehicle would not have {setup.model}. Move that folder into "
            f"{setup.models_folder}, and give only its name"
        )
    find = partial(
        locate, on_download=partial(logger.info, "Downloading %s"), models_folder=setup.models_folder
    )
    files: dict[str, Path] = {}
    try:
        module = module_for(setup)
        if module == "smolvlm":
            from vlm.smolvlm.conversion import converted

            folder = converted(setup, find)
            files |= _files_in(folder, folder.name)
        if own:
            files |= _files_in(own, setup.model)
        elif module != "smolvlm":
            files |= _as_hub_cache(find(setup.model))
    except CaptionerError as error:
        raise InputError(str(error)) from error
    return files, module == "transformers" and not setup.python


def _files_in(folder: Path, name: str) -> dict[str, Path]:
    return {f"{name}/{path.name}": path for path in sorted(folder.iterdir()) if path.is_file()}


def _as_hub_cache(snapshot: Path) -> dict[str, Path]:
    repository = snapshot.parents[1]
    root = f"hub/{repository.name}"
    return {f"{root}/refs/main": repository / "refs/main"} | _files_in(
        snapshot, f"{root}/snapshots/{snapshot.name}"
    )


def _fetched(setup: Setup) -> Plan:
    with Captioner(setup) as captioner:
        try:
            return captioner.start()
        except CaptionerError as error:
            raise InputError(str(error)) from error
