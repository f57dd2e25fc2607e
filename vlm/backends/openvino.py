"""A model exported for OpenVINO GenAI, such as Qwen2.5-VL or LLaVA-NeXT-Video."""

import sys
from typing import Any

import numpy as np

from vlm import checkpoints
from vlm.plan import Device, Size, make_plan
from vlm.sampling import squared
from vlm.types import MAX_NEW_TOKENS, CaptionerError, Generate, Listener, Locate, Pictures, Plan, Setup

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or importing OpenVINO reports usage.


def plan(setup: Setup, locate: Locate) -> Plan:
    import openvino
    import openvino_genai  # noqa: F401 (its absence is better found before a download)

    device = find_device(openvino.Core(), setup)
    folder = locate(setup.model)
    if not (folder / "openvino_language_model.xml").exists():
        raise CaptionerError(f"captioner.model: {setup.model} is no OpenVINO export; optimum-cli makes one")
    weight_bytes = sum(path.stat().st_size for path in folder.glob("openvino_*.bin"))
    size = Size(
        {"as exported": weight_bytes}, checkpoints.cache_bytes_per_token(checkpoints.read_config(folder))
    )
    return make_plan(setup.model, size, device, setup)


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
    return Device(
        name, total_bytes if _is_card(core, members[0]) else min(total_bytes, setup.host_free_bytes)
    )


def _is_card(core: Any, gpu: str) -> bool:
    return "DISCRETE" in str(core.get_property(gpu, "DEVICE_TYPE")).upper()


def load(setup: Setup, plan: Plan, locate: Locate) -> Generate:
    from openvino import Tensor
    from openvino_genai import StreamingStatus, VLMPipeline

    pipeline = VLMPipeline(locate(plan.model), plan.device)

    def generate(pictures: Pictures, prompt: str, listener: Listener) -> None:
        def hear(piece: str) -> Any:
            listener.hear(piece)
            return StreamingStatus.RUNNING if listener.wants_more() else StreamingStatus.STOP

        images = [np.asarray(squared(image)) for image in pictures.images]
        video = Tensor(np.stack(images if images[1:] else images * 2))
        pipeline.generate(
            prompt, videos=[video], max_new_tokens=MAX_NEW_TOKENS, do_sample=False, streamer=hear
        )

    return generate
