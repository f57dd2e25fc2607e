"""Which models find people, and where they run."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pipeline.config.base import Label, Section

_Score = Annotated[float, Field(gt=0, lt=1)]


class ProfileSettings(Section):
    size_px: Annotated[int, Field(ge=160, le=2560)] | None = None
    """The longer side at which the model sees a whole picture."""
    nms_iou: _Score | None = None
    """Boxes that overlap more than this are one person."""
    faint: _Score | None = None
    """The model's score below which nothing is reported."""
    fair: _Score | None = None
    """Its score from which a detection is more likely a person than not."""
    clear: _Score | None = None
    """Its score from which a detection is a person beyond doubt."""
    classes: tuple[Label, ...] = ()
    """The model's classes that are people, if it has several and none is called `person`."""


class DetectorSettings(Section):
    backend: Literal["openvino", "ultralytics", "transformers"] = "openvino"
    """`openvino` and `ultralytics` (torch) run YOLO models. `transformers` gives boxes only."""
    model: str | None = None
    """The Ultralytics pose model, as `.pt`, `.onnx` or an OpenVINO folder: a path, or a name in the models
    folder (`yolo11n-pose.pt` unless set). For `transformers`, an object detector's hub name or folder
    (`facebook/detr-resnet-50` unless set)."""
    profile: ProfileSettings = ProfileSettings()
    """Overrides the [profile](detector.md#profiles) of `model`."""
    person_model: str | None = None
    """The Ultralytics model that finds everyone, and the traffic: a path, or a file in the models folder
    (`yolo11n.pt`, or else `yolo11n.onnx`, unless set)."""
    person_profile: ProfileSettings = ProfileSettings()
    """Overrides the profile of `person_model`."""
    device: str = "auto"
    """`auto` prefers a GPU. A named device is used or refused: `CPU`, `GPU.1`, `NPU`, `AUTO:GPU,CPU` or
    `HETERO:GPU,CPU` for `openvino`; `xpu`, `cuda` or `cpu` for the others."""

    @model_validator(mode="after")
    def _one_transformer(self) -> Self:
        if self.backend == "transformers" and self.person_model:
            raise ValueError("with `transformers`, `model` serves every stage; remove `person_model`")
        return self
