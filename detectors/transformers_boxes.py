"""Any object detector of transformers. It gives boxes only, and needs no AGPL weights."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.utils import logging as transformers_logging

from detectors.stages import Candidates
from detectors.torch_device import choose_torch_device
from detectors.types import DetectorError, DetectorUnavailableError, Image, require_finite
from detectors.weights import hub_cache

DEFAULT_MODEL = "facebook/detr-resnet-50"


def _load(name: str, *, local_files_only: bool) -> tuple[Any, Any]:
    options = {"cache_dir": hub_cache(), "local_files_only": local_files_only}
    return (
        AutoImageProcessor.from_pretrained(name, **options),
        AutoModelForObjectDetection.from_pretrained(name, **options),
    )


def _may_be_out_of_reach(name: str, error: BaseException | None) -> bool:
    """transformers hides a failed connection, so this is any failed download but for a refused name."""
    if Path(name).is_dir() or not isinstance(error, OSError):
        return False
    while error and not isinstance(error, RepositoryNotFoundError | HFValidationError):
        error = error.__cause__ or error.__context__
    return error is None


class TransformersBoxes:
    parallelism = 1
    has_skeletons = False
    fixed_size_px: int | None = None

    def __init__(self, model: str | None, device: str) -> None:
        self.name = self.fingerprint = model or DEFAULT_MODEL
        self.device = choose_torch_device(device)
        transformers_logging.set_verbosity_error()
        try:
            try:  # A model that is in place is loaded without asking the hub anything.
                self._processor, network = _load(self.name, local_files_only=True)
            except OSError:
                self._processor, network = _load(self.name, local_files_only=False)
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().partition("\n")[0]
            kind = DetectorUnavailableError if _may_be_out_of_reach(self.name, error) else DetectorError
            raise kind(f"the object detector {self.name} can't be loaded: {reason}") from None
        self._network = network.to(self.device).eval()
        self.class_names: Mapping[int, str] = network.config.id2label
        self._running = threading.Lock()
        self._last: tuple[Image, Any] | None = None

    def propose(self, image: Image, classes: Sequence[int], least_score: float) -> Candidates:
        with self._running, torch.inference_mode():
            # It serves every stage, so it is often shown one picture twice in a row.
            if self._last is None or not np.array_equal(image, self._last[0]):
                self._last = image.copy(), self._run(image)
            outputs = self._last[1]
            require_finite(outputs.logits.cpu().numpy(), outputs.pred_boxes.cpu().numpy())
            [found] = self._processor.post_process_object_detection(outputs, least_score, [image.shape[:2]])
        boxes, scores, numbers = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        wanted = np.isin(numbers, classes)
        return Candidates(boxes[wanted], scores[wanted], numbers[wanted].tolist(), None)

    def _run(self, image: Image) -> Any:
        # Models of the DETR family take any size, and would enlarge the picture to several times the cost.
        takes_any_size = self._processor.size.get("shortest_edge") is not None
        inputs = self._processor(image[..., ::-1].copy(), do_resize=not takes_any_size, return_tensors="pt")
        return self._network(**inputs.to(self.device))
