"""Gathering a bundle on a workstation: the wheels, the converted models and the unit for a configuration."""

import logging
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

from detectors.downloads import DownloadError
from detectors.taught import find_taught
from detectors.types import DetectorError
from detectors.weights import (
    converted,
    find_checkpoint,
    find_person_model,
    is_export,
    model_files,
    models_folder,
)
from pipeline.captions.fetch import portable_captioner
from pipeline.config.detector import DetectorSettings
from pipeline.config.root import Config
from pipeline.errors import InputError
from pipeline.inference.opening import open_detector, taught_names
from pipeline.rollout import archive
from pipeline.rollout.programs import run
from pipeline.version import PACKAGES, PACKAGES_FOLDER, software_version

log = logging.getLogger(__name__)

IN_A_CLONE = (PACKAGES_FOLDER / "hatch_build.py").exists()
PROJECT = PACKAGES_FOLDER if IN_A_CLONE else Path(sys.prefix, "share/cabinsight")
"""Holds the files beside the packages. pip installs a copy of them, so that no clone is needed."""
TORCH_INDEX = "https://download.pytorch.org/whl/{}"


def make_bundle(config: Config, output: Path, key: Path, since: Path | None, torch: str | None) -> str:
    """`torch` names the build that is taken if a model needs torch: `xpu`, `cpu`, or None for PyPI's."""
    earlier = None
    if since:
        with archive.open_bundle(since) as bundle:
            earlier = bundle.manifest
    captioner, needs_torch = portable_captioner(config.captioner)
    models = {**captioner, **dict(_detector_files(config.detector)), **_taught_files(config)}
    needs_torch |= config.detector.backend != "openvino"
    with tempfile.TemporaryDirectory(prefix=".bundling-", dir=output.parent) as name:
        scratch = Path(name).absolute()
        (scratch / archive.INSTALLER).write_bytes(archive.installer())
        files = {
            archive.INSTALLER: scratch / archive.INSTALLER,
            archive.UNIT: PROJECT / "deploy" / archive.UNIT,
            archive.EXAMPLE: PROJECT / "configs/one-camera.yaml",
            **{f"models/{relative}": path for relative, path in models.items()},
            **{f"wheels/{wheel.name}": wheel for wheel in _wheels(scratch, needs_torch, torch)},
        }
        manifest = archive.write_bundle(output, software_version(), files, key, earlier)
    return (
        f"{output}: {manifest.name}, {output.stat().st_size / 1e6:,.1f} MB, "
        f"{'with' if needs_torch else 'without'} torch, for Python {manifest.python} on {manifest.machine}"
    )


def _detector_files(settings: DetectorSettings) -> Iterator[tuple[str, Path]]:
    if settings.backend == "transformers":
        raise InputError("a bundle can't hold the `transformers` detector. Use `openvino` or `ultralytics`")
    for name in filter(None, (settings.model, settings.person_model)):
        if Path(name).is_absolute():
            log.warning("The vehicle's configuration must name %s as just %s", name, Path(name).name)
    open_detector(settings.model_copy(update={"device": "cpu"}), patient=True)  # It explains a bad model.
    try:
        checkpoints = find_checkpoint(settings.model), find_person_model(settings.person_model, patient=True)
        for checkpoint in checkpoints:
            files = model_files(checkpoint)
            folder = f"{checkpoint.parent.name}/" if len(files) > 1 else ""
            yield from ((folder + file.name, file) for file in files)
            if settings.backend == "openvino" and not is_export(checkpoint):
                for path in converted(checkpoint).parent.iterdir():
                    yield str(path.relative_to(models_folder())), path
    except (DetectorError, DownloadError) as error:
        raise InputError(str(error)) from None


def _taught_files(config: Config) -> dict[str, Path]:
    taught_names(config.cameras, "CPU")  # It explains a bad model.
    files: dict[str, Path] = {}
    for path in (find_taught(camera.model) for camera in config.cameras if camera.model):
        if not files.setdefault(path.name, path).samefile(path):
            raise InputError(f"{path} and {files[path.name]} need different names to go in one bundle")
    return files


def _wheels(scratch: Path, needs_torch: bool, torch: str | None) -> list[Path]:
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    groups = ("common", "vehicle", *["torch"] * needs_torch)
    wanted = [requirement for group in groups for requirement in project["dependency-groups"][group]]
    pip = sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", scratch / "wheels"
    pins = (PROJECT / "constraints.txt").read_text().splitlines()
    if needs_torch and torch:
        wanted += [f"{pin}+{torch}" for pin in pins if pin.startswith(("torch==", "torchvision=="))]
        wanted += ["--extra-index-url", TORCH_INDEX.format(torch)]
    log.info("Gathering the packages")
    failure = "the packages could not be gathered"
    run(*pip, "--constraint", PROJECT / "constraints.txt", "pip", *wanted, failure=failure)

    source = scratch / "source"  # The code that runs now, which is what converted the models.
    for package in PACKAGES:
        shutil.copytree(PACKAGES_FOLDER / package, source / package, ignore=shutil.ignore_patterns("*.pyc"))
    for relative in project["tool"]["hatch"]["build"]["targets"]["wheel"]["shared-data"]:
        (source / relative).parent.mkdir(exist_ok=True)
        shutil.copyfile(PROJECT / relative, source / relative)
    run(*pip, "--no-deps", source, failure=failure)
    return list((scratch / "wheels").iterdir())
