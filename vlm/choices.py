"""What `auto` tries first, and what it falls back to. Each try is a new worker, so torch is left behind."""

import re
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from vlm.checkpoints import SMOLVLM, VIDEO_LLAVA, folder_named, kind_of
from vlm.plan import FOUR_BIT
from vlm.smolvlm.store import conversion_folder
from vlm.types import CaptionerError, Plan, Setup


def first_choice(asked: Setup) -> Setup:
    setup = _settled(asked)
    if setup.model != "auto" or setup.backend == "openai":
        return setup
    if setup.backend == "ipex-llm":
        return replace(setup, model=VIDEO_LLAVA)
    if setup.backend != "openvino" and _torch_may_have_a_gpu(setup):
        return replace(setup, backend="transformers", model=VIDEO_LLAVA, if_it_fits=True)
    return small_choice(asked)


def next_choice(asked: Setup, failed: Setup, plan: Plan | None) -> Setup | None:
    """`plan` is what the failed worker meant to load, if it got so far. What was named is never replaced."""
    if asked.model == "auto" and failed.model == VIDEO_LLAVA:
        if plan and plan.precision != FOUR_BIT and failed.precision == "auto":
            return replace(failed, precision=FOUR_BIT, failed_workers=0)
        return small_choice(asked)
    if plan and plan.family == "smolvlm" and failed.device == "auto" and plan.device.lower() != "cpu":
        return replace(failed, device="cpu", failed_workers=0)
    return None


def small_choice(asked: Setup) -> Setup:
    if asked.backend == "ipex-llm":  # Its environment can't run SmolVLM2, and the daemon's can.
        return replace(asked, backend="auto", model=SMOLVLM, device="auto", python=None)
    return replace(_settled(asked), model=SMOLVLM)


def module_for(setup: Setup) -> str:
    """The one of `vlm.backends` that runs this model. It downloads no weights."""
    if setup.backend not in ("auto", "openvino"):
        return setup.backend.replace("-", "_")
    if setup.model == VIDEO_LLAVA and setup.backend == "auto":
        return "transformers"
    if not folder_named(setup.model, setup.models_folder) and conversion_folder(setup).is_dir():
        return "smolvlm"
    kind = "video_llava" if setup.model == VIDEO_LLAVA else kind_of(setup.model, setup.models_folder)
    if kind in ("genai", "smolvlm"):
        return kind
    if setup.backend == "openvino":
        raise CaptionerError(
            f"captioner.model: {setup.model} is neither SmolVLM2 nor an export made by optimum-cli"
        )
    return "transformers"


def _settled(asked: Setup) -> Setup:
    """With a back end, where other keys imply one. Otherwise the worker chooses it by the model's files."""
    if asked.backend != "auto":
        return asked
    if asked.python or asked.precision != "auto" or re.match("xpu|cuda", asked.device.lower()):
        return replace(asked, backend="transformers")
    return asked if asked.device.lower() in ("auto", "cpu") else replace(asked, backend="openvino")


def _torch_may_have_a_gpu(setup: Setup) -> bool:
    """Without importing it, which takes seconds that most computers can save."""
    if setup.device.lower() == "cpu":
        return False
    if setup.device != "auto" or setup.python:
        return True
    if not find_spec("torch"):
        return False
    nodes = "dri/renderD*" if "xpu" in version("torch") else "nvidia*"
    return any(Path("/dev").glob(nodes)) or Path("/dev/dxg").exists()  # The last is any GPU under WSL.
