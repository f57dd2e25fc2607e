"""Finding a model's files, and reading its size from them without loading it."""

import contextlib
import json
import math
import os
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from vlm.plan import Parameters
from vlm.types import CaptionerError

VIDEO_LLAVA = "LanguageBind/Video-LLaVA-7B-hf"
SMOLVLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
VIDEO_LLAVA_PARAMETERS = Parameters(decoder=6_476_005_376, other=890_000_000)
"""Known beforehand, so that nobody downloads 15 GB only to be refused."""

_WANTED_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model", "openvino*"]
_IN_SUBFOLDERS = ["*/*"]
"""Repositories keep other runtimes' copies of the weights there."""
_EXPORT_FILE = "openvino_language_model.xml"
_PROGRESS_S = 10.0
_SIZE_TIMEOUT_S = 10.0
_VISION_NAME = re.compile("vision|visual|tower|connector|projector")
_MAX_HEADER_BYTES = 100_000_000
"""The safetensors format's own limit."""


def folder_named(model: str, models_folder: str = "") -> Path | None:
    """If `model` is a path, whether from here or from the models folder."""
    places = Path(model).expanduser(), Path(models_folder, model)
    return next(filter(os.path.isdir, places), None)  # Path.is_dir raises in a forbidden folder.


def locate(
    model: str, on_download: Callable[[str], None], *, models_folder: str = "", borrow: bool = True
) -> Path:
    """The folder of a model named by path or hub id. The hub is contacted only when no cache has it.

    Downloads go under CABINSIGHT_MODELS when that is set. With `borrow`, a copy in the user's own hub
    cache serves too. `on_download` gets a line with the size first, and then lines on the progress.
    """
    if folder := folder_named(model, models_folder):
        return folder
    if folder := _cached(model, borrow):
        return folder
    with _telling_progress(model, on_download):
        folder = _download(model, _WANTED_FILES)
    if not _is_whole(folder):
        raise CaptionerError(
            f"{model} has no safetensors or OpenVINO weights, or they could not be downloaded"
        )
    return folder


def kind_of(model: str, models_folder: str) -> str:
    """`genai` for an OpenVINO export, or else its `model_type`. No weights are downloaded to tell."""
    folder = (
        folder_named(model, models_folder)
        or _cached(model, borrow=True)
        or _download(model, ["config.json", _EXPORT_FILE])
    )
    return "genai" if (folder / _EXPORT_FILE).exists() else str(read_config(folder).get("model_type"))


def _own_cache() -> Path | None:
    models = os.environ.get("CABINSIGHT_MODELS")
    return Path(models).expanduser() / "hub" if models else None


def _cached(model: str, borrow: bool) -> Path | None:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        raise CaptionerError(f"captioner.model: {model} is neither a folder nor a hub id such as {SMOLVLM}")
    for cache in (_own_cache(), None) if borrow else (_own_cache(),):
        with contextlib.suppress(OSError):
            if _is_whole(folder := _snapshot(model, cache, _WANTED_FILES, local_only=True)):
                return folder
    return None


def _download(model: str, files: list[str]) -> Path:
    try:
        return _snapshot(model, _own_cache(), files, local_only=False)
    except Exception as error:  # The client raises its own, its HTTP library's and the file system's.
        raise CaptionerError(
            f"{model} is not in {_own_cache() or 'the hub cache'} and could not be downloaded "
            f"({type(error).__name__}). Check the name, and run `cabinsight models` with the internet in "
            "reach and room on the disk"
        ) from error


@contextlib.contextmanager
def _telling_progress(model: str, tell: Callable[[str], None]) -> Iterator[None]:
    """The hub client's own bars show only in a terminal, and tell the size only once it has begun."""
    from huggingface_hub import constants

    blobs = Path(_own_cache() or constants.HF_HUB_CACHE, f"models--{model.replace('/', '--')}", "blobs")
    total_bytes, done = _download_bytes(model), threading.Event()
    total = f"{total_bytes / 1e9:.1f} GB" if total_bytes else "an unknown size"

    def watch() -> None:
        while not done.wait(_PROGRESS_S):
            with contextlib.suppress(OSError):  # A file is renamed as it completes.
                tell(f"{model}: {sum(path.stat().st_size for path in blobs.iterdir()) / 1e9:.1f} of {total}")

    tell(f"{model} ({total})")
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _download_bytes(model: str) -> int:
    from huggingface_hub import model_info

    try:
        files = model_info(model, files_metadata=True, timeout=_SIZE_TIMEOUT_S).siblings or []
    except Exception:  # The download that follows says what is wrong.
        return 0
    return sum(
        file.size or 0
        for file in files
        if "/" not in file.rfilename and any(fnmatch(file.rfilename, wanted) for wanted in _WANTED_FILES)
    )


def _snapshot(model: str, cache: Path | None, files: list[str], local_only: bool) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            model,
            cache_dir=cache,
            local_files_only=local_only,
            allow_patterns=files,
            ignore_patterns=_IN_SUBFOLDERS,
        )
    )


def _is_whole(folder: Path) -> bool:
    """Older hub clients hand back an interrupted download as if it were complete."""
    if (index := folder / "model.safetensors.index.json").exists():
        return all((folder / name).exists() for name in json.loads(index.read_bytes())["weight_map"].values())
    return (folder / "model.safetensors").exists() or (folder / "openvino_language_model.bin").exists()


def read_config(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise CaptionerError(f"captioner.model: {folder} has no readable config.json") from error


def cache_bytes_per_token(config: dict[str, Any]) -> int:
    """Keys and values at 16 bits. A saved configuration leaves out whatever equals Llama-7B's."""
    text = config.get("text_config") or config.get("llm_config") or config
    heads = text.get("num_attention_heads", 32)
    head_size = text.get("head_dim") or text.get("hidden_size", 4096) // heads
    return int(
        2 * 2 * text.get("num_hidden_layers", 32) * (text.get("num_key_value_heads") or heads) * head_size
    )


@dataclass(frozen=True)
class Tensor:
    """Where one lies in a safetensors file."""

    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def tensors_in(folder: Path) -> dict[str, Tensor]:
    tensors = {name: each for path in folder.glob("*.safetensors") for name, each in _header(path).items()}
    if not tensors:
        raise CaptionerError(f"captioner.model: {folder} has no safetensors weights")
    return tensors


def count_parameters(folder: Path) -> Parameters:
    decoder = other = 0
    for name, tensor in tensors_in(folder).items():
        if ".layers." in name and len(tensor.shape) > 1 and not _VISION_NAME.search(name):
            decoder += tensor.size
        else:
            other += tensor.size
    return Parameters(decoder, other)


def _header(path: Path) -> dict[str, Tensor]:
    try:
        with path.open("rb") as file:
            header = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), _MAX_HEADER_BYTES)))
            start = file.tell()
        header.pop("__metadata__", None)
        if start + max(entry["data_offsets"][1] for entry in header.values()) > path.stat().st_size:
            raise ValueError("cut short")
        return {
            name: Tensor(path, start + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
            for name, entry in header.items()
        }
    except (OSError, ValueError, AttributeError, LookupError, TypeError) as error:
        raise CaptionerError(f"{path} is damaged. Delete it and download it again") from error
