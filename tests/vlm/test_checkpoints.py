import json
import threading

import numpy as np
import pytest
from safetensors.numpy import save_file

from vlm import checkpoints, choices
from vlm.plan import Parameters
from vlm.types import CaptionerError, Setup


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Our cache and the user's, with a hub that has every model but one."""
    monkeypatch.setenv("CABINSIGHT_MODELS", str(tmp_path / "ours"))

    def snapshot(model, cache, files, local_only):
        folder = (cache or tmp_path / "users") / model
        if model == "some/missing" or (local_only and not folder.exists()):
            raise FileNotFoundError
        if "*.safetensors" not in files:
            put(folder)
            (folder / "config.json").write_text('{"model_type": "qwen2_vl"}')
        elif not local_only:
            put(folder, "model.safetensors", "second.safetensors")
        return folder

    monkeypatch.setattr(checkpoints, "_snapshot", snapshot)
    monkeypatch.setattr(checkpoints, "_download_bytes", lambda _: 15 * 10**9)
    return tmp_path


def put(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).touch()


@pytest.mark.parametrize(
    ("present", "borrow", "found", "downloads"),
    [
        ("ours/hub", True, "ours/hub", 0),
        ("users", True, "users", 0),
        ("users", False, "ours/hub", 1),
        ("elsewhere", True, "ours/hub", 1),
    ],
)
def test_the_hub_is_contacted_only_when_no_cache_has_the_model(hub, present, borrow, found, downloads):
    put(hub / present / "some/model", "model.safetensors")
    announced = []
    assert checkpoints.locate("some/model", announced.append, borrow=borrow) == hub / found / "some/model"
    assert len(announced) == downloads


def test_a_download_tells_its_size_first_and_then_its_progress(hub, monkeypatch):
    put(blobs := hub / "ours/hub/models--some--model/blobs")
    lines, has_progressed, download = [], threading.Event(), checkpoints._download

    def slowly(model, files):
        assert lines[0] == "some/model (15.0 GB)"
        with (blobs / "first.incomplete").open("wb") as file:
            file.truncate(2 * 10**9)
        assert has_progressed.wait(30)
        return download(model, files)

    def hear(line):
        lines.append(line)
        if line == "some/model: 2.0 of 15.0 GB":
            has_progressed.set()

    monkeypatch.setattr(checkpoints, "_download", slowly)
    monkeypatch.setattr(checkpoints, "_PROGRESS_S", 0.01)
    checkpoints.locate("some/model", hear)


@pytest.mark.parametrize("model", [checkpoints.VIDEO_LLAVA, "some/model"])
def test_openvino_refuses_a_model_before_its_weights_are_downloaded(hub, model):
    with pytest.raises(CaptionerError, match="neither SmolVLM2 nor an export"):
        choices.module_for(Setup("openvino", model, models_folder=str(hub)))
    assert not list(hub.rglob("*.safetensors"))


def test_an_interrupted_download_is_taken_up_again(hub):
    put(folder := hub / "ours/hub/some/model", "model.safetensors")
    shards = {"weight_map": {"a": "model.safetensors", "b": "second.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(shards))
    checkpoints.locate("some/model", print)
    assert (folder / "second.safetensors").exists()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("some/missing", "not in .*ours/hub and could not be downloaded"),
        ("/no/folder", "neither a folder nor"),
    ],
)
def test_a_model_that_cannot_be_had_is_named(hub, model, message):
    with pytest.raises(CaptionerError, match=f"{model} is {message}"):
        checkpoints.locate(model, print)


def test_only_the_decoders_matrices_count_as_quantisable(tmp_path):
    shapes = {
        "language_model.model.layers.0.mlp.up_proj.weight": (4, 8),
        "language_model.model.layers.0.input_layernorm.weight": (4,),
        "language_model.lm_head.weight": (10, 4),
        "video_tower.vision_model.encoder.layers.0.mlp.fc1.weight": (2, 3),
    }
    save_file(
        {name: np.zeros(shape, np.float16) for name, shape in shapes.items()}, tmp_path / "model.safetensors"
    )
    assert checkpoints.count_parameters(tmp_path) == Parameters(decoder=32, other=50)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs", b"\x02\0\0\0\0\0\0\0[]"])
def test_damaged_weights_are_named(tmp_path, content):
    (tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(CaptionerError, match=r"model\.safetensors is damaged"):
        checkpoints.count_parameters(tmp_path)


@pytest.mark.parametrize(
    ("text", "kibibytes"),
    [
        ({"model_type": "llama"}, 512),
        ({"hidden_size": 960, "num_attention_heads": 15, "num_key_value_heads": 5}, 40),
    ],
)
def test_the_kv_cache_is_read_from_the_configuration(text, kibibytes):
    assert checkpoints.cache_bytes_per_token({"text_config": text}) == kibibytes * 1024
