"""Whether a camera's taught model runs, and was taught with the view that the camera has."""

from collections.abc import Iterator, Sequence

import numpy as np

from detectors.taught import SOURCE_PX
from detectors.types import DetectorError
from pipeline.checks.result import Result
from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.inference.opening import open_taught
from pipeline.sources.frame import Frame
from pipeline.teaching.view import is_same_view


def check_taught(camera: Camera, samples: Sequence[Frame], device: str) -> Iterator[Result]:
    if not camera.model:
        return
    subject = f"model of camera {camera.name}"
    try:
        model = open_taught(camera.model, device)
        model.detect(np.zeros((360, 640, 3), np.uint8))
    except (InputError, DetectorError, RuntimeError) as error:
        yield Result(subject, "failed", str(error).strip().rpartition("\n")[2])
        return
    if not samples:
        yield Result(subject, "ok", f"{model.name} runs")
    elif any(is_same_view(model.card.view, frame.image(SOURCE_PX)) for frame in samples):
        yield Result(subject, "ok", f"{model.name} was taught with this view")
    else:
        remedy = "Check that it is this camera's model. Aim the camera as it was, or teach it again."
        yield Result(subject, "warning", f"this is not the view that {model.name} was taught with", remedy)
