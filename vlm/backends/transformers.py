"""Video-LLaVA and any chat-template video model, on native torch: XPU, CUDA or CPU."""

from typing import Any

import numpy as np
import torch
from transformers import AutoModelForImageTextToText, BitsAndBytesConfig

from vlm import checkpoints, prompts
from vlm.backends import on_torch, torch_loading
from vlm.plan import FOUR_BIT, make_plan
from vlm.sampling import squared
from vlm.types import CaptionerError, Generate, Listener, Locate, Pictures, Plan, Setup, UnsuitedError

_NEVER_QUANTISED = [
    "model.video_tower",
    "model.image_tower",
    "model.vision_tower",
    "model.vision_model",
    "model.visual",
    "model.multi_modal_projector",
    "model.connector",
    "lm_head",
]
"""Without the prefix a name matches nothing, and the tower is quantised in silence."""


def plan(setup: Setup, locate: Locate) -> Plan:
    device = on_torch.find_device(setup)
    if setup.if_it_fits and device.is_cpu:
        raise UnsuitedError("torch finds no GPU")
    size = on_torch.measure(setup.model, device, locate)
    try:
        chosen = make_plan(setup.model, size, device, setup)
    except CaptionerError as error:
        raise UnsuitedError(str(error)) if setup.if_it_fits else error from None
    locate(setup.model)
    return chosen


def load(setup: Setup, plan: Plan, locate: Locate) -> Generate:
    processor = on_torch.load_processor(locate(plan.model))
    model = load_model(plan, locate)
    family = model.config.model_type
    if family != "video_llava" and not getattr(processor, "chat_template", None):
        raise CaptionerError(f"captioner.model: {plan.model} is not a video model with a chat template")
    prepare = {"video_llava": on_torch.video_llava_inputs, "smolvlm": _smolvlm_inputs}.get(
        family, _video_inputs
    )

    def generate(pictures: Pictures, prompt: str, listener: Listener) -> None:
        inputs = prepare(processor, pictures, prompt)
        on_torch.stream(model, processor.tokenizer, inputs, plan.device, listener)

    return generate


def load_model(plan: Plan, locate: Locate) -> Any:
    dtype = dtype_for(plan.device, checkpoints.read_config(locate(plan.model)))
    options = {}
    if plan.precision == FOUR_BIT:
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
            llm_int8_skip_modules=_NEVER_QUANTISED,
        )
    with torch_loading.in_small_blocks(), torch_loading.with_real_causes():
        return AutoModelForImageTextToText.from_pretrained(
            locate(plan.model),
            dtype=dtype,
            device_map={"": plan.device},
            trust_remote_code=False,
            use_kernels=False,  # Or a GPU gets code from the hub, some of which needs a compiler.
            **options,
        ).eval()


def dtype_for(device: str, config: dict[str, Any]) -> Any:
    if device == "cpu":
        return torch.float32
    # A model trained in bfloat16 may overflow float16. Video-LLaVA is known not to.
    in_bfloat16 = "bfloat16" in (config.get("dtype"), config.get("torch_dtype"))
    return torch.bfloat16 if in_bfloat16 and config["model_type"] != "video_llava" else torch.float16


def _chat(processor: Any, medium: str, prompt: str, before: str = "") -> str:
    opening = [{"type": "text", "text": before}] if before else []
    turn = {"role": "user", "content": [*opening, {"type": medium}, {"type": "text", "text": prompt}]}
    return str(processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=False))


def _smolvlm_inputs(processor: Any, pictures: Pictures, prompt: str) -> Any:
    # Or it enlarges the picture fourfold and splits it into 17. It still scales it to its own square.
    processor.image_processor.do_image_splitting = processor.image_processor.do_resize = False
    background, question = prompts.around_picture(prompt)
    text = _chat(processor, "image", question, before=background)
    return processor(text=text, images=[pictures.images[-1]], return_tensors="pt")


def _video_inputs(processor: Any, pictures: Pictures, prompt: str) -> Any:
    images = [np.asarray(squared(image)) for image in pictures.images]
    # A still goes in as two equal frames: as an image, some families split it into thousands of tokens.
    frames = np.stack(images if images[1:] else images * 2)
    timing = {
        "total_num_frames": len(frames),
        "fps": (len(frames) - 1) / (pictures.duration_s or 1.0),
        "frames_indices": list(range(len(frames))),
    }
    return processor(
        text=_chat(processor, "video", prompt),
        videos=[frames],
        video_metadata=[timing],
        do_sample_frames=False,
        return_tensors="pt",
    )
