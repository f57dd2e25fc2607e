"""Choosing the device for a back end that runs on torch."""

import torch

from detectors.types import DetectorError, DetectorUnavailableError

_FIRST_ARC = 0x30DC00800
"""As a SYCL architecture. torch lists older GPUs too, such as Iris Xe, but only warns that they may fail."""


def choose_torch_device(asked: str) -> str:
    """`auto` prefers Intel's GPU, then NVIDIA's. Any other name is returned only if the device exists."""
    counts = {"xpu": torch.xpu.device_count(), "cuda": torch.cuda.device_count(), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    asked = asked.lower()
    if asked == "auto":
        is_too_old = counts["xpu"] and torch.xpu.get_device_properties(0).architecture < _FIRST_ARC
        return present[1 if is_too_old else 0]
    kind, _, index = asked.partition(":")
    if (index or "0") not in map(str, range(counts.get(kind, 0))):
        could_appear = kind in ("xpu", "cuda") and (index or "0").isdecimal()
        error = DetectorUnavailableError if could_appear else DetectorError
        raise error(f"torch {torch.__version__} has no device {asked}; it found {', '.join(present)}")
    return asked
