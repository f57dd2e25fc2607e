"""The optional runtimes themselves, each through a real worker. `make test-backends` sets them up."""

import subprocess

import httpx
import pytest

from tests.support import backends
from tests.support.captioner import clip_of
from tests.support.parts import free_port, is_listening, wait_for
from vlm import host
from vlm.checkpoints import VIDEO_LLAVA
from vlm.supervisor import Captioner, CutShortError
from vlm.types import CaptionerError, Setup

pytestmark = [pytest.mark.backends, pytest.mark.timeout(1200)]

RED, BLUE = clip_of("red", "red"), clip_of("blue", "blue")


@pytest.mark.parametrize(
    ("backend", "python", "model", "device", "precision"),
    [
        ("ipex-llm", backends.IPEX_PYTHON, backends.IPEX_MODEL, "cpu", "4bit"),
        ("openvino", backends.OPENVINO_PYTHON, backends.OPENVINO_MODEL, "CPU", "as exported"),
    ],
    ids=["ipex-llm", "openvino"],
)
def test_a_runtime_streams_words_that_depend_on_the_clip(backend, python, model, device, precision):
    with Captioner(
        Setup(backend, str(model), device, python=str(python), low_priority=False, needs_known_answer=False)
    ) as captioner:
        pieces = []
        red = captioner.describe(RED, "Well?", pieces.append)
        assert (captioner.plan.device, captioner.plan.precision, captioner.plan.frames) == (
            device,
            precision,
            8,
        )
        assert len(pieces) > 1
        assert "".join(pieces).startswith(red)
        with pytest.raises(CutShortError):
            captioner.describe(BLUE, "Well?", is_wanted=lambda: False)
        assert captioner.describe(RED, "Well?") == red != captioner.describe(BLUE, "Well?")
        assert captioner.describe(clip_of("red"), "Is this <video> a still?")
        assert captioner.weigh(RED, ["Is it red?"]) == [None]  # Random weights say neither yes nor no.
        assert captioner.restarts == 0


def test_ipex_llm_refuses_a_computer_that_cannot_hold_the_weights_before_they_are_quantised(monkeypatch):
    monkeypatch.setattr(host, "free_bytes", lambda: 13 * 2**30)
    with (
        Captioner(
            Setup("ipex-llm", VIDEO_LLAVA, python=str(backends.IPEX_PYTHON), low_priority=False)
        ) as captioner,
        pytest.raises(CaptionerError, match=r"13\.7 GiB .* 13\.0 GiB"),
    ):
        captioner.start()


def test_ipex_llm_quantises_the_decoder_and_leaves_the_towers():
    script = """
import runpy, sys
from pathlib import Path
runpy.run_path("vlm/launch.py")["import_package"]()
from vlm.backends import ipex_llm
from vlm.types import Setup
plan = ipex_llm.plan(Setup(model=sys.argv[1], device="cpu", host_free_bytes=2**33), Path)
layers = ipex_llm.load_model(plan, Path).named_modules()
print(*{name.split(".")[0] for name, layer in layers if type(layer).__name__ == "LowBitLinear"})
"""
    command = [backends.IPEX_PYTHON, "-Pc", script, backends.IPEX_MODEL]
    output = subprocess.run(command, cwd=backends.ROOT, check=True, capture_output=True, text=True).stdout
    assert output.splitlines()[-1] == "language_model"


@pytest.fixture(scope="module")
def llama_url():
    port = free_port()
    files = ["-m", backends.GGUF / "decoder.gguf", "--mmproj", backends.GGUF / "tower.gguf"]
    address = ["--host", "127.0.0.1", "--port", str(port), "--api-key", "sesame", "--offline"]
    with subprocess.Popen(
        [backends.llama_server(), *files, *address, "-t", "1", "-c", "2048", "-a", "smol"]
    ) as server:
        try:
            url = f"http://127.0.0.1:{port}/v1"
            wait_for(
                lambda: (
                    server.poll() is not None
                    or (is_listening(port) and httpx.get(f"{url}/health").is_success)
                ),
                600,
            )
            yield url
        finally:
            server.kill()


def test_llama_server_sees_the_frames(llama_url):
    with Captioner(
        Setup("openai", url=llama_url, api_key="sesame", timeout_s=600, low_priority=False)
    ) as captioner:
        pieces = []
        assert "red" in captioner.describe(RED, "What colour is this?", pieces.append).lower()
        assert "blue" in captioner.describe(BLUE, "What colour is this?").lower()
        red, blue = (captioner.weigh(clip, ["Is it red?"])[0] for clip in (RED, BLUE))
        assert red > blue
        assert len(pieces) > 1
        assert captioner.plan.model == "smol"


def test_llama_server_refuses_a_wrong_key(llama_url):
    setup = Setup("openai", url=llama_url, api_key="barley", low_priority=False, needs_known_answer=False)
    with Captioner(setup) as captioner, pytest.raises(CaptionerError, match=r"401; check captioner\.api_key"):
        captioner.describe(RED, "Well?")
