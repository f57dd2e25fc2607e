"""What the two OpenVINO back ends share."""

import os
import sys
from pathlib import Path
from typing import Any

from vlm.plan import Device
from vlm.types import CaptionerError, Setup

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or importing OpenVINO reports usage.


def find_device(core: Any, setup: Setup) -> Device:
    """`auto` takes a card, then an integrated GPU, then the CPU. `AUTO:` and `HETERO:` are planned for
    their first member. OpenVINO tells a GPU's whole memory, not how much of it is free."""
    available: list[str] = core.available_devices
    name = setup.device.upper()
    if name == "AUTO":
        gpus = [device for device in available if device.startswith("GPU")]
        name = max(gpus, key=lambda gpu: _is_card(core, gpu), default="CPU")
    members = name.rpartition(":")[2].split(",")
    for member in members:
        if not {member, f"{member}.0", member.removesuffix(".0")} & {*available}:
            raise CaptionerError(f"captioner.device: OpenVINO has no {member}, only {', '.join(available)}")
    if not members[0].startswith("GPU"):
        return Device(name, setup.host_free_bytes)
    total_bytes = int(core.get_property(members[0], "GPU_DEVICE_TOTAL_MEM_SIZE"))
    if _is_card(core, members[0]):
        return Device(name, total_bytes)
    return Device(name, min(total_bytes, setup.host_free_bytes), shares_memory=True)


def _is_card(core: Any, gpu: str) -> bool:
    return "DISCRETE" in str(core.get_property(gpu, "DEVICE_TYPE")).upper()


def compile_cache(setup: Setup, device: str) -> dict[str, Any]:
    """Compiling for a GPU or an NPU takes minutes. For a CPU the cache would only be a second copy."""
    folder = Path(setup.models_folder, "compiled")
    is_writable = os.access(folder if folder.exists() else folder.parent, os.W_OK)
    return {"CACHE_DIR": str(folder)} if device != "CPU" and is_writable else {}
