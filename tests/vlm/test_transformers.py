import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.support.captioner import clip_of
from tests.support.parts import missing
from vlm import checkpoints, choices
from vlm.plan import GIB
from vlm.sampling import sample
from vlm.supervisor import Captioner
from vlm.types import CaptionerError, NotFiniteError, Setup, UnsuitedError

SMALLEST = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
SETUP = Setup(device="cpu", host_free_bytes=8 * GIB, low_priority=False, needs_known_answer=False)


@pytest.fixture(scope="module")
def backend():
    from vlm.backends import transformers

    return transformers


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from tests.support.tiny_models import save

    return lambda family: str(save(family, tmp_path_factory.mktemp(family)))


def say(generate, clip, pieces_wanted=12):
    pieces = []
    generate(
        sample(clip, 4, 512),
        "Well?",
        SimpleNamespace(
            hear=lambda piece, _: pieces.append(piece), wants_more=lambda: len(pieces) < pieces_wanted
        ),
    )
    return "".join(pieces)


@pytest.mark.parametrize(
    ("family", "precision"),
    [("video_llava", "full"), ("video_llava", "4bit"), ("llava_next_video", "full"), ("qwen2_vl", "4bit")],
)
def test_each_family_speaks_of_what_it_is_shown_and_stops_when_told(backend, tiny, family, precision):
    setup = replace(SETUP, model=tiny(family), precision=precision)
    generate = backend.load(setup, backend.plan(setup, Path), Path)
    red, blue = clip_of("red", "red"), clip_of("blue", "white")
    assert say(generate, red) == say(generate, red) != say(generate, blue)
    assert len(say(generate, clip_of("red"))) == 12
    assert say(generate, red, pieces_wanted=0) == ""


@pytest.mark.parametrize("family", ["video_llava", "llava_next_video", "qwen2_vl"])
def test_4_bit_loading_quantises_the_decoder_and_nothing_else(backend, tiny, family):
    from bitsandbytes.nn import Linear4bit

    plan = backend.plan(replace(SETUP, model=tiny(family), precision="4bit"), Path)
    layers = dict(backend.load_model(plan, Path).named_modules())
    quantised = {name: layer for name, layer in layers.items() if isinstance(layer, Linear4bit)}
    assert all(name.startswith("model.language_model.layers.") for name in quantised)
    assert {layer.weight.quant_type for layer in quantised.values()} == {"nf4"}
    weights = sum(layer.in_features * layer.out_features for layer in quantised.values())
    assert weights == checkpoints.count_parameters(Path(plan.model)).decoder


def test_a_model_that_gives_nan_is_a_fault(backend, tiny, monkeypatch):
    setup = replace(SETUP, model=tiny("video_llava"))
    model = backend.load_model(plan := backend.plan(setup, Path), Path)
    next(model.model.video_tower.parameters()).data.fill_(float("nan"))
    monkeypatch.setattr(backend, "load_model", lambda *_: model)
    with pytest.raises(NotFiniteError):
        say(backend.load(setup, plan, Path), clip_of("red", "red"))


def test_video_llava_sees_the_sides_of_a_wide_picture(backend, tiny):
    from PIL import Image

    from vlm.backends import on_torch
    from vlm.types import Pictures

    wide = Image.new("RGB", (480, 160))
    wide.paste("white", (0, 0, 30, 160))
    processor = on_torch.load_processor(tiny("video_llava"))
    pixels = on_torch.video_llava_inputs(processor, Pictures([wide] * 8, 4.0), "Well?")["pixel_values_videos"]
    assert pixels.shape[1] == 8
    assert pixels[0, :, :, 28, 0].min() > 1


def test_smolvlm_gets_the_outcome_as_one_picture_between_background_and_question(backend):
    from vlm.backends import on_torch

    processor = on_torch.load_processor(checkpoints.locate(SMALLEST, lambda _: missing(f"no {SMALLEST}")))
    inputs = backend._smolvlm_inputs(processor, sample(clip_of("black", "white"), 2, 512), "It moves.\nWell?")
    assert re.search(r"It moves\.\S*<image>\S*Well\?", processor.decode(inputs["input_ids"][0]))
    assert inputs["pixel_values"].shape == (1, 1, 3, 512, 512)
    assert inputs["pixel_values"].min() > 0.9


