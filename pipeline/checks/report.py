"""The file of `check --report`: what the devices and models did, for someone else to read."""

import json
import platform
import re
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path

import psutil

from pipeline.checks.gpu import read_system_file
from pipeline.checks.result import Result
from pipeline.version import software_version

_SUBJECTS = ("Intel GPU", "OpenCL", "Level Zero", "detector", "caption")
"""The other trials name cameras, brokers and places, and stay out of it."""
_PACKAGES = re.compile(r"openvino.*|torch|transformers|bitsandbytes|accelerate|numpy", re.IGNORECASE)


def report_of(results: Iterable[Result]) -> str:
    processor = read_system_file(Path("/proc/cpuinfo"))
    report = {
        "format": 1,
        "versions": {
            "cabinsight": software_version(),
            "python": platform.python_version(),
            "system": platform.platform(),
            **{each.name: each.version for each in distributions() if _PACKAGES.fullmatch(each.name)},
        },
        "computer": {
            "processor": next(iter(re.findall(r"^model name\s*: (.*)", processor, re.MULTILINE)), None),
            "extensions": sorted({*re.findall(r"\b(?:avx2|avx\w*_vnni|\w+_bf16)\b", processor)}),
            "cores": psutil.cpu_count(),
            "memory_bytes": psutil.virtual_memory().total,
        },
        "trials": [asdict(result) for result in results if result.subject.startswith(_SUBJECTS)],
    }
    return json.dumps(report, indent=2) + "\n"


def memory_of(pid: int, proc: Path = Path("/proc")) -> dict[str, int]:
    """A process's peak on the host and, where Intel's driver tells it, what it holds on GPUs now."""
    clients: dict[str, int] = {}
    for path in proc.glob(f"{pid}/fdinfo/*"):
        if client := re.search(r"^drm-client-id:.*", text := read_system_file(path), re.MULTILINE):
            clients[client[0]] = _bytes_in(text, r"drm-total-(?!cycles)[\w-]+")
    on_gpus = {"gpu_bytes": sum(clients.values())} if clients else {}
    return {"host_peak_bytes": _bytes_in(read_system_file(proc / f"{pid}/status"), "VmHWM")} | on_gpus


def _bytes_in(text: str, key: str) -> int:
    amounts = re.findall(rf"^{key}:\s*(\d+) ?(kB|KiB|MiB)?$", text, re.MULTILINE)
    return sum(int(count) << {"": 0, "MiB": 20}.get(unit, 10) for count, unit in amounts)
