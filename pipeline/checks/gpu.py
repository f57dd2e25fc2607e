"""What an Intel GPU needs from the system, read from sysfs and the loader's path."""

import ctypes
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline.checks.result import Result

_INTEL = "0x8086"
_DISPLAY_CLASS = "0x03"
_INTEGRATED_SLOT = "0000:00:02."
"""Intel's processors always put their own graphics here."""
_MEMORY_BAR = 2
_SMALL_BAR_BYTES = 256 * 2**20
"""All of a card's memory that the processor can address without Resizable BAR."""
_LEVEL_ZERO = ("libze_loader.so.1", "libze_intel_gpu.so.1")


@dataclass(frozen=True)
class Gpu:
    slot: str
    driver: str | None
    render_node: Path | None
    bar_bytes: int | None

    @property
    def is_discrete(self) -> bool:
        return not self.slot.startswith(_INTEGRATED_SLOT)


def intel_gpus(root: Path = Path("/")) -> list[Gpu]:
    """Those on the PCI bus, whether or not any software can use them."""
    return [
        Gpu(
            slot=device.name,
            driver=(device / "driver").resolve().name if (device / "driver").exists() else None,
            render_node=next((root / "dev/dri" / node.name for node in device.glob("drm/renderD*")), None),
            bar_bytes=_bar_bytes(device),
        )
        for device in sorted((root / "sys/bus/pci/devices").glob("*"))
        if _read(device / "vendor") == _INTEL and _read(device / "class").startswith(_DISPLAY_CLASS)
    ]


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def check_gpu(*, root: Path = Path("/"), loads: Callable[[str], bool] = _loads) -> Iterator[Result]:
    gpus = intel_gpus(root)
    if not gpus:
        yield Result("Intel GPU", "ok", "none on the PCI bus")
        return
    for gpu in gpus:
        yield from _check_card(gpu)
    vendors = [_read(path) for path in (root / "etc/OpenCL/vendors").glob("*.icd")]
    yield _needed(
        "OpenCL runtime",
        loads("libOpenCL.so.1") and any("igdrcl" in library and loads(library) for library in vendors),
        ("installed", "Intel's is not installed, so OpenVINO can't use the GPU"),
        "Install intel-opencl-icd and ocl-icd-libopencl1.",
    )
    absent = [library for library in _LEVEL_ZERO if not loads(library)]
    yield _needed(
        "Level Zero runtime",
        not absent,
        ("installed", f"no {' or '.join(absent)}, so torch can't use the GPU"),
        "Install libze1 and libze-intel-gpu1.",
    )


def _check_card(gpu: Gpu) -> Iterator[Result]:
    subject = f"Intel GPU {gpu.slot}"
    yield _needed(
        f"{subject} driver",
        gpu.driver in ("i915", "xe"),
        (f"{gpu.driver}", f"bound to {gpu.driver or 'no kernel driver'}"),
        "Use Linux 6.2 or later (Arc B-series: 6.12) with its GPU firmware, and boot without nomodeset.",
    )
    node = gpu.render_node
    if node is None or not node.exists():
        yield Result(
            f"{subject} render node",
            "warning",
            "there is none under /dev/dri",
            "Mend the driver first. In a container, pass /dev/dri in.",
        )
    else:
        yield _needed(
            f"{subject} render node",
            os.access(node, os.R_OK | os.W_OK),
            (f"{node} can be opened", f"this user may not open {node}"),
            "Add the user to the group render (`sudo usermod -aG render USER`), and log in again.",
        )
    if gpu.is_discrete and gpu.bar_bytes:
        size = f"{gpu.bar_bytes // 2**20} MiB"
        yield _needed(
            f"{subject} Resizable BAR",
            gpu.bar_bytes > _SMALL_BAR_BYTES,
            (f"on ({size})", f"off ({size}), so the card is slow or unusable for compute"),
            "In the firmware's set-up turn on Above 4G Decoding and Resizable BAR, and turn off CSM.",
        )


def _needed(subject: str, holds: bool, findings: tuple[str, str], remedy: str) -> Result:
    """Only a warning, since the CPU can stand in. A device named in the configuration fails its own trial."""
    return Result(subject, "ok", findings[0]) if holds else Result(subject, "warning", findings[1], remedy)


def _bar_bytes(device: Path) -> int | None:
    try:
        start, end, _flags = _read(device / "resource").splitlines()[_MEMORY_BAR].split()
        return int(end, 16) - int(start, 16) + 1 if int(end, 16) else None
    except (IndexError, ValueError):
        return None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
