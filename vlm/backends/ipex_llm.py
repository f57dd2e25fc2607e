"""Video-LLaVA in `sym_int4` on Intel's archived ipex-llm, under that stack's own interpreter."""

import importlib
import os
from dataclasses import replace
from typing import Any

import torch

from vlm import checkpoints
from vlm.backends import on_torch
from vlm.plan import FOUR_BIT, GIB, make_plan
from vlm.types import CaptionerError, Generate, Listener, Locate, Pictures, Plan, Setup

_NEVER_QUANTISED = ["video_tower", "image_tower", "multi_modal_projector"]


def plan(setup: Setup, locate: Locate) -> Plan:
    os.environ.setdefault("SYCL_CACHE_PERSISTENT", "1")  # Or every start compiles the kernels for minutes.
    # This brings in intel-extension-for-pytorch where the stack has it, and refuses a second import of it.
    importlib.import_module("ipex_llm")
    device = on_torch.find_device(setup)
    if device.name.startswith("cuda"):
        raise CaptionerError("captioner.device: ipex-llm runs on xpu or cpu")
    model = setup.model
    if model != checkpoints.VIDEO_LLAVA and checkpoints.kind_of(model, setup.models_folder) != "video_llava":
        raise CaptionerError(f"captioner.model: ipex-llm runs only Video-LLaVA, which {model} is not")
    unquantised_bytes = 2 * on_torch.count_parameters(model, locate).total
    if unquantised_bytes > setup.host_free_bytes:
        raise CaptionerError(
            f"ipex-llm reads all {unquantised_bytes / GIB:.1f} GiB of {model} into this computer's memory "
            f"before it quantises them, and {setup.host_free_bytes / GIB:.1f} GiB are free. "
            "The transformers back end quantises as it reads"
        )
    size = on_torch.measure(model, device, locate)
    chosen = make_plan(model, size, device, replace(setup, precision=FOUR_BIT))
    locate(model)
    return chosen


def load(setup: Setup, plan: Plan, locate: Locate) -> Generate:
    processor = on_torch.load_processor(locate(plan.model))
    model = load_model(plan, locate)
    # transformers 4.45 takes a prompt with fewer tokens than it expects for an unexpanded one, and fails.
    processor.patch_size = model.config.vision_config.patch_size
    processor.vision_feature_select_strategy = model.config.vision_feature_select_strategy
    model.config.video_seq_length = 1

    def generate(pictures: Pictures, prompt: str, listener: Listener) -> None:
        inputs = on_torch.video_llava_inputs(processor, pictures, prompt)
        on_torch.stream(model, processor.tokenizer, inputs, plan.device, listener)

    return generate


def load_model(plan: Plan, locate: Locate) -> Any:
    from ipex_llm import optimize_model
    from transformers import VideoLlavaForConditionalGeneration

    if on_torch.is_integrated(plan.device):
        os.environ.setdefault("IPEX_LLM_LOW_MEM", "1")
    model = VideoLlavaForConditionalGeneration.from_pretrained(
        locate(plan.model), torch_dtype=torch.float16, low_cpu_mem_usage=True
    ).eval()
    # On the whole model, while it is on the CPU: converting `language_model` alone gives wrong logits.
    model = optimize_model(
        model, low_bit="sym_int4", cpu_embedding=True, modules_to_not_convert=_NEVER_QUANTISED
    )
    return model.float() if plan.device == "cpu" else model.half().to(plan.device)
