"""What the two torch back ends share. It runs under transformers 4.45 as well as 5."""

import contextlib
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from vlm import checkpoints
from vlm.plan import Device, Parameters, Size
from vlm.profiles import PROFILES
from vlm.sampling import squared
from vlm.types import (
    LIKELIEST_TOKENS,
    MAX_NEW_TOKENS,
    CaptionerError,
    Listener,
    Locate,
    NotFiniteError,
    Pictures,
    Setup,
)

_DISCRETE_INTEL_NAME = re.compile(r"\b(?!B3\d\d)[AB]\d{2,3}|Data Center|Flex")
"""Arc A770, Arc Pro B60. Integrated ones are plain `Arc(TM) Graphics`, `140V`, `B390`, `Iris` or `UHD`."""
_FIRST_ARC = 0x30DC00800
"""As a SYCL architecture. torch lists older GPUs too, such as Iris Xe, but only warns that they may fail."""


class _UnwantedError(Exception):
    """Raised inside the model, to leave it."""


def find_device(setup: Setup) -> Device:
    """`auto` prefers an Intel GPU, then an NVIDIA one. A named device is used or refused."""
    name = setup.device.lower()
    if name == "auto":
        name = "xpu" if _count("xpu") and _is_supported_xpu() else "cuda" if _count("cuda") else "cpu"
    if name == "cpu":
        return Device(name, setup.host_free_bytes)
    if not (parts := re.fullmatch(r"(xpu|cuda)(?::(\d+))?", name)):
        raise CaptionerError(
            f"captioner.device: {setup.device} is none of auto, cpu, xpu, xpu:N, cuda and cuda:N"
        )
    kind, index = parts[1], int(parts[2] or 0)
    if index >= _count(kind):
        raise CaptionerError(
            f"captioner.device: torch {torch.__version__} finds no {name}. "
            f"It needs its {kind} build and the GPU's driver; `cabinsight check` says what is missing"
        )
    runtime = getattr(torch, kind)
    try:
        free_bytes = runtime.mem_get_info(index)[0]
    except (AttributeError, RuntimeError):  # Some Intel drivers can't tell.
        free_bytes = runtime.get_device_properties(index).total_memory
    if is_integrated(name):
        return Device(name, min(free_bytes, setup.host_free_bytes), shares_memory=True)
    return Device(name, free_bytes)


def _is_supported_xpu() -> bool:
    """The older torch of ipex-llm does not tell, and does run on Iris Xe."""
    return getattr(torch.xpu.get_device_properties(0), "architecture", _FIRST_ARC) >= _FIRST_ARC


def _count(kind: str) -> int:
    runtime = getattr(torch, kind, None)
    return int(runtime.device_count()) if runtime and runtime.is_available() else 0


def is_integrated(device: str) -> bool:
    """Whether it is an Intel GPU that shares the computer's memory."""
    return device.startswith("xpu") and not _DISCRETE_INTEL_NAME.search(torch.xpu.get_device_name(device))


def count_parameters(model: str, locate: Locate) -> Parameters:
    if model == checkpoints.VIDEO_LLAVA:
        return checkpoints.VIDEO_LLAVA_PARAMETERS
    return checkpoints.count_parameters(locate(model))


def measure(model: str, device: Device, locate: Locate) -> Size:
    is_known = model == checkpoints.VIDEO_LLAVA
    config = {"model_type": "video_llava"} if is_known else checkpoints.read_config(locate(model))
    weight_bytes = count_parameters(model, locate).weight_bytes(device)
    family = config["model_type"] if config.get("model_type") in PROFILES else "other"
    return Size(weight_bytes, checkpoints.cache_bytes_per_token(config), family)


def load_processor(folder: Path) -> Any:
    transformers.logging.disable_progress_bar()
    return transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)


def video_llava_inputs(processor: Any, pictures: Pictures, prompt: str) -> Any:
    frames = [np.asarray(squared(image)) for image in pictures.images]
    token, media = (
        ("<video>", {"videos": [np.stack(frames)]}) if frames[1:] else ("<image>", {"images": frames})
    )
    return processor(text=f"USER: {token}\n{prompt} ASSISTANT:", return_tensors="pt", **media)


def stream(model: Any, tokenizer: Any, inputs: Any, device: str, listener: Listener) -> None:
    """Decode greedily. The listener is asked before every layer, to cut even the vision tower short."""

    def leave_if_unwanted(*_: object) -> None:
        if not listener.wants_more():
            raise _UnwantedError

    streamer = _Streamer(tokenizer, listener)
    stacks = [module for module in model.modules() if isinstance(module, torch.nn.ModuleList)]
    with contextlib.ExitStack() as hooks, contextlib.suppress(_UnwantedError), torch.inference_mode():
        for layer in (layer for stack in stacks for layer in stack):
            hooks.enter_context(layer.register_forward_pre_hook(leave_if_unwanted))
        model.generate(
            **inputs.to(device=device, dtype=model.dtype),
            max_new_tokens=MAX_NEW_TOKENS,
            do_sample=False,
            use_cache=True,
            streamer=streamer,
            logits_processor=transformers.LogitsProcessorList([streamer.weigh]),
        )


class _Streamer:
    """Unlike transformers' own, it does not hold a word back, so a full stop is acted on at once."""

    def __init__(self, tokenizer: Any, listener: Listener) -> None:
        self._tokenizer, self._listener = tokenizer, listener
        self._tokens: list[int] | None = None
        self._told = 0
        self._likeliest: dict[str, float] = {}

    def weigh(self, _: Any, scores: Any) -> Any:
        probabilities = scores[0].float().softmax(-1).cpu()
        if not probabilities.isfinite().all():
            raise NotFiniteError
        self._likeliest = {}
        for token in probabilities.topk(LIKELIEST_TOKENS).indices.tolist():
            word = self._tokenizer.decode([token])  # Llama's "Yes" and " Yes" both decode to the former.
            self._likeliest[word] = self._likeliest.get(word, 0) + probabilities[token].item()
        return scores

    def put(self, tokens: Any) -> None:
        if self._tokens is None:  # The first call brings the prompt.
            self._tokens = []
            return
        self._tokens += tokens.flatten().tolist()
        text = self._tokenizer.decode(
            self._tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        whole_characters = text.rstrip("\ufffd")
        self._listener.hear(whole_characters[self._told :], self._likeliest)
        self._told = max(self._told, len(whole_characters))

    def end(self) -> None:
        pass
