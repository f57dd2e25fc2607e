"""Sets up what `make test-backends` runs: two environments, llama-server and a tiny model for each.

Everything goes under .cache/backends, and a step that is done is not done again.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.parts import CACHE, ROOT
from vlm.checkpoints import locate

FOLDER = CACHE / "backends"
IPEX_PYTHON, IPEX_MODEL = FOLDER / "ipex-llm/bin/python", FOLDER / "video-llava"
OPENVINO_PYTHON, OPENVINO_MODEL = FOLDER / "openvino/bin/python", FOLDER / "llava-next-video-openvino"
EXPORT_PYTHON = FOLDER / "export/bin/python"
GGUF = FOLDER / "smolvlm-gguf"
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
HERE = Path(__file__).parent


def llama_server():
    return shutil.which("llama-server", path=os.pathsep.join([str(FOLDER / "llama/bin"), os.environ["PATH"]]))


def once(folder, *commands):
    if not (done := folder / ".done").exists():
        print(f"Making {folder.relative_to(ROOT)}", flush=True)
        for command in commands:
            subprocess.run(command, check=True)
        done.touch()


def environment(python, *requirements, shares_torch=False):
    folder = python.parents[1]
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    if shares_torch:  # Its own packages come first, and ours fill in the rest.
        (next(folder.glob("lib/*/site-packages")) / "ours.pth").write_text(sysconfig.get_path("purelib"))
    once(folder, [python, "-m", "pip", "install", "-q", *requirements])


def main():
    os.environ["CABINSIGHT_MODELS"] = str(CACHE / "models")
    if not llama_server():
        if not shutil.which("micromamba"):
            sys.exit("Put llama.cpp's llama-server on PATH, or micromamba to get it with.")
        once(
            FOLDER / "llama",
            ["micromamba", "create", "-yq", "-p", FOLDER / "llama", "-c", "conda-forge", "llama.cpp=*=cpu*"],
        )
    environment(IPEX_PYTHON, "-r", ROOT / "deploy/ipex-llm-cpu.txt")
    environment(OPENVINO_PYTHON, "openvino-genai", "pillow", "huggingface_hub")
    # optimum-intel's exporter can't run under transformers 5.
    environment(EXPORT_PYTHON, "optimum-intel[openvino]", "transformers==4.57.6", "gguf", shares_torch=True)

    once(IPEX_MODEL, [IPEX_PYTHON, "-P", HERE / "tiny_models.py", "video_llava", IPEX_MODEL])
    source = FOLDER / "llava-next-video"
    without_telemetry = (
        "import sys; sys.modules['openvino_telemetry'] = None; "
        "from optimum.commands.optimum_cli import main; main()"
    )
    once(
        OPENVINO_MODEL,
        [EXPORT_PYTHON, "-P", HERE / "tiny_models.py", "llava_next_video", source],
        [
            EXPORT_PYTHON,
            "-c",
            without_telemetry,
            "export",
            "openvino",
            "--task",
            "image-text-to-text",
            "-m",
            source,
            OPENVINO_MODEL,
        ],
    )
    once(GGUF, [EXPORT_PYTHON, "-P", HERE / "to_gguf.py", locate(SMOLVLM, print, borrow=False), GGUF])


if __name__ == "__main__":
    main()
