"""An Ultralytics checkpoint on torch."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import PIL.Image
import torch

from detectors.stages import Candidates
from detectors.torch_device import choose_torch_device
from detectors.types import DetectorError, Image
from detectors.weights import fingerprint
from detectors.yolo import Layout

# Ultralytics swaps Pillow's opener for one that, given a video, fails for want of a HEIF plug-in.
_open_picture = PIL.Image.open
from ultralytics import YOLO  # noqa: E402

PIL.Image.open = _open_picture


def load_checkpoint(path: Path, name: str) -> tuple[Any, Layout]:
    try:
        checkpoint = YOLO(path)
        metadata = {
            "task": checkpoint.task,
            "head": type(checkpoint.model.model[-1]).__name__,
            "stride": checkpoint.model.stride.max(),
            "names": checkpoint.names,
            "kpt_shape": getattr(checkpoint.model.model[-1], "kpt_shape", None),
            "channels": checkpoint.model.yaml.get("channels", 3),
        }
    except Exception as error:  # A damaged file can fail anywhere in unpickling.
        reason = str(error).strip().partition("\n")[0]
        raise DetectorError(f"{name} is not an Ultralytics checkpoint, or is damaged ({reason})") from None
    return checkpoint, Layout.of(name, metadata, None)


class TorchYolo:
    parallelism = 1

    def __init__(self, path: Path, device: str) -> None:
        self.name, self.fingerprint = path.stem, fingerprint(path)
        self.device = choose_torch_device(device)
        checkpoint, self._layout = load_checkpoint(path, str(path))
        self.class_names, self.has_skeletons = self._layout.class_names, self._layout.has_skeletons
        self.fixed_size_px = self._layout.fixed_size_px
        self._network = checkpoint.model.float().fuse(verbose=False).to(self.device).eval()
        self._running = threading.Lock()

    def propose(self, image: Image, classes: Sequence[int], least_score: float) -> Candidates:
        fitted, scale = self._layout.fit(image)
        with self._running, torch.inference_mode():
            batch = torch.from_numpy(fitted).to(self.device).flip(2).permute(2, 0, 1)[None].contiguous() / 255
            output = self._network(batch)[0][0].cpu().numpy()
        return self._layout.decode(output, scale, classes, least_score)
