"""Making a version's folder. Nothing uses it until it is whole, so an interruption does no harm."""

import os
import platform
import secrets
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from pipeline.errors import InputError
from pipeline.rollout.archive import EXAMPLE, INSTALLER, UNIT, Bundle, installer
from pipeline.rollout.layout import Layout
from pipeline.rollout.programs import run

SYSTEM_PYTHONS = "/usr/bin:/usr/local/bin"  # The service can't read one in a home folder.
SPARE_BYTES = 100_000_000  # Left for the outbox, which must go on while a version is built.
UNPACKED_WHEEL_FACTOR = 4


def from_bundle(bundle: Bundle, keys: Collection[str], layout: Layout) -> Path:
    bundle.check(keys)
    manifest = bundle.manifest
    folder = layout.versions / manifest.name
    installed = [version for version in (layout.current, layout.previous) if version]
    if folder in installed:
        return folder
    python = shutil.which(f"python{manifest.python}", path=f"{SYSTEM_PYTHONS}:{Path(sys.executable).parent}")
    if not python or manifest.machine != platform.machine():
        raise InputError(
            f"the bundle is for Python {manifest.python} on {manifest.machine}, and this computer has "
            f"{platform.python_version()} on {platform.machine()}. Make it with the vehicle's Python"
        )
    the_rest = bundle.find_the_rest(installed)
    _make_room(layout)
    _check_room(layout, bundle.size_bytes)
    bundle.unpack(folder, the_rest)
    wheels = sorted(folder.glob("wheels/*.whl"))
    _check_room(layout, UNPACKED_WHEEL_FACTOR * sum(wheel.stat().st_size for wheel in wheels))
    run(python, "-m", "venv", "--without-pip", folder)
    pip = folder / "bin/python", "-I", next(folder.glob("wheels/pip-*.whl")) / "pip", "--isolated"
    options = "--no-index", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"
    run(*pip, "install", *options, *wheels, failure="the bundle's packages can't be installed here")
    (folder / "models").mkdir(exist_ok=True)
    (folder / "models/compiled").symlink_to(layout.state / "compiled")  # For a GPU, so it must be writable.
    os.sync()
    return folder


def from_source(source: Path, torch: str, layout: Layout) -> Path:
    """With every package, from the internet. `torch` is `xpu`, `cpu` or empty."""
    _make_room(layout)
    folder = layout.versions / f"source-{secrets.token_hex(4)}"
    python = folder / "bin/python"
    steps: list[tuple[str | Path, ...]] = [
        (sys.executable, "-m", "venv", folder),
        *([(source / "deploy/install-torch.sh", python, torch)] if torch else []),
        (python, "-m", "pip", "install", "--constraint", source / "constraints.txt", source),
    ]
    for step in steps:  # They take many minutes, so their progress is shown.
        if subprocess.run(step, check=False).returncode:
            raise InputError("the new version could not be built, so nothing was changed")
    (folder / "torch").write_text(torch)
    (folder / INSTALLER).write_bytes(installer())
    shutil.copyfile(source / "deploy" / UNIT, folder / UNIT)
    shutil.copyfile(source / "configs/one-camera.yaml", folder / EXAMPLE)
    os.sync()
    return folder


def _make_room(layout: Layout) -> None:
    layout.versions.mkdir(parents=True, exist_ok=True)
    layout.prune()


def _check_room(layout: Layout, needed_bytes: int) -> None:
    if (short_bytes := needed_bytes + SPARE_BYTES - shutil.disk_usage(layout.versions).free) > 0:
        raise InputError(f"{layout.programs} needs at least {short_bytes / 1e6:.0f} MB more free space")
