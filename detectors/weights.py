"""Where YOLO checkpoints live, and their one-time conversion for OpenVINO."""

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from detectors.downloads import DownloadError, Published
from detectors.types import DetectorError, DetectorUnavailableError

log = logging.getLogger(__name__)

DEFAULT_CHECKPOINT = Published(
    "yolo11n-pose.pt",
    "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n-pose.pt",
    "869e83fcdffdc7371fa4e34cd8e51c838cc729571d1635e5141e3075e9319dc0",
)
PERSON_CHECKPOINT = Published(
    "yolo11n.pt",
    "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n.pt",
    "0ebbc80d4a7680d14987a577cd21342b65ecfd94632bd9a8da63ae6417644ee1",
)
PERSON_DOWNLOAD_WAIT_S = 5.0
"""Enough for its 5.6 MB on a fair link. Counting can start without it, so it waits no longer."""


def models_folder() -> Path:
    return Path(os.environ.get("CABINSIGHT_MODELS") or user_cache_path("cabinsight") / "models")


def hub_cache() -> Path | None:
    """Where hub models are kept: with the others if a folder is named, else in the hub's own cache."""
    return models_folder() / "hub" if os.environ.get("CABINSIGHT_MODELS") else None


def find_checkpoint(name: str | None) -> Path:
    """The pose model. Only the default, whose hash is known, is downloaded."""
    if name not in (None, DEFAULT_CHECKPOINT.name):
        return _find(str(name))
    try:
        return DEFAULT_CHECKPOINT.fetch(models_folder())
    except DownloadError as error:
        raise DetectorUnavailableError(str(error)) from None


def find_person_model(name: str | None, *, patient: bool) -> Path:
    """The person model. Raises `DownloadError` if the default is not here and can't be had, or not soon."""
    if name not in (None, PERSON_CHECKPOINT.name):
        return _find(str(name))
    checkpoint = models_folder() / PERSON_CHECKPOINT.name
    for path in [checkpoint] if name else [checkpoint, checkpoint.with_suffix(".onnx")]:
        if path.is_file():
            return path
    if patient:
        return PERSON_CHECKPOINT.fetch(models_folder())
    return PERSON_CHECKPOINT.fetch_within(models_folder(), PERSON_DOWNLOAD_WAIT_S)


def _find(name: str) -> Path:
    """A checkpoint, an ONNX export, or the `.xml` file of an OpenVINO export."""
    path = next((path for path in (models_folder() / name, Path(name).expanduser()) if path.exists()), None)
    if not path:
        raise DetectorError(f"{name} was not found. Put that Ultralytics model in {models_folder()}")
    if path.is_dir() and len(graphs := list(path.glob("[!.]*.xml"))) == 1:
        path = graphs[0]
    if path.is_dir() or not (is_export(path) or path.suffix.lower() == ".pt"):
        raise DetectorError(
            f"{path} is not an Ultralytics checkpoint (.pt), ONNX file or OpenVINO folder. "
            "Name the .pt file, or export it with `format=onnx` or `format=openvino`"
        )
    if lacking := [file.name for file in model_files(path) if not file.is_file()]:
        raise DetectorError(f"{path} lacks {' and '.join(lacking)}. Copy the export's whole folder")
    return path


def is_export(model: Path) -> bool:
    """Whether OpenVINO reads it as it is. Torch can't run an export."""
    return model.suffix.lower() in (".onnx", ".xml")


def model_files(model: Path) -> list[Path]:
    if model.suffix.lower() == ".xml":
        return [model, model.with_suffix(".bin"), model.with_name("metadata.yaml")]
    return [model]


def fingerprint(model: Path) -> str:
    """The model's name and the start of its hash, which tell two models of one name apart."""
    try:
        content = b"".join(file.read_bytes() for file in model_files(model))
    except OSError as error:
        raise DetectorError(f"{error.filename} can't be read: {error.strerror}") from None
    return f"{model.stem}-{hashlib.sha256(content).hexdigest()[:12]}"


def converted(checkpoint: Path) -> Path:
    """The checkpoint as an OpenVINO model. A child process converts it, so this one never loads torch."""
    model = models_folder() / f"{fingerprint(checkpoint)}.openvino" / "model.xml"
    if model.is_file():
        return model
    log.info("Converting %s for OpenVINO. This is done once and takes about a minute", checkpoint.name)
    try:
        models_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".converting-", dir=models_folder()) as scratch:
            result = Path(scratch, "result")
            command = [sys.executable, "-P", "-m", "detectors.conversion", str(checkpoint), str(result)]
            child = subprocess.run(command, capture_output=True, text=True, check=False)
            if child.returncode:
                reason = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
                # Unless the file itself was refused, the cause may be a full disk or a lack of memory.
                kind = DetectorError if child.returncode == os.EX_DATAERR else DetectorUnavailableError
                raise kind(f"{checkpoint} could not be converted: {reason}")
            os.sync()  # A power cut must not leave a finished-looking folder of empty files.
            result.rename(model.parent)
    except OSError as error:
        if not model.is_file():  # Otherwise another process has just finished the same conversion.
            raise DetectorUnavailableError(
                f"the converted model can't be saved in {models_folder()}: {error}"
            ) from None
    return model