def test_a_real_worker_keeps_its_model_through_markup_in_a_question_and_opens_no_socket(tiny):
    with Captioner(replace(SETUP, model=tiny("video_llava"))) as captioner:
        assert captioner.describe(clip_of("red", "blue"), "Is there a <video> or an <image>?").isalpha()
        assert captioner.describe(clip_of("red"), "Well?").isalpha()
        assert captioner.weigh(clip_of("red"), ["Is there a <video>?"]) == [None]
        assert captioner.restarts == 0
        assert not psutil.Process(captioner._worker._process.pid).net_connections("inet")


@pytest.fixture
def gpu(backend, monkeypatch, tmp_path):
    """Pretends that torch has one XPU, and that the small model is a 1 GB one."""
    import torch

    from vlm.plan import Parameters

    (tmp_path / "config.json").write_text('{"model_type": "smolvlm", "num_key_value_heads": 2}')
    monkeypatch.setattr(checkpoints, "count_parameters", lambda _: Parameters(3 * 10**8, 2 * 10**8))

    def plan_on(name, free_gib, **settings):
        xpu = SimpleNamespace(
            is_available=lambda: True,
            device_count=lambda: 1,
            get_device_name=lambda _: name,
            get_device_properties=lambda _: SimpleNamespace(
                architecture=0x300000000 if "Iris" in name else 0x30DC00800
            ),
            mem_get_info=lambda _: (free_gib * GIB, 0),
        )
        monkeypatch.setattr(torch, "xpu", xpu)
        asked = replace(SETUP, **{"device": "auto", "python": "its own"} | settings)
        try:
            return backend.plan(first := choices.first_choice(asked), locate)
        except UnsuitedError:
            return backend.plan(choices.next_choice(asked, first, None), locate)

    def locate(model):
        plan_on.located.add(model)
        return tmp_path

    plan_on.located = set()
    return plan_on


@pytest.mark.parametrize(
    ("name", "free_gib", "settings", "model", "precision"),
    [
        ("Intel(R) Arc(TM) A770 Graphics", 15, {"host_free_bytes": 4 * GIB}, checkpoints.VIDEO_LLAVA, "4bit"),
        ("Intel(R) Arc(TM) Pro B60 Graphics", 23, {}, checkpoints.VIDEO_LLAVA, "16bit"),
        ("Intel(R) Arc(TM) A380 Graphics", 5, {}, checkpoints.SMOLVLM, "16bit"),
        ("Intel(R) Arc(TM) B390 GPU", 16, {"host_free_bytes": 4 * GIB}, checkpoints.SMOLVLM, "16bit"),
        ("Intel(R) Arc(TM) 140V GPU", 16, {"host_free_bytes": 4 * GIB}, checkpoints.SMOLVLM, "16bit"),
        ("Intel(R) Arc(TM) 140V GPU", 16, {"host_free_bytes": 10 * GIB}, checkpoints.SMOLVLM, "16bit"),
        ("Intel(R) Arc(TM) 140V GPU", 16, {"host_free_bytes": 12 * GIB}, checkpoints.VIDEO_LLAVA, "4bit"),
        ("Intel(R) Iris(R) Xe Graphics", 28, {"host_free_bytes": 28 * GIB}, checkpoints.SMOLVLM, "32bit"),
        (
            "Intel(R) Arc(TM) A770 Graphics",
            15,
            {"device": "cpu", "host_free_bytes": 64 * GIB},
            checkpoints.SMOLVLM,
            "32bit",
        ),
    ],
)
def test_auto_takes_video_llava_on_a_gpu_that_fits_it(gpu, name, free_gib, settings, model, precision):
    plan = gpu(name, free_gib, **settings)
    assert (plan.model, plan.precision, gpu.located) == (model, precision, {model})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": checkpoints.VIDEO_LLAVA, "precision": "full"}, "does not fit on xpu"),
        ({"device": "xpu:1"}, "finds no xpu:1"),
        ({"device": "GPU.1"}, "GPU.1 is none of"),
    ],
)
def test_a_refusal_comes_before_any_download(gpu, settings, message):
    with pytest.raises(CaptionerError, match=message):
        gpu("Intel(R) Arc(TM) A770 Graphics", 16, **settings)
    assert not gpu.located
