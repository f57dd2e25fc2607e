"""What an Intel GPU needs from the system, as far as sysfs tells."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline.checks.gpu_runtimes import System, check_runtimes
from pipeline.checks.result import Result

_INTEL = "0x8086"
_DISPLAY_CLASS = "0x03"
_INTEGRATED_SLOT = "0000:00:02."
"""Intel's processors always put their own graphics here."""
_MEMORY_BAR = 2
_SMALL_BAR_BYTES = 256 * 2**20
"""All of a card's memory that the processor can address without Resizable BAR."""
_OLDEST_LINUX = {"i915": (6, 2), "xe": (6, 12)}
"""The first releases that drive an Arc A-series card, and a B-series one."""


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
        if read_system_file(device / "vendor") == _INTEL
        and read_system_file(device / "class").startswith(_DISPLAY_CLASS)
    ]


def check_gpu(system: System | None = None) -> Iterator[Result]:
    system = system or System()
    gpus = intel_gpus(system.root)
    if not gpus:
        yield Result("Intel GPU", "ok", "none on the PCI bus")
        return
    for gpu in gpus:
        yield _check_driver(gpu, read_system_file(system.root / "proc/sys/kernel/osrelease"))
        yield from _check_card(gpu)
    # An old runtime fails only a card, which is fitted for torch. An integrated GPU may go unused.
    yield from check_runtimes(system, too_old="failed" if any(gpu.is_discrete for gpu in gpus) else "warning")


def _check_driver(gpu: Gpu, linux: str) -> Result:
    subject = f"Intel GPU {gpu.slot} driver"
    remedy = "Use Linux 6.2 or later (Arc B-series: 6.12) with its GPU firmware, and boot without nomodeset."
    if gpu.driver not in _OLDEST_LINUX:
        return Result(
            subject, "warning", f"bound to {gpu.driver or 'no kernel driver'} on Linux {linux}", remedy
        )
    found = f"{gpu.driver} of Linux {linux}"
    if gpu.is_discrete and () < tuple(map(int, re.findall(r"\d+", linux)[:2])) < _OLDEST_LINUX[gpu.driver]:
        return Result(subject, "failed", f"{found}, which is too old for this card", remedy)
    return Result(subject, "ok", found)


def _check_card(gpu: Gpu) -> Iterator[Result]:
    """Only warnings, since the CPU can stand in. A device named in the configuration fails its own trial."""
    subject, node = f"Intel GPU {gpu.slot} render node", gpu.render_node
    if node is None or not node.exists():
        remedy = "Mend the driver first. In a container, pass /dev/dri in."
        yield Result(subject, "warning", "there is none under /dev/dri", remedy)
    elif os.access(node, os.R_OK | os.W_OK):
        yield Result(subject, "ok", f"{node} can be opened")
    else:
        remedy = "Add the user to the group render (`sudo usermod -aG render USER`), and log in again."
        yield Result(subject, "warning", f"this user may not open {node}", remedy)
    if gpu.is_discrete and gpu.bar_bytes:
        subject, size = f"Intel GPU {gpu.slot} Resizable BAR", f"{gpu.bar_bytes // 2**20} MiB"
        if gpu.bar_bytes > _SMALL_BAR_BYTES:
            yield Result(subject, "ok", f"on ({size})")
        else:
            remedy = "In the firmware's set-up turn on Above 4G Decoding and Resizable BAR, and turn off CSM."
            found = f"off ({size}), so the card is slow or unusable for compute"
            yield Result(subject, "warning", found, remedy)


def _bar_bytes(device: Path) -> int | None:
    try:
        start, end, _flags = read_system_file(device / "resource").splitlines()[_MEMORY_BAR].split()
        return int(end, 16) - int(start, 16) + 1 if int(end, 16) else None
    except (IndexError, ValueError):
        return None


def read_system_file(path: Path) -> str:
    """Empty for a file of sysfs or procfs that is missing, or has just gone."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
