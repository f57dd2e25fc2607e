"""SmolVLM2 on OpenVINO's own runtime, with 8-bit weights and no torch."""

import ctypes
import os
import sys
from itertools import islice
from typing import Any

from vlm import checkpoints
from vlm.backends.on_openvino import compile_cache, find_device
from vlm.plan import Size, make_plan
from vlm.smolvlm.conversion import converted
from vlm.smolvlm.runtime import SmolVlm
from vlm.types import MAX_NEW_TOKENS, CaptionerError, Generate, Listener, Locate, Pictures, Plan, Setup

_MOST_THREADS = 4
"""Writing waits for memory, so more would only spin."""


def plan(setup: Setup, locate: Locate) -> Plan:
    from openvino import Core  # Not before its telemetry is turned off.

    device = find_device(Core(), setup)
    if "NPU" in device.name:
        raise CaptionerError("captioner.device: SmolVLM2 runs on CPU or GPU, since an NPU needs fixed shapes")
    folder = converted(setup, locate)
    size = Size(
        {"8bit": sum(path.stat().st_size for path in folder.glob("*.bin"))},
        checkpoints.cache_bytes_per_token(checkpoints.read_config(folder)),
        "smolvlm",
    )
    return make_plan(setup.model, size, device, setup)


def load(setup: Setup, plan: Plan, locate: Locate) -> Generate:
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)  # Or the memory that a conversion took stays taken.
    model = SmolVlm(converted(setup, locate), plan.device, properties(setup, plan.device))

    def generate(pictures: Pictures, prompt: str, listener: Listener) -> None:
        for piece, likeliest in islice(model.answer(pictures.images[-1], prompt), MAX_NEW_TOKENS):
            listener.hear(piece, likeliest)
            if not listener.wants_more():
                return

    return generate


def properties(setup: Setup, device: str) -> dict[str, Any]:
    if device != "CPU":
        return compile_cache(setup, device)
    return {
        # With 32 bits the products are still made in 8 where there is VNNI, which bfloat16 would turn off.
        "INFERENCE_PRECISION_HINT": "f32",
        # Without VNNI, OpenVINO ignores this. Under ONEDNN_MAX_CPU_ISA it would still try, and then fail.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0 if os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2" else 32,
        "INFERENCE_NUM_THREADS": min(max((os.cpu_count() or 1) // 2, 1), _MOST_THREADS),
        "ENABLE_CPU_PINNING": False,  # It must be free to move to whichever core detection leaves idle.
    }
