"""Any object detector of transformers. It gives boxes only, and needs no AGPL weights."""

import threading
from typing import Any

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.utils import logging as transformers_logging

from detectors.boxes import overlaps
from detectors.torch_device import choose_torch_device
from detectors.types import Detections, DetectorError, Image
from detectors.weights import hub_cache

DEFAULT_MODEL = "facebook/detr-resnet-50"
MIN_SCORE = 0.5
"""Set-prediction models suppress no duplicates: below this, their boxes are mostly parts of people."""
SAME_PERSON_IOU = 0.6
"""Above that score they still box some people twice."""


def _load(name: str, *, local_files_only: bool) -> tuple[Any, Any]:
    options = {"cache_dir": hub_cache(), "local_files_only": local_files_only}
    return (
        AutoImageProcessor.from_pretrained(name, **options),
        AutoModelForObjectDetection.from_pretrained(name, **options),
    )


class TransformersBoxes:
    parallelism = 1

    def __init__(self, model: str | None, device: str) -> None:
        self.model = model or DEFAULT_MODEL
        self.device = choose_torch_device(device)
        transformers_logging.set_verbosity_error()
        try:
            try:  # A model that is in place is loaded without asking the hub anything.
                self._processor, network = _load(self.model, local_files_only=True)
            except OSError:
                self._processor, network = _load(self.model, local_files_only=False)
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise DetectorError(f"the object detector {self.model} can't be loaded: {reason}") from None
        self._network = network.to(self.device).eval()
        self._people = [label for label, name in network.config.id2label.items() if name.lower() == "person"]
        if not self._people:
            raise DetectorError(f"{self.model} has no class named `person`")
        self._running = threading.Lock()

    def detect(self, image: Image) -> Detections:
        height, width = image.shape[:2]
        # Models of the DETR family take any size, and would enlarge the picture to several times the cost.
        takes_any_size = self._processor.size.get("shortest_edge") is not None
        inputs = self._processor(image[..., ::-1].copy(), do_resize=not takes_any_size, return_tensors="pt")
        with self._running, torch.inference_mode():
            outputs = self._network(**inputs.to(self.device))
            [found] = self._processor.post_process_object_detection(outputs, MIN_SCORE, [(height, width)])
        boxes, scores, labels = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        people = np.isin(labels, self._people)
        repeats = (overlaps(boxes, boxes) > SAME_PERSON_IOU) & (scores[:, None] < scores) & people
        people &= ~repeats.any(axis=1)
        return Detections.from_pixels(boxes[people], scores[people], None, width, height)
