"""Which model finds people, and where it runs."""

from typing import Literal

from pipeline.config.base import Section


class DetectorSettings(Section):
    backend: Literal["openvino", "ultralytics", "transformers"] = "openvino"
    """`openvino` and `ultralytics` (torch) run YOLO pose. `transformers` gives boxes only."""
    model: str | None = None
    """An Ultralytics pose checkpoint (`yolo11n-pose.pt`), or a hub name or folder (`facebook/detr-resnet-50`)."""
    device: str = "auto"
    """`auto` prefers a GPU. A name (`CPU`, `GPU.1`, `NPU`, `HETERO:GPU,CPU`; `xpu`, `cuda`, `cpu`) is used or refused."""
