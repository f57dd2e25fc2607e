"""SmolVLM2 on OpenVINO, against the torch model that it was converted from."""

import json
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from pipeline.captions.fetch import portable_captioner, setup_of
from pipeline.config.captioner import CaptionerSettings
from pipeline.errors import InputError
from tests.support.parts import missing
from vlm import checkpoints
from vlm.backends import smolvlm
from vlm.smolvlm import conversion
from vlm.smolvlm.runtime import SmolVlm
from vlm.supervisor import Captioner
from vlm.types import CaptionerError, Clip, Pictures, Shot

SMALLEST = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
PHOTOGRAPH = Path(str(distribution("ultralytics-opencv-headless").locate_file("ultralytics/assets/bus.jpg")))


@pytest.fixture(scope="module")
def checkpoint():
    return checkpoints.locate(SMALLEST, lambda _: missing(f"no {SMALLEST}"))


@pytest.fixture
def setup(checkpoint):
    return setup_of(CaptionerSettings(model=SMALLEST, device="cpu"), low_priority=False)


def likelihoods(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def test_tokens_features_and_every_next_word_agree_with_torch(checkpoint, setup):
    import torch
    from transformers import AutoModelForImageTextToText

    from vlm.backends import on_torch
    from vlm.backends.transformers import _smolvlm_inputs

    image, prompt = Image.open(PHOTOGRAPH).resize((384, 512)), "It has stopped.\nDescribe the picture."
    folder = conversion.converted(setup, lambda _: checkpoint)
    ours = SmolVlm(folder, "CPU", smolvlm.properties(setup, "CPU"))
    features = ours.features(image)
    tokens = ours.tokens_for(prompt)
    scores, said = [ours.begin(tokens, features)], []
    for _ in range(16):
        said.append(int(scores[-1].argmax()))
        scores.append(ours.step(said[-1:]))

    inputs = _smolvlm_inputs(on_torch.load_processor(checkpoint), Pictures([image], 0), prompt)
    assert inputs["input_ids"][0].tolist() == tokens
    with torch.inference_mode():  # All at once, so this also checks the KV cache.
        model = AutoModelForImageTextToText.from_pretrained(checkpoint, dtype=torch.float32)
        theirs = model(input_ids=torch.tensor([tokens + said]), pixel_values=inputs["pixel_values"])
    assert np.corrcoef(features.ravel(), theirs.image_outputs.pooler_output[0].numpy().ravel())[0, 1] > 0.99
    expected = theirs.logits[0, len(tokens) - 1 :].numpy()
    moved = abs(likelihoods(np.array(scores)) - likelihoods(expected)).sum(1) / 2
    assert moved.mean() < 0.1
    assert (np.argmax(scores, 1) == expected.argmax(1)).mean() > 0.8

    # A question that follows another about the same picture must not see that one.
    def first_words(question):
        return next(likeliest for _, likeliest in ours.answer(image, question) if likeliest)

    fresh = first_words("Is there a bus?")
    first_words("The answer to the next question is no. Is there a horse?")
    assert first_words("Is there a bus?")[" Yes"] == pytest.approx(fresh[" Yes"], abs=0.05)


def carry(settings, vehicle, monkeypatch):
    """Make `vehicle` the models folder, with nothing but what is portable in it, and no hub in reach."""
    files, needs_torch = portable_captioner(settings)
    for name, path in files.items():
        (vehicle / name).parent.mkdir(parents=True, exist_ok=True)
        (vehicle / name).symlink_to(path.resolve())
    monkeypatch.setenv("CABINSIGHT_MODELS", str(vehicle))
    monkeypatch.setenv("HF_HUB_CACHE", str(vehicle / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return needs_torch


def test_a_torch_model_is_carried_as_a_hub_cache(checkpoint, tmp_path, monkeypatch):
    assert carry(CaptionerSettings(model=SMALLEST, backend="transformers"), tmp_path, monkeypatch)
    assert checkpoints.locate(SMALLEST, pytest.fail, borrow=False).is_relative_to(tmp_path)


def test_a_folder_is_carried_only_from_the_models_folder(tmp_path, monkeypatch):
    (tmp_path / "tuned").mkdir()
    (tmp_path / "tuned/config.json").write_text("{}")
    monkeypatch.setenv("CABINSIGHT_MODELS", str(tmp_path))
    assert list(portable_captioner(CaptionerSettings(model="tuned"))[0]) == ["tuned/config.json"]
    with pytest.raises(InputError, match="give only its name"):
        portable_captioner(CaptionerSettings(model=str(tmp_path / "tuned")))


def test_the_converted_files_alone_give_the_known_answer_and_tell_what_is_there_without_torch(
    checkpoint, tmp_path, monkeypatch
):
    settings = CaptionerSettings(model=SMALLEST, device="cpu")
    assert not carry(settings, tmp_path, monkeypatch)
    assert not list(tmp_path.rglob("*.safetensors"))
    with Captioner(replace(setup_of(settings, low_priority=False), questions=())) as captioner:
        bus, horse = captioner.weigh(
            Clip([Shot(0, PHOTOGRAPH.read_bytes())]), ["Is there a bus?", "Is there a horse?"]
        )
        assert bus > horse + 1
        assert "green" in captioner.known_answer.lower()
        worker = psutil.Process(captioner._worker._process.pid)
        assert not [each.path for each in worker.memory_maps() if "/torch/" in each.path]
        assert (captioner.plan.device, captioner.plan.precision) == ("CPU", "8bit")


def test_a_conversion_is_made_once_and_one_that_was_cut_short_leaves_nothing(
    checkpoint, setup, tmp_path, monkeypatch
):
    def convert(_, folder):
        folder.mkdir(exist_ok=True)
        if faults:
            raise faults.pop()

    setup = replace(setup, models_folder=str(tmp_path))
    faults = [OSError("No space left on device")]
    monkeypatch.setattr(conversion, "_convert", convert)
    with pytest.raises(CaptionerError, match=r"can't be saved in .*No space"):
        conversion.converted(setup, lambda _: checkpoint)
    folder = conversion.converted(setup, lambda _: checkpoint)
    faults.append(AssertionError("converted again"))
    assert conversion.converted(setup, lambda _: checkpoint) == folder
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [folder]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "smolvlm"}, "model.safetensors is damaged"),
        ({"model_type": "llava"}, "neither SmolVLM2 nor"),
    ],
)
def test_a_folder_that_it_cannot_run_is_explained(checkpoint, setup, tmp_path, config, message):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with (checkpoint / "model.safetensors").open("rb") as weights:
        (tmp_path / "model.safetensors").write_bytes(weights.read(2**20))
    with (
        Captioner(replace(setup, backend="openvino", model=str(tmp_path))) as captioner,
        pytest.raises(CaptionerError, match=message),
    ):
        captioner.start()
