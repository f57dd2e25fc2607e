"""The choice of device. test_backends.py runs OpenVINO GenAI itself."""

from types import SimpleNamespace

import pytest

from vlm.backends import genai
from vlm.backends.on_openvino import find_device
from vlm.plan import GIB, Device
from vlm.types import CaptionerError, Plan, Setup

PROPERTIES = {
    "GPU.0": {"DEVICE_TYPE": "Type.INTEGRATED", "GPU_DEVICE_TOTAL_MEM_SIZE": 28 * GIB},
    "GPU.1": {"DEVICE_TYPE": "Type.DISCRETE", "GPU_DEVICE_TOTAL_MEM_SIZE": 16 * GIB},
}
CORE = SimpleNamespace(
    available_devices=["CPU", *PROPERTIES],
    get_property=lambda device, name: PROPERTIES.get(device, PROPERTIES["GPU.0"])[name],
)


@pytest.mark.parametrize(
    ("asked", "name", "free_gib"),
    [
        ("auto", "GPU.1", 16),
        ("cpu", "CPU", 8),
        ("GPU", "GPU", 8),
        ("HETERO:GPU.1,CPU", "HETERO:GPU.1,CPU", 16),
    ],
)
def test_devices_go_by_openvinos_names(asked, name, free_gib):
    found = find_device(CORE, Setup(device=asked, host_free_bytes=8 * GIB))
    assert found == Device(name, free_gib * GIB, shares_memory=name == "GPU")


@pytest.mark.parametrize("asked", ["NPU", "GPU.2", "AUTO:NPU,CPU", "xpu"])
def test_an_absent_device_is_refused(asked):
    with pytest.raises(CaptionerError, match=r"only CPU, GPU\.0, GPU\.1"):
        find_device(CORE, Setup(device=asked))


@pytest.mark.parametrize(
    ("device", "frames", "properties"),
    [
        ("CPU", 8, {}),
        ("GPU.1", 8, {"CACHE_DIR": "models/compiled"}),
        ("NPU", 8, {"DEVICE_PROPERTIES": {"NPU": {"CACHE_DIR": "models/compiled", "MAX_PROMPT_LEN": 3072}}}),
        ("NPU", 2, {"DEVICE_PROPERTIES": {"NPU": {"CACHE_DIR": "models/compiled", "MAX_PROMPT_LEN": 1024}}}),
    ],
)
def test_an_accelerator_gets_a_cache_and_an_npu_room_for_the_frames(
    device, frames, properties, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    assert genai.properties(Setup(models_folder="models"), Plan("any", device, "", frames, "")) == properties
