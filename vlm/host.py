"""How much of this computer's memory a worker may still take."""

import re
from pathlib import Path

import psutil


def free_bytes(root: Path = Path("/")) -> int:
    """What the kernel could hand out, or less under a service's or container's limit."""
    available = psutil.virtual_memory().available
    try:
        membership = (root / "proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        group = root / "sys/fs/cgroup" / membership
        limit = int((group / "memory.max").read_text())
        # Not memory.current, which counts cached files that the kernel would give up.
        (taken,) = re.findall(r"^anon (\d+)", (group / "memory.stat").read_text(), re.MULTILINE)
    except (OSError, ValueError):  # No cgroup v2, or the limit is "max".
        return available
    return min(available, limit - int(taken))
