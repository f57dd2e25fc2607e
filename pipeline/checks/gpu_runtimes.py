"""The versions of Intel's compute runtimes, which sit between an Intel GPU's driver and torch or OpenVINO."""

import ctypes
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pipeline.checks.result import Result

LEVEL_ZERO_LOADER, LEVEL_ZERO_DRIVER = "libze_loader.so.1", "libze_intel_gpu.so.1"
_OLDEST_BUILD = 30_000
"""Of Intel's compute runtime, whose OpenCL and Level Zero parts share a build number. This is mid-2024,
before the first PyTorch for Arc. Debian 12 has 24595 and Ubuntu 24.04 has 27642."""
_OLDEST_LOADER = (1, 17)
"""The Level Zero loader of mid-2024."""
_REMEDY = (
    "On Ubuntu 24.04 or later, `sudo add-apt-repository ppa:kobuk-team/intel-graphics`, and install "
    "intel-opencl-icd, libze-intel-gpu1 and libze1 from there."
)
_DPKG_TIMEOUT_S = 10


def loaded_file(library: str) -> Path | None:
    """Where the system's loader finds it, with links followed, or None if it does not load."""
    try:
        ctypes.CDLL(library)
    except OSError:
        return None
    mapped = re.findall(r" (/\S+)$", Path("/proc/self/maps").read_text(), re.MULTILINE)
    return next(
        (Path(path) for path in mapped if Path(path).name.startswith(Path(library).name)), Path(library)
    )


def package_version(package: str) -> str:
    """Empty where dpkg does not know it."""
    command = ["dpkg-query", "--show", "--showformat=${Version}", package]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=_DPKG_TIMEOUT_S).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


@dataclass(frozen=True)
class System:
    root: Path = Path("/")
    loaded_file: Callable[[str], Path | None] = loaded_file
    package_version: Callable[[str], str] = package_version


def check_runtimes(system: System, too_old: Literal["warning", "failed"]) -> Iterator[Result]:
    yield _opencl(system, too_old)
    yield _level_zero(system, too_old)


def _opencl(system: System, too_old: Literal["warning", "failed"]) -> Result:
    subject = "OpenCL runtime"
    vendors = [
        path.read_text(errors="replace").strip() for path in system.root.glob("etc/OpenCL/vendors/*.icd")
    ]
    if not (
        system.loaded_file("libOpenCL.so.1")
        and any("igdrcl" in each and system.loaded_file(each) for each in vendors)
    ):
        return Result(subject, "warning", "Intel's is not installed, so OpenVINO can't use the GPU", _REMEDY)
    version = system.package_version("intel-opencl-icd")  # Its file's name holds none.
    if _numbers(version)[2:] and _numbers(version)[2] < _OLDEST_BUILD:
        return Result(subject, too_old, f"{version}, which is too old for PyTorch", _REMEDY)
    return Result(subject, "ok", version or "installed, of an unknown version")


def _level_zero(system: System, too_old: Literal["warning", "failed"]) -> Result:
    subject = "Level Zero runtime"
    files = {library: system.loaded_file(library) for library in (LEVEL_ZERO_LOADER, LEVEL_ZERO_DRIVER)}
    if absent := [library for library, file in files.items() if not file]:
        return Result(subject, "warning", f"no {' or '.join(absent)}, so torch can't use the GPU", _REMEDY)
    loader, driver = (str(file).rpartition(".so.")[2] for file in files.values())
    found = f"driver {driver}, loader {loader}"
    is_old_driver = _numbers(driver)[2:] and 0 < _numbers(driver)[2] < _OLDEST_BUILD
    if is_old_driver or (_numbers(loader)[1:] and _numbers(loader) < _OLDEST_LOADER):
        return Result(subject, too_old, f"{found}, which is too old for PyTorch", _REMEDY)
    return Result(subject, "ok", found)


def _numbers(version: str) -> tuple[int, ...]:
    """Without a package's epoch and revision."""
    return tuple(map(int, re.findall(r"\d+", version.rpartition(":")[2].partition("-")[0])))
