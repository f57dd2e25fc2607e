"""Which model finds people, and where it runs."""

from typing import Literal

from pipeline.config.base import Section


class DetectorSettings(Section):
    backend: Literal["openvino", "ultralytics", "transformers"] = "openvino"
    """`openvino` and `ultralytics` (torch) run YOLO pose. `transformers` gives boxes only."""
    model: str | None = None
    """An Ultralytics pose checkpoint: a path, or a file in the models folder (`yolo11n-pose.pt` unless set).
    For `transformers`, an object detector's hub name or folder (`facebook/detr-resnet-50` unless set)."""
    device: str = "auto"
    """`auto` prefers a GPU. A named device is used or refused: `CPU`, `GPU.1`, `NPU`, `AUTO:GPU,CPU` or
    `HETERO:GPU,CPU` for `openvino`; `xpu`, `cuda` or `cpu` for the others."""
